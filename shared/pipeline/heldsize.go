package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"ferry/shared/base/blob"
	"ferry/shared/data/tally"
	"ferry/shared/sink/mysql"
)

// heldSize is what the table had before a run that has not succeeded. Later runs are measured against it, or maxShrink would
// give way to the next of them: a preSql has left few rows to lose, or the rows to delete have many new ones beside them.
// For a user who may not count, it is also what the last successful run loaded.
type heldSize struct {
	blob.Versioned
	mysql.Clearing
}

// heldKey names the size that is held for the job's deletes or its preSql, by the text that says which rows they remove.
func (l *loader) heldKey(rows string) string {
	return "state/sizes/" + blob.Segment(l.run.Job.Name) + "/" + hashOf([]string{tableIdentity(l.sync.Writer, l.params), l.params.Show(rows)}) + ".json"
}

func (l *loader) deletesKey() string { return l.heldKey("deletes " + l.deletes().Where) }

func (l *loader) preSQLKey() string { return l.heldKey(strings.Join(l.sync.Writer.MySQL.PreSQL, ";")) }

func (l *loader) loadHeld(ctx context.Context, key string) (_ mysql.Clearing, found bool, _ error) {
	var held heldSize
	version, err := blob.Load(ctx, l.env.Files, key, &held)
	return held.Clearing, version != "", err
}

// measureClearing returns what preSql is about to clear, or what is held if the rows cannot be counted.
func (l *loader) measureClearing(ctx context.Context) (mysql.Clearing, error) {
	c, err := l.table.CountClearing(ctx, l.sync.Writer.MySQL.ShrinkLimit())
	if errors.Is(err, mysql.ErrCannotCount) {
		l.notes = append(l.notes, "maxShrink was not checked, as "+err.Error())
		return c, nil
	} else if err != nil || !c.Uncounted {
		return c, err
	}
	held, found, err := l.loadHeld(ctx, l.preSQLKey())
	if found {
		c.Rows, c.Removed = held.Rows, held.Removed
	}
	return c, err
}

// holdClearing returns the larger of what preSql is about to clear and what is held, and holds that until a run succeeds.
func (l *loader) holdClearing(ctx context.Context, c mysql.Clearing) (mysql.Clearing, error) {
	held, _, err := l.loadHeld(ctx, l.preSQLKey())
	if err != nil || c.Uncounted && c.Rows == held.Rows {
		return c, err
	}
	if cmp.Or(cmp.Compare(held.Removed, c.Removed), cmp.Compare(held.Rows, c.Rows)) >= 0 {
		return held, nil
	}
	return c, blob.Save(ctx, l.env.Files, l.preSQLKey(), heldSize{Clearing: c})
}

// holdScope holds the number of rows that the deletes answer for, less those that the run has gained, unless one is held.
func (l *loader) holdScope(ctx context.Context, gained int64) error {
	if !l.guardsShrink() {
		return nil
	}
	if _, found, err := l.loadHeld(ctx, l.deletesKey()); err != nil || found {
		return err
	}
	rows, err := l.table.CountScope(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	return blob.Save(ctx, l.env.Files, l.deletesKey(), heldSize{Clearing: mysql.Clearing{Rows: max(rows-gained, 0)}})
}

// holdScopeBefore holds the size from before a load that did not finish, if there is one. Counting reads the whole table, so
// it is left until then, unless no ledger would tell the next load what this one has gained.
func (l *loader) holdScopeBefore(ctx context.Context, unfinished string) error {
	switch {
	case !l.table.HasLedger() && l.presence.complete:
		return l.holdScope(ctx, 0)
	case !l.table.HasLedger() || unfinished == "":
		return nil
	}
	stored, err := l.table.UnfinishedCheckpoint(ctx, unfinished)
	if err != nil || stored == nil {
		return err
	}
	var did tally.Counts
	if err := json.Unmarshal(stored, &did); err != nil {
		return fmt.Errorf("read the checkpoint of the run before: %w", err)
	}
	if did.Gained() == 0 {
		return nil
	}
	return l.holdScope(ctx, did.Gained())
}

// releaseSizes is for a load that has passed the guards.
func (l *loader) releaseSizes(ctx context.Context, done checkpoint) (err error) {
	switch table := l.sync.Writer.MySQL; {
	case table == nil || table.Swap || len(table.PreSQL) == 0:
	case done.Clearing.Uncounted && !l.table.PostSQLMayClear():
		err = blob.Save(ctx, l.env.Files, l.preSQLKey(), heldSize{Clearing: mysql.Clearing{Rows: done.Written, Removed: done.Written}})
	default:
		err = l.env.Files.Delete(ctx, l.preSQLKey())
	}
	if err != nil || l.deletes() == nil {
		return err
	}
	return l.env.Files.Delete(ctx, l.deletesKey())
}

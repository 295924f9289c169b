// Package order decides whether one run of a job can undo the work of another. Local and deployed runs
// both ask it, and it compares texts as each run resolves them.
package order

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

// Load is what decides which records a run reads and where it writes them.
type Load struct {
	ID               string
	Job              *job.Job
	Cyctime          time.Time
	Params, Literals map[string]string

	Resumed   bool // It goes on from rows that it wrote earlier.
	Succeeded bool

	overlaps bool // It may run at the same time as the other.
}

var (
	removesRows = lazy.Regexp(`(?i)\b(truncate|delete|drop|rename|call|replace|update)\b`)

	// A condition such as day >= '2027-03-01' or day <> '2027-03-01' takes in later dates too.
	lowerBound = lazy.Regexp(`>|!=`)
	upperBound = lazy.Regexp(`(?i)<[^>]|\bbetween\b`)
)

// resolved is a Load's side of a comparison.
type resolved struct {
	Load
	writer job.MySQL
	show   func(text string) string
}

// resolve returns false for a run that can write no table: its job has none, or its parameters are invalid.
func resolve(ctx context.Context, l Load) (resolved, bool) {
	if l.Job.Sync == nil || l.Job.Sync.Writer.MySQL == nil {
		return resolved{}, false
	}
	params, err := param.New(ctx, param.Options{
		Cyctime: l.Cyctime.In(l.Job.Zone), JobName: l.Job.Name, Params: l.Job.Params, Overrides: l.Params, Literals: l.Literals,
	})
	if err != nil {
		return resolved{}, false
	}
	return resolved{l, *l.Job.Sync.Writer.MySQL, params.Show}, true
}

// sameTable leaves out the server, which may have two names.
func (r resolved) sameTable(other resolved) bool {
	return r.sameDatabase(other) && strings.EqualFold(r.show(r.writer.Table), other.show(other.writer.Table))
}

func (r resolved) sameDatabase(other resolved) bool {
	a, b := r.database(), other.database()
	return a == b || a == "" || b == ""
}

// database returns "" if its name is in a secret.
func (r resolved) database() string {
	address, _, _ := strings.Cut(r.show(r.writer.Database.URL), "?")
	name := cmp.Or(r.show(r.writer.Database.Schema), path.Base(address))
	if strings.ContainsAny(name, "{}") {
		return ""
	}
	return strings.ToLower(name)
}

// clears reports whether r's swap, deletes or preSql takes away the rows of another run in the same table. A statement
// that resolves differently for the two, such as DELETE ... WHERE day = '$[yyyyMMdd]', spares them.
func (r resolved) clears(other resolved) bool {
	return r.writer.Swap || r.deletes(other) || slices.ContainsFunc(r.writer.PreSQL, func(text string) bool {
		return removesRows().MatchString(r.show(text)) && r.covers(other, text)
	})
}

// deletes reports whether r deletes the rows of another run for not having seen them.
func (r resolved) deletes(other resolved) bool {
	d := r.writer.Deletes
	return d != nil && !d.Partial && r.covers(other, d.Where)
}

// covers reports whether a statement or a condition of r takes in the rows that it means for another run.
func (r resolved) covers(other resolved, text string) bool {
	own := r.show(text)
	openEnded := lowerBound().MatchString(own) && !upperBound().MatchString(own) && (r.Cyctime.Before(other.Cyctime) || len(r.laterDates(other)) > 0)
	return openEnded || own == other.show(text)
}

// finishesOnOldRead reports whether r would swap or delete by what it read before the other run did.
func (r resolved) finishesOnOldRead(other resolved) bool {
	return r.Resumed && (r.writer.Swap || r.deletes(other))
}

// racesWith reports whether r, though it reads no earlier time, may end last with data that no later run corrects.
func (r resolved) racesWith(other resolved) bool {
	isForEvent := len(r.Literals) > 0
	return r.overlaps && (isForEvent || r.clears(other))
}

// readsThePast reports whether the run would read or write anything else with the later run's cyctime and dates.
// If not, it loads today's data however old it is.
func (r resolved) readsThePast(ctx context.Context, later resolved) bool {
	if w := r.Job.Sync.Reader.Window; w != nil && w.To == "" && r.clears(r) {
		return true // Its windows end at its cyctime, so it would not load again all that it clears.
	}
	dates := r.laterDates(later)
	if !r.Job.UsesTime && len(dates) == 0 {
		return false
	}
	moved := r.Load
	if later.Cyctime.After(r.Cyctime) {
		moved.Cyctime = later.Cyctime
	}
	moved.Params = collect.Merge(r.Params, dates)
	then, ok := resolve(ctx, moved)
	texts, err := json.Marshal([]any{r.Job.Sync, r.Job.Params})
	if !ok || err != nil {
		return true
	}
	return anyString(gjson.ParseBytes(texts), func(text string) bool { return r.show(text) != then.show(text) })
}

func anyString(value gjson.Result, test func(string) bool) (found bool) {
	if !value.IsObject() && !value.IsArray() {
		return value.Type == gjson.String && test(value.Str)
	}
	value.ForEach(func(_, inner gjson.Result) bool {
		found = anyString(inner, test)
		return !found
	})
	return found
}

// Harm says how a run would put older data in place of what a run for a later time has written,
// in words that follow "the job". It is empty if it would not.
func Harm(ctx context.Context, older, newer Load) string {
	o, writes := resolve(ctx, older)
	n, wrote := resolve(ctx, newer)
	switch {
	case !writes || !wrote || !o.sameDatabase(n), n.writer.Swap && !n.Succeeded:
	case !o.readsThePast(ctx, n) && !o.finishesOnOldRead(n) && !o.racesWith(n):
	case n.Succeeded && o.mergesOver(n):
		return "has a postSql that puts its rows over those of another table"
	case !o.sameTable(n):
	case o.writer.Swap:
		return "swaps in the whole table"
	case o.deletes(n):
		return "deletes the rows that it has not seen"
	case o.clears(n):
		return "has a preSql that clears the rows of both runs"
	case (o.writer.Mode == job.Replace || o.writer.Mode == job.Update) && o.writer.VersionColumn == "":
		return "overwrites rows by key with no version column"
	}
	return ""
}

// Clears reports whether a run may take away, by its swap, deletes or preSql, the rows that another had written.
func Clears(ctx context.Context, l, other Load) bool {
	r, writes := resolve(ctx, l)
	o, wrote := resolve(ctx, other)
	return writes && wrote && r.sameTable(o) && (r.clears(o) || r.writer.Deletes != nil && r.writer.Deletes.Partial)
}

// MayClear reports whether Clears can hold for any run of a job.
func MayClear(j *job.Job) bool {
	if j.Sync == nil {
		return false
	}
	w := j.Sync.Writer.MySQL
	return w != nil && (w.Swap || w.Deletes != nil || len(w.PreSQL) > 0)
}

// CanUndoLater reports whether a run would harm one of the same job that it overlaps, for some later time, date or event.
func CanUndoLater(ctx context.Context, l Load) bool {
	own, writes := resolve(ctx, l)
	if !writes {
		return false
	}
	l.overlaps = true
	later := Load{Job: l.Job, Params: maps.Clone(l.Params), Literals: l.Literals, Succeeded: true}
	for name := range l.Params {
		if value, digits := own.dateOf(name); digits != "" {
			later.Params[name] = "2099" + value[len("2099"):]
		}
	}
	// A table may be named for the day or the month, so the near times count too.
	return slices.ContainsFunc([]time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour, 366 * 24 * time.Hour}, func(gap time.Duration) bool {
		later.Cyctime = l.Cyctime.Add(gap)
		return Harm(ctx, l, later) != ""
	})
}

// Risk words a Harm for the person who has to accept it.
func Risk(newer, harm string) string {
	return fmt.Sprintf("this may overwrite newer rows: %s has already loaded a later time, and the job %s", newer, harm)
}

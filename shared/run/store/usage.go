package store

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"golang.org/x/sync/errgroup"

	"ferry/shared/run"
)

// scanSegments is how many parts of the table are read at once.
const scanSegments = 8

// Usage is what one owner's items still refer to.
type Usage struct {
	Folders map[string]bool // Of the logs, journals and dirty records that may be older than the cutoff, each by its last part.
	Hidden  map[string]bool // Each run's Hidden.
	Params  map[string]bool // The values of runs' and backfills' parameters that have a reference in them.

	// ResumableSince is before every file that a checkpoint may name.
	ResumableSince time.Time

	// Unknown is set if an item cannot be read, so that it might refer to anything.
	Unknown error

	owner  string
	cutoff time.Time
	stored map[storedDefinition]string // The revision of each.
	used   map[storedDefinition]bool
}

type storedDefinition struct{ job, id string }

// Usage reads the whole table, and returns what each owner uses.
func (s *Store) Usage(ctx context.Context, cutoff time.Time) (map[string]*Usage, error) {
	var mu sync.Mutex
	owners := map[string]*Usage{}
	err := s.scan(ctx, func(it item) {
		owner, _, _ := strings.Cut(it.PK, "#")
		if owner == "" {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		u := owners[owner]
		if u == nil {
			u = &Usage{
				Folders: map[string]bool{}, Hidden: map[string]bool{}, Params: map[string]bool{}, ResumableSince: cutoff,
				owner: owner, cutoff: cutoff, stored: map[storedDefinition]string{}, used: map[storedDefinition]bool{},
			}
			owners[owner] = u
		}
		if err := u.add(it); err != nil {
			u.Unknown = err
		}
	})
	return owners, err
}

func (s *Store) scan(ctx context.Context, see func(item)) error {
	group, ctx := errgroup.WithContext(ctx)
	for segment := range int32(scanSegments) {
		group.Go(func() error {
			in := &dynamodb.ScanInput{TableName: &s.table, Segment: &segment, TotalSegments: aws.Int32(scanSegments)}
			for pages := dynamodb.NewScanPaginator(s.db, in); pages.HasMorePages(); {
				page, err := pages.NextPage(ctx)
				if err != nil {
					return fmt.Errorf("scan the table: %w", err)
				}
				for _, attrs := range page.Items {
					see(itemOf(attrs))
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (u *Usage) add(it item) error {
	job, inJob := strings.CutPrefix(it.PK, jobPartition(u.owner, ""))
	id, isDefinition := strings.CutPrefix(it.SK, definitionPrefix)
	switch {
	case inJob && isDefinition:
		u.stored[storedDefinition{job, id}] = it.Rev
	case inJob && strings.HasPrefix(it.SK, runPrefix):
		r, err := decode[run.Run](it)
		if err != nil {
			return err
		}
		u.use(job, r.Definition, r.Params, r.Outbox)
		if r.Replay != nil {
			u.used[storedDefinition{job, r.Replay.Definition}] = true
		}
		u.useFiles(r)
	case it.PK == backfillPartition(u.owner):
		b, err := decode[run.Backfill](it)
		if err != nil {
			return err
		}
		u.use(b.Job(), b.Deployed.Definition, b.Params, b.Outbox)
	}
	return it.checkVersion()
}

func (u *Usage) useFiles(r *run.Run) {
	u.Hidden[r.Hidden] = true
	since := r.Created.AddDate(0, 0, -1) // With a day to spare, since S3's clock is not the run's.
	if since.Before(u.cutoff) {
		u.Folders[r.ID], u.Folders[r.LoadID], u.Folders[path.Base(r.Result.DirtyLog.Prefix)] = true, true, true
	}
	if r.State != run.Succeeded && since.Before(u.ResumableSince) {
		u.ResumableSince = since
	}
}

func (u *Usage) use(job, definition string, params map[string]string, outbox run.Outbox) {
	u.used[storedDefinition{job, definition}] = true
	for _, notice := range outbox {
		u.used[storedDefinition{job, notice.Definition}] = true
	}
	for _, value := range params {
		if strings.Contains(value, "${") {
			u.Params[value] = true
		}
	}
}

// DropDefinitions deletes the texts that no run uses and that their job cannot go back to. It passes each of the others to kept.
func (s *Store) DropDefinitions(ctx context.Context, u *Usage, kept func(text []byte)) (dropped int, err error) {
	asked := map[string]bool{}
	for d, rev := range u.stored {
		if !asked[d.job] {
			asked[d.job] = true
			if err := s.useVersions(ctx, u, d.job); err != nil {
				return dropped, err
			}
		}
		if !u.used[d] {
			// A text that has been applied again since the scan has a new revision.
			err := s.Commit(ctx, removal(address{jobPartition(u.owner, d.job), definitionPrefix + d.id}, rev))
			if err == nil {
				dropped++
				continue
			}
			if !errors.Is(err, ErrConflict) {
				return dropped, err
			}
		}
		text, err := s.Definition(ctx, u.owner, d.job, d.id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return dropped, err
		}
		kept(text)
	}
	return dropped, nil
}

// useVersions keeps what a job has now and can be rolled back to. A deleted job's versions go once
// none of its runs is left and the last of them is from before the cutoff.
func (s *Store) useVersions(ctx context.Context, u *Usage, job string) error {
	key := run.Key{Owner: u.owner, ID: job}
	p, jobErr := s.Job(ctx, u.owner, job) // First, since what an apply replaces meanwhile is then among the versions.
	versions, err := s.Versions(ctx, key, KeptVersions)
	if err != nil {
		return err
	}
	wanted := func(v Version) bool { return u.used[storedDefinition{job, v.Definition}] || v.Applied.After(u.cutoff) }
	switch {
	case jobErr == nil:
		u.used[storedDefinition{job, p.Definition}] = true
	case !errors.Is(jobErr, ErrNotFound):
		return jobErr
	case !slices.ContainsFunc(versions, wanted):
		for _, v := range slices.Backward(versions) {
			if err := s.Commit(ctx, removal(versionAddress(key, v.Number), anyRev)); err != nil {
				return err
			}
		}
		return nil
	}
	for _, v := range versions {
		u.used[storedDefinition{job, v.Definition}] = true
	}
	return nil
}

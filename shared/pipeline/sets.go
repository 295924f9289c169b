package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

// A parameter set with a key is the whole list of a job's records, which other jobs visit with forEach. It stays
// whole when a run reads only the records that have changed, and a visiting job can ask for just those.

// visits is a load's part of the checkpoint for the sets that it visits.
type visits struct {
	Planned bool `json:"planned,omitempty"`

	// Partial says that the load leaves out some parents, so that a row which it does not see may still exist.
	Partial bool `json:"partial,omitempty"`
	Lacking bool `json:"lacking,omitempty"` // That is because a set lacks some.

	Timed bool `json:"timed,omitempty"` // A set lists the records of one time.

	Versions map[string]string `json:"versions,omitempty"` // Of each set whose changes it follows, by name.
	Changes  map[string]string `json:"changes,omitempty"`  // By the name of a list, the set of changes to visit instead.
}

func (j *resolvedJob) keepsSet() bool {
	return j.sync.Reader.Publish != nil && j.sync.Reader.Publish.Key != nil
}

// setSource identifies what the rows of a job's set are true of.
func (j *resolvedJob) setSource() string {
	return hashOf(append(job.ColumnNames(j.sync.Reader.Publish.Columns), j.cursors.source.ID))
}

// renewLostSet has an incremental job read from its start if it has no set to add to.
func (j *resolvedJob) renewLostSet(ctx context.Context) error {
	if !j.keepsSet() || j.fullRead || j.follower == nil || j.run.Backfill || j.run.Replay != nil {
		return nil
	}
	name, err := j.params.Expand(j.sync.Reader.Publish.Name, param.Plain)
	if err != nil {
		return fmt.Errorf("redisParamsConfig.paramsKey: %w", err)
	}
	current, err := j.sets().Current(ctx, name)
	j.fullRead = current == nil || current.Source != j.setSource()
	return err
}

// asksByTime reports whether a run for another time would ask for other records.
func (j *resolvedJob) asksByTime() bool {
	var texts []string
	for _, level := range j.sync.Reader.Levels() {
		texts = append(texts, param.Texts(level.Request)...)
	}
	if window := j.sync.Reader.Window; window != nil {
		texts = append(texts, window.From)
	}
	return j.params.Uses(texts...).Time
}

// setsToRead gives a run the lists of its own time. One that answers for its whole table gets the latest lists,
// since by an older one it would remove rows that exist.
func (j *resolvedJob) setsToRead() *state.Sets {
	if w := j.sync.Writer.MySQL; w != nil && (w.Swap || w.Deletes != nil && w.Deletes.Where != "" && !j.params.Uses(w.Deletes.Where).Time) {
		return j.sets()
	}
	return j.sets().For(j.run.Cyctime)
}

// visitsOneTime reports whether the parents are only those of one time, such as a day, and no "where" says which rows
// that covers. A row under any other parent may then be another day's.
func (j *resolvedJob) visitsOneTime() bool {
	deletes := j.deletes()
	return j.visits.Timed && (deletes == nil || deletes.Where == "")
}

// findTimedSets sets visits.Timed for a read that is no load.
func (j *resolvedJob) findTimedSets(ctx context.Context) error {
	for _, list := range j.sync.Reader.ForEach {
		if list.Set == "" {
			continue
		}
		name, err := j.params.Expand(list.Set, param.Plain)
		if err != nil {
			return err
		}
		set, err := j.sets().Current(ctx, name)
		if err != nil {
			return err
		}
		j.visits.Timed = j.visits.Timed || set != nil && !set.Cyctime.IsZero()
	}
	return nil
}

// publishSet makes a load's rows the current version of the job's set, with those that it had no reason to read. It is repeatable.
func (l *loader) publishSet(ctx context.Context, done checkpoint) error {
	spec, set := l.sync.Reader.Publish, done.Set
	if spec == nil {
		return nil
	}
	if l.follower == nil && done.Visits.Changes == nil && (done.Visits.Timed || l.asksByTime()) {
		set.Cyctime = l.run.Cyctime
	}
	if !l.keepsSet() {
		return l.sets().Publish(ctx, set, spec.TTL)
	}
	current, err := l.sets().Current(ctx, set.Name)
	if err != nil || current != nil && current.Version == set.Version {
		return err
	}
	set.Source, set.Partial = l.setSource(), done.Skipped > 0 || done.Visits.Lacking
	readsSome := l.follower != nil && !l.fullRead || done.Visits.Changes != nil
	switch {
	case !readsSome && !l.run.Backfill && (l.follower != nil || done.Visits.Versions != nil):
		set.FullRead = set.Version
	case !readsSome && current != nil:
		set.FullRead = current.FullRead
	case !readsSome:
	case current != nil && current.Source == set.Source:
		if set, err = l.sets().Merge(ctx, set, current, spec.Key, l.run.Claim.Fence); err != nil {
			return err
		}
	default: // As after a backfill of another request. The next run reads everything.
		set.Source, set.Partial = "", true
	}
	return l.sets().Publish(ctx, set, spec.TTL)
}

// planVisits looks at the sets of forEach, once in a load, and stores the changes of those that are followed.
func (l *loader) planVisits(ctx context.Context) error {
	if l.visits.Planned || l.pending.Position != nil || l.pending.SealedPosition != nil {
		return nil
	}
	var plan visits
	for _, list := range l.sync.Reader.ForEach {
		if list.Set == "" {
			continue
		}
		if err := l.planVisit(ctx, list, &plan); err != nil {
			return fmt.Errorf("%w (forEach.%s)", err, list.Name)
		}
	}
	l.visits, l.pending.Visits = plan, plan
	return nil
}

func (l *loader) planVisit(ctx context.Context, list job.List, plan *visits) error {
	name, err := l.params.Expand(list.Set, param.Plain)
	if err != nil {
		return err
	}
	set, err := l.sets().Current(ctx, name)
	if set == nil && err == nil && l.run.Job.Source != "" {
		return fmt.Errorf("the stream %s has not listed its records yet: run it first", name)
	} else if set == nil {
		return err // Opening it says that there is none.
	}
	if !set.Cyctime.IsZero() { // The list that it will visit may lack other records than the latest does.
		if set, err = l.setsToRead().Open(ctx, name, ""); err != nil {
			return err
		}
	}
	plan.Planned, plan.Partial, plan.Lacking = true, plan.Partial || set.Partial, plan.Lacking || set.Partial
	plan.Timed = plan.Timed || !set.Cyctime.IsZero()
	if !list.Changed || l.spansRows || l.run.Backfill {
		return nil
	}
	plan.Versions = with(plan.Versions, name, set.Version)
	since, err := l.sets().Visited(ctx, name, l.run.Job.Name, l.visitSource())
	if err != nil || since == "" || l.fullRead {
		return err
	}
	earlier, err := l.sets().Find(ctx, name, since)
	if earlier == nil || !slices.Equal(earlier.Columns, set.Columns) || earlier.FullRead != set.FullRead && l.followsFullReads() {
		return err
	}
	if mustVisitAll, err := l.hasLostEarlierVisits(ctx); err != nil || mustVisitAll {
		return err
	}
	draft := l.sets().Draft(name+" for "+l.run.Job.Name, fmt.Sprint(l.run.Claim.LoadID, l.run.Claim.Fence), set.Columns)
	if draft, err = l.sets().Changes(ctx, draft, set, earlier, l.run.Claim.Fence); err != nil {
		return err
	}
	plan.Partial, plan.Changes = true, with(plan.Changes, list.Name, draft.Name)
	return l.sets().Publish(ctx, draft, 0)
}

// followsFullReads reports whether a job visits all of a set after each full read of it. Changes do not show which
// parents are gone, which matters to a job that deletes, or that lists its own records for others.
func (j *resolvedJob) followsFullReads() bool {
	table := j.sync.Writer.MySQL
	return j.keepsSet() || table != nil && table.Deletes != nil
}

// hasLostEarlierVisits reports whether the table or the job's own set no longer has what earlier runs put there.
func (l *loader) hasLostEarlierVisits(ctx context.Context) (bool, error) {
	if l.keepsSet() {
		own, err := l.sets().Current(ctx, l.pending.Set.Name)
		if own == nil || own.Source != l.setSource() {
			return true, err
		}
	}
	if l.table == nil {
		return false, nil
	}
	lost, err := l.findLoss(ctx)
	return lost != "", err
}

// visitSource identifies what a job asks of each row of a set, and where it writes the answer.
func (j *resolvedJob) visitSource() string {
	reader := &j.sync.Reader
	parts := []string{tableIdentity(j.sync.Writer, j.params), fmt.Sprint(reader.ForEach)}
	asked := askedBy(j.sync, j.params)
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		parts = append(parts, name, asked[name])
	}
	return hashOf(parts)
}

// listsToVisit returns the job's forEach, with a set's changes in its place where only those are visited.
func (j *resolvedJob) listsToVisit() []job.List {
	lists := slices.Clone(j.sync.Reader.ForEach)
	for i, list := range lists {
		if changes := j.visits.Changes[list.Name]; changes != "" {
			lists[i].Set = changes
		}
	}
	return lists
}

// saveVisits leaves the changes for the next run too if this one found nothing but skips, in case the API was at fault.
func (l *loader) saveVisits(ctx context.Context, done checkpoint) error {
	if done.Visits.Changes != nil && done.Skipped > 0 && done.Read == 0 {
		return nil
	}
	for name, version := range done.Visits.Versions {
		if err := l.sets().SetVisited(ctx, name, l.run.Job.Name, l.visitSource(), version); err != nil {
			return err
		}
	}
	return nil
}

func with(names map[string]string, name, value string) map[string]string {
	if names == nil {
		names = map[string]string{}
	}
	names[name] = value
	return names
}

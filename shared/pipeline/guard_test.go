package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/source"
)

func syncJob(sync job.Sync) *resolvedJob {
	return &resolvedJob{run: Run{ID: "r1", Job: &job.Job{Name: "devices", Sync: &sync}}, sync: &sync}
}

// wantFailure checks that err is nil if want is empty, and otherwise a permanent error that says it.
func wantFailure(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || !fault.IsPermanent(err)) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestGuardsOnDirtyRecords(t *testing.T) {
	for _, test := range []struct {
		limit          job.ErrorLimit
		read, dirty    int64
		commit, finish string
	}{
		{read: 0},
		{read: 10, dirty: 9},
		{read: 10, dirty: 10, finish: "so nothing was loaded"},
		{limit: job.ErrorLimit{Records: new(int64(2))}, read: 10, dirty: 2},
		{limit: job.ErrorLimit{Records: new(int64(2))}, read: 10, dirty: 3, commit: "errorLimit.record allows (2)"},
		{limit: job.ErrorLimit{Fraction: new(0.1)}, read: 10, dirty: 1},
		{limit: job.ErrorLimit{Fraction: new(0.1)}, read: 10, dirty: 2, finish: "errorLimit.percentage allows (10%)"},
	} {
		t.Run(fmt.Sprintf("%d of %d", test.dirty, test.read), func(t *testing.T) {
			j := syncJob(job.Sync{Limit: test.limit})
			c := checkpoint{Result: tally.Result{Counts: tally.Counts{Read: test.read, Dirty: test.dirty}}}
			wantFailure(t, j.guardCommit(c), test.commit)
			wantFailure(t, j.guardFinish(c), test.finish)
		})
	}
}

func TestOnlyRecordsThatAReplayCanLoadStopARunAsDirty(t *testing.T) {
	for spansRows, want := range map[bool]fault.Kind{false: fault.DirtyRecords, true: ""} {
		j := syncJob(job.Sync{})
		j.spansRows = spansRows
		if got := fault.Explain(j.tooDirty(checkpoint{}, "too many")).Kind; got != want {
			t.Errorf("with spansRows %t, the kind is %q", spansRows, got)
		}
	}
}

func TestWhichRunsNeedAWholeRead(t *testing.T) {
	incremental := job.Reader{Incremental: &job.Incremental{}}
	for name, test := range map[string]struct {
		sync           job.Sync
		backfill, want bool
	}{
		"a plain load":                 {sync: job.Sync{Writer: job.Writer{MySQL: &job.MySQL{}}}},
		"a stream":                     {},
		"a swap":                       {sync: job.Sync{Writer: job.Writer{MySQL: &job.MySQL{Swap: true}}}, want: true},
		"deletes":                      {sync: job.Sync{Writer: job.Writer{MySQL: &job.MySQL{Deletes: &job.Deletes{}}}}, want: true},
		"a cursor":                     {sync: job.Sync{Reader: incremental}, want: true},
		"a backfill, which moves none": {sync: job.Sync{Reader: incremental}, backfill: true},
	} {
		j := syncJob(test.sync)
		j.run.Backfill = test.backfill
		if got := j.needsWholeRead(); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
		for _, status := range []source.Status{source.Confirmed, source.Unconfirmed, source.Moved} {
			if err := j.checkWholeRead(source.Outcome{Status: status}); (err != nil) != (test.want && status != source.Confirmed) {
				t.Errorf("%s, after a read that is %q: %v", name, status, err)
			}
		}
	}
}

func TestHowMuchARunMayRemove(t *testing.T) {
	for _, test := range []struct {
		limit         *float64
		accepted      int64
		rows, removed int64
		tooMuch       bool
	}{
		{rows: 0, removed: 0},
		{rows: 1000, removed: -5},
		{rows: 1000, removed: 500},
		{rows: 1000, removed: 501, tooMuch: true},
		{rows: 1000, removed: 1000, accepted: 1000},
		{rows: 1000, removed: 800, accepted: 600},
		{rows: 1000, removed: 801, accepted: 600, tooMuch: true},
		{rows: 1000, removed: 1000, accepted: 999, tooMuch: true},
		{rows: 10, removed: 9},
		{rows: 10, removed: 10, tooMuch: true},
		{rows: 11, removed: 6, tooMuch: true},
		{limit: new(0.0), rows: 1000, removed: 1, tooMuch: true},
		{limit: new(0.29), rows: 100, removed: 29},
		{limit: new(1.0), rows: 5, removed: 5},
	} {
		j := syncJob(job.Sync{Writer: job.Writer{MySQL: &job.MySQL{MaxShrink: test.limit}}})
		if j.run.AcceptedRemoval = test.accepted; j.shrinksTooMuch(test.rows, test.removed) != test.tooMuch {
			t.Errorf("%+v", test)
		}
	}
}

func TestWhenAnAbsentFieldLooksRenamed(t *testing.T) {
	for name, test := range map[string]struct {
		absence
		want bool
	}{
		"no records":                              {absence{replaced: true}, false},
		"all had it":                              {absence{records: 1}, true},
		"one lacked it":                           {absence{records: 2048, lacked: 1}, true},
		"the oldest records always lack it":       {absence{records: 2048, lacked: 3000}, false},
		"the same, with a new field in its place": {absence{records: 2048, lacked: 3000, replaced: true}, true},
		"a few sparse changes":                    {absence{records: 3, part: true}, false},
		"a few changes with a new field":          {absence{records: 3, part: true, replaced: true}, true},
		"many changes that lack a sparse field":   {absence{records: 2048, lacked: 1, part: true, ordinary: true}, false},
		"many changes":                            {absence{records: 20, part: true}, true},
	} {
		if got := test.looksRenamed(); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhenAFullReadIsDue(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2027, 3, 3, 0, 0, 0, 0, time.UTC)
	for ago, want := range map[time.Duration]bool{time.Hour: false, 22 * time.Hour: false, day - time.Minute: true, 400 * day: true, -day: true} {
		if fullReadIsDue(now.Add(-ago), now, day) != want {
			t.Errorf("%v after the last: want %v", ago, want)
		}
	}
}

package moving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"ferry/localstack/mysqld/mysqltest"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/secret"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/sink"
)

// trial is one scenario's source, table and state.
type trial struct {
	scenario
	t      testing.TB
	api    *api
	server *httptest.Server
	file   string
	files  *memoryFiles
	random *rand.Rand
	runs   int

	memory *memorySink // Or else:
	db     *mysqltest.Database
}

// newTrial loads into db, or into memory if that is nil. wrap, if not nil, stands in front of the API.
func newTrial(t testing.TB, s scenario, db *mysqltest.Database, wrap func(*api) http.HandlerFunc) *trial {
	tr := &trial{scenario: s, t: t, db: db, random: rand.New(rand.NewPCG(s.Seed, 2)), files: &memoryFiles{files: map[string]string{}}}
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	tr.api = newAPI(s, clocktest.New(start))
	if wrap == nil {
		tr.server = httptest.NewServer(tr.api)
	} else {
		tr.server = httptest.NewServer(wrap(tr.api))
	}
	database := "jdbc:mysql://127.0.0.1:1/memory"
	if db == nil {
		tr.memory = &memorySink{scenario: s, rows: table{}}
	} else {
		database = db.JDBC()
		db.Exec("CREATE TABLE items (id INT NOT NULL, revision INT" + map[bool]string{true: ", PRIMARY KEY (id))", false: ")"}[s.keyed()])
	}
	tr.file = s.job(tr.server.URL, database)
	return tr
}

func (tr *trial) table() table {
	if tr.db == nil {
		return tr.memory.rows
	}
	rows := table{}
	for _, line := range tr.db.Rows("SELECT id, revision FROM items") {
		var r row
		if _, err := fmt.Sscanf(line, "%d|%d", &r.id, &r.revision); err != nil {
			tr.t.Fatal(err)
		}
		rows[r.id] = append(rows[r.id], r.revision)
	}
	return rows
}

// run makes one run, with no retry, and resumes it after each crash and each end of its time.
func (tr *trial) run(busy bool) (result tally.Result, requests int, err error) {
	if tr.Mode == appendOnly && tr.db == nil {
		clear(tr.memory.rows)
	} else if tr.Mode == appendOnly {
		tr.db.Exec("DELETE FROM items")
	}
	if tr.TimeForm != "" { // So that times with no zone are old in every zone.
		tr.api.clock.Advance(48 * time.Hour)
	}
	tr.api.pause(0)
	tr.api.start(busy)
	tr.runs++
	if *command != "" {
		err = tr.runCommand()
		return result, tr.api.start(false), err
	}
	id := fmt.Sprint("run", tr.runs)
	run := pipeline.Run{Job: tr.parse(), ID: id, Cyctime: tr.api.clock.Now(), Claim: sink.Claim{Job: "moving", LoadID: id}}
	for interrupted := true; interrupted; {
		if run.Claim.Fence++; run.Claim.Fence > 1 && busy {
			tr.api.pause(tr.random.IntN(1 + int(tr.Rate*changesAtGap)))
		}
		run.Known, interrupted, err = tr.claim(run)
	}
	return run.Known, tr.api.start(false), err
}

func (tr *trial) claim(run pipeline.Run) (result tally.Result, interrupted bool, err error) {
	ctx, crash := context.WithCancel(tr.t.Context())
	defer crash()
	stop := make(chan struct{})
	timeOut := sync.OnceFunc(func() { close(stop) })
	env := pipeline.Env{Clock: tr.api.clock, Log: slog.New(slog.DiscardHandler), Redactor: &secret.Redactor{}, Files: tr.files, Stop: stop}
	if tr.memory != nil {
		env.OpenSink = tr.memory.open
	}
	env.Progress = func(tally.Result) {
		if run.Claim.Fence <= maxResumes && tr.random.Float64() < tr.Mishaps {
			pick(tr.random, timeOut, crash)()
		}
	}
	result, err = pipeline.Execute(ctx, run, env)
	return result, err != nil && ctx.Err() != nil || errors.Is(err, pipeline.ErrStopped), err
}

// runCommand runs the job with a built ferry command, which may be that of another release.
func (tr *trial) runCommand() error {
	dir := filepath.Join(os.TempDir(), fmt.Sprint("ferry-moving-", os.Getpid(), "-", tr.Seed))
	tr.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "moving.json"), []byte(tr.file), 0o600)); err != nil {
		tr.t.Fatal(err)
	}
	cmd := exec.CommandContext(tr.t.Context(), *command, "run", "moving.json")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "XDG_STATE_HOME="+dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// report is what came of a trial's run on the busy source.
type report struct {
	red      error
	requests int
	wrong    string // How the promise was broken, if it was.
}

// check makes a run while the source changes, and then one while it is quiet.
func (tr *trial) check() (r report) {
	defer tr.server.Close()
	if tr.Mode == deletes || tr.HasPast {
		if _, _, err := tr.run(false); err != nil {
			return report{wrong: "a quiet first run failed: " + err.Error()}
		}
		tr.api.pause(tr.Rows)
	}
	before, edits, rowsBefore := tr.api.snapshot(), tr.api.edits(), maps.Clone(tr.table())
	var result tally.Result
	if result, r.requests, r.red = tr.run(true); r.red == nil {
		unchanged := tr.api.snapshot()
		for id, revision := range unchanged {
			if old, existed := before[id]; !existed || old != revision || !tr.confirms() && !tr.showsMovement() {
				delete(unchanged, id)
			}
		}
		if r.wrong = cmp.Or(tr.compare(unchanged, result), tr.lostRow(rowsBefore, edits)); r.wrong != "" {
			r.wrong = "after the busy run, " + r.wrong
			return r
		}
	}
	result, _, err := tr.run(false)
	if err != nil {
		r.wrong = "the quiet run failed: " + err.Error()
		return r
	}
	all := tr.api.snapshot()
	if r.wrong = tr.compare(all, result); r.wrong == "" && tr.Mode != upsert && tr.Mode != incremental && len(tr.table()) != len(all) {
		r.wrong = fmt.Sprintf("the table has %d rows for %d records", len(tr.table()), len(all))
	}
	if r.wrong == "" && tr.Mode == deletes {
		r.wrong = tr.diff()
	}
	if r.wrong != "" {
		r.wrong = "after the quiet run, " + r.wrong
	}
	return r
}

// lostRow says which record no longer has the row that it had, though it is in the source and was edited at most once.
// An edit during each of two reads can hide it from both.
func (tr *trial) lostRow(rowsBefore table, editsBefore map[int]int) string {
	// An edit takes a record past the last window. With no key and no id, it is a delete and an insert.
	if tr.Mode == appendOnly || tr.Windows && tr.Mode != deletes || tr.HiddenKey && !tr.keyed() || *command != "" {
		return ""
	}
	rows := tr.table()
	for id, edits := range tr.api.edits() {
		if len(rowsBefore[id]) > 0 && len(rows[id]) == 0 && edits <= editsBefore[id]+1 {
			return fmt.Sprintf("the row of record %d was removed", id)
		}
	}
	return ""
}

// diff returns what ferry diff finds, if anything.
func (tr *trial) diff() string {
	env := pipeline.Env{Clock: tr.api.clock, Log: slog.New(slog.DiscardHandler), Redactor: &secret.Redactor{}, Files: tr.files}
	diff, err := pipeline.Diff(tr.t.Context(), pipeline.Run{Job: tr.parse(), Cyctime: tr.api.clock.Now()}, env, 1)
	if err != nil || diff.Count() > 0 {
		return fmt.Sprintf("a diff gives %+v, %v", diff, err)
	}
	return ""
}

func (tr *trial) parse() *job.Job {
	file, err := jobfile.Parse([]byte(tr.file), jobfile.Options{Name: "moving"})
	if err != nil {
		tr.t.Fatalf("%v in %s", err, tr.file)
	}
	return file.Job
}

// compare says how the table differs from records that it must have.
func (tr *trial) compare(want map[int]int, result tally.Result) string {
	rows := tr.table()
	for id, revision := range want {
		if !slices.Contains(rows[id], revision) {
			return fmt.Sprintf("record %d has revision %d, and the table has %v", id, revision, rows[id])
		}
	}
	for id, revisions := range rows {
		// Only a key can tell that a cursor has come to a changed record a second time.
		if len(revisions) > 1 && (tr.Paging != "cursor" && tr.Paging != "keyset" && tr.confirms() || revisions[0] == revisions[1]) {
			return fmt.Sprintf("record %d has the rows %v", id, revisions)
		}
	}
	if result.Read != result.Written+result.Dirty+result.Filtered || result.Dirty > 0 {
		return "the counts are " + result.String()
	}
	return ""
}

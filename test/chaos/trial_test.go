package chaos

import (
	"context"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/mysqld"
	"ferry/localstack/mysqld/mysqltest"
	"ferry/localstack/mysqlproxy"
	"ferry/localstack/stack"
	"ferry/localstack/stack/stacktest"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

const (
	owner      = "default"
	noLoadData = "--local-infile=0"
)

var serverWithoutLoadData = sync.OnceValues(func() (*mysqld.Server, error) {
	return mysqld.Start(context.Background(), mysqld.Options{Flavor: mysqltest.Flavor(), Flags: []string{noLoadData}})
})

// trial is one job under one schedule, on a stack and a database of its own.
type trial struct {
	*stacktest.Stack
	t        *testing.T
	variant  variant
	api      string // Its address.
	db       *mysqltest.Database
	store    *scheduling.Engine
	saboteur *saboteur
}

func newDatabase(t *testing.T, v variant, s schedule) *mysqltest.Database {
	t.Helper()
	switch private := slices.ContainsFunc(s.faults, func(f fault) bool { return f.harm == crash || f.harm == restart }); {
	case private && v.loadData:
		return mysqltest.Private(t)
	case private:
		return mysqltest.Private(t, noLoadData)
	case v.loadData:
		return mysqltest.New(t)
	}
	server, err := serverWithoutLoadData()
	awstest.Require(t, err)
	return mysqltest.On(t, server)
}

// newTrial applies the job, half a minute before it fires, and arms the schedule.
func newTrial(t *testing.T, v variant, s schedule) *trial {
	t.Helper()
	db, user := newDatabase(t, v, s), mysqld.User
	db.Exec(v.schema())
	t.Cleanup(func() { db.Exec("DROP DATABASE " + db.Name) })
	if v.target.noLedger || v.target.noSelect {
		grants := "GRANT SELECT, INSERT, UPDATE ON items TO %[1]s"
		if v.target.noSelect {
			grants = "GRANT INSERT, DROP ON items TO %[1]s; GRANT ALL ON ferry_ledger TO %[1]s"
		}
		user = db.Name
		db.Exec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'; "+grants, user, mysqld.Password))
	}
	proxy, err := mysqlproxy.Start(db.Server.Addr)
	awstest.Require(t, err)
	t.Cleanup(proxy.Close)

	sab := &saboteur{t: t, server: db.Server, api: api{late: v.hasLate(), respells: v.respells()}, faults: s.faults, moments: map[point]int{}}
	sab.api.hidesMoved.Store(v.missesOne())
	sab.slow, sab.hurry = context.WithTimeout(t.Context(), 0)
	api := httptest.NewServer(sab)
	t.Cleanup(api.Close)
	sab.stack = stacktest.With(t, stack.Options{Start: stacktest.Start.Add(time.Minute), LagIndexes: s.lag})
	t.Cleanup(func() { sab.wake() })

	tr := &trial{Stack: sab.stack, t: t, variant: v, api: api.URL, db: db, saboteur: sab}
	tr.store = scheduling.New(tr.Config, tr.Deployment.Table, store.Options{Clock: tr.Clock})
	if v.source.name == "set" {
		tr.Apply("groups", groupsFile(api.URL))
	}
	tr.Apply("items", v.file(api.URL, proxy.JDBC(db.Name), user))
	proxy.SetRule(sab.statement)
	tr.Intercept(sab.call)
	tr.Lambda.SetCopies(sab.copies)
	return tr
}

// play lets the job run to its end, and returns what it has left behind.
func (tr *trial) play() outcome {
	tr.t.Helper()
	runs := tr.finish()
	if tr.variant.target.shrinks {
		runs = tr.acceptShrink(runs)
	}
	if tr.variant.replay {
		tr.db.Exec("ALTER TABLE items MODIFY name VARCHAR(40)")
		_, err := tr.store.Replay(tr.t.Context(), runs[len(runs)-1].Key, tr.variant.overwrites())
		awstest.Require(tr.t, err)
		tr.finish()
	}
	if len(tr.saboteur.faults) > 0 {
		tr.Jump(tr.Clock.Now().Truncate(time.Minute).Add(3 * time.Minute)) // Lambda repeats the invocations that failed.
	}
	return tr.outcome(tr.finish())
}

// acceptShrink says yes to each run that maxShrink has stopped, which must have kept the rows.
func (tr *trial) acceptShrink(runs []*run.Run) []*run.Run {
	tr.t.Helper()
	if kept := tr.db.Text("SELECT COUNT(*) FROM items WHERE name = 'old'"); kept != strconv.Itoa(goneRows) {
		tr.t.Fatalf("%s of %d rows are left before anyone has said yes", kept, goneRows)
	}
	for _, r := range runs {
		if r.Shrink != nil {
			_, err := tr.store.Retry(tr.t.Context(), r.Key, run.Retry{Yes: true})
			awstest.Require(tr.t, err)
			runs = tr.finish()
		}
	}
	return runs
}

// finish lets minutes pass until nothing is owed and no runner is frozen.
func (tr *trial) finish() []*run.Run {
	tr.t.Helper()
	var runs []*run.Run
	for range 90 {
		runs = tr.runs()
		switch {
		case len(runs) < tr.variant.source.runs || slices.ContainsFunc(runs, func(r *run.Run) bool { return r.Expires(0).IsZero() }):
			tr.saboteur.whileUp(tr.Tick)
		case !tr.saboteur.wake():
			return runs
		}
		tr.Settle()
	}
	for _, r := range runs {
		tr.t.Logf("%s is %s: %s %s", r.ID, r.State, r.Reason, r.Error)
	}
	tr.t.Fatal("the runs do not end")
	return nil
}

// runs returns every run, in the order in which they should have run.
func (tr *trial) runs() (all []*run.Run) {
	tr.t.Helper()
	for _, name := range []string{"groups", "items"} {
		runs, err := tr.store.History(tr.t.Context(), owner, name, time.Time{}, time.Time{}, 0)
		awstest.Require(tr.t, err)
		slices.Reverse(runs)
		all = append(all, runs...)
	}
	return all
}

// seen returns how many moments of each kind there have been, and the faults that struck.
func (tr *trial) seen() (map[point]int, []fault) {
	tr.saboteur.mu.Lock()
	defer tr.saboteur.mu.Unlock()
	return maps.Clone(tr.saboteur.moments), slices.Clone(tr.saboteur.struck)
}

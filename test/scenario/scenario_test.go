// Package scenario_test runs the directories under testdata through the ferry binary. See README.md.
package scenario_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"ferry/localstack/mysqld/mysqltest"
	"ferry/localstack/stack"
	"ferry/shared/base/clock/clocktest"
)

// start is the simulated time at which each scenario begins, a Wednesday.
var start = time.Date(2027, time.March, 3, 10, 0, 0, 0, time.UTC)

// scenario is a scenario.yaml.
type scenario struct {
	About  string     `yaml:"about"`
	Server []string   `yaml:"server"` // Flags for a MySQL server of the scenario's own.
	API    []exchange `yaml:"api"`    // The first that matches a request answers it. Without one, the answer is 404.
	Runs   []run      `yaml:"runs"`   // In order, on the same database and state directory.
}

// run is one call of ferry run, and what it must give. Each text need only be part of what came.
type run struct {
	Job   string        `yaml:"job"` // job.json by default.
	Args  []string      `yaml:"args"`
	SQL   string        `yaml:"sql"`   // Run first.
	After time.Duration `yaml:"after"` // How long after the run before.

	Error   []string `yaml:"error"` // The run fails, with all of these. Without any it succeeds.
	Cause   string   `yaml:"cause"` // What the error starts with, and parts of its place and its remedy.
	Place   []string `yaml:"place"`
	Remedy  []string `yaml:"remedy"`
	Invalid bool     `yaml:"invalid"` // The exit status is 2, not 1.
	Killed  bool     `yaml:"killed"`  // An exchange kills it, so it has no result.

	Counts   map[string]int64    `yaml:"counts"`
	Notes    []string            `yaml:"notes"`
	Stdout   []string            `yaml:"stdout"`
	Stderr   []string            `yaml:"stderr"`
	Dirty    []string            `yaml:"dirty"`    // In the paths and lines of the dirty records.
	Rows     map[string][]string `yaml:"rows"`     // Exactly, by query, with | between values.
	Requests *int                `yaml:"requests"` // Exactly.
	Waits    time.Duration       `yaml:"waits"`    // At least.
}

// world is where one scenario runs.
type world struct {
	ferry, dir string
	db         *mysqltest.Database
	api        *api
	clock      *clocktest.Clock
	clockURL   string
}

func TestScenarios(t *testing.T) {
	binaries, err := stack.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	dirs, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range dirs {
		t.Run(dir.Name(), func(t *testing.T) {
			t.Parallel()
			play(t, binaries.Ferry, os.DirFS(filepath.Join("testdata", dir.Name())))
		})
	}
}

func play(t *testing.T, ferry string, files fs.FS) {
	text, err := fs.ReadFile(files, "scenario.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var s scenario
	if err := yaml.Load(text, &s, yaml.WithKnownFields()); err != nil || len(s.Runs) == 0 {
		t.Fatalf("scenario.yaml has no runs: %v", err)
	}
	t.Log(s.About)

	w := &world{ferry: ferry, dir: t.TempDir(), clock: clocktest.New(start)}
	if len(s.Server) > 0 {
		w.db = mysqltest.Private(t, s.Server...)
	} else {
		w.db = mysqltest.New(t)
	}
	if schema, err := fs.ReadFile(files, "schema.sql"); err == nil {
		w.db.Exec(string(schema))
	} else if !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	clockServer := httptest.NewServer(w.clock)
	defer clockServer.Close()
	w.clockURL, w.api = clockServer.URL, newAPI(t, s.API, files, w)
	w.copyJobs(t, files)

	for i, r := range s.Runs {
		if w.run(t, r); t.Failed() {
			t.Fatalf("run %d of %d went wrong", i+1, len(s.Runs))
		}
	}
	w.api.checkAllAsked()
}

// copyJobs points the scenario's job files at its API and its database.
func (w *world) copyJobs(t *testing.T, files fs.FS) {
	names, err := fs.Glob(files, "*.json")
	if err != nil {
		t.Fatal(err)
	}
	addresses := strings.NewReplacer(apiAddress, w.api.url, "db.test:3306/app", w.db.Server.Addr+"/"+w.db.Name)
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err == nil {
			err = os.WriteFile(filepath.Join(w.dir, name), []byte(addresses.Replace(string(text))), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// await returns once a query gives true. The pause is the server's, since only a commit of another process ends it.
func (w *world) await(ctx context.Context, condition string) error {
	for {
		var holds bool
		err := w.db.DB.QueryRowContext(ctx, "SELECT IF(("+condition+"), 1, SLEEP(0.01))").Scan(&holds)
		if holds || err != nil {
			return err
		}
	}
}

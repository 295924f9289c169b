package scenario_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
)

const canary = "CANARY"

// result is the last line that ferry run --json prints.
type result struct {
	tally.Result
	Status string `json:"status"`
	Error  string `json:"error"`
	Run    string `json:"run"`

	Failure fault.Explanation `json:"failure"`
}

func (w *world) run(t *testing.T, r run) {
	if r.SQL != "" {
		w.db.Exec(r.SQL)
	}
	w.clock.Advance(cmp.Or(r.After, time.Second))
	began := w.clock.Now()
	stdout, stderr, status := w.execute(t, r)
	requests := w.api.requests()
	defer func() {
		if t.Failed() {
			t.Logf("standard output:\n%.3000s\nstandard error:\n%.3000s\nrequests:\n%.3000s", stdout, stderr, strings.Join(requests, "\n"))
		}
	}()

	if status != r.exitStatus() {
		t.Fatalf("the exit status is %d, want %d", status, r.exitStatus())
	}
	if strings.Contains(stdout+stderr, canary) {
		t.Error("a credential was printed")
	}
	dirty := w.readState(t)
	if !r.Killed {
		checkResult(t, r, stdout, dirty)
	}
	expect(t, "standard output", stdout, r.Stdout)
	expect(t, "standard error", stderr, r.Stderr)
	expect(t, "the dirty records", strings.Join(dirty, "\n"), r.Dirty)
	for query, want := range r.Rows {
		if got := w.db.Rows(query); !slices.Equal(got, want) {
			t.Errorf("%s gives\n%s\nwant\n%s", query, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	if r.Requests != nil && len(requests) != *r.Requests {
		t.Errorf("%d requests were made, want %d", len(requests), *r.Requests)
	}
	if waited := w.clock.Now().Sub(began); waited < r.Waits {
		t.Errorf("the run waited %s, want at least %s", waited, r.Waits)
	}
}

func (r run) exitStatus() int {
	switch {
	case r.Killed:
		return -1
	case r.Invalid:
		return 2
	case len(r.Error) > 0:
		return 1
	default:
		return 0
	}
}

func (w *world) execute(t *testing.T, r run) (stdout, stderr string, status int) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, w.ferry, append([]string{"run", cmp.Or(r.Job, "job.json"), "--json", "--state-dir", "state"}, r.Args...)...)
	var out, log strings.Builder
	command.Dir, command.Stdout, command.Stderr = w.dir, &out, &log
	command.Env = []string{clocktest.Variable + "=" + w.clockURL, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true"}
	err := w.api.begin(func() (*os.Process, error) {
		err := command.Start()
		return command.Process, err
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Wait(); ctx.Err() != nil {
		t.Errorf("the run did not end by itself: %v", err)
	}
	return out.String(), log.String(), command.ProcessState.ExitCode()
}

func checkResult(t *testing.T, r run, stdout string, dirty []string) {
	stdout = strings.TrimSpace(stdout)
	line := stdout[strings.LastIndexByte(stdout, '\n')+1:]
	var got result
	if err := json.Unmarshal([]byte(line), &got); err != nil {
		t.Fatalf("the last line is not a result: %v", err)
	}
	if (got.Status == "succeeded") != (len(r.Error) == 0) {
		t.Errorf("the status is %q", got.Status)
	}
	expect(t, "the error", got.Error, r.Error)
	if got.Error != "" && got.Run != "" {
		checkFailure(t, r, got.Error, got.Failure)
	}
	expect(t, "the notes", strings.Join(got.Notes, "\n"), r.Notes)
	for name, want := range r.Counts {
		if count := gjson.Get(line, name); !count.Exists() || count.Int() != want {
			t.Errorf("%s is %s, want %d", name, count, want)
		}
	}
	if got.Read != got.Written+got.Dirty+got.Filtered {
		t.Errorf("the counts do not add up: %s", got.Counts)
	}
	if stored := len(slices.DeleteFunc(slices.Clone(dirty), func(line string) bool { return !strings.Contains(line, got.Run) })); int64(stored) < got.Dirty {
		t.Errorf("%d of %d dirty records are stored", stored, got.Dirty)
	}
}

// readState looks for credentials in the state directory, and returns each dirty record after its file's path.
func (w *world) readState(t *testing.T) (dirty []string) {
	state := os.DirFS(filepath.Join(w.dir, "state"))
	err := fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "private/") {
			return err
		}
		text, err := fs.ReadFile(state, path)
		if strings.Contains(string(text), canary) {
			t.Errorf("a credential is stored in %s", path)
		}
		if strings.HasPrefix(path, "dirty/") && strings.HasSuffix(path, ".jsonl") {
			for line := range strings.Lines(string(text)) {
				dirty = append(dirty, path+" "+strings.TrimSpace(line))
			}
		}
		return err
	})
	if err != nil && !os.IsNotExist(err) {
		t.Error(err)
	}
	return dirty
}

func expect(t *testing.T, what, text string, parts []string) {
	t.Helper()
	if missing := absent(text, parts); len(missing) > 0 {
		t.Errorf("%q is not in %s: %.2000s", missing, what, text)
	}
}

// absent returns the parts that text does not have.
func absent(text string, parts []string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return strings.Contains(text, part) })
}

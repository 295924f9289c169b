package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"ferry/shared/base/blob"
	"ferry/shared/pipeline"
)

// outdating has lists whose last record changes the columns, and with them what the first one's row should hold.
var outdating = map[string]struct{ first, last, column, want string }{
	"true becomes text":          {`"o":true`, `"o":"x"`, "o", "true"},
	"an object becomes text":     {`"o":{"a":1}`, `"o":"x"`, "o", `{"a":1}`},
	"an object becomes a number": {`"o":{"a":1}`, `"o":7`, "o", `{"a":1}`},
	"an object gets many keys":   {`"o":{"a":1}`, `"o":{"a":1` + strings.Join(numbered(1, 41, `,"k#":1`), "") + `}`, "JSON_LENGTH(o)", "1"},
	"the table runs out of room": {`"o":1`, `"o":1` + strings.Join(numbered(1, 200, `,"f#":1`), ""), "JSON_LENGTH(record)", "2"},
	"empty text was NULL":        {`"o":""`, `"o":"x"`, "CONCAT('<', o, '>')", "<>"},
	"1e3 was 1000":               {`"o":1e3`, `"o":"x"`, "o", "1e3"},
}

// loadFirst loads a list whose first record has these fields, and returns it.
func (w *world) loadFirst(first string) []string {
	if first == `"o":""` || first == `"o":1e3` {
		w.put(`{"id":1,"o":5}`) // The column is a BIGINT.
	}
	records := []string{`{"id":1,` + first + `}`, `{"id":2}`}
	w.put(records...)
	return records
}

func TestRowsAreRightInTheRunThatChangesTheirColumns(t *testing.T) {
	for name, c := range outdating {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, "", creates+`, "deletes": "remove"`)
			result := w.put(append(w.loadFirst(c.first), `{"id":3,`+c.last+`}`)...)
			w.want("SELECT "+c.column+" FROM items WHERE id = 1", c.want)
			w.wantCounts(result, "read 3, written 3, dirty 0, filtered 0, pages 3; inserted 1, updated 0, unchanged 2")
			if notes := strings.Join(result.Notes, "\n"); strings.Contains(notes, notRespelled) || strings.Contains(notes, notFilled) {
				t.Errorf("the run says: %s", notes)
			}
			w.wantNoDiff()
		})
	}
}

const notFilled = "rows that this run wrote before that"

func TestARunThatCannotReloadSaysWhichRowsLackANewColumn(t *testing.T) {
	w := newMirror(t, "", `"swap": true, "createTable": true, "batchSize": 1, "column": ["*"]`)
	w.put(`{"o":{"a":1}}`)
	w.noted(w.put(`{"o":{"a":1}}`, `{"o":"x"}`), "added to the table: o", notFilled)
}

func TestTheNoteOnANewColumnDoesNotDependOnTheBatches(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1}`)
	result := w.put(`{"id":1,"o":true}`, `{"id":2,"o":"x"}`)
	w.want("SELECT o FROM items ORDER BY id", "true x")
	if w.noted(result, "added to the table: o"); len(result.Notes) > 1 {
		t.Errorf("the run says: %q", result.Notes)
	}
}

func TestANewFieldCostsNoSecondRead(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1,"o":{"a":1}}`)
	if result := w.put(`{"id":1,"o":{"a":1}}`, `{"id":2,"o":{"a":1.5,"b":1},"p":1}`); result.Reread > 0 {
		t.Errorf("%d pages were read again", result.Reread)
	}
}

func TestAnIncrementalJobReloadsItsOlderRows(t *testing.T) {
	for name, c := range outdating {
		for _, ending := range []string{"succeeds", "is resumed", "is abandoned", "is a backfill"} {
			t.Run(name+" in a run that "+ending, func(t *testing.T) {
				w := newSince(t, "", "")
				w.pageSize = 1
				w.serve(w.loadFirst(c.first), []string{`{"id":3,` + c.last + `}`, `{"id":4}`})
				healthy := w.handle
				switch ending {
				case "succeeds":
					w.startsAt("2")
				case "is a backfill":
					w.next().Backfill = true
					w.ok(w.resume())
				default:
					w.answer(func(out http.ResponseWriter, r *http.Request) {
						if r.FormValue("from") == "2" {
							out.WriteHeader(http.StatusBadRequest)
						}
						healthy(out, r)
					})
					w.fails("400")
					if w.answer(healthy); ending == "is resumed" {
						w.ok(w.resume())
					}
				}
				w.startsAt("0")
				w.want("SELECT "+c.column+" FROM items WHERE id = 1", c.want)
				w.startsAt("4")
			})
		}
	}
}

func TestAFieldOfAnObjectThatWasKeptWholeGetsItsOlderValues(t *testing.T) {
	w := newSince(t, "", "")
	w.put(`{"id":1,"o":{"a":1}}`)
	records := []string{`{"id":2,"o":{"a":1` + strings.Join(numbered(1, 41, `,"k#":#`), "") + `}}`, `{"id":3}`}
	w.put(records...)
	w.startsAt("0")
	w.put(append(records, `{"id":4,"o":{"k7":0}}`)...)
	w.startsAt("0")
	w.want("SELECT o_k7 FROM items WHERE id = 2", "7")
}

// lostAnswer stores a job's shape, and then fails as a crash would.
type lostAnswer struct{ blob.Dir }

func (s lostAnswer) Put(ctx context.Context, key string, data []byte) error {
	err := s.Dir.Put(ctx, key, data)
	if err == nil && strings.HasPrefix(key, "state/shapes/") {
		return errors.New("crashed")
	}
	return err
}

func TestALoadThatIsResumedBeforeItsFirstCommitStillOutdatesOlderRows(t *testing.T) {
	w := newSince(t, "", "")
	w.serve(w.loadFirst(`"o":true`), []string{`{"id":3,"o":"x"}`})
	run, env := w.next(), w.env()
	run.Claim.Fence, env.Files = 1, lostAnswer{w.files}
	_, err := pipeline.Execute(t.Context(), *run, env)
	w.says(fmt.Sprint(err), "crashed")
	w.ok(w.resume())
	w.startsAt("0")
	w.want("SELECT o FROM items WHERE id = 1", "true")
}

package mirror_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestADefaultMayCompleteTheKey(t *testing.T) {
	for name, columns := range map[string]string{
		"first": "tenant INT DEFAULT 7, id INT, PRIMARY KEY (tenant, id)",
		"last":  "tenant VARCHAR(9) DEFAULT '7', id VARCHAR(9), PRIMARY KEY (id, tenant)",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "CREATE TABLE items (name TEXT, "+columns+"); INSERT INTO items VALUES ('n1', 8, 1), ('n2', 8, 2), ('theirs', 8, 999)", removing)
			w.pageSize = 1000
			w.serve(named(1, 300))
			w.says(fmt.Sprint(w.diff().Missing), "{300 [id = ")
			if result := w.load(named(1, 300)); result.Inserted != 300 {
				t.Errorf("got %v, want 300 new rows", result)
			}
			w.Exec("UPDATE items SET name = 'edited' WHERE tenant = 7 AND id = 1")
			result := w.load(named(1, 1), named(3, 300))
			if w.deleted(result, 1); result.Updated != 1 || result.Unchanged != 298 {
				t.Errorf("got %v, want one update", result)
			}
			w.want("SELECT tenant, COUNT(*) FROM items GROUP BY 1 ORDER BY 1", "7|299 8|3")
			w.wantNoDiff()
		})
	}
}

func TestDiffByNameOfATableWhoseOnlyKeyIsItsOwnNumber(t *testing.T) {
	w := newMirror(t, "CREATE TABLE items (n INT AUTO_INCREMENT PRIMARY KEY, id INT, name TEXT)", `"column": ["*"]`)
	w.load(named(1, 3))
	w.serve(named(2, 4))
	if diff := w.diff(); diff.Read != 3 || diff.Missing.Count != 1 || diff.Extra.Count != 1 || len(diff.Key) > 0 {
		t.Errorf("got %+v, want one missing and one extra", diff)
	}
}

func TestAKeyColumnDoesNotBecomeTextIfThatRespellsIt(t *testing.T) {
	for name, c := range map[string]struct{ old, other, writer string }{
		"a boolean":        {`true`, `"soon"`, ""},
		"a date":           {`"2027-01-02"`, `"total"`, ""},
		"a fraction":       {`1.5`, `"1.5a"`, ""},
		"a number as text": {`7.5`, `"007.5"`, ""},
		"in a swap":        {`true`, `"soon"`, `, "swap": true`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, "", creates+c.writer)
			old := `{"id":` + c.old + `,"n":1}`
			w.put(old)
			result := w.load([]string{old, `{"id":` + c.other + `,"n":2}`, `{"n":1,"id":` + c.old + `}`})
			w.want("SELECT n FROM items", "1")
			w.wantDirty(result, 1)
		})
	}
}

func TestAKeyOfWholeNumbersBecomesText(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":7}`)
	w.put(`{"id":"a"}`, `{"id":7}`)
	w.want("SELECT id FROM items ORDER BY id", "7 a")
}

func TestAPrimaryKeyThatTheTableLacksIsRefused(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"shop":"a","id":1}`)
	w.serve([]string{`{"shop":"a","id":1}`, `{"shop":"b","id":1}`})
	for _, key := range []string{`"shop", "id"`, `"nosuch"`} {
		w.writer = byName + `, "createTable": true, "primaryKey": [` + key + `]`
		w.fails("primaryKey is (", "tells its rows apart by (id)", "alter the table's key")
	}
	w.want("SELECT shop FROM items", "a")

	w.Exec("ALTER TABLE items MODIFY shop VARCHAR(9) NOT NULL, DROP PRIMARY KEY, ADD PRIMARY KEY (id, shop)")
	for _, key := range []string{`"shop", "ID"`, `"id"`} { // A key may have more columns, as that of a partitioned table must.
		w.writer = byName + `, "primaryKey": [` + key + `]`
		w.ok(w.try())
		w.wantRows(2)
	}
}

func TestTheHourThatComesTwiceOverwritesNoRow(t *testing.T) {
	hours := numbered(0, 2, `{"id":"2026-10-25T0#:00:00Z","name":"n#"}`)
	for kind, dirty := range map[string]int{"DATETIME": 1, "TIMESTAMP": 0} {
		for _, order := range [][]string{hours, {hours[2], hours[1], hours[0]}} {
			t.Run(kind, func(t *testing.T) {
				w := newWorld(t, "CREATE TABLE items (id "+kind+" NOT NULL DEFAULT '2000-01-01' PRIMARY KEY, name TEXT)", upsert)
				w.jdbc = strings.Split(w.jdbc, "?")[0] + "?serverTimezone=Europe/Berlin"
				for range 2 {
					w.wantDirty(w.load(order), dirty)
					w.wantRows(3 - dirty)
				}
				if diff := w.diff(); diff.Count() != int64(dirty) {
					t.Errorf("the diff finds %+v", diff)
				}
			})
		}
	}
}

func TestAFirstLoadTellsOfRecordsThatShareAKey(t *testing.T) {
	const note = "2 records replaced an earlier one with the same key (id)"
	w := newWorld(t, items, upsert)
	w.noted(w.load(named(1, 150), numbered(1, 2, `{"id":#,"name":"other"}`), named(3, 3)), note)
	if result := w.load(named(1, 151)); result.Updated != 2 || len(result.Notes) > 0 {
		t.Errorf("a reload gives %v", result)
	}
}

func TestARunThatResumesAfterItsSwapStillTellsOfRecordsThatShareAKey(t *testing.T) {
	w := newWorld(t, items, upsert+`, "swap": true, "postSql": ["DELETE FROM later"]`)
	w.serve(named(1, 150), numbered(1, 2, `{"id":#,"name":"other"}`), named(3, 3))
	w.fails("postSql")
	w.Exec("CREATE TABLE later (n INT)")
	w.noted(w.ok(w.resume()), "2 records replaced an earlier one with the same key (id)")
}

// A stream inherits such a key from the top of its source file, and so does a job from a recipe.
func TestAPrimaryKeyOfWhichAUsersTableTakesNothingIsIgnored(t *testing.T) {
	for _, c := range []struct{ columns, create string }{{`"*"`, "true"}, {`"code", "name"`, "false"}} {
		t.Run(c.columns, func(t *testing.T) {
			writer := upsert + `, "createTable": ` + c.create + `, "column": [` + c.columns + `], "primaryKey": `
			w := newWorld(t, "CREATE TABLE items (code INT PRIMARY KEY, name TEXT)", writer+`["id"]`)
			w.reader = byCursor + `, "column": [` + c.columns + `]`
			w.load(numbered(1, 2, `{"code":#,"name":"n#"}`))
			w.wantRows(2)
			w.writer = writer + `["shop", "code"]`
			w.fails("tells its rows apart by (code)")
		})
	}
}

func TestAnUnfilledPrimaryKeyIsJudgedByWhoMadeTheTable(t *testing.T) {
	t.Run("a user, who lets it grow", func(t *testing.T) {
		w := newMirror(t, "CREATE TABLE items (code INT PRIMARY KEY)", creates+`, "newColumns": "add"`)
		w.put(`{"code":1,"name":"n"}`)
		w.want("SELECT code, name FROM items", "1|n")
		w.serve([]string{`{"code":1,"id":1}`, `{"code":1,"id":2}`})
		w.fails("tells its rows apart by (code)")
	})
	t.Run("the job, which adds no columns", func(t *testing.T) {
		w := newMirror(t, "", creates)
		w.put(`{"id":1}`)
		w.writer = byName + `, "createTable": true, "primaryKey": ["uuid"], "newColumns": "note"`
		w.serve([]string{`{"id":1,"uuid":"a"}`, `{"id":1,"uuid":"b"}`})
		w.fails("tells its rows apart by (id)")
	})
}

func TestAPrimaryKeyThatNamesAColumnWithNoFieldIsIgnored(t *testing.T) {
	w := newMirror(t, "CREATE TABLE items (code INT PRIMARY KEY, id INT)", creates+`, "preSql": ["DELETE FROM items"]`)
	w.put(`{"code":1}`, `{"code":2}`)
	w.wantNoDiff()
	w.serve([]string{`{"code":1,"id":1}`, `{"code":1,"id":2}`})
	w.fails("tells its rows apart by (code)")
	w.want("SELECT code, id FROM items ORDER BY code", "1|NULL 2|NULL")
}

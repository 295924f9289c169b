package mysql_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ferry/shared/job"
)

// sent has a trigger that counts the rows which reach the server.
const sent = `; CREATE TABLE sent (n INT); CREATE TRIGGER sent BEFORE INSERT ON t FOR EACH ROW INSERT INTO sent VALUES (1)`

func (l *load) wantSent(n int) {
	l.t.Helper()
	l.want("SELECT COUNT(*) FROM sent", fmt.Sprint(n))
	l.Exec("DELETE FROM sent")
}

// Each list has spellings of one value, and no two lists of a type have the same value.
var spellings = map[string][]row{
	"BIGINT":                    {{num(1), str("+01"), yes, num("1.0")}, {num(10)}, {num(-1)}, {num(0), num("-0")}, {null, str("")}},
	"INT(5) ZEROFILL":           {{num(7), str("007")}, {num(70)}},
	"BIT(9)":                    {{num(49), str("49")}, {num(1)}, {num(256)}, {null}},
	"YEAR":                      {{num(2027), str("2027")}, {num(0)}},
	"DECIMAL(6,2)":              {{num("1.5"), num("1.50"), num("15e-1")}, {num("1.51")}, {num(0), num("-0.001")}, {num("-0.01")}},
	"DOUBLE":                    {{num("0.1"), num("1e-1"), str(".10")}, {num("0.10000000000000002")}, {num("-0.0012345678901234567")}, {num("-0.0012345678901234569")}, {num("1e-100")}, {num("1e21"), num("1000000000000000000000")}},
	"FLOAT":                     {{num("0.1"), num("0.100")}, {num("1234567")}, {num("1234568")}},
	"DOUBLE(6,2)":               {{num("1.1"), num("1.104")}, {num("1.11")}},
	"VARCHAR(9)":                {{str("a")}, {str("A")}, {str("a ")}, {str("á")}, {str("")}, {null}, {str("NULL")}, {str(`'`)}, {str(`\'`)}, {str("\x00")}, {str(`\0`)}, {str("a','b")}, {str("👑")}},
	"VARCHAR(9) CHARSET latin1": {{str("ÿ")}, {str("þ")}, {null}},
	"CHAR(4)":                   {{str("a"), str("a ")}, {str("A")}, {str(" a")}},
	"BLOB":                      {{str("\xff")}, {str("\xfe")}, {null}, {str("FE")}, {str("")}},
	"ENUM('on','2','1')":        {{str("on"), str("ON")}, {num(1)}, {num(2)}},
	"SET('a','b')":              {{str("a,b"), str("b,a"), str("B,a,a")}, {str("a")}, {str("")}},
	"DATE":                      {{str("2027-03-10"), num(20270310)}, {str("2027-03-01")}},
	"DATETIME(3)":               {{str("2027-03-08 10:00:00.5"), str("2027-03-08T18:00:00.500+08:00")}, {str("2027-03-08 10:00:00.05")}, {str("2027-03-08 10:00:00"), str("2027-03-08 10:00:00.0001")}},
	"TIMESTAMP(6) NULL":         {{str("2027-03-08T10:00:00Z"), num(1804500000)}, {str("2027-03-08T10:00:00.000001Z")}, {null}},
	"TIME(1)":                   {{str("9:10"), str("09:10:00.0")}, {str("-9:10")}},
	"JSON":                      {{doc(`{"b":[1.50,"\u00e9'"],"a":1}`), str(`{ "a": 1, "b": [15e-1, "é'"] }`)}, {doc(`{"a":1,"b":["é'",1.5]}`)}, {doc(`{"a":"1"}`)}, {doc(`{"a":1}`)}, {doc(`{"A":1}`)}, {doc(`[9007199254740993]`)}, {doc(`[9007199254740992]`)}, {doc(`[null]`)}, {null}},
}

// everyChange returns a row for each pair of a stored value and a spelling, and how many of those differ.
func everyChange(values []row) (before, after []row, changes int) {
	for i, old := range values {
		for j, now := range values {
			for _, spelling := range now {
				before, after = append(before, row{old[0], num(len(before))}), append(after, row{spelling, num(len(after))})
				if i != j {
					changes++
				}
			}
		}
	}
	return before, after, changes
}

func TestOnlyRowsThatDifferAreSent(t *testing.T) {
	for kind, values := range spellings {
		t.Run(kind, func(t *testing.T) {
			l := newLoad(t, "CREATE TABLE t (v "+kind+", id INT PRIMARY KEY)"+sent, job.Update, "v", "id")
			before, after, changes := everyChange(values)
			l.run(before)
			l.wantSent(len(before))
			l.rerun()
			l.run(after)
			l.wantSent(changes)
			l.wantCounts(0, changes, len(after)-changes)
			l.rerun()
			l.run(after)
			l.wantSent(0)
		})
	}
}

func TestEveryTypeOfKeyFindsItsRow(t *testing.T) {
	for kind, values := range spellings {
		if kind == "JSON" || kind == "BLOB" || strings.HasPrefix(kind, "VARCHAR") || kind == "CHAR(4)" || kind == "FLOAT" || kind == "DOUBLE(6,2)" {
			continue
		}
		t.Run(kind, func(t *testing.T) {
			l := newLoad(t, "CREATE TABLE t (k "+kind+", n INT NOT NULL, UNIQUE (k, n))"+sent, job.Update, "k", "n")
			var first, again []row
			for _, spellings := range values {
				for n, spelling := range spellings {
					if spellings[0] != null {
						first, again = append(first, row{spellings[0], num(n)}), append(again, row{spelling, num(n)})
					}
				}
			}
			l.run(first)
			l.wantSent(len(first))
			l.rerun()
			l.run(again)
			l.wantSent(0)
			l.wantCounts(0, 0, len(first))
		})
	}
}

func TestTextKeysInNoOrderAreLookedUpByTheIndex(t *testing.T) {
	for _, kind := range []string{"VARCHAR(40)", "CHAR(40) COLLATE utf8mb4_bin", "VARCHAR(40) CHARSET latin1"} {
		l := newLoad(t, "CREATE TABLE t (id "+kind+" PRIMARY KEY, v TEXT)"+sent, job.Update, "id", "v")
		rows := make([]row, 3000)
		for i := range rows {
			rows[i] = row{str(fmt.Sprintf(`%x é'\`, sha256.Sum256([]byte{byte(i), byte(i >> 8)}))[40:]), num(i)}
		}
		l.run(rows)
		l.wantSent(len(rows))
		l.rerun()
		s, before := l.begin(), l.status("Handler_read_next", "Handler_read_rnd_next")
		l.ok(l.write(s, rows[:150]))
		if read := l.status("Handler_read_next", "Handler_read_rnd_next") - before; read > len(rows)*2/3 {
			t.Errorf("%s: the server read %d rows for 150", kind, read)
		}
		l.wantSent(0)
	}
}

func TestRowsThatARangeMissesAreLookedUp(t *testing.T) {
	var sparse []row
	for id := 1; id <= 1000; id += 5 {
		sparse = append(sparse, row{num(id), str("a")})
	}
	l := newLoad(t, keyed+sent, job.Update, "id", "v")
	l.run(pairs(-100, 1000, "a"))
	l.wantSent(1101)
	for _, rows := range [][]row{sparse, pairs(-100, 20, "a")} {
		l.rerun()
		l.run(rows)
		l.wantSent(0)
	}
}

func TestADoubleThatPrintsLikeItsNeighbourIsWritten(t *testing.T) {
	l := newLoad(t, "CREATE TABLE t (id INT PRIMARY KEY, v DOUBLE); INSERT INTO t VALUES (1, -1.2345678901234567e-100)", job.Update, "id", "v")
	l.run([]row{{num(1), num("-1.234567890123457e-100")}})
	l.wantCounts(0, 1, 0)
}

func TestARowThatSomeoneEditedIsRepaired(t *testing.T) {
	l := newLoad(t, keyed+sent, job.Update, "id", "v")
	l.run(pairs(1, 300, "a"))
	l.wantSent(300)
	l.Exec("UPDATE t SET v = 'A' WHERE id = 7; DELETE FROM t WHERE id = 300")
	l.rerun()
	l.run(pairs(1, 300, "a"))
	l.wantSent(2)
	l.wantCounts(1, 1, 298)

	l.rerun()
	l.spec.WriteUnchanged = true
	l.run(pairs(1, 300, "a"))
	l.wantSent(300)
	l.wantCounts(0, 0, 300)
}

func TestComparingStopsAndResumesWithItsGain(t *testing.T) {
	l := newLoad(t, keyed+sent, job.Update, "id", "v")
	l.options.Connections = 1
	l.run(pairs(1, 1000, "a"))
	l.wantSent(1000)
	l.rerun()
	s := l.begin()
	l.ok(l.write(s, pairs(1, 200, "b")))
	reads := l.status("Com_select")
	l.ok(l.write(s, pairs(201, 400, "b"), pairs(401, 600, "b")))
	l.equal("queries while every row changes", fmt.Sprint(l.status("Com_select")-reads), "0")
	l.ok(l.write(s, pairs(601, 800, "a"), pairs(801, 1000, "a")))
	l.wantSent(800)
	l.wantCounts(0, 600, 400)
}

func TestReplaceReturnsOtherColumnsToTheirDefaults(t *testing.T) {
	l := newLoad(t, "CREATE TABLE t (n INT AUTO_INCREMENT PRIMARY KEY, id INT NOT NULL UNIQUE, v TEXT, a TEXT, b VARCHAR(9) DEFAULT 'x', twice INT AS (id * 2))"+sent, job.Replace, "id", "v")
	l.run(pairs(1, 4, "a"))
	l.wantSent(4)
	l.Exec("UPDATE t SET a = 'edited' WHERE id = 1; UPDATE t SET b = 'X' WHERE id = 2")
	l.rerun()
	l.run(pairs(1, 4, "a"))
	l.wantSent(2)
	l.want("SELECT n, a, b FROM t ORDER BY id", "1|NULL|x 2|NULL|x 3|NULL|x 4|NULL|x")

	// A postSql may delete the rows that such a column shows were not loaded.
	l.Exec("ALTER TABLE t ADD loaded DATETIME DEFAULT CURRENT_TIMESTAMP; UPDATE t SET loaded = IF(id = 1, NULL, '2001-01-01')")
	l.rerun()
	l.run(pairs(1, 4, "a"))
	l.want("SELECT COUNT(*) FROM t WHERE loaded > '2002-01-01'", "4")
}

func TestAUserWithoutSelectLoads(t *testing.T) {
	for mode, grants := range map[job.WriteMode]string{job.Replace: "INSERT, DELETE", job.InsertIgnore: "INSERT"} {
		l := newLoad(t, "CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'old')", mode, "id", "v")
		l.asUser(grants + " ON DB.t")
		l.run(pairs(1, 200, "a"))
		if mode == job.InsertIgnore {
			l.wantRefused("1.0 ignored, 1.1 ignored")
			l.wantCounts(198, 0, 0)
			continue
		}
		l.want("SELECT v, COUNT(*) FROM t GROUP BY v", "a|200")
		l.equal("inserted and found", fmt.Sprint(l.counts.Inserted, l.counts.Updated+l.counts.Unchanged), "198 2")

		l.Exec("ALTER TABLE t ADD email VARCHAR(9) UNIQUE")
		l.rerun()
		_, err := l.tryOpen()
		l.fails(err, "key email", "SELECT and UPDATE")
	}
}

// The model knows nothing of comparing, of backing off or of connections.
func TestARecordTouchesOnlyItsOwnRow(t *testing.T) {
	l := newLoad(t, "CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, email INT UNIQUE, v INT, CHECK (v >= 0))", job.Update, "id", "email", "v")
	type stored struct {
		id       string
		email, v int
	}
	rapid.Check(t, func(t *rapid.T) {
		l.Exec("DELETE FROM t")
		table, emails := map[string]stored{}, map[int]string{}
		for range 2 {
			l.rerun()
			l.spec.Mode = rapid.SampledFrom([]job.WriteMode{job.Update, job.Replace, job.InsertIgnore}).Draw(t, "mode")
			l.spec.WriteUnchanged = rapid.IntRange(0, 3).Draw(t, "writeUnchanged") == 3
			l.options.Connections = rapid.IntRange(1, 3).Draw(t, "connections")
			var batches [][]row
			var refused []string
			var inserted, updated, unchanged int
			for batch := 1; batch <= 4; batch++ {
				var rows []row
				first, v := 200*rapid.IntRange(0, 2).Draw(t, "first"), rapid.IntRange(0, 1).Draw(t, "v")
				odd := rapid.MapOfN(rapid.IntRange(1, 120), rapid.IntRange(0, 4), 0, 6).Draw(t, "odd")
				for i := range rapid.SampledFrom([]int{10, 120}).Draw(t, "rows") {
					r := stored{fmt.Sprint("k", first+i), first + i, v}
					if how, ok := odd[i]; ok {
						r = []stored{{strings.ToUpper(r.id), 1000 + r.email, v}, {r.id, first, v}, {r.id, r.email, -1}, {r.id, r.email, 7}, {fmt.Sprint("k", first), first, 8}}[how]
					}
					rows = append(rows, row{str(r.id), num(r.email), num(r.v)})
					old, found := table[strings.ToLower(r.id)]
					owner, taken := emails[r.email]
					switch {
					case r.v < 0:
						refused = append(refused, fmt.Sprintf("%d.%d constraint", batch, i))
					case old.id == r.id && l.spec.Mode == job.InsertIgnore:
						refused = append(refused, fmt.Sprintf("%d.%d ignored", batch, i))
					case found && old.id != r.id || taken && owner != r.id:
						refused = append(refused, fmt.Sprintf("%d.%d duplicate", batch, i))
					case old == r:
						unchanged++
					case found:
						delete(emails, old.email)
						table[strings.ToLower(r.id)], emails[r.email], updated = r, r.id, updated+1
					default:
						table[strings.ToLower(r.id)], emails[r.email], inserted = r, r.id, inserted+1
					}
				}
				batches = append(batches, rows)
			}
			l.run(batches...)
			var want []string
			for _, email := range slices.Sorted(maps.Keys(emails)) {
				r := table[strings.ToLower(emails[email])]
				want = append(want, fmt.Sprint(r.id, "|", r.email, "|", r.v))
			}
			if got := l.Rows("SELECT * FROM t ORDER BY email"); !slices.Equal(got, want) {
				t.Fatalf("rows = %v\nwant %v", got, want)
			}
			got := fmt.Sprint(l.refused, l.counts.Inserted, l.counts.Updated, l.counts.Unchanged)
			if want := fmt.Sprint(refused, inserted, updated, unchanged); got != want {
				t.Fatalf("got  %s\nwant %s", got, want)
			}
		}
	})
}

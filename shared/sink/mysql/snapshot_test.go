package mysql_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ferry/localstack/mysqlproxy"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/job"
)

// countSnapshots counts the readings of the whole table.
func (l *load) countSnapshots() *atomic.Int64 {
	var count atomic.Int64
	l.proxied().SetRule(func(statement string) mysqlproxy.Action {
		if strings.Contains(statement, "WHERE TRUE LIMIT") {
			count.Add(1)
		}
		return mysqlproxy.Pass
	})
	return &count
}

func TestASnapshotTellsChangesAsALookupDoes(t *testing.T) {
	for kind, values := range spellings {
		t.Run(kind, func(t *testing.T) {
			l := newLoad(t, "CREATE TABLE t (v "+kind+", id INT PRIMARY KEY)"+sent, job.Update, "v", "id")
			var lead []row
			before, after, changes := everyChange(values)
			for id := range 1000 {
				lead = append(lead, row{values[0][0], num(-1 - id)})
			}
			l.run(lead, before)
			l.wantSent(len(lead) + len(before))
			l.rerun()
			snapshots, s := l.countSnapshots(), l.begin()
			l.ok(l.write(s, lead[:99]))
			l.ok(l.write(s, after))
			l.wantSent(changes)
			l.wantCounts(0, changes, 99+len(after)-changes)
			reads := l.status("Com_select")
			l.ok(l.write(s, lead[99:]))
			l.equal("snapshots and lookups", fmt.Sprint(snapshots.Load(), l.status("Com_select")-reads), "1 0")
		})
	}
}

func TestAJobThatSeesLittleOfItsTableDoesNotReadItWhole(t *testing.T) {
	l := newLoad(t, keyed, job.Update, "id", "v")
	l.run(pairs(1, 20_000, "a"))
	l.Exec("ANALYZE TABLE t")
	l.rerun()
	snapshots, s := l.countSnapshots(), l.begin()
	for from := 0; from < 2700; from += 90 {
		if l.ok(l.write(s, pairs(from+1, from+90, "a"))); from == 540 {
			l.equal("snapshots after 3% of the rows", fmt.Sprint(snapshots.Load()), "0")
		}
	}
	l.equal("snapshots after 13%", fmt.Sprint(snapshots.Load()), "1")
}

func TestALongLoadRepairsARowThatIsEditedAfterItsSnapshot(t *testing.T) {
	l := newLoad(t, keyed, job.Update, "id", "v")
	clock := clocktest.New(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC))
	l.options.Clock = clock
	l.run(pairs(1, 300, "a"))
	l.rerun()
	snapshots, s := l.countSnapshots(), l.begin()
	l.ok(l.write(s, pairs(1, 90, "a")))
	l.ok(l.write(s, pairs(91, 180, "a")))
	l.Exec("UPDATE t SET v = 'edited' WHERE id = 200")
	clock.Advance(time.Hour)
	l.ok(l.write(s, pairs(181, 270, "a")))
	l.want("SELECT DISTINCT v FROM t", "a")
	l.equal("snapshots", fmt.Sprint(snapshots.Load()), "1")
}

// A record may bring back the value that the snapshot has, after another has overwritten it.
func TestTheLastRecordOfAKeyWinsOverASnapshot(t *testing.T) {
	const keys = 400
	l := newLoad(t, "CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, v INT, other INT)", job.Update, "id", "v")
	key := func(i int) string { return fmt.Sprintf("k%03d", i) }
	snapshots := l.countSnapshots()
	rapid.Check(t, func(t *rapid.T) {
		type stored struct{ v, other string }
		table, first := map[string]stored{}, []row(nil)
		for i := range keys {
			table[key(i)], first = stored{"0", "NULL"}, append(first, row{str(key(i)), num(0)})
		}
		l.Exec("DELETE FROM t")
		l.rerun()
		l.run(first)
		l.Exec("UPDATE t SET other = 1 WHERE id = 'k003'; DELETE FROM t WHERE id = 'k004'")
		table["k003"] = stored{"0", "1"}
		delete(table, "k004")

		l.rerun()
		l.spec.Mode = rapid.SampledFrom([]job.WriteMode{job.Update, job.Replace}).Draw(t, "mode")
		l.options.Connections = rapid.IntRange(1, 3).Draw(t, "connections")
		taken, s := snapshots.Load(), l.begin()
		l.ok(l.write(s, first[keys-60:]))
		inserted, updated, unchanged := 0, 0, 60
		for range 8 {
			var rows []row
			for range rapid.IntRange(1, 6).Draw(t, "rows") {
				id, v := key(rapid.IntRange(0, 7).Draw(t, "id")), rapid.IntRange(0, 1).Draw(t, "v")
				rows = append(rows, row{str(id), num(v)})
				old, found := table[id]
				now := stored{fmt.Sprint(v), "NULL"}
				if found && l.spec.Mode == job.Update {
					now.other = old.other
				}
				switch table[id] = now; {
				case !found:
					inserted++
				case old == now:
					unchanged++
				default:
					updated++
				}
			}
			l.ok(l.queue(s, rows))
		}
		l.ok(s.Finish(t.Context()))
		s.Close()
		var want []string
		for _, id := range slices.Sorted(maps.Keys(table)) {
			want = append(want, id+"|"+table[id].v+"|"+table[id].other)
		}
		if got := l.Rows("SELECT * FROM t ORDER BY id"); !slices.Equal(got, want) {
			t.Fatalf("rows = %v\nwant %v", got[:8], want[:8])
		}
		got := fmt.Sprint(l.counts.Inserted, l.counts.Updated, l.counts.Unchanged, snapshots.Load()-taken)
		if want := fmt.Sprint(inserted, updated, unchanged, 1); got != want {
			t.Fatalf("inserted, updated, unchanged and snapshots = %s, want %s", got, want)
		}
	})
}

// A snapshot only saves time, so nothing that happens to its query may stop a load.
func TestALoadGoesOnWithoutItsSnapshot(t *testing.T) {
	for name, action := range map[string]mysqlproxy.Action{"long queries are killed": mysqlproxy.CutBefore, "the table is slow to read": mysqlproxy.Pass} {
		t.Run(name, func(t *testing.T) {
			l := newLoad(t, keyed, job.Update, "id", "v")
			clock := clocktest.New(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC))
			l.options.Clock = clock
			l.run(pairs(1, 300, "a"))
			l.rerun()
			var tries atomic.Int64
			l.proxied().SetRule(func(statement string) mysqlproxy.Action {
				if !strings.Contains(statement, "WHERE TRUE LIMIT") {
					return mysqlproxy.Pass
				}
				if tries.Add(1); action == mysqlproxy.Pass {
					clock.Advance(20 * time.Second)
					<-t.Context().Done()
				}
				return action
			})
			s := l.begin()
			for _, rows := range [][]row{pairs(1, 90, "a"), pairs(91, 180, "a"), pairs(181, 270, "b")} {
				l.ok(l.write(s, rows))
			}
			l.wantCounts(0, 90, 180)
			l.equal("tries", fmt.Sprint(tries.Load()), "1")
		})
	}
}

func TestASnapshotIsNotTrustedWhereARecordMayReplaceAnotherKeysRow(t *testing.T) {
	l := newLoad(t, "CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, v TEXT)", job.Replace, "id", "v")
	l.run(append(pairs(1, 300, "a"), row{str("key"), str("last")}))
	l.rerun()
	l.asUser("SELECT, INSERT, DELETE ON DB.t", "ALL ON DB.ferry_ledger")
	s := l.begin()
	for _, rows := range [][]row{pairs(1, 90, "a"), append(pairs(91, 180, "a"), row{str("KEY"), str("first")}), {{str("key"), str("last")}}} {
		l.ok(l.write(s, rows))
	}
	l.want("SELECT * FROM t WHERE id = 'key'", "key|last")
}

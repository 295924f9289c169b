package keyset

import (
	"encoding/json"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
)

func TestHashNeverChanges(t *testing.T) {
	if got := Hash("a"); got != 0xd24ec4f1a98c6e5b || got != HashBytes([]byte("a")) {
		t.Errorf("got %x", got)
	}
}

func TestSetAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, want := &Set{limit: rapid.IntRange(1, 300).Draw(t, "limit")}, map[uint64]bool{}
		defer set.Close()
		if rapid.IntRange(0, 3).Draw(t, "expects") == 3 {
			set.Expect(rapid.Int64Range(0, 600).Draw(t, "expected"))
		}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		spread := rapid.SampledFrom([]uint64{1, 0x9E3779B97F4A7C15}).Draw(t, "spread")
		for range rapid.IntRange(0, 600).Draw(t, "keys") {
			if key := random.Uint64N(500) * spread; set.Add(key) == want[key] {
				t.Fatalf("adding %d, which was there: %v", key, want[key])
			} else {
				want[key] = true
			}
		}
		for i := range uint64(500) {
			if set.Has(i*spread) != want[i*spread] {
				t.Fatalf("key %d", i)
			}
		}
		var all, absent []uint64
		for i := range uint64(500) {
			if all = append(all, i*spread); !want[i*spread] {
				absent = append(absent, i*spread)
			}
		}
		if got := set.Absent(all); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(absent))) {
			t.Fatalf("absent: %v, want %v", got, absent)
		}
		if set.Len() != int64(len(want)) || set.Err() != nil {
			t.Fatal(set.Len(), len(want), set.Err())
		}
	})
}

func TestSetMergesAcrossChunks(t *testing.T) {
	const n = 3*chunkKeys + 77
	set := &Set{limit: chunkKeys/2 + 3}
	defer set.Close()
	for i := range n {
		set.Add(Hash(strconv.Itoa(2 * i)))
	}
	var keys []uint64
	for i := range 2 * n {
		if keys = append(keys, Hash(strconv.Itoa(i))); set.Has(keys[i]) != (i%2 == 0) {
			t.Fatal(i, set.Err())
		}
	}
	if absent := set.Absent(keys); len(absent) != n || slices.ContainsFunc(absent, set.Has) {
		t.Fatalf("%d keys are absent, want %d", len(absent), n)
	}
}

func TestSetReportsAMissingTemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/absent")
	set := &Set{limit: 1}
	if set.Add(1); set.Err() == nil {
		t.Error("no error")
	}
}

// A claim's appends count only as far as the checkpoint that it committed, whatever it stores afterwards.
func TestLogHasExactlyTheCommittedKeys(t *testing.T) {
	ctx, files, now := t.Context(), blob.NewDir(t.TempDir()), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	folder := NewFolder("devices", "L1", now)
	add := func(folder Folder, fence int64, l Log, from, to uint64) (committed Log) {
		var keys []uint64
		for key := from; key < to; key++ {
			keys = append(keys, key)
		}
		w := Writer{files, folder, fence, &errgroup.Group{}}
		text, _ := json.Marshal(w.Append(ctx, l, [...][]uint64{Source: {from + 1e6}, Rows: keys}))
		if err := w.Uploads.Wait(); err != nil || json.Unmarshal(text, &committed) != nil {
			t.Fatal(err)
		}
		return committed
	}
	stored := func() string {
		names, _ := files.List(ctx, "state/")
		return strings.Join(names, " ")
	}
	small := add(folder, 1, Log{}, 0, maxInline)
	if stored() != "" {
		t.Errorf("a small run stored %s", stored())
	}
	first := add(folder, 1, small, maxInline, 2000)
	second := add(folder, 2, add(folder, 2, first, 2000, 4000), 4000, 4010)
	add(folder, 1, first, 9000, 12000) // The first claim wakes up.
	set, err := second.Load(ctx, files, Rows)
	if err != nil || set.Len() != 4010 || !set.Has(0) || !set.Has(4009) || set.Has(9000) {
		t.Fatal(set.Len(), err)
	}
	second.Drop(Source)
	second = add(folder, 2, second, 5000, 7000)
	for series, want := range map[Series]int64{Source: 1, Rows: 6010} {
		if set, err := second.Load(ctx, files, series); err != nil || set.Len() != want {
			t.Errorf("after a drop, series %d has %d keys, want %d: %v", series, set.Len(), want, err)
		}
	}

	add(NewFolder("devices", "abandoned", now.AddDate(0, -4, 0)), 1, Log{}, 0, 2000)
	add(NewFolder("devices", "resumable", now.AddDate(0, -2, 0)), 1, Log{}, 0, 2000)
	if err := folder.Remove(ctx, files, "devices", now.AddDate(0, -3, 0)); err != nil || stored() != "state/keys/devices/2026-11-01-resumable/000000-1.jsonl" {
		t.Errorf("left %s, %v", stored(), err)
	}
	if _, err := second.Load(ctx, files, Rows); !fault.IsPermanent(err) {
		t.Errorf("with its files gone: %v", err)
	}
}

// Run it with -benchtime 50000000x for a set of that size.
func BenchmarkSet(b *testing.B) {
	key := func(i int) uint64 { return Hash(strconv.Itoa(i)) }
	var set Set
	defer set.Close()
	for i := range b.N {
		set.Add(key(i))
	}
	b.StopTimer()
	start, lookups := time.Now(), min(b.N, 1_000_000)
	var keys []uint64
	for i := range lookups {
		if keys = append(keys, key(i)); len(keys) == 1<<16 || i == lookups-1 {
			if keys = set.Absent(keys); len(keys) > 0 {
				b.Fatal(i, set.Err())
			}
		}
	}
	b.ReportMetric(float64(time.Since(start))/float64(lookups), "ns/lookup")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB")
}

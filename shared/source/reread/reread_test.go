package reread_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/reread"
)

// read gives a listing passes such as "a b|c d", in which | parts the pages and a' is a after a change.
// It returns what was loaded, how many passes were wanted, and the last decision.
func read(keyed, confirm bool, field string, passes ...string) (loaded string, count int, d reread.Decision) {
	l := reread.NewRun(job.Reader{}, source.Options{Confirm: confirm}).Listing(1, reread.Table{Keyed: keyed, KeyKnown: keyed}, reread.State{}, nil)
	l.Follow()
	for ; !d.Done && d.Err == nil; count++ {
		for page := range strings.SplitSeq(passes[min(count, len(passes)-1)], "|") {
			names := strings.Fields(page)
			var texts []string
			for _, name := range names {
				texts = append(texts, fmt.Sprintf(`{%q:%q,"v":%q}`, field, name[:1], name))
			}
			load, _, err := reread.Take(l, reread.Page{Records: reread.Identify(texts, nil)}, names)
			if loaded += strings.Join(load, ""); err != nil {
				return loaded, count + 1, reread.Decision{Err: err}
			}
		}
		d = l.End(reread.End{Checked: true})
	}
	return loaded, count, d
}

func TestPasses(t *testing.T) {
	const keyed, keyless, confirm, plain = true, false, true, false
	for name, c := range map[string]struct {
		keyed, confirm bool
		field          string
		passes         []string
		loaded         string
		count          int
		needsKey       bool
	}{
		"quiet and plain":      {keyed, plain, "id", []string{"a b|c d"}, "abcd", 1, false},
		"quiet":                {keyed, confirm, "id", []string{"a b|c d"}, "abcd", 2, false},
		"c slid past":          {keyed, confirm, "id", []string{"a b|d e", "b c|d e"}, "abdec", 3, false},
		"a came twice":         {keyed, plain, "id", []string{"a b|d a'", "b c|d a'"}, "abda'c", 3, false},
		"inserts never stop":   {keyed, confirm, "id", []string{"a b c|d e", "a b c|d e f", "a b c|d e f|g", "a b c|d e f|g h"}, "abcdefg", 3, false},
		"pushed down":          {keyless, confirm, "id", []string{"a b|b c", "z a|b c"}, "abcz", 3, false},
		"two rows for one id":  {keyless, confirm, "id", []string{"a b|d a'", "b c|d a'"}, "abda'c", 2, true},
		"an id is not unique":  {keyless, confirm, "id", []string{"a b|c a'"}, "abca'", 2, false},
		"identical records":    {keyless, confirm, "n", []string{"a a b|c a"}, "aabca", 2, false},
		"no id, and an insert": {keyless, confirm, "n", []string{"a b|c", "a b|c d"}, "abcd", 3, false},
		"no id, and a change":  {keyless, confirm, "n", []string{"a b|c", "a b'|c"}, "abcb'", 2, true},
		"no id, and all new":   {keyless, confirm, "n", []string{"a b|c", "a' b'|c'"}, "abc", 2, true},
	} {
		loaded, count, d := read(c.keyed, c.confirm, c.field, c.passes...)
		if loaded != c.loaded || count != c.count || fault.IsPermanent(d.Err) != c.needsKey || !c.needsKey && (d.Outcome.Status == source.Confirmed) != (c.confirm || count > 2) {
			t.Errorf("%s: loaded %s in %d passes, then %+v", name, loaded, count, d)
		}
	}
}

func TestOnlyARecordsOwnTimeShowsThatItIsOld(t *testing.T) {
	const old, recent = `"updated_at":"2020-01-01T00:00:00Z"`, `"updated_at": "2030-01-01T00:00:00Z"`
	for record, want := range map[string]bool{
		`{"by":{` + recent + `},` + old + `}`: true, `{` + old + `,"by":{` + recent + `}}`: true,
		`{"by":{` + old + `},` + recent + `}`: false, `{"by":{` + old + `}}`: false, `{"updated_at":null}`: false,
	} {
		l := reread.NewRun(job.Reader{}, source.Options{Removes: true}).Listing(0, reread.Table{}, reread.State{}, nil)
		l.Follow()
		page := reread.Page{Texts: []string{"{" + old + "}", record}, Total: 2, AskedAt: time.Unix(1_800_000_000, 0)}
		if _, _, err := reread.Take(l, page, page.Keys); err != nil || (l.State.Pass.TimeField != "") != want {
			t.Errorf("%s gave %v, %+v", record, err, l.State.Pass)
		}
	}
}

func BenchmarkTake(b *testing.B) {
	l := reread.NewRun(job.Reader{}, source.Options{}).Listing(0, reread.Table{Keyed: true, KeyKnown: true}, reread.State{}, nil)
	l.Follow()
	const size = 1000
	page := reread.Page{Records: reread.Records{Hashes: make([]uint64, size), Keys: make([]uint64, size)}}
	for n := uint64(1); b.Loop(); {
		for i := range size {
			n *= 6364136223846793005
			page.Hashes[i], page.Keys[i] = n, n>>1
		}
		if _, _, err := reread.Take(l, page, page.Keys); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/record")
}

func BenchmarkTimes(b *testing.B) {
	const size = 1000
	record := `{"id":123456,"name":"customer 123456","email":"c123456@example.com","amount":1234.56,"active":true,"updated_at":"2024-01-01 00:10:23"}`
	page := reread.Page{Texts: slices.Repeat([]string{record}, size), Total: 1, Proof: reread.Token, AskedAt: time.Unix(1_800_000_000, 0)}
	l := reread.NewRun(job.Reader{}, source.Options{Removes: true}).Listing(0, reread.Table{Keyed: true, KeyKnown: true}, reread.State{}, nil)
	l.Follow()
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := reread.Take(l, page, page.Keys); err != nil || l.State.Pass.TimeField == "" {
			b.Fatal("the times were not accepted", err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/record")
}

package record_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"ferry/localstack/must"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

// numbered returns an object with n keys.
func numbered(n int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":1`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestFieldsGetColumns(t *testing.T) {
	for name, c := range map[string]struct {
		table   string   // The columns that a table offers.
		batches []string // Of records, a line each.
		want    string
	}{
		"nested":           {batches: []string{`{"id":1,"createdBy":{"userName":"a","org":{"plan":{"x":1}}},"tags":[1]}`}, want: "id=id created_by_user_name=createdBy.userName created_by_org_plan=createdBy.org.plan tags=tags"},
		"a wrapper":        {batches: []string{`{"id":1,"attributes":{"id":2,"title":"t"}}`}, want: "id=id attributes_id=attributes.id title=attributes.title"},
		"null and object":  {batches: []string{`{"a":null}` + "\n" + `{"a":{"b":1}}`}, want: "a_b=a.b"},
		"an object later":  {batches: []string{`{"a":null}`, `{"a":{"b":1}}`}, want: "a=a"},
		"text later":       {batches: []string{`{"a":{"b":1}}`, `{"a":"none"}`, `{"a":{"c":1}}`}, want: "a_b=a.b a=a a_c=a.c"},
		"keyed by data":    {batches: []string{`{"a":{"b":1}}`, `{"a":` + numbered(41) + `}`, `{"a":{"c":1}}`}, want: "a_b=a.b a=a"},
		"one name twice":   {batches: []string{`{"userId":1}`, `{"user_id":2,"$":3}`}, want: "user_id=userId user_id_2=user_id field=$"},
		"a single value":   {batches: []string{`7`}, want: "record="},
		"a table's names":  {table: "ID userName zip_code", batches: []string{`{"id":1,"userName":"a","zipCode":1}`}, want: "ID=id userName=userName zip_code=zipCode"},
		"a table's object": {table: "address geo_lat", batches: []string{`{"address":{"city":"x"},"geo":[]}` + "\n" + `{"geo":{"lat":1}}`}, want: "address=address geo_lat=geo.lat geo=geo"},
		"the exact name":   {table: "user_id", batches: []string{`{"userId":1,"user_id":2}`}, want: "user_id_2=userId user_id=user_id"},
	} {
		t.Run(name, func(t *testing.T) {
			fields := record.NewFields(false, false)
			for column := range strings.FieldsSeq(c.table) {
				fields.Offer(job.Column{Name: column})
			}
			for _, batch := range c.batches {
				for line := range strings.Lines(batch) {
					fields.Add(line)
				}
				fields.Assign()
			}
			var got []string
			for _, column := range fields.Columns() {
				got = append(got, column.Name+"="+strings.Join(column.Path, "."))
			}
			if got := strings.Join(got, " "); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func anyValue(depth int) *rapid.Generator[json.RawMessage] {
	leaf := rapid.Map(rapid.SampledFrom([]string{"1", `"x"`, "null", "[1]", numbered(45), numbered(38), numbered(160)}), func(s string) json.RawMessage { return []byte(s) })
	if depth == 0 {
		return leaf
	}
	keys := rapid.SampledFrom([]string{"a", "b", "A", "a_b", "a.b", "aB", "", "attributes", strings.Repeat("long", 20)})
	object := rapid.Map(rapid.MapOfN(keys, anyValue(depth-1), 1, 3), func(m map[string]json.RawMessage) json.RawMessage { return must.Get(json.Marshal(m)) })
	return rapid.OneOf(object, object, leaf)
}

// Records are added only when the extractor has missed something, as in a load.
func TestEveryValueEndsUpInAColumn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fields := record.NewFields(false, false)
		var extractor *record.Extractor
		follow := func() {
			extractor = record.NewExtractor(fields.Columns(), false)
			extractor.Watch(fields)
		}
		follow()
		for _, text := range rapid.SliceOfN(anyValue(4), 1, 8).Draw(t, "records") {
			rec := record.Record{JSON: string(text)}
			if _, _ = extractor.Extract(rec, ""); extractor.Missed() {
				fields.Add(rec.JSON)
				fields.Assign()
				follow()
			}
			row, reject := extractor.Extract(rec, "")
			if extractor.Missed() || reject != nil && rec.JSON != "null" {
				t.Fatalf("%s still does not fit: %v", rec.JSON, reject)
			}
			var held func(value gjson.Result, path job.Path)
			held = func(value gjson.Result, path job.Path) {
				column := slices.IndexFunc(fields.Columns(), func(c job.Column) bool { return slices.Equal(c.Path, path) })
				switch {
				case value.Type == gjson.Null || column >= 0 && row[column] == record.FromResult(value):
				case value.IsObject():
					for key, member := range value.ForEach {
						held(member, append(slices.Clip(path), key.Str))
					}
				default:
					t.Fatalf("no column has %q of %s", path, rec.JSON)
				}
			}
			held(gjson.Parse(rec.JSON), nil)
		}
		names := job.ColumnNames(fields.Columns())
		slices.Sort(names)
		if len(slices.Compact(slices.Clone(names))) < len(names) || len(names) > 151 || slices.ContainsFunc(names, func(name string) bool { return len(name) > 64 }) {
			t.Fatalf("MySQL would refuse the columns %q", names)
		}
	})
}

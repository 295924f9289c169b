package infer

import (
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

// column is a field of the records, and its values in the sample.
type column struct {
	name   string
	path   job.Path // Empty for the whole record.
	values []record.Value
}

// findColumns maps every value of the records. If some cannot have a column, the last one is the whole record.
func findColumns(records []string, xml bool) []column {
	fields := record.NewFields(xml, false)
	for _, rec := range records {
		fields.Add(rec)
	}
	if fields.Assign(); len(fields.Columns()) == 0 {
		fields.Restore("record", nil)
	}
	specs := fields.Columns()
	columns := collect.Map(specs, func(spec job.Column) column { return column{name: spec.Name, path: spec.Path} })
	extractor := record.NewExtractor(specs, false)
	if xml {
		extractor.ExpectXML()
	}
	for _, rec := range records {
		row, _ := extractor.Extract(record.Record{JSON: rec}, "") // A run reports what it rejects.
		for i, value := range row {
			columns[i].values = append(columns[i].values, value)
		}
	}
	return columns
}

// distinct reports whether each record has a value of its own that fits a key.
func (c column) distinct() bool {
	const longest = 255
	seen := map[string]bool{}
	return !slices.ContainsFunc(c.values, func(v record.Value) bool {
		again := seen[v.Text]
		seen[v.Text] = true
		return again || v.Text == "" || len(v.Text) > longest || v.Kind != record.String && v.Kind != record.Number
	})
}

var (
	idName   = lazy.Regexp(`^(id|uuid|guid|gid|uid|pk|sid|objectid|sysid|sha)$`)
	idSuffix = lazy.Regexp(`(id|key|code|no|number|sku|serial)$`)
)

// likelyKey returns the column that identifies a record, or nil. Subjects are names for what the records are.
// A wrong key makes records overwrite each other, so being distinct in a sample is not enough.
func likelyKey(columns []column, subjects []string) *column {
	const enough = 50 // Records, for a leading field to show whether it is another table's key.
	own := func(c column) bool { return len(c.path) == 1 || len(c.path) == 2 && record.IsWrapper(c.path[:1]) }
	for _, named := range []func(i int, name string) bool{
		func(_ int, name string) bool { return name == "id" },
		func(_ int, name string) bool { return idName().MatchString(name) },
		func(_ int, name string) bool {
			stem := idSuffix().ReplaceAllString(name, "")
			return stem != name && slices.ContainsFunc(subjects, func(subject string) bool { return isNoun(plain(subject), stem) })
		},
		func(i int, _ string) bool { return last(columns[i].path) == job.KeyField },
		func(i int, name string) bool {
			return i == 0 && len(columns[0].values) >= enough && idSuffix().MatchString(name)
		},
	} {
		for i, c := range columns {
			if own(c) && named(i, plain(last(c.path))) && c.distinct() {
				return &columns[i]
			}
		}
	}
	return nil
}

// isNoun reports whether a word is a noun or its plural.
func isNoun(word, noun string) bool {
	return noun != "" && slices.Contains([]string{noun, noun + "s", noun + "es", noun + "list", strings.TrimSuffix(noun, "y") + "ies"}, word)
}

package jobfile

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

var update = flag.Bool("update", false, "rewrite the schema and the manual's tables of keys")

const manualPath, schemaPath = "../../docs/job-file.md", "../../docs/ferry.schema.json"

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func checkCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if d := diff(want, readText(t, path)); d != "" {
		t.Errorf("%s is out of date: run go test ./shared/jobfile -update\n%s", path, d)
	}
}

func TestSchema(t *testing.T) {
	text, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	checkCurrent(t, schemaPath, string(text))

	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		root, _, err := parseJSON(text)
		if err != nil {
			root, _, err = parseYAML(text)
		}
		var value any
		if err == nil {
			err = json.Unmarshal([]byte(root.json()), &value)
		}
		if err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(value)
	}
	paths, err := Find("testdata/datax.json", "testdata/flinkx.json", "testdata/addax.json", "testdata/shop.yaml", "../../examples")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		if _, err := Load(path, Options{}); err != nil {
			t.Error(err)
		}
		if err := validate(readText(t, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, wrong := range []parts{
		{reader: `..., "isPagable": true`}, {reader: `"column": ["id"]`}, {top: `"overlap": "never"`}, {setting: `"speed": {"channel": "many"}`},
	} {
		if validate(wrong.String()) == nil {
			t.Errorf("the schema accepts %s", wrong)
		}
	}
	for _, wrong := range []string{"streams: {a: {primarykey: id}}", "baseURL: x", "environments: {prod: {streams: {a: {swap: []}}}}", "database: {host: h}"} {
		if validate(wrong) == nil {
			t.Errorf("the schema accepts %s", wrong)
		}
	}
}

func TestManualExamplesAreValid(t *testing.T) {
	examples := regexp.MustCompile("(?s)```jsonc\n(.*?)```").FindAllStringSubmatch(readText(t, manualPath), -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		same(t, []Problem(nil), mustParse(t, example[1], inUTC).Warnings)
	}
}

var keyTable = regexp.MustCompile(`(?m)^<!-- keys: (\w+) -->\n\n(?:\|.*\n)*`)

// The manual has a table for some kinds of object. The keys of the others are rows of the table that
// leads to them, so no key can be left out.
func TestManualListsEveryKey(t *testing.T) {
	page := readText(t, manualPath)
	kinds := map[string]reflect.Type{}
	gather(reflect.TypeFor[fileKeys](), kinds)
	tabled := map[reflect.Type]bool{}
	for _, match := range keyTable.FindAllStringSubmatch(page, -1) {
		if kinds[match[1]] == nil {
			t.Fatalf("there is no %s among %v", match[1], slices.Sorted(maps.Keys(kinds)))
		}
		tabled[kinds[match[1]]] = true
	}
	for _, root := range append(slices.Concat(slices.Collect(maps.Values(parameterKeys))...), reflect.TypeFor[fileKeys]()) {
		if !tabled[root] {
			t.Errorf("the manual has no table for %s", root.Name())
		}
	}
	checkCurrent(t, manualPath, keyTable.ReplaceAllStringFunc(page, func(table string) string {
		name := keyTable.FindStringSubmatch(table)[1]
		return "<!-- keys: " + name + " -->\n\n| Key | Meaning |\n|---|---|\n" + rows(kinds[name], "", tabled, map[declaration]string{})
	}))
}

// objectOf returns the kind of object that a field of type t holds, or nil.
func objectOf(t reflect.Type) reflect.Type {
	for t != nodeType && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.Name() == "" {
		return nil
	}
	return t
}

func gather(t reflect.Type, kinds map[string]reflect.Type) {
	kinds[t.Name()] = t
	for f := range t.Fields() {
		if inner := objectOf(f.Type); inner != nil && inner != t {
			gather(inner, kinds)
		}
	}
	for _, variant := range parameterKeys[t] {
		gather(variant, kinds)
	}
}

var codeInProse = regexp.MustCompile(`\$\{[^}]*\}|(\{[a-z]+\})+|\b\w+\([^)]*\)|\b[a-z]+:[\w:]*//\S*[^\s.,]|\b[a-z]+[A-Z]\w*|\bdx_\w+|\$(\.\w+)*|@table|\*|--tz|\B-p\b`)

// declaration is a key as its struct declares it. Several objects have the same one if they share or embed that struct.
type declaration struct {
	in   reflect.Type
	name string
}

func declarationOf(t reflect.Type, f field) declaration {
	if len(f.index) > 1 {
		t = t.FieldByIndex(f.index[:len(f.index)-1]).Type
	}
	return declaration{t, f.keys[0]}
}

// rows lists an object's keys, and then those of the objects in it. listed has the prefix under which
// the table explains each key. A key that comes again is only named.
func rows(t reflect.Type, prefix string, tabled map[reflect.Type]bool, listed map[declaration]string) string {
	var own []field
	var repeated []string
	above := ""
	for _, f := range shapeOf(t).fields {
		if first := t.Field(f.index[0]); first.Anonymous && tabled[first.Type] {
			continue
		}
		if at, ok := listed[declarationOf(t, f)]; ok {
			repeated, above = append(repeated, f.keys[0]), at
		} else {
			own, listed[declarationOf(t, f)] = append(own, f), prefix
		}
	}
	var out strings.Builder
	for _, f := range own {
		fmt.Fprintf(&out, "| `%s`%s | %s |\n", prefix+strings.Join(f.keys, "`, `"), kindOf(f.typ, f), meaningOf(f))
		if inner := objectOf(f.typ); inner != nil && inner != t && !tabled[inner] && inner != reflect.TypeFor[pairKeys]() && inner != reflect.TypeFor[paramKeys]() {
			out.WriteString(rows(inner, prefix+f.keys[0]+".", tabled, listed))
		}
	}
	if repeated != nil {
		where := "without `" + prefix + "`"
		if above != "" {
			where = "in `" + strings.TrimSuffix(above, ".") + "`"
		}
		fmt.Fprintf(&out, "| `%s` | As %s. |\n", prefix+strings.Join(repeated, "`, `."), where)
	}
	return out.String()
}

func meaningOf(f field) string {
	meaning := codeInProse.ReplaceAllString(f.doc, "`$0`")
	if f.enum != nil {
		meaning = "`" + strings.Join(f.values(), "`, `") + "`. " + meaning
	}
	if f.only != nil {
		meaning = "(" + strings.Join(f.only, ", ") + ") " + meaning
	}
	if f.is(isShort) {
		meaning = "(short) " + meaning
	}
	if f.is(isRequired) {
		meaning += " Required."
	}
	return meaning
}

// kindOf names the kinds of value that a key's meaning does not make plain.
func kindOf(t reflect.Type, f field) string {
	switch {
	case t == nodeType || t == pathType:
		return ""
	case t == durationType && f.unit != "":
		return map[string]string{"s": " (seconds)", "ms": " (milliseconds)"}[f.unit]
	case t.Kind() == reflect.Pointer:
		return kindOf(t.Elem(), f)
	case t.Kind() == reflect.Slice && isPairs(t):
		return " (pairs)"
	case t.Kind() == reflect.Slice:
		return " (list)"
	case t.Kind() == reflect.Bool:
		return " (boolean)"
	}
	return ""
}

package record

import (
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/job"
)

// GJSONPath spells a path for gjson and sjson, with every key taken literally.
func GJSONPath(path job.Path) string {
	return collect.Join(path, ".", gjson.Escape)
}

// Lookup returns the value at path. Where the nested keys are absent, it tries them
// as one key with dots in it, such as OData's "@odata.count".
func Lookup(json string, path job.Path) gjson.Result {
	if len(path) == 0 {
		return gjson.Parse(json)
	}
	found := gjson.Get(json, GJSONPath(path))
	if !found.Exists() && len(path) > 1 {
		return gjson.Get(json, gjson.Escape(strings.Join(path, ".")))
	}
	return found
}

func asOneKey(path job.Path) job.Path { return job.Path{strings.Join(path, ".")} }

// FromResult turns a JSON value into a cell. An absent value is NULL.
func FromResult(r gjson.Result) Value {
	switch r.Type {
	case gjson.String:
		return Value{String, r.Str}
	case gjson.Number:
		return Value{Number, r.Raw}
	case gjson.True:
		return Value{Bool, "true"}
	case gjson.False:
		return Value{Bool, "false"}
	case gjson.JSON:
		return Value{JSON, r.Raw}
	default:
		return Value{}
	}
}

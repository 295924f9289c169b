package jobfile

import (
	"strings"

	"ferry/shared/base/lazy"
	"ferry/shared/job"
)

type columnKeys struct {
	Name   string  `key:"name,key" is:"required,short" use:"text" doc:"A path into the record, $ for all of it, * for every other field by name, or constant(text), decode(path,if,then,...,else) or parent(path)."`
	Value  *string `key:"value" use:"text" doc:"A constant to use instead."`
	Type   string  `key:"type" doc:"Its type in transformSql."`
	Format string  `key:"format" doc:"How to read it as a time: seconds, millis, micros or a Java date pattern."`

	Optional bool `key:"optional" doc:"The field may be missing from every record."`

	_ struct{} `key:"index,isPart,notNull,length,precision,scale,parseFormat"`
}

var call = lazy.Regexp(`(?is)^(constant|decode|parent)\s*\((.*)\)$`)

func (p *parser) columns(list []columnKeys, keys *readerKeys) []job.Column {
	var columns []job.Column
	for i := range list {
		if isAllFields(list[i]) {
			continue
		}
		c := p.column(&list[i])
		if c.FromParent && keys.Child == nil && keys.Each == nil {
			p.reject(&list[i].Name, `records have a parent only with "child" or "each": add one, or name the field without parent()`)
		}
		columns = append(columns, c)
	}
	return columns
}

func (p *parser) column(keys *columnKeys) job.Column {
	name := strings.TrimSpace(keys.Name)
	c := job.Column{Name: name, Type: strings.ToUpper(keys.Type), TimeFormat: p.timeFormat(&keys.Format), Optional: keys.Optional}
	function, text := splitCall(name)
	switch {
	case valueOr(keys.Value, "") != "": // ChunJun takes an empty value as none.
		c.Constant = keys.Value
		return c
	case function == "constant":
		c.Constant = &text
		return c
	}
	text = p.expandOnRead(p.at(&keys.Name), text)
	if function == "decode" {
		args := strings.Split(text, ",")
		if len(args) < 3 {
			p.reject(&keys.Name, "decode needs a field and at least one pair of values: write decode(status,1,open,2,closed,other)")
			return c
		}
		c.Decode = decodeCases(args[1:])
		function, text = splitCall(strings.TrimSpace(args[0]))
	}
	c.FromParent = function == "parent"
	c.Path = orNil(p.pathAt(&keys.Name, text))
	return c
}

// splitCall returns the function that text calls and its arguments, or no function and all of text.
func splitCall(text string) (function, arguments string) {
	if match := call().FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1]), match[2]
	}
	return "", text
}

func decodeCases(args []string) *job.Decode {
	d := new(job.Decode)
	for ; len(args) > 1; args = args[2:] {
		d.Cases = append(d.Cases, job.Pair{Name: strings.TrimSpace(args[0]), Value: strings.TrimSpace(args[1])})
	}
	if len(args) == 1 {
		d.Default = new(strings.TrimSpace(args[0]))
	}
	return d
}

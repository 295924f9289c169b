package param

import (
	"cmp"
	"strings"
)

// Part is a placeholder, or the text between two.
type Part struct {
	Text    string // As written.
	Name    string // Of ${Name} or $Name; else empty.
	Literal bool
}

// Parts splits text without resolving references or requiring names to be defined.
func (s *Set) Parts(text string) ([]Part, error) {
	e := expander{set: s, display: true}
	values, err := e.split(text)
	if err != nil {
		return nil, err
	}
	var parts []Part
	for _, v := range values {
		switch {
		case v.origin != literal && strings.HasPrefix(v.written, "$["):
			parts = append(parts, Part{Text: v.written})
		case v.origin != literal:
			parts = append(parts, Part{Text: v.written, Name: v.name})
		case v.text != "":
			if len(parts) == 0 || !parts[len(parts)-1].Literal {
				parts = append(parts, Part{Literal: true})
			}
			parts[len(parts)-1].Text += cmp.Or(v.written, v.text)
		}
	}
	return parts, nil
}

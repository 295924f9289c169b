package param

import (
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
)

// Parameters that use each other can multiply without a cycle.
const (
	maxPlaceholders = 100_000
	maxExpansion    = 16 << 20
	maxDepth        = 64
)

// origin is where a value came from, which decides how far it is trusted to be more than a value.
type origin uint8

const (
	literal  origin = iota // The text around placeholders.
	authored               // A parameter in the job file.
	given                  // An override, a reference, a time or a system parameter.
	listed                 // From a list of forEach. It is one value wherever it lands, but may be a host or part of a secret's name.
	data                   // From an API.
	open                   // From an API, and not known until Render.
)

// value is some text, or a custom parameter and the values that it is made of.
type value struct {
	origin origin
	name   string
	text   string
	parts  []value

	written  string // The placeholder, if v stands for one.
	segments bool   // It was asked for with pathPrefix.
}

func (v value) String() string {
	var text strings.Builder
	for _, leaf := range v.leaves(nil) {
		text.WriteString(leaf.text)
	}
	return text.String()
}

// leaves appends the texts that v is made of. A parameter's own literal text has that parameter's origin.
func (v value) leaves(to []value) []value {
	if v.parts == nil {
		return append(to, v)
	}
	for _, part := range v.parts {
		if part.origin == literal {
			part.origin, part.name = v.origin, v.name
		}
		to = part.leaves(to)
	}
	return to
}

// expander turns one text into values.
type expander struct {
	set     *Set
	late    func(name string) bool
	display bool  // Leave references and undefined names as written.
	uses    *Uses // Gathers what the text depends on, when set.

	stack               []string // The parameters being expanded.
	depth               int
	placeholders, bytes int
}

func (e *expander) split(text string) ([]value, error) {
	if e.depth++; e.depth > maxDepth {
		return nil, fault.Invalidf("placeholders are nested more than %d deep", maxDepth)
	}
	defer func() { e.depth-- }()
	var values []value
	for from := 0; ; {
		i := strings.IndexByte(text[from:], '$')
		if i < 0 {
			return append(values, value{text: text}), nil
		}
		i += from
		v, length, err := e.placeholder(text[:i], text[i:])
		if err != nil {
			return nil, err
		}
		if length == 0 {
			from = i + 1
			continue
		}
		if e.placeholders++; e.placeholders > maxPlaceholders || e.bytes > maxExpansion {
			return nil, fault.Invalidf("the parameters expand to more than %d placeholders or %d MiB", maxPlaceholders, maxExpansion>>20)
		}
		v.written = text[i : i+length]
		values = append(values, value{text: text[:i]}, v)
		text, from = text[i+length:], 0
	}
}

var (
	partOfName = lazy.Regexp(`^[\pL\pN_][\pL\pN_.-]*$`)
	bareName   = lazy.Regexp(`^\$\w+`)
	jsonPath   = lazy.Regexp(`^\$\[(\d+|\*|last|\d+ to (\d+|last)|'+[^'\]]*'+|"[^"\]]*")\]`)
)

// placeholder reads the one at the start of text. Its length is zero if that dollar sign starts none.
func (e *expander) placeholder(before, text string) (v value, length int, err error) {
	switch {
	case strings.HasPrefix(text, "$${"), strings.HasPrefix(text, "$$["):
		return value{text: text[1:3]}, 3, nil
	case jsonPath().MatchString(text):
		return v, 0, nil
	case strings.HasPrefix(text, "${"), strings.HasPrefix(text, "$["):
		return e.bracketed(text)
	}
	bare := bareName().FindString(text)
	if bare == "" {
		return v, 0, nil
	}
	// In ?$filter=${filter}, the first is OData's.
	queryName := strings.HasPrefix(text[len(bare):], "=") && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&"))
	if _, _, defined := e.set.custom(bare[1:]); !defined || queryName {
		return v, 0, nil
	}
	v, err = e.named(bare[1:])
	return v, len(bare), err
}

func (e *expander) bracketed(text string) (value, int, error) {
	end := closing(text)
	if end < 0 {
		// The text is not quoted because it may be a password.
		return value{}, 0, fault.Invalidf("a %s is not closed; write $%[1]s for those characters themselves", text[:2])
	}
	written := text[:end+1]
	parts, err := e.split(text[2:end])
	if err != nil {
		return value{}, 0, err
	}
	inside := value{parts: parts}
	for _, leaf := range inside.leaves(nil) {
		if leaf.origin == listed && !partOfName().MatchString(leaf.text) {
			return value{}, 0, fault.Invalidf("%s: the value of ${%s} cannot be part of a name, which has only letters, digits and _ . -", written, leaf.name)
		}
		if leaf.origin < data {
			continue
		}
		if e.display {
			return value{origin: open, text: written}, len(written), nil
		}
		return value{}, 0, fault.Invalidf("%s: ${%s} comes from the API and cannot be part of another placeholder", written, leaf.name)
	}
	var v value
	if text[1] == '{' {
		v, err = e.named(strings.TrimSpace(inside.String()))
	} else {
		v, err = e.time(inside.String())
	}
	return v, len(written), err
}

// closing returns the index of the bracket that closes the one at text[1], or -1.
func closing(text string) int {
	opener, closer, depth := text[1], text[1]+2, 0 // In ASCII, ] is two after [ and } two after {.
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case opener:
			depth++
		case closer:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

func (e *expander) time(expression string) (value, error) {
	base := e.set.base
	if slices.ContainsFunc(e.stack, func(name string) bool { return slices.Contains(cyctimeNames, name) }) {
		base = e.set.Cyctime
	}
	text, err := evaluate(strings.TrimSpace(expression), base)
	if err != nil {
		return value{}, fault.Invalidf("$[%.100s]: %w", expression, err)
	}
	e.useTime()
	return value{origin: given, name: "$[" + expression + "]", text: text}, nil
}

func (e *expander) useTime() {
	if !e.display {
		e.set.usedTime.Store(true)
	} else if e.uses != nil {
		e.uses.Time = true
	}
}

func (e *expander) named(name string) (value, error) {
	if rest, ok := strings.CutPrefix(name, pathPrefix); ok && (!e.display || e.uses != nil) {
		v, err := e.named(rest)
		v.segments = true
		return v, err
	}
	if rest, ok := strings.CutPrefix(name, numberPrefix); ok && (!e.display || e.uses != nil) {
		name = rest
	}
	if e.uses != nil && !e.uses.Has(name) {
		e.uses.Names = append(e.uses.Names, name)
	}
	if e.late != nil && e.late(name) {
		return value{origin: open, name: name}, nil
	}
	if text, ok := e.set.listed[name]; ok {
		return value{origin: listed, name: name, text: text}, nil
	}
	if text, ok := e.set.data[name]; ok {
		return value{origin: data, name: name, text: text}, nil
	}
	if text, from, ok := e.set.custom(name); ok {
		return e.custom(name, text, from)
	}
	if text, timed, ok := e.set.system(name); ok {
		if timed {
			e.useTime()
		}
		return value{origin: given, name: name, text: text}, nil
	}
	if e.display {
		return value{origin: open, name: name, text: "${" + name + "}"}, nil
	}
	if IsReference(name) {
		scheme, rest, _ := strings.Cut(name, ":")
		text, err := e.set.reference(scheme, rest)
		return value{origin: given, name: name, text: text}, err
	}
	return value{}, fault.Invalid(&UndefinedError{name})
}

// IsReference reports whether a placeholder's name is that of a secret or an environment variable.
func IsReference(name string) bool {
	scheme, rest, _ := strings.Cut(name, ":")
	return rest != "" && (scheme == secret.SchemeParameter || scheme == secret.SchemeManager || scheme == secret.SchemeEnv)
}

func (e *expander) custom(name, text string, from origin) (value, error) {
	if i := slices.Index(e.stack, name); i >= 0 {
		return value{}, fault.Invalidf("parameters use each other in a cycle: %s -> %s", strings.Join(e.stack[i:], " -> "), name)
	}
	e.bytes += len(text)
	e.stack = append(e.stack, name)
	parts, err := e.split(text)
	e.stack = e.stack[:len(e.stack)-1]
	if err != nil && len(e.stack) == 0 {
		err = fmt.Errorf("parameter %s: %w", name, err)
	}
	return value{origin: from, name: name, parts: parts}, err
}

// UndefinedError is a ${name} that has no value.
type UndefinedError struct{ Name string }

const defineIt fault.Remedy = `add it to "params" or pass it with -p, or write $${ for the characters themselves`

func (e *UndefinedError) Error() string {
	return fmt.Sprintf("${%.80s} is not defined; %s", e.Name, defineIt)
}
func (e *UndefinedError) Unwrap() error { return defineIt }

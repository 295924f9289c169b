package jobfile

import (
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
)

// credentialMover finds a job's inline credentials and works out what to write in their place.
type credentialMover struct {
	params *parameters
	keep   func(hint, value string) (name string, err error)
	err    error // The first from keep.

	replaced         map[*node]string
	hints            map[string]int // How often each has been asked for.
	credentialParams map[*node]bool // The parameters that a credential is made of.
	pending          []*node        // Those of them that are yet to be hidden.
	credentialNames  []string       // Their names, and those of the parameters that only a run gives a value.
}

func newCredentialMover(f *File, keep func(hint, value string) (string, error)) *credentialMover {
	return &credentialMover{params: f.params, keep: keep, replaced: map[*node]string{}, hints: map[string]int{}, credentialParams: map[*node]bool{}}
}

func (m *credentialMover) hide(root *node) {
	for n := range root.all() {
		switch {
		case !n.use.perRun() || n.use == useParam:
		case n.kind == kindNumber && n.secret && n.use == useJSON:
			m.replaced[n] = "${number:secret:" + m.store(hint(n), n.text) + "}"
		case n.kind == kindNumber, n.kind == kindString:
			m.hideText(n, n.secret && n.key != "grant_type" && !isRedisCall(n.text))
		}
	}
	for _, n := range m.params.object.children {
		if secret.IsCredentialName(n.key) && !m.params.usedOnRead[n.key] {
			m.markCredentialParam(n.key)
		}
	}
	m.hideCredentialParams()
	for _, n := range m.params.object.children {
		if n.kind == kindString && !m.credentialParams[n] {
			m.hideText(n, false)
			m.hideCredentialParams()
		}
	}
}

// markCredentialParam notes that a credential is made of the parameter of this name, if there is one.
func (m *credentialMover) markCredentialParam(name string) {
	if name = strings.TrimPrefix(name, "number:"); name != "" && !strings.Contains(name, ":") {
		m.credentialNames = append(m.credentialNames, name)
	}
	if n := m.params.nodes[name]; n != nil && n.kind == kindString && !m.credentialParams[n] {
		m.credentialParams[n] = true
		m.pending = append(m.pending, n)
	}
}

func (m *credentialMover) hideCredentialParams() {
	for len(m.pending) > 0 { // Hiding one may add more.
		n := m.pending[0]
		m.pending = m.pending[1:]
		m.hideText(n, true)
	}
}

// hideText hides the credentials in n's text, or with whole, the credential that it is.
func (m *credentialMover) hideText(n *node, whole bool) {
	parts, _ := m.params.known.Parts(n.text) // The file is valid.
	var masked strings.Builder
	for _, part := range parts {
		if part.Literal {
			masked.WriteString(part.Text)
		} else {
			masked.WriteString(strings.Repeat(maskByte, len(part.Text)))
		}
	}
	spans := credentialSpans(n, masked.String(), whole)
	if len(spans) == 0 {
		return
	}
	var out strings.Builder
	start := 0
	for _, part := range parts {
		end := start + len(part.Text)
		for len(spans) > 0 && spans[0].start < end {
			s := spans[0]
			from, to := max(s.start, start), min(s.end, end)
			if part.Literal {
				out.WriteString(n.text[start:from])
				out.WriteString(m.hideLiteral(n, s, n.text[from:to]))
				start = to
			} else {
				m.markCredentialParam(part.Name)
			}
			if s.end > end {
				break
			}
			spans = spans[1:]
		}
		out.WriteString(n.text[start:end])
		start = end
	}
	m.replaced[n] = out.String()
}

var unescape = strings.NewReplacer("$${", "${", "$$[", "$[")

// joiningText is literal text that only joins the placeholders of a credential, or does sums with them.
var joiningText = lazy.Regexp(`^([^\pL\pN]{0,3}|[+-]\d+)$`)

// hideLiteral returns what to write for text, which is all of s or a piece between its placeholders.
func (m *credentialMover) hideLiteral(n *node, s span, text string) string {
	if strings.TrimSpace(text) == "" || len(text) < s.end-s.start && joiningText().MatchString(text) {
		return text
	}
	value := unescape.Replace(text)
	if s.decode != nil {
		value = s.decode(value)
	}
	return "${secret:" + m.store(hint(n)+s.name, value) + "}"
}

var notInHint = lazy.Regexp(`[^A-Za-z0-9_.]`)

func (m *credentialMover) store(wanted, value string) string {
	wanted = notInHint().ReplaceAllString(wanted[max(0, len(wanted)-100):], "_")
	unique := wanted
	for m.hints[unique] > 0 {
		m.hints[wanted]++
		unique = fmt.Sprintf("%s.%d", wanted, m.hints[wanted])
	}
	m.hints[unique]++
	if m.err != nil {
		return unique
	}
	name, err := m.keep(unique, value)
	m.err = err
	return name
}

// hint names n by the keys that tell it from the job's other values, such as writer.password.
func hint(n *node) string {
	var keys []string
	for ; n.parent != nil; n = n.parent {
		if n.key != "" && !slices.Contains([]string{"job", "content", "parameter", "connection", "setting"}, n.key) {
			keys = append(keys, n.key)
		}
	}
	slices.Reverse(keys)
	return strings.Join(keys, ".")
}

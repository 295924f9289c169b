package secret

import (
	"errors"
	"strings"
	"sync"

	"ferry/shared/base/fault"
	"ferry/shared/base/terminal"
)

// Mask stands in for a credential.
const Mask = "***"

const (
	// minLength keeps values such as "1" from masking every digit in a log. Nothing that short is a secret.
	minLength = 4

	// maxIssued bounds the memory for an API that signs each of a million links. At least this many stay masked.
	maxIssued = 10_000

	excerptLength = 300
	searchLength  = 64 << 10 // How much of a text is masked to make an excerpt of it.
)

// Redactor masks the credentials that it has been told of. The zero value is ready and safe for concurrent use.
type Redactor struct {
	mu                  sync.RWMutex
	own                 index
	issued, olderIssued index
}

// Add registers the job's credentials. They are masked in base64 too, and however a server escapes them.
func (r *Redactor) Add(values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= minLength && !r.own.values[value] {
			r.own.add(value)
		}
	}
}

// AddIssued registers a credential that an API has put in an address. It is masked
// like the job's own, but Holds passes over it, since it belongs to that address.
func (r *Redactor) AddIssued(value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(value) < minLength || r.issued.values[value] {
		return
	}
	if len(r.issued.values) == maxIssued {
		r.issued, r.olderIssued = index{}, r.issued
	}
	r.issued.add(value)
}

// Holds reports whether text has one of the job's own credentials.
func (r *Redactor) Holds(text string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.own.find(nil, text)) > 0
}

// String returns text with every known credential masked.
func (r *Redactor) String(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return mask(text, r.own.find(r.issued.find(r.olderIssued.find(nil, text), text), text))
}

// Excerpt returns the start of text on one line, for quoting in an error. It masks
// before it cuts, so that no credential survives in part.
func (r *Redactor) Excerpt(text string) string {
	return terminal.Cut(oneLine(r.String(text[:min(len(text), searchLength)])), excerptLength)
}

// ExcerptAt is Excerpt of the text around a byte.
func (r *Redactor) ExcerptAt(text string, at int) string {
	const lead = excerptLength / 3
	at = min(at, len(text))
	start := max(at-searchLength, 0)
	before, masked := r.String(text[start:at]), r.String(text[start:min(at+searchLength, len(text))])
	same := 0 // The place in the masked text. A credential that spans it is masked only there.
	for same < min(len(before), len(masked)) && before[same] == masked[same] {
		same++
	}
	if same <= lead {
		return terminal.Cut(oneLine(masked), excerptLength)
	}
	return "..." + terminal.Cut(oneLine(strings.ToValidUTF8(masked[same-lead:], "")), excerptLength)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Error returns err with its text masked and its chain intact. It passes nil through.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	m := masked{text: r.String(err.Error()), cause: err, redactor: r}
	if wait, ok := errors.AsType[*fault.Wait](err); ok {
		m.wait = &fault.Wait{Until: wait.Until, Reason: r.String(wait.Reason), Place: fault.Place(r.String(string(wait.Place)))}
	}
	return m
}

type masked struct {
	text     string
	cause    error
	wait     *fault.Wait
	redactor *Redactor
}

func (m masked) Error() string { return m.text }
func (m masked) Unwrap() error { return m.cause }

// Mask lets fault.Explain find a part of the cause in the masked text.
func (m masked) Mask(text string) string { return m.redactor.String(text) }

// As hands out a masked copy of the wait in the chain, since callers show and store a wait apart from its error.
func (m masked) As(target any) bool {
	wait, wanted := target.(**fault.Wait)
	if wanted && m.wait != nil {
		*wait = m.wait
	}
	return wanted && m.wait != nil
}

package fault

import "errors"

// Kind is a cause for which there is particular advice. It is stored with the error's text, so its values must not change.
type Kind string

// The kinds. Most errors have none.
const (
	BadCredential Kind = "credential" // Another token or password may mend it.
	DirtyRecords  Kind = "dirty"      // The run may go on once a replay has loaded them.
	NotFound      Kind = "notFound"   // The API has nothing at that address.
)

type kinded struct {
	error
	of Kind
}

func (k kinded) Unwrap() error { return k.error }
func (k kinded) kind() Kind    { return k.of }
func (s Stored) kind() Kind    { return s.Parts.Kind }

// Mark gives err this kind. The empty kind leaves it as it is.
func (k Kind) Mark(err error) error {
	if k == "" || err == nil {
		return err
	}
	return kinded{err, k}
}

func kindOf(err error) Kind {
	if marked, ok := errors.AsType[interface {
		error
		kind() Kind
	}](err); ok {
		return marked.kind()
	}
	return ""
}

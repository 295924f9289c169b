package fault

import (
	"fmt"
	"slices"
	"strings"
)

// Place marks the part of an error's text that says where it happened. Give it to fmt.Errorf with %w:
//
//	fmt.Errorf("%w (%w); %w", err, fault.Place("page 3"), fault.Remedy("check the credentials"))
type Place string

func (p Place) Error() string { return string(p) }

// At adds a place to an error, in brackets after its text.
func At(err error, format string, args ...any) error {
	return fmt.Errorf("%w (%w)", err, Place(fmt.Sprintf(format, args...)))
}

// In adds a place to an error, before its text.
func In(err error, format string, args ...any) error {
	return fmt.Errorf("%[2]w: %[1]w", err, Place(fmt.Sprintf(format, args...)))
}

// Remedy marks the part of an error's text that says what to do, as Place does.
type Remedy string

func (r Remedy) Error() string { return string(r) }

// Explanation is an error in parts, so that a listing can give its cause alone.
type Explanation struct {
	Cause  string `json:"cause"`
	Place  string `json:"place,omitempty"` // From the narrowest to the widest.
	Remedy string `json:"remedy,omitempty"`
	Kind   Kind   `json:"kind,omitempty"`
}

// Brief is the cause for a listing. One of a few words and no code, such as "connection refused", needs its place after it.
// One that has the API's own message does without the reply that the message came from.
func (e Explanation) Brief() string {
	if parts := messageAndReply().FindStringSubmatch(e.Cause); parts != nil {
		return parts[1]
	}
	if e.Place != "" && strings.Count(e.Cause, " ") < 4 && !strings.ContainsAny(e.Cause, "0123456789") {
		return e.Cause + " (" + e.Place + ")"
	}
	return e.Cause
}

// Stored is an error that was kept as data: its text, and what Explain made of it.
type Stored struct {
	Text  string
	Parts Explanation
}

func (s Stored) Error() string { return s.Text }

// Explain takes the places and remedies out of an error's text, and leaves the rest as the cause. They are the parts that
// are marked, and those that the wording of each error in the chain shows (see wording.go). It returns only what the
// text has, so what a wrapper has masked stays masked.
func Explain(err error) Explanation {
	text, parts := err.Error(), partsOf(err)
	for _, marked := range []bool{true, false} { // A marked remedy may quote an error that has one of its own.
		for _, p := range slices.Backward(parts) {
			if p.marked == marked {
				text = p.takeFrom(text)
			}
		}
	}
	var places, remedies []string
	for _, p := range parts {
		if p.taken {
			places, remedies = append(places, p.place), append(remedies, p.remedy)
		}
	}
	if socket := socketFirst().FindStringSubmatch(text); socket != nil {
		text, places = text[len(socket[0]):], slices.Insert(places, 0, socket[1])
	}
	empty := func(part string) bool { return part == "" }
	return Explanation{text, strings.Join(slices.DeleteFunc(places, empty), ", "), strings.Join(slices.DeleteFunc(remedies, empty), "; "), kindOf(err)}
}

// CauseFirst returns err with a text that starts with its cause, and with its chain intact. It passes nil through.
func CauseFirst(err error) error {
	if err == nil {
		return nil
	}
	const enough = 16 // A place may stand in the middle of a cause.
	e := Explain(err)
	if strings.HasPrefix(err.Error(), e.Cause[:min(len(e.Cause), enough)]) {
		return err
	}
	text := e.Cause
	if e.Place != "" {
		text += " (" + e.Place + ")"
	}
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return reordered{Stored{text, e}, err}
}

type reordered struct {
	Stored
	original error
}

func (r reordered) Unwrap() error { return r.original }

// part is a piece of an error's text that is not its cause.
type part struct {
	place, remedy string
	cause         string   // What stays in the text, of a stored error.
	spellings     []string // How the text may have it, with its punctuation.
	marked, taken bool
}

func (p *part) takeFrom(text string) string {
	for _, spelling := range p.spellings {
		at := strings.LastIndex(text, spelling)
		if strings.HasSuffix(spelling, " ") { // It stands before an error, whose own text may have the same words.
			at = strings.Index(text, spelling)
		}
		if p.taken = at >= 0; p.taken {
			return text[:at] + p.cause + text[at+len(spelling):]
		}
	}
	return text
}

// partsOf returns the parts of an error and of those that it wraps, from the innermost.
func partsOf(err error) (parts []*part) {
	var inner []error
	switch e := err.(type) { //nolint:errorlint // It walks the chain itself.
	case nil:
		return nil
	case Place:
		if e == "" {
			return nil
		}
		return []*part{{place: string(e), spellings: []string{" (" + string(e) + ")", string(e) + ": "}, marked: true}}
	case Remedy:
		if e == "" {
			return nil
		}
		return []*part{{remedy: string(e), spellings: []string{"; " + string(e), ": " + string(e)}, marked: true}}
	case reordered:
		return partsOf(e.Stored)
	case Stored:
		if e.Parts.Cause == "" {
			return nil
		}
		return []*part{{place: e.Parts.Place, remedy: e.Parts.Remedy, cause: e.Parts.Cause, spellings: []string{e.Text}, marked: true}}
	case interface{ Unwrap() error }:
		inner = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		inner = e.Unwrap()
	}
	for _, e := range inner {
		parts = append(parts, partsOf(e)...)
	}
	masker, masks := err.(interface{ Mask(text string) string })
	if !masks {
		return append(parts, wordedParts(err, inner)...)
	}
	for _, p := range parts {
		p.place, p.remedy, p.cause = masker.Mask(p.place), masker.Mask(p.remedy), masker.Mask(p.cause)
		for i, spelling := range p.spellings {
			p.spellings[i] = masker.Mask(spelling)
		}
	}
	// A part that was cut from the middle of a credential would show the rest of it.
	return slices.DeleteFunc(parts, func(p *part) bool { return !p.marked && !strings.Contains(p.spellings[0], p.place+p.remedy) })
}

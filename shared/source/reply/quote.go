package reply

import (
	"errors"
	"fmt"

	"ferry/shared/base/secret"
)

// placedError is a fault at one byte of a reply.
type placedError struct {
	error
	at int
}

func (e *placedError) Unwrap() error { return e.error }

// offsetBy moves an error's place from a part of a text, which starts at start, to the whole.
func offsetBy(err error, start int) error {
	if placed, ok := errors.AsType[*placedError](err); ok {
		placed.at += start
	}
	return err
}

// unplaced hides the place of an error in a text other than the reply, such as a string in it.
func unplaced(context string, err error) error {
	return fmt.Errorf("%s: %w", context, errors.New(err.Error()))
}

// Quote adds to an error the part of the reply that it is about, or else the reply's start, with credentials masked.
func Quote(err error, body string, redactor *secret.Redactor) error {
	const nearStart = 100
	if placed, ok := errors.AsType[*placedError](err); ok && placed.at > nearStart {
		return fmt.Errorf("%w; there the reply has: %s", err, redactor.ExcerptAt(body, placed.at))
	}
	if body == "" {
		return err
	}
	return fmt.Errorf("%w; the reply starts: %s", err, redactor.Excerpt(body))
}

package must

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Checker gives a fixture that embeds it the usual assertions. Each ends the test if it fails.
type Checker struct{ TB testing.TB }

// Equal compares deeply.
func (c Checker) Equal(what string, got, want any) {
	c.TB.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.TB.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Mentions wants a text to contain another.
func (c Checker) Mentions(text, want string) {
	c.TB.Helper()
	if !strings.Contains(text, want) {
		c.TB.Fatalf("%q does not mention %q", text, want)
	}
}

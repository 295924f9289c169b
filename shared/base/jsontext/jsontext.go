// Package jsontext writes JSON for people and APIs to read, with <, > and & as they are.
package jsontext

import (
	"encoding/json"
	"io"
	"strings"
)

// Write writes a value as one line.
func Write(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	var out strings.Builder
	_ = Write(&out, text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

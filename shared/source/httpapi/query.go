package httpapi

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"ferry/shared/base/collect"

	"github.com/tidwall/gjson"
)

// field is one parameter of a query or a form. Raw keeps its spelling, which a signed link depends on.
type field struct{ name, value, raw string }

func newField(name, value string) field {
	return field{name, value, escape(name) + "=" + escape(value)}
}

// escape writes a space as %20, which unlike + means a space to every server.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func splitQuery(query string) []field {
	var fields []field
	for raw := range strings.SplitSeq(query, "&") {
		if raw != "" {
			name, value, _ := strings.Cut(raw, "=")
			fields = append(fields, field{Unescape(name), Unescape(value), raw})
		}
	}
	return fields
}

// Unescape decodes a part of a query, and leaves one that is not well encoded as it is.
func Unescape(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}
	return text
}

func joinQuery(fields []field) string {
	return collect.Join(fields, "&", func(f field) string { return f.raw })
}

// withQuery returns u with fields in place of its parameters of the same names.
func withQuery(u *url.URL, fields ...field) *url.URL {
	if len(fields) == 0 {
		return u
	}
	changed := *u
	changed.RawQuery = joinQuery(append(without(splitQuery(u.RawQuery), fields...), fields...))
	return &changed
}

func without(fields []field, unwanted ...field) []field {
	return slices.DeleteFunc(fields, func(f field) bool {
		return slices.ContainsFunc(unwanted, func(u field) bool { return u.name == f.name })
	})
}

// flatten turns a JSON object into fields. A list of plain values repeats its name, other
// nested values are sent as JSON, and null is not sent.
func flatten(params string) []field {
	var fields []field
	for name, value := range gjson.Parse(params).ForEach {
		values := []gjson.Result{value}
		if value.IsArray() {
			if list := value.Array(); !slices.ContainsFunc(list, func(v gjson.Result) bool { return v.Type == gjson.JSON }) {
				values = list
			}
		}
		for _, v := range values {
			if v.Type != gjson.Null {
				fields = append(fields, newField(name.Str, plain(v)))
			}
		}
	}
	return fields
}

// plain is a JSON value as text: a string without its quotes, and a number with its own digits.
func plain(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// parseURL reads an absolute URL as people type it. Its errors do not quote the URL, which may hold a credential.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return nil, errors.New("the URL is malformed: check its host and port, and write a literal % as %25 and a / ? or # in a password as %2F, %3F or %23")
	}
	return u, normalizeURL(u)
}

// normalizeURL checks a URL and escapes what may not stand in a query, leaving the rest as it is spelt.
func normalizeURL(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("the URL must start with http:// or https:// and a host")
	}
	var query strings.Builder
	for _, b := range []byte(u.RawQuery) {
		if b <= ' ' || b >= 0x7f || strings.IndexByte("\"<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&query, "%%%02X", b)
		} else {
			query.WriteByte(b)
		}
	}
	u.RawQuery, u.Fragment, u.RawFragment = query.String(), "", ""
	return nil
}

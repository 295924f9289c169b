package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
)

// StatusError is a reply whose status is not a 2xx.
type StatusError struct {
	Reply
	summary string
}

func (e *StatusError) Error() string { return e.summary }

// networkError is an exchange that ended without a whole reply.
type networkError struct{ cause error }

func (e *networkError) Error() string { return e.cause.Error() }

// requestError reads "cause (request); remedy".
type requestError struct {
	text   string
	err    error
	place  fault.Place
	remedy fault.Remedy
}

func (e *requestError) Error() string   { return e.text }
func (e *requestError) Unwrap() []error { return []error{e.err, e.place, e.remedy} }

// explain words a request's failure. The reply is the zero one if none came. An error that holds a remedy has it after a semicolon.
func (c *Client) explain(m message, reply Reply, err error, tries int) error {
	if _, explained := errors.AsType[*requestError](err); explained {
		return err // It is the login's.
	}
	place := c.label(m)
	if tries > 1 && !errors.Is(err, ErrSkip) { // A skip is the API's answer, however often it was asked.
		place += fmt.Sprintf(", failed %d times", tries)
	}
	cause, remedy, _ := strings.Cut(err.Error(), "; ")
	var quoted string
	if reply.Status != 0 {
		cause, remedy = c.summary(reply), err.Error()
		if _, isStatus := errors.AsType[*StatusError](err); isStatus {
			remedy = statusRemedy(reply)
		}
		const punctuation = 30 // What JSON takes to carry a message and nothing else.
		if excerpt := c.redactor.Excerpt(reply.Body); len(excerpt) > len(c.apiMessage(reply.Body))+punctuation && !htmlTitle().MatchString(reply.Body) {
			quoted = "the reply starts: " + excerpt
		}
	}
	parts := slices.DeleteFunc([]string{cause + " (" + place + ")", remedy, quoted}, func(part string) bool { return part == "" })
	return failureKind(reply).Mark(&requestError{strings.Join(parts, "; "), err, fault.Place(place), fault.Remedy(remedy)})
}

// failureKind takes a reply that has failed a request. A token endpoint may refuse with any status, even 200.
func failureKind(r Reply) fault.Kind {
	switch code := gjson.Get(r.Body, "error").Str; {
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden && !isThrottle(r), code == "invalid_client", code == "invalid_grant":
		return fault.BadCredential
	case r.Status == http.StatusNotFound:
		return fault.NotFound
	}
	return ""
}

func statusRemedy(r Reply) string {
	switch {
	case isThrottle(r):
		return `slow the job down with "rateLimit"`
	case r.Status == http.StatusUnauthorized:
		return "check the credentials"
	case r.Status == http.StatusForbidden:
		return "check what the credentials may read"
	}
	return ""
}

// summary gives a reply's status and the API's message.
func (c *Client) summary(r Reply) string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.Status, http.StatusText(r.Status)))
	if message := c.apiMessage(r.Body); message != "" {
		text += ": " + message
	}
	return text
}

var htmlTitle = lazy.Regexp(`(?is)^\s*<(?:!doctype html|html).*?<title[^>]*>([^<]+)`)

// apiMessage returns what a body says of a failure: its message fields, a web page's title, or else its start.
func (c *Client) apiMessage(body string) string {
	if len(body) > maxFailure {
		return c.redactor.Excerpt(body)
	}
	if title := htmlTitle().FindStringSubmatch(body); title != nil {
		return c.redactor.Excerpt(html.UnescapeString(c.redactor.String(title[1])))
	}
	var messages []string
	if json := AsJSON(body); gjson.Valid(json) {
		messages = appendMessages(nil, gjson.Parse(json), "", 0)
	}
	return c.redactor.Excerpt(cmp.Or(strings.Join(messages, ": "), body))
}

func appendMessages(found []string, value gjson.Result, name string, depth int) []string {
	const deepest, most = 4, 5
	switch {
	case len(found) == most || depth > deepest:
	case value.Type == gjson.JSON:
		for key, child := range value.ForEach {
			found = appendMessages(found, child, cmp.Or(key.Str, name), depth+1)
		}
	case value.Str != "" && (messageName().MatchString(name) || name == "errors") && !slices.Contains(found, value.Str):
		found = append(found, value.Str)
	}
	return found
}

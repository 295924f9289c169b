package httpapi

import (
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/data/record"
	"ferry/shared/data/xmljson"
	"ferry/shared/job"
)

// What Do's error holds when one of the job's onReply rules matches the reply, which Do returns too.
// The error's text gives the status and the API's message.
var (
	// ErrSkip means that the slice which made the request is to be passed over.
	ErrSkip = errors.New(`onReply says "skip"`)
	// ErrEnd means that the listing has no page after this reply.
	ErrEnd = errors.New(`onReply says "end"`)
)

var ruleOutcomes = map[job.ReplyAction]error{
	job.ReplySkip:  ErrSkip,
	job.ReplyEnd:   ErrEnd,
	job.ReplyFail:  errors.New(`onReply says "fail"`),
	job.ReplyRetry: errors.New(`onReply says "retry"`),
	job.ReplyLogin: errors.New(`onReply says "login", and a new login did not help`),
}

// matchingRule returns the first rule that a reply meets, or the zero rule. A reply long enough to stream is data.
func (m message) matchingRule(r Reply) job.ReplyRule {
	return collect.Find(m.rules, func(rule job.ReplyRule) bool { return r.Stream == nil && m.meets(r, rule) })
}

func (m message) meets(r Reply, rule job.ReplyRule) bool {
	return (len(rule.Status) == 0 || slices.Contains(rule.Status, r.Status)) &&
		(!rule.Empty || slices.Contains([]string{"", "null"}, strings.TrimSpace(r.Body)) && (r.ok() || len(rule.Status) > 0)) &&
		(rule.BodyHas == "" || m.says(r, strings.ToLower(rule.BodyHas))) &&
		(rule.Field == nil || Matches(*rule.Field, AsJSON(r.Body)))
}

// says looks for words in a reply, but not among its records: a ticket about a quota is no spent quota.
func (m message) says(r Reply, words string) bool {
	if r.ok() && len(r.Body) > shortReply {
		return false
	}
	json := AsJSON(r.Body)
	switch {
	case gjson.Valid(json) && saysOutsideLists(gjson.Parse(json), words):
		return true
	case r.ok() && gjson.Valid(r.Body):
		return false
	case r.ok() && (gjson.Valid(json) || hasRows(r.Body)) && m.unusable != nil && !m.unusable(r):
		return false
	}
	return strings.Contains(strings.ToLower(r.Body), words)
}

// hasRows reports whether a text has the look of CSV or JSON Lines, and not of a message.
func hasRows(text string) bool {
	rows := 0
	for line := range strings.Lines(text) {
		if strings.ContainsAny(line, ",;\t|{") {
			rows++
		}
	}
	return rows > 1
}

func saysOutsideLists(value gjson.Result, words string) bool {
	if !value.IsObject() {
		return !value.IsArray() && strings.Contains(strings.ToLower(value.String()), words)
	}
	for key, child := range value.ForEach {
		if key.Str == "errors" && strings.Contains(strings.ToLower(child.Raw), words) || saysOutsideLists(child, words) {
			return true
		}
	}
	return false
}

// AsJSON returns a body as it is, or if it is XML, its root element as JSON.
func AsJSON(body string) string {
	if strings.HasPrefix(strings.TrimSpace(body), "<") {
		if converted, err := xmljson.Convert(body); err == nil {
			return gjson.Get(converted, "*").Raw
		}
	}
	return body
}

// Matches reports whether a JSON text meets a condition.
func Matches(m job.Match, json string) bool {
	value := record.Lookup(json, m.Path)
	if len(m.Values) == 0 {
		return value.Type != gjson.False && value.String() != ""
	}
	return value.Exists() && slices.Contains(m.Values, plain(value))
}

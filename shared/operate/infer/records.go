package infer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/lazy"
	"ferry/shared/data/xmljson"
	"ferry/shared/job"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
)

var errEmpty = errors.New("the reply has no records to learn from: ask for some that exist, or say where they are with --records")

var errNull = fmt.Errorf("%w", errEmpty)

var htmlText = lazy.Regexp(`(?i)^<(!doctype html|html)`)

// formatOf goes by the body, since servers often declare a wrong type.
func formatOf(r httpapi.Reply) (job.Format, error) {
	body := strings.TrimSpace(r.Body)
	line, _, _ := strings.Cut(body, "\n")
	address, _, _ := strings.Cut(r.URL, "?")
	declared := strings.ToLower(r.Header.Get("Content-Type"))
	switch {
	case body == "":
		return "", errEmpty
	case body == "null":
		return "", errNull
	case htmlText().MatchString(body):
		return "", errors.New("the reply is a web page: give the address of the API itself")
	case body[0] == '<':
		return job.FormatXML, nil
	case body[0] == '{' && gjson.Valid(line) && (line != body || strings.Contains(declared, "ndjson") || strings.Contains(declared, "jsonl")):
		return job.FormatJSONLines, nil
	case strings.Contains(declared, "csv"), strings.Contains(declared, "tab-separated"), strings.HasSuffix(address, ".csv"),
		body[0] != '{' && body[0] != '[' && line != body && !gjson.Valid(body):
		return job.FormatCSV, nil
	}
	return job.FormatJSON, nil
}

// discover finds the records in the first reply, unless the user has said where they are.
func (s *sampler) discover(r httpapi.Reply) (page, error) {
	doc, err := reply.Read(r.Body, s.endpoint)
	if err != nil {
		return page{}, s.withExcerpt(err, r)
	}
	s.xml = s.endpoint.Format == job.FormatXML || s.operation != nil
	named := s.endpoint.Records
	if named == nil {
		s.endpoint.Records, s.others = findRecords(gjson.Parse(doc.JSON), s.xml)
	}
	if !s.xml && s.endpoint.Format == job.FormatJSON {
		if err := s.findLayout(gjson.Parse(doc.JSON), named != nil); err != nil {
			return page{}, s.withExcerpt(err, r)
		}
	}
	first, err := s.read(r)
	if err == nil && (len(first.records) == 0 || named == nil && len(first.records) == 1 && isBareEnvelope(first.records[0])) {
		err = errEmpty
	}
	if err != nil {
		s.endpoint.Records = named
		return page{}, s.withExcerpt(err, r)
	}
	return first, nil
}

func (s *sampler) describeRecords(first page) string {
	place := "at the top of the reply"
	if len(s.endpoint.Records) > 0 {
		place = "at " + spell(s.endpoint.Records)
	}
	if call := s.endpoint.SOAP; call != nil {
		place += " of " + call.Method
	}
	text := fmt.Sprintf("Records: %s, which had %d.", place, len(first.records))
	if len(s.others) > 0 {
		text += fmt.Sprintf(" There is another list at %s: --records chooses.", spell(s.others[0]))
	}
	return text
}

var metadataName = lazy.Regexp(`^(errors?|warnings?|links?|meta|metadata|included|includes|facets?|aggregations|sort|pageable|pagination|paging|columns|schema|headers?|filters?|extensions)$`)

// candidate is a value that may be the records.
type candidate struct {
	path job.Path
	rank int
	size int // Of its text.
}

// findRecords returns the likeliest place of a reply's records, and that of its other lists of objects.
// The place is empty, not nil, for the reply itself.
func findRecords(top gjson.Result, xml bool) (job.Path, []job.Path) {
	found := lists(top, job.Path{})
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Or(b.rank-a.rank, b.size-a.size) })
	if len(found) == 0 || found[0].rank < 0 || found[0].rank < namedRank && ownsList(top, found[0].path, xml) {
		return loneRecord(top, xml), nil
	}
	var others []job.Path
	for _, other := range found[1:] {
		if other.rank >= objectsRank {
			others = append(others, other.path)
		}
	}
	return found[0].path, others
}

// What a list has in its favour.
const (
	objectsRank  = 2
	namedRank    = 3
	metadataRank = -10
)

func lists(value gjson.Result, path job.Path) (found []candidate) {
	if value = parseEmbedded(value); value.IsArray() {
		if len(path) == 0 && value.Get("0").IsObject() && value.Get("1").IsArray() { // A header, and then the records.
			return []candidate{{path: job.Path{"1"}, rank: namedRank}}
		}
		c := candidate{path: path, size: len(value.Raw)}
		if value.Get("0").IsObject() {
			c.rank += objectsRank
		}
		if len(path) == 0 || reply.ListName().MatchString(plain(last(path))) {
			c.rank += namedRank
		}
		if slices.ContainsFunc(path, func(key string) bool { return metadataName().MatchString(plain(key)) }) {
			c.rank += metadataRank
		}
		return []candidate{c}
	}
	for key, child := range members(value, path) {
		found = append(found, lists(child, with(path, key))...)
	}
	return found
}

// ownsList reports whether a list is a field of one record, as an order's lines are.
func ownsList(top gjson.Result, path job.Path, xml bool) bool {
	for i := range path {
		for key := range members(parseEmbedded(top), nil) {
			if plain(key) == "id" && (i > 0 || !xml) {
				return true
			}
		}
		top = parseEmbedded(top).Get(gjson.Escape(path[i]))
	}
	return false
}

// loneRecord descends through wrappers. In XML that is also how a list of one looks.
func loneRecord(value gjson.Result, xml bool) job.Path {
	path := job.Path{}
	for {
		var inner []string
		value = parseEmbedded(value)
		for key, child := range members(value, path) {
			switch name := plain(key); {
			case parseEmbedded(child).IsObject() && !metadataName().MatchString(name) && (xml || reply.ListName().MatchString(name)):
				inner = append(inner, key)
			case !isEnvelopeName(name):
				return path
			}
		}
		if len(inner) != 1 {
			return path
		}
		path, value = with(path, inner[0]), value.Get(gjson.Escape(inner[0]))
	}
}

// isBareEnvelope reports whether an object has nothing but what stands around records.
func isBareEnvelope(text string) bool {
	value := gjson.Parse(text)
	for key, child := range members(value, nil) {
		if child.String() != "" && !isEnvelopeName(plain(key)) {
			return false
		}
	}
	return value.IsObject()
}

// parseEmbedded returns the JSON or XML that a string holds, and any other value as it is.
func parseEmbedded(value gjson.Result) gjson.Result {
	switch text := strings.TrimSpace(value.Str); {
	case text == "":
	case text[0] == '<':
		if converted, err := xmljson.Convert(text); err == nil {
			return gjson.Parse(converted)
		}
	case (text[0] == '{' || text[0] == '[') && gjson.Valid(text):
		return gjson.Parse(text)
	}
	return value
}

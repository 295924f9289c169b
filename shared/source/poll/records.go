package poll

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
)

// shortText is more than any API takes to report an error.
const shortText = 2 << 10

// recordLayout says how replies become records.
type recordLayout struct {
	endpoint job.Endpoint
	fields   []job.Path
	each     job.Path
	root     job.Path // In XML without dataSubject, the first step of a column, which ChunJun has name the root element.
	split    bool     // A reply may be many records, or none.
	named    bool     // Columns take fields, so there is no need to prune.
	parsed   bool     // Even a text reply is looked into.
}

func newRecordLayout(r job.Reader, readsReplies bool) recordLayout {
	s := recordLayout{endpoint: r.Endpoint, fields: r.Poll.Fields, each: r.Each, parsed: readsReplies || r.SuccessWhen != nil}
	first := slices.IndexFunc(r.Columns, func(c job.Column) bool { return len(c.Path) > 0 })
	if s.named = first >= 0; s.named && r.Format == job.FormatXML && len(r.Records) == 0 {
		s.root = r.Columns[first].Path[:1]
	}
	s.split = r.Format != job.FormatText && (len(r.Records) > 0 || s.named || r.Format == job.FormatCSV || r.Format == job.FormatJSONLines)
	return s
}

// read decodes a reply, and says if it reports an error. The document of a text reply is nil unless the text is JSON.
func (s recordLayout) read(body string) (doc *reply.Document, failure error) {
	e := s.endpoint
	if e.Format == job.FormatText {
		if !s.parsed && (len(body) > shortText || !gjson.Valid(body) || !gjson.Parse(body).IsObject()) {
			return nil, nil
		}
		e.Format = job.FormatJSON
	}
	if doc, failure = reply.Read(body, e); failure != nil {
		return nil, failure
	}
	if failure = doc.Failure(); failure == nil && e.SuccessWhen == nil && len(e.Records) == 0 && len(s.fields) == 0 && saysOnlyUnauthorized(body) {
		failure = errors.New("the API says that the job is not logged in (if this reply is a good one, say what marks it with successWhen)")
	}
	return doc, failure
}

// emptyList returns a reply with no records, to stand for a 204. It is empty where the job has no list in JSON.
func (s recordLayout) emptyList() string {
	switch {
	case !s.split || s.endpoint.Format != job.FormatJSON:
		return ""
	case len(s.endpoint.Records) == 0:
		return "[]"
	}
	return setRaw("", s.endpoint.Records, "[]")
}

// saysOnlyUnauthorized spares records that have such words among their other fields.
func saysOnlyUnauthorized(body string) bool {
	return httpapi.SaysUnauthorized(body) && !gjson.Get(body, "id").Exists() && len(gjson.Parse(body).Map()) <= 4
}

// records returns a reply's records. Its errors hold reply.ErrNoRecords when the reply lacks what the job wants.
func (s recordLayout) records(body string, doc *reply.Document) ([]record.Record, error) {
	var texts []string
	var err error
	switch {
	case s.endpoint.Format == job.FormatText:
		texts = []string{quote(body)}
	case s.root != nil && record.Lookup(doc.JSON, s.root).Exists():
		texts = []string{doc.JSON}
	case len(s.fields) > 0 && len(s.endpoint.Records) == 0 && gjson.Parse(doc.JSON).IsObject():
		texts, err = s.prunedReply(doc)
	case s.split:
		if texts, err = doc.Records(); err == nil && s.each == nil {
			records := wrap(texts)
			return records, s.prune(records)
		}
	case len(s.fields) > 0:
		texts, err = s.prunedReply(doc)
	default:
		texts = []string{doc.JSON}
	}
	if err != nil {
		return nil, err
	}
	if s.each != nil {
		return s.elements(texts)
	}
	return wrap(texts), nil
}

func wrap(texts []string) []record.Record {
	records := make([]record.Record, len(texts))
	for i, text := range texts {
		records[i].JSON = text
	}
	return records
}

func (s recordLayout) prunedReply(doc *reply.Document) ([]string, error) {
	var pruned string
	for _, path := range s.fields {
		found := doc.Value(path)
		if !found.Exists() {
			return nil, fmt.Errorf("%w: it lacks %q, one of the job's fields", reply.ErrNoRecords, strings.Join(path, "."))
		}
		pruned = setRaw(pruned, path, found.Raw)
	}
	return []string{pruned}, nil
}

// prune cuts the records of a list down to the job's fields, which may be written from the top of the reply.
func (s recordLayout) prune(records []record.Record) error {
	if len(s.fields) == 0 || s.named || len(records) == 0 {
		return nil
	}
	subject, paths := s.endpoint.Records, slices.Clone(s.fields)
	for i, path := range paths {
		if len(path) >= len(subject) && slices.Equal(path[:len(subject)], subject) {
			if paths[i] = path[len(subject):]; len(paths[i]) == 0 {
				return nil
			}
		}
	}
	anyFound := false
	for i, r := range records {
		pruned := "{}"
		for _, path := range paths {
			if found := record.Lookup(r.JSON, path); found.Exists() {
				pruned, anyFound = setRaw(pruned, path, found.Raw), true
			}
		}
		records[i].JSON = pruned
	}
	if !anyFound {
		return errors.New("no record in the reply has any of the job's fields")
	}
	return nil
}

func (s recordLayout) elements(parents []string) ([]record.Record, error) {
	var records []record.Record
	anyPresent := len(parents) == 0
	for _, parent := range parents {
		elements, present, err := reply.Elements(parent, s.each)
		if err != nil {
			return nil, err
		}
		anyPresent = anyPresent || present
		for _, element := range elements {
			records = append(records, record.Record{JSON: element, Parent: parent})
		}
	}
	if !anyPresent {
		return nil, fmt.Errorf("%w: none of them has %q", reply.ErrNoRecords, reply.Spell(s.each))
	}
	return records, nil
}

// isNull reports whether the reply has the records' path, with null there.
func (s recordLayout) isNull(doc *reply.Document) bool {
	found := doc.Value(s.endpoint.Records)
	return found.Exists() && found.Type == gjson.Null
}

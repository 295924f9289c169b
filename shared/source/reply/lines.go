package reply

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"ferry/shared/job"
)

// HasLines reports whether an endpoint's replies can be read in parts.
func HasLines(e job.Endpoint) bool {
	return e.SOAP == nil && (e.Format == job.FormatCSV || e.Format == job.FormatJSONLines)
}

// Lines reads one reply of CSV or JSON Lines in parts, so that a reply of any size takes little memory.
type Lines struct {
	endpoint job.Endpoint
	line     int         // The number of the next.
	csv      *csvDecoder // Nil until the header is found.
	names    []string    // Of the values in JSON Lines that are arrays, once the first line has given them.
}

// NewLines starts at the top of a reply.
func NewLines(e job.Endpoint) *Lines { return &Lines{endpoint: e, line: 1} }

// Read returns the whole records at the start of text, and how much of it they use. The next
// call gets the rest with more behind it. With last, text is all that remains and is used up.
func (l *Lines) Read(text string, last bool) (d *Document, used int, err error) {
	var out listBuilder
	if l.endpoint.Format == job.FormatCSV {
		used, err = l.readCSV(&out, text, last)
	} else {
		used, err = l.readJSON(&out, text, last)
	}
	switch {
	case errors.Is(err, ErrNoRecords):
		return &Document{JSON: "null", endpoint: l.endpoint, unreadable: err}, len(text), nil
	case err != nil:
		return nil, 0, err
	}
	l.line += countLines(text[:used])
	d = out.document(l.endpoint)
	if len(l.endpoint.Records) > 0 || l.endpoint.RecordsField != "" {
		d, err = parse(d.JSON, l.endpoint, false)
		return d, used, err
	}
	l.names = d.reshape(l.names)
	return d, used, nil
}

// Restart goes back to the first line, but keeps the header that Read has found. It is for a caller that then skips.
func (l *Lines) Restart() { l.line = 1 }

// Skip counts the lines of a text that is not read.
func (l *Lines) Skip(text string) { l.line += countLines(text) }

func (l *Lines) readCSV(out *listBuilder, text string, last bool) (int, error) {
	var start int
	if l.csv == nil {
		decoder, end, err := findHeader(text, l.endpoint, last)
		if errors.Is(err, errUnfinished) || errors.Is(err, errEmptyCSV) && !last {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		l.csv, start = decoder, end
	}
	used, err := l.csv.decode(out, text[start:], l.line+countLines(text[:start]), last)
	return start + used, offsetBy(err, start)
}

func (l *Lines) readJSON(out *listBuilder, text string, last bool) (used int, err error) {
	out.grow(len(text) + len("[]"))
	number := l.line
	for line := range strings.Lines(text) {
		if !last && !strings.HasSuffix(line, "\n") {
			break
		}
		if value := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); value != "" {
			if err := validate(value); err != nil {
				return 0, offsetBy(fmt.Errorf("line %d: %w", number, err), used)
			}
			out.end(append(out.begin(), value...))
		}
		used, number = used+len(line), number+1
	}
	return used, nil
}

// listBuilder writes a JSON array and notes where its elements are, which spares scanning it afterwards.
type listBuilder struct {
	text []byte
	ends []int
}

func (b *listBuilder) grow(size int) { b.text = make([]byte, 0, size) }

// begin returns the text to append an element to, and end takes it back.
func (b *listBuilder) begin() []byte   { return append(b.text, ',') }
func (b *listBuilder) end(text []byte) { b.text, b.ends = text, append(b.ends, len(text)) }

// finish returns the array and its elements. The builder is spent.
func (b *listBuilder) finish() (array string, elements []string) {
	if len(b.ends) == 0 {
		return "[]", nil
	}
	b.text = append(b.text, ']')
	b.text[0] = '['
	array, elements = unsafe.String(&b.text[0], len(b.text)), make([]string, len(b.ends))
	start := 0
	for i, end := range b.ends {
		elements[i], start = array[start+1:end], end
	}
	return array, elements
}

func (b *listBuilder) document(e job.Endpoint) *Document {
	array, elements := b.finish()
	return &Document{JSON: array, endpoint: e, list: &list{end: len(array), elements: elements}, envelope: node{Result: gjson.Parse("[]")}}
}

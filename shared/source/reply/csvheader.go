package reply

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
)

// headerRows is how many rows at the top are looked at for the header and the delimiter.
const headerRows = 100

var (
	usualDelimiters = []string{",", ";", "\t", "|"}
	excelDelimiter  = lazy.Regexp(`(?i)^"?sep=([^"\r\n])"?[,;\t]*(\r\n?|\n)`)

	errEmptyCSV = fmt.Errorf(`%w: it is empty, with not even a CSV header; if that is how the API says "no records", add "onReply": [{"empty": true, "then": "end"}]`, ErrNoRecords)
)

// csvRow is a row, and where it is in the text that it was cut from.
type csvRow struct {
	cells      []string
	start, end int
	afterBlank bool
}

// topRows is the start of a CSV as one delimiter cuts it, without blank rows.
type topRows struct {
	splitter
	rows   []csvRow
	header int // An index into rows.
	named  int // How many of the job's fields the header has.
	broken error
}

// findHeader returns the decoder of the CSV that starts with text, and where in text its data starts.
func findHeader(text string, e job.Endpoint, last bool) (*csvDecoder, int, error) {
	if isMarkup(text) {
		return nil, 0, errors.New("the reply is HTML, XML or JSON, not CSV")
	}
	if e.CSVPositions != nil {
		e.Fields = slices.DeleteFunc(slices.Clone(e.CSVPositions), func(name string) bool { return name == "" })
	}
	delimiters, start := usualDelimiters, 0
	if declared := excelDelimiter().FindStringSubmatch(text[:min(len(text), 1<<10)]); declared != nil {
		delimiters, start = declared[1:2], len(declared[0])
	}
	if e.CSVDelimiter != 0 {
		delimiters = []string{string(e.CSVDelimiter)}
	}
	for countLines(text[:start]) < e.CSV.HeaderLine-1 && start < len(text) {
		_, length, _ := splitter{delimiter: "\n", noQuotes: true}.row(nil, text[start:], true) // With no quotes there is no error.
		start += length
	}
	var best topRows
	for i, delimiter := range delimiters {
		if top := readTop(text, start, splitter{delimiter: delimiter, noQuotes: e.CSV.NoQuotes}, e, last); i == 0 || top.beats(best) {
			best = top
		}
	}
	switch {
	case len(best.rows) == 0 && best.broken != nil:
		return nil, 0, best.broken
	case len(best.rows) == 0 && e.CSVPositions != nil:
		return &csvDecoder{splitter: best.splitter}, len(text), nil
	case len(best.rows) == 0:
		return nil, 0, errEmptyCSV
	case e.CSVPositions != nil && best.named == 0 && len(e.Fields) > 0:
		if e.CSVDelimiter == 0 && start == 0 { // Nothing in data shows its delimiter for certain.
			best = readTop(text, start, splitter{delimiter: ",", noQuotes: e.CSV.NoQuotes}, e, last)
		}
		return positional(best, e, start)
	}
	if err := best.check(text, e, last); err != nil {
		return nil, 0, err
	}
	return best.decoder(e)
}

func isMarkup(text string) bool {
	text = strings.TrimSpace(text[:min(len(text), 1<<10)])
	return strings.HasPrefix(text, "<") || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[{") || text == "[]"
}

func readTop(text string, at int, s splitter, e job.Endpoint, last bool) topRows {
	top := topRows{splitter: s}
	for afterBlank := false; at < len(text) && len(top.rows) < headerRows; {
		cells, length, err := s.row(nil, text[at:], last)
		if err != nil {
			top.broken = cmp.Or(top.broken, csvSyntaxError(err, 1+countLines(text[:at]), at))
			if errors.Is(err, errUnfinished) {
				break
			}
			// A title may have any quotation marks. If this is data, the decoder will meet it again.
			cells, length, _ = splitter{delimiter: s.delimiter, noQuotes: true}.row(nil, text[at:], true)
			cells = []string{strings.Join(cells, s.delimiter)}
		}
		blank := width(cells) == 0
		if !blank {
			top.rows = append(top.rows, csvRow{cells, at, at + length, afterBlank})
		}
		at, afterBlank = at+length, blank
	}
	top.chooseHeader(e)
	return top
}

// chooseHeader takes the row that names most of the job's fields and, among equals, the first of the widest.
func (t *topRows) chooseHeader(e job.Endpoint) {
	fields := foldedSet(e.Fields)
	for i, row := range t.rows {
		named := countNamed(row.cells, fields)
		if i > 0 && e.CSVPositions != nil && (named < len(fields) || named == 1) {
			continue // Such a CSV usually has no header, and a value may be a column's name.
		}
		if i == 0 || named > t.named || named == t.named && width(row.cells) > width(t.rows[t.header].cells) {
			t.header, t.named = i, named
		}
		if e.CSV.HeaderLine > 0 || i == 0 && named > 1 && named == len(fields) {
			return
		}
	}
}

func foldedSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[strings.ToLower(name)] = true
	}
	return set
}

// countNamed returns how many of some fields, in lower case, are among names.
func countNamed(names []string, fields map[string]bool) int {
	named := map[string]bool{}
	for _, name := range names {
		if len(fields) > 0 && fields[strings.ToLower(trim(name))] {
			named[strings.ToLower(trim(name))] = true
		}
	}
	return len(named)
}

// beats compares two delimiters: by the fields that they find, then by the rows that they cut as they cut the header.
func (t topRows) beats(other topRows) bool {
	return cmp.Or(t.named-other.named, t.evenRows()-other.evenRows(), t.headerWidth()-other.headerWidth()) > 0
}

func (t topRows) headerWidth() int {
	if len(t.rows) == 0 {
		return 0
	}
	return width(t.rows[t.header].cells)
}

func (t topRows) evenRows() (n int) {
	if wide := t.headerWidth(); wide > 1 {
		for _, row := range t.rows[t.header:] {
			if len(row.cells) >= wide && width(row.cells) <= len(t.rows[t.header].cells) {
				n++
			}
		}
	}
	return n
}

// check refuses a header that the job's fields do not bear out or, when the job names none, that is in doubt.
func (t topRows) check(text string, e job.Endpoint, last bool) error {
	header := t.rows[t.header]
	switch {
	case len(e.Fields) > 0 && t.named == 0:
		return fmt.Errorf("the reply has no CSV header that names any of the job's columns, such as %q; if it is no error message, correct the columns or csvDelimiter", e.Fields[0])
	case e.CSVPositions != nil && t.named < len(foldedSet(e.Fields)):
		has := func(field string) bool { return countNamed(header.cells, foldedSet([]string{field})) > 0 }
		return fmt.Errorf("the CSV's first row has %q but not %q, so it is neither the names of the job's columns nor data; correct the column",
			e.Fields[slices.IndexFunc(e.Fields, has)], e.Fields[slices.IndexFunc(e.Fields, func(field string) bool { return !has(field) })])
	case len(e.Fields) > 0 || e.CSV.HeaderLine > 0:
		return nil
	case last && len(t.rows) == 1 && (len(header.cells) == 1 || errorLine().MatchString(header.cells[0])):
		return errors.New("the reply is one line of text, not an empty CSV; if it is the header of one, name a column in the job")
	}
	lineOf := func(row csvRow) int { return 1 + countLines(text[:row.start]) }
	if other, ok := t.otherHeader(); ok {
		return fmt.Errorf(`the CSV's header could be line %d or line %d; say which with "csvHeaderLine"`, min(lineOf(other), lineOf(header)), max(lineOf(other), lineOf(header)))
	}
	if slices.ContainsFunc(header.cells, func(cell string) bool { return isNumber(cell) && !year().MatchString(trim(cell)) }) {
		return fmt.Errorf(`line %d of the CSV has a number, so it could be data and not the header; if it is the header, set "csvHeaderLine": %[1]d, and otherwise ask the API for one`, lineOf(header))
	}
	return nil
}

// otherHeader returns a row that could as well be the header: a wide one just above it, or one that starts a table below a gap.
func (t topRows) otherHeader() (csvRow, bool) {
	header, below := t.rows[t.header], t.rows[t.header+1:]
	afterBlank := func(r csvRow) bool { return r.afterBlank }
	for i, row := range t.rows[:t.header] {
		setApart := slices.ContainsFunc(t.rows[i+1:t.header+1], afterBlank)
		if !setApart && 2*filled(row.cells) > width(header.cells) && !strings.HasPrefix(row.cells[0], "#") {
			return row, true
		}
	}
	i := slices.IndexFunc(below, afterBlank)
	if i < 0 || i == len(below)-1 || below[i+1].afterBlank {
		return csvRow{}, false
	}
	row := below[i]
	hasNames := filled(row.cells) == width(header.cells) && !slices.ContainsFunc(row.cells, isNumber) && !slices.Equal(row.cells, header.cells)
	return row, hasNames && (i == 0 || slices.ContainsFunc(below[i+1].cells, isNumber))
}

func isNumber(cell string) bool {
	_, ok := cellNumber(cell)
	return ok
}

var year = lazy.Regexp(`^(19|20)\d\d$`)

var errorLine = lazy.Regexp(`(?i)^\W*(error|invalid|unauthori[sz]ed|forbidden|failed)\b[ :]`)

func (t topRows) decoder(e job.Endpoint) (*csvDecoder, int, error) {
	header := t.rows[t.header]
	d := &csvDecoder{splitter: t.splitter, layout: e.CSV, least: width(header.cells)}
	d.spaced = len(header.cells) > 1 && !slices.ContainsFunc(header.cells[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	if d.least > 1 { // In one column, a value may well be the column's name.
		for _, row := range t.rows[:t.header+1] {
			d.headings = append(d.headings, trimmed(row.cells))
		}
	}
	names := collect.Map(header.cells, trim)
	for _, field := range e.Fields { // Report tools change the case of their headings freely.
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, field) }); i >= 0 && !slices.Contains(names, field) && !slices.Contains(e.Fields, names[i]) {
			names[i] = field
		}
	}
	end := header.end
	if below := t.rows[t.header+1:]; len(below) > 0 && (isUnits(below[0].cells) || isUnderline(below[0].cells)) {
		end = below[0].end
	}
	return d, end, d.setNames(names, e.Fields)
}

var unit = lazy.Regexp(`^(\(?[\p{Sc}%]\)?|\(?°[CF]?\)?|\[[\pL%°/]{1,6}\])$`)

// isUnits reports whether a row has nothing but marks such as $, % and [kg], and none under the first heading.
func isUnits(cells []string) bool {
	marks := slices.DeleteFunc(slices.Clone(cells), isPlaceholder)
	return trim(cells[0]) == "" && len(marks) > 0 && !slices.ContainsFunc(marks, func(cell string) bool { return !unit().MatchString(trim(cell)) })
}

// isUnderline reports whether a row is the dashes that sqlcmd and SQL*Plus draw under each heading.
func isUnderline(cells []string) bool {
	return len(cells) > 1 && !slices.ContainsFunc(cells, func(cell string) bool { return !strings.HasPrefix(cell, "--") || !isPlaceholder(cell) })
}

// trimmed returns a copy of the cells that does not keep their text in memory.
func trimmed(cells []string) []string {
	out := make([]string, width(cells))
	for i := range out {
		out[i] = strings.Clone(trim(cells[i]))
	}
	return out
}

// positional names the values of a CSV that has no header by the job's columns, in order.
func positional(t topRows, e job.Endpoint, start int) (*csvDecoder, int, error) {
	first := t.rows[0].cells
	for i, name := range e.CSVPositions {
		if i >= len(first) && name != "" && !e.CSV.PadRows {
			return nil, 0, fmt.Errorf("the CSV's rows end before the column %q; check csvDelimiter", name)
		}
	}
	names := make([]string, len(first))
	if copy(names, e.CSVPositions); e.CSV.PadRows && len(e.CSVPositions) > len(names) {
		names = slices.Clone(e.CSVPositions)
	}
	d := &csvDecoder{splitter: t.splitter, layout: e.CSV, least: len(names)}
	return d, start, d.setNames(names, nil)
}

// setNames calls a column with no name by its number, and so one that repeats a name which the job does not use.
func (d *csvDecoder) setNames(names, fields []string) error {
	seen := map[string]bool{}
	for i, name := range names {
		if seen[name] && (len(fields) == 0 || slices.Contains(fields, name)) {
			return fmt.Errorf("the CSV's header has %q twice; ask the API for columns with names of their own", name)
		}
		if seen[name] || name == "" {
			name = "#" + strconv.Itoa(i+1)
		}
		seen[name] = true
		d.keys = append(d.keys, string(gjson.AppendJSONString(nil, name))+":")
		d.keyBytes += len(d.keys[i]) + len(`"",`)
	}
	return nil
}

package job

import (
	"time"

	"ferry/shared/base/lazy"
)

// Reader says how to get records from an API and which values to take from each.
type Reader struct {
	Client   Client
	Endpoint // The first request, and how to read and follow its replies.

	Poll *Poll // Set for restapireader, whose requests follow from one another by its own rules.
	Each Path  // An array in each record whose elements are the ones loaded.

	ForEach []List // The requests are made for each combination of their rows.
	Window  *Window

	ReadOnce bool // The source does not move, so one pass over it is believed.

	Columns       []Column
	AllFields     bool // "*": every other field follows Columns, and is matched to the table by name.
	FieldsInOrder bool // With it, Addax's meaning: the first record's top-level fields, by position if need be.
	IgnoreCase    bool // Columns match fields in any letter case.

	Publish     *ParamSet
	Incremental *Incremental
}

// Endpoint is a request, where its replies keep their records, and how to get the next.
type Endpoint struct {
	Request Request
	SOAP    *SOAP
	Export  *Export

	Format       Format
	CSVDelimiter rune // Zero: the one that the reply shows.
	CSV          CSVLayout
	CSVPositions []string // Names the values of a CSV whose first row is data; "" skips one. Nil: that row always names them.
	Records      Path     // resultChannel or dataSubject.
	RecordsField string   // Where the records are when Records leads to the page object.
	Layout       Layout
	NamesPath    Path     // Where a reply names the values of its rows.
	Fields       []string // The top fields that the job takes from these records, which show a reply's header. Nil when it names none.
	TakesAll     bool     // The job takes every field by its name, so records must have names.
	SuccessWhen  *Condition
	Paging       *Paging // Nil for one request.
	FirstOnly    bool    // "checkTotal": false with no Paging: the records that come will do, though a reply says that there are more.

	Child *Endpoint // Called for each record, as ${parent.*}. The records of the last child are the ones loaded.
	Where string    // Of a child: a condition that picks its parents.
	As    string    // A name by which the requests below, and columns, can take this one's fields.
}

// Format is how a reply is written.
type Format string

// The reply formats.
const (
	FormatJSON      Format = "json"
	FormatJSONLines Format = "jsonl"
	FormatXML       Format = "xml"
	FormatCSV       Format = "csv"
	FormatText      Format = "text"
)

// Condition holds when the value at Path, as text, is Equals.
type Condition struct {
	Path   Path
	Equals string
}

// Paging says how to ask for the next page. A parameter is a path into
// Request.Params; the other paths start at the top of the reply and are nil when not given.
type Paging struct {
	Kind PagingKind

	// Param carries the page number, offset, cursor or last key. It may be nil when the request
	// has ${page}, ${offset} or ${pageCursor} instead, and SizeParam when it has ${pageSize}.
	Param     Path
	SizeParam Path
	Size      int    // Zero: the one in Request.Params, else 100.
	First     *int64 // First page number or offset. Nil: the one in Request.Params, else 1 or 0.
	InQuery   bool   // The parameters go in the URL even when the request has a body.

	TotalPath   Path
	PagesPath   Path
	CurrentPath Path
	SizePath    Path
	NextPath    Path   // The next cursor or link. For links, nil means the Link header.
	NextHeader  string // The header that has it instead.
	HasMorePath Path
	IsLastPath  Path
	KeyPath     Path // Keyset paging: the key within a record.

	IgnoreTotal bool // "checkTotal": false.
}

// Placeholder returns the name that stands for this kind's parameter in a request; links have none.
func (k PagingKind) Placeholder() string {
	switch k {
	case PagingPage, PagingOffset:
		return string(k)
	case PagingCursor, PagingKeyset:
		return "pageCursor"
	default:
		return ""
	}
}

// SizePlaceholder stands for the page size in a request.
const SizePlaceholder = "pageSize"

// PagingKind is a way of asking for the next page.
type PagingKind string

// The kinds of paging.
const (
	PagingPage   PagingKind = "page"
	PagingOffset PagingKind = "offset"
	PagingCursor PagingKind = "cursor"
	PagingLink   PagingKind = "link"
	PagingKeyset PagingKind = "keyset"
)

// SOAP is the operation that an endpoint calls. Request.URL is the WSDL's address.
type SOAP struct {
	Method    string
	Namespace string
	Service   string
	Version   string // "1.1", "1.2", or empty for the first that the WSDL offers.
	Header    JSON   // An object of header elements.

	Username, Password string // A WS-Security UsernameToken.
	PasswordDigest     bool
}

// Column is one value taken from each record.
type Column struct {
	Name string // As written in the job.
	Type string // ChunJun's declared type, in upper case; it gives transformSql the column's type.

	Path       Path // Empty, with no Constant, takes the whole record.
	FromParent bool // parent(path): Path leads into the parent record.
	Constant   *string
	Decode     *Decode // Maps the value at Path.

	Discovered bool // "*" found it in the records. Its Name is then that of the table's column.
	Optional   bool // Its absence from every record is no sign of a renamed field.

	// When "*" gave it out, other columns held fields inside its own, or the object around it. So rows may have had a value for it.
	HasParts bool `json:"-"`
	IsPart   bool `json:"-"`

	// TimeFormat says how to read the value as a time: "seconds", "millis", "micros" or a Java date pattern.
	TimeFormat string
}

// ColumnNames returns the columns' names, in order.
func ColumnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// Decode maps values to others, like Oracle's DECODE. With no match and no default the result is NULL.
type Decode struct {
	Cases   []Pair
	Default *string
}

// ParamSet stores some of each record's fields for other jobs' redis(name,column) parameters.
type ParamSet struct {
	Name    string
	Columns []Column
	Key     []string      // The columns that identify a row. With them, a run that reads only some records keeps the other rows.
	TTL     time.Duration // Zero keeps it until it is replaced.
}

var setCall = lazy.Regexp(`^\s*redis\(\s*([^,()]+?)\s*(?:,\s*([^,()]+?)\s*)?\)\s*$`)

// ParseSetCall reads redis(set) or redis(set,column). The set is empty for any other text.
func ParseSetCall(text string) (set, column string) {
	if match := setCall().FindStringSubmatch(text); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

// Incremental follows the highest value of a field from one successful run to the next, as ${cursor}.
type Incremental struct {
	Field    Path
	Start    string
	Lookback string // A duration such as "10m" for times, a number for counters; empty for the default.
	Format   string // How ${cursor} is written, as Column.TimeFormat; empty for as the API wrote it.

	Zone      *time.Location // Of the field's times that name none; nil when the job does not say.
	FullRead  time.Duration  // How often a run reads from Start; zero for never.
	KeepEmpty bool           // The cursor stays good when the table is found empty.
}

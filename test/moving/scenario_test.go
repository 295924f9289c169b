package moving

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"ferry/localstack/mysqld"
)

// scenario is a source, a job that loads it, and what goes wrong meanwhile.
type scenario struct {
	Seed uint64

	Rows, Groups, Size int
	Order, Paging      string
	Total              bool
	TimeForm           string
	RefusesPastEnd     bool
	Cap                int // If set, the API neither lists nor counts more, and maxShrink is on.

	Rate    float64 // Changes for each request.
	Changes string  // Of i, u, m and d: inserts, updates, updates that move a row to another parent, and deletes.

	Mode      string
	Requests  int     // In flight.
	Mishaps   float64 // The chance, at each commit, that the runner dies or its time runs out.
	ReadOnce  bool
	HasPast   bool // An earlier run has filled the table and the cursor.
	Publishes bool // The job keeps a set of its records.
	OnMySQL   bool // For reload.

	// HiddenKey leaves the reader no way to know a changed record: its id has another name, and passes through a transformer.
	HiddenKey bool

	Shops    bool // The rows are read by forEach, a third at a time.
	Windows  bool // They are read by their time, in windows that are halved.
	Export   bool // Each slice orders a copy of its rows, and reads that.
	Refusals bool // Some replies need onReply: an empty 200 that means "busy", and 409 for a parent with no rows.
}

// pagings holds the paging keys of each kind of job. restapireader's start with "param".
var pagings = map[string]string{
	"page":           `"pagination":{"type":"page","limitParam":"limit","limit":SIZE TOTAL}`,
	"fixed page":     `"pagination":{"type":"page" TOTAL}`,
	"offset":         `"pagination":{"type":"offset","limitParam":"limit","limit":SIZE TOTAL}`,
	"link":           `"pagination":{"type":"link" TOTAL}`,
	"cursor":         `"pagination":{"type":"cursor","cursorParam":"after","cursorPath":"next" TOTAL}`,
	"keyset":         `"pagination":{"type":"keyset","cursorParam":"after","recordPath":"place" TOTAL}`,
	"restapi page":   `"param":[{"name":"page","value":"1","nextValue":"${param.page}+1"}]`,
	"restapi offset": `"param":[{"name":"offset","value":"0","nextValue":"${param.offset}+SIZE"}]`,
}

// The modes. All but the first two end by moving a cursor, swapping or deleting.
const (
	upsert       = "upsert"
	appendOnly   = "append with no key"
	incremental  = "incremental"
	swap         = "swap"
	keylessSwap  = "swap with no key"
	deletes      = "deletes" // On MySQL only.
	firstCursor  = "2000-01-01T00:00:00Z"
	maxResumes   = 6
	changesAtGap = 8
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// draw returns a seed's scenario. Its lists are short and its changes many, so that records often lie at the end of a page.
func draw(seed uint64) scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	s := scenario{
		Seed: seed, Size: pick(random, 5, 10, 12, 20, 60),
		Order: pick(random, slices.Sorted(maps.Keys(orders))...), Paging: pick(random, slices.Sorted(maps.Keys(pagings))...),
		Total: random.IntN(2) == 0,
		Rate:  pick(random, 0.05, 0.15, 0.5), Changes: pick(random, "i", "u", "d", "id", "iu", "iuud"),
		Mode:     pick(random, upsert, appendOnly, incremental, incremental, swap, swap, keylessSwap),
		Requests: pick(random, 1, 1, 4), Mishaps: pick(random, 0, 0, 0.1, 0.3),
	}
	s.Rows = 1 + random.IntN(7*s.Size)
	s.RefusesPastEnd = s.Total && strings.HasSuffix(s.Paging, "page") && !s.isRestAPI() && random.IntN(3) == 0
	if random.IntN(6) == 0 && !s.isRestAPI() {
		s.Size = min(s.Size, 10)
		s.Groups, s.Rows, s.Rate = 1+random.IntN(3*s.Size), min(s.Rows, 60), s.Rate/3
	}
	s.Shops = random.IntN(6) == 0 && !s.isRestAPI()
	s.Windows = random.IntN(6) == 0 && !s.isRestAPI()
	s.HiddenKey = random.IntN(5) == 0 && !s.isRestAPI()
	s.Export = random.IntN(6) == 0 && !s.isRestAPI() && s.Groups == 0
	s.Refusals = random.IntN(6) == 0 && !s.isRestAPI()
	s.HasPast = seed%3 == 0 && s.Mode == incremental || seed%3 > 0 && s.swaps()
	if seed%5 == 4 { // Few of the above have an edit that hides a record whose row is about to go.
		s.Mode, s.HasPast, s.Windows, s.Export = swap, true, false, false
		s.Order, s.Changes, s.Rate = pick(random, "name", "name", "last updated"), pick(random, "m", "mmd", "immd"), 0.5
	}
	if s.Mode != incremental && !s.Windows {
		s.TimeForm = pick(random, slices.Sorted(maps.Keys(timeForms))...)
	}
	return s
}

func (s scenario) isRestAPI() bool { return strings.HasPrefix(s.Paging, "restapi") }

func (s scenario) keyed() bool { return s.Mode != appendOnly && s.Mode != keylessSwap }

func (s scenario) confirms() bool { return s.Mode != upsert && s.Mode != appendOnly }

func (s scenario) swaps() bool { return s.Mode == swap || s.Mode == keylessSwap }

// showsMovement reports whether one pass has a sign of every change that could hide a record: a total, which no two changes leave as it was.
func (s scenario) showsMovement() bool {
	// An edit to a record with no id is a delete and an insert. Its time shows that only if it has a zone and ends a page.
	cancels := s.HiddenKey && strings.ContainsAny(s.Changes, "um")
	return s.Total && len(s.Changes) == 1 && !cancels && !s.ReadOnce && *command == ""
}

// job returns the job's file.
func (s scenario) job(api, database string) string {
	var total string
	if s.Total {
		total = `,"totalPath":"total"`
	}
	paging := strings.NewReplacer("SIZE", fmt.Sprint(s.Size), " TOTAL", total).Replace(pagings[s.Paging])
	rows, more := api+"/rows?v=1", ""
	if s.Mode == incremental {
		rows, more = rows+"&since=${cursor}", `,"incremental":{"field":"updated","start":"`+firstCursor+`"}`
	}
	if s.Shops {
		rows, more = rows+"&shop=${shop}", more+`,"forEach":{"shop":[1,2,3]}`
	}
	if s.Windows && s.Mode != deletes {
		rows = strings.Replace(rows, "&since=${cursor}", "", 1) + "&since=${window.start}&before=${window.end}"
		more += fmt.Sprintf(`,"window":{"from":"2026-03-01T00:00:00Z","step":"3m","maxRecords":%d}`, 3*s.Size)
	}
	if s.Shops || s.Windows { // The default lookback is as long as a whole trial, and would hide a cursor that is too high.
		more = strings.Replace(more, `"field":`, `"lookback":"0","field":`, 1)
	}
	if s.Export {
		more += fmt.Sprintf(`,"export":{"start":%q,"poll":"%s/exports/${start.id}"}`, strings.Replace(rows, "/rows", "/exports", 1), api)
		rows = "${poll.url}"
	}
	if s.Refusals {
		more += `,"onReply":[{"path":"code","equals":"busy","then":"retry"},{"status":409,"then":"skip"}]`
	}
	if s.ReadOnce {
		more += `,"readOnce":true`
	}
	if s.Publishes {
		more += `,"redisParamsConfig":{"isEnable":true,"paramsKey":"items","column":["id"],"key":["id"]}`
	}
	name, reader := "httpreader", fmt.Sprintf(`"httpUrl":%q,"resultChannel":"data",%s`, rows, paging)
	if s.isRestAPI() {
		name, reader = "restapireader", fmt.Sprintf(`"url":%q,"requestMode":"get","intervalTime":0,"dataSubject":"${data}",%s`, rows, paging)
	} else if s.Groups > 0 {
		reader = fmt.Sprintf(`"httpUrl":"%s/groups","resultChannel":"data",%s,"child":{"httpUrl":"%s&group=${parent.id}","resultChannel":"data",%[2]s}`, api, paging, rows)
	}
	columns := `["id","revision"]`
	if s.isRestAPI() {
		columns = `[{"name":"id"},{"name":"revision"}]`
	}
	var transformer string
	if s.HiddenKey {
		columns, transformer = `["code","revision"]`, `"transformer":[{"name":"dx_filter","parameter":{"columnIndex":1,"paras":["<","0"]}}],`
	}
	writer := map[string]string{
		upsert: `"writeMode":"update"`, incremental: `"writeMode":"update"`, appendOnly: `"writeMode":"insert"`,
		swap: `"writeMode":"update","swap":true`, keylessSwap: `"writeMode":"insert","swap":true`, deletes: `"writeMode":"update","deletes":"remove"`,
	}[s.Mode]
	if *command == "" && s.Cap == 0 {
		writer += `,"maxShrink":1`
	}
	return fmt.Sprintf(`{"retries":0,"job":{"setting":{"speed":{"channel":%d}},"content":[{%s"reader":{"name":%q,"parameter":{%s,"column":%s%s}},
		"writer":{"name":"mysqlwriter","parameter":{"username":%q,"password":%q,%s,"batchSize":%d,"column":["id","revision"],
		"connection":[{"jdbcUrl":%q,"table":["items"]}]}}}]}}`, s.Requests, transformer, name, reader, columns, more, mysqld.User, mysqld.Password, writer, s.Size, database)
}

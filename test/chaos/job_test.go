package chaos

import (
	"fmt"
	"slices"
	"strings"

	"ferry/localstack/mysqld"
)

// source is a way to read the items.
type source struct {
	name   string
	reader string // Keys of the reader. %[1]s is the API's address.
	starts string // What starts the job, and any other keys beside "job".
	runs   int
}

const (
	daily    = `"schedule": {"scheduleTime": "02:00"}`
	items    = `"httpUrl": "%[1]s/items", "resultChannel": "items", `
	byNumber = `"pagination": {"type": "page", "totalPath": "total"}`
)

var sources = []source{
	{"page", items + byNumber, daily, 1},
	{"offset", items + `"pagination": {"type": "offset", "limit": 60}`, daily, 1},
	{"cursor", items + `"pagination": {"type": "cursor", "cursorParam": "after", "cursorPath": "cursor"}`, daily, 1},
	// This one's links hold a credential, so its checkpoints are sealed.
	{"link", `"httpUrl": "%[1]s/items/${token}", "resultChannel": "items", "pagination": {"type": "link", "nextPath": "next", "totalPath": "total"}`,
		daily + `, "params": {"token": "in-the-path"}`, 1},
	{"keyset", items + `"pagination": {"type": "keyset", "cursorParam": "after", "recordPath": "id"}`, daily, 1},
	{"tree", `"httpUrl": "%[1]s/groups", "resultChannel": "items", "child": {"httpUrl": "%[1]s/groups?of=${parent.id}", "resultChannel": "items",
		"child": {"httpUrl": "%[1]s/items?group=${parent.parent.id}&part=${parent.id}", "resultChannel": "items", ` + byNumber + `}}`, daily, 1},
	{"forEach", items + `"requestParams": {"group": "${group}"}, "forEach": {"group": {"sql": "SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4"}}, ` + byNumber, daily, 1},
	// With no total, a window is found to be too large only when some of it has been loaded.
	{"window", items + `"requestParams": {"from": "${window.start}", "to": "${window.end}"}, "pagination": {"type": "cursor", "cursorParam": "after", "cursorPath": "cursor"},
		"checkTotal": false, "window": {"from": "0", "to": "100", "step": "25s", "format": "seconds", "maxRecords": 150}`, daily, 1},
	{"set", items + `"requestParams": {"group": "redis(groups,id)"}, ` + byNumber, `"after": ["groups"]`, 2},
	{"incremental", items + `"requestParams": {"since": "${cursor}", "asOf": "$[HHmm]"}, "incremental": {"field": "id", "start": "0"}, ` + byNumber,
		`"schedule": {"scheduleTime": ["02:00", "02:01"]}`, 2},
	{"export", `"export": {"start": "%[1]s/exports", "poll": {"httpUrl": "%[1]s/exports/${start.id}", "readyWhen": "url", "every": "61s"}},
		"httpUrl": "${poll.url}", "resultType": "csv"`, daily, 1},
	// The API refuses group 0, and is busy at first.
	{"onReply", items + `"requestParams": {"group": "${group}", "strict": 1}, "forEach": {"group": {"values": [1, 2, 0, 3, 4]}},
		"onReply": [{"status": 409, "then": "skip"}, {"path": "busy", "then": "retry"}], ` + byNumber, daily, 1},
	{"restapireader", `"url": "%[1]s/items", "requestMode": "get", "dataSubject": "${items}", "intervalTime": 0,
		"param": [{"name": "page", "value": "1", "nextValue": "${param.page}+1"}],
		"strategy": [{"key": "${param.page}", "value": "${response.pages}", "handle": "stop"}]`, daily, 1},
}

// sideBySide reports whether a source's slices may be loaded in any order.
func (s source) sideBySide() bool {
	return slices.Contains([]string{"tree", "forEach", "window", "set", "onReply"}, s.name)
}

// target is a way to write them.
type target struct {
	name     string
	writer   string // Keys of the writer.
	keyed    bool
	clears   bool   // Each run replaces the table's rows.
	noLedger bool   // The account may not create one.
	noSelect bool   // The account may not count the table's rows.
	gone     string // The condition for the rows that deletes has marked, or "FALSE" if it removes them.
	shrinks  bool   // The first run fails on maxShrink, until a person says yes.
	byName   bool   // The table gains columns, and one of them is widened.
	query    bool   // A transformSql spans rows.
}

func (t target) marks() bool { return t.gone == "gone" }

const postSQL = `"postSql": ["INSERT INTO audit SELECT 'post', COUNT(*) FROM @table"]`

var targets = []target{
	{name: "insert", writer: `"writeMode": "insert"`},
	{name: "truncate", clears: true, writer: `"preSql": ["TRUNCATE TABLE @table", "INSERT INTO audit VALUES ('pre', 0)"], ` + postSQL},
	{name: "swap", clears: true, writer: `"swap": true, ` + postSQL},
	{name: "upsert", keyed: true, writer: `"writeMode": "update"`},
	{name: "upsert with no ledger", keyed: true, noLedger: true, writer: `"writeMode": "update"`},
	{name: "remove", keyed: true, gone: "FALSE", shrinks: true, writer: `"writeMode": "update", "deletes": {"where": "k >= 0"}, ` + postSQL},
	{name: "mark", keyed: true, gone: "gone", writer: `"writeMode": "update", "deletes": {"where": "k >= 0", "column": "gone"}, "maxShrink": 1`},
	// This one flags the unwanted records, where the others filter them.
	{name: "by name", keyed: true, byName: true, gone: "FALSE",
		writer: `"writeMode": "update", "newColumns": "add", "deletes": {"where": "k >= 0", "when": "CAST(qty AS STRING) = '7'"}, "maxShrink": 1`},
	{name: "query", query: true, writer: postSQL},
}

// spanningQuery loses a record that is staged twice. An incremental job may only sort.
func (v variant) spanningQuery() string {
	from := fmt.Sprintf("t WHERE CAST(qty AS STRING) <> '%d'", unwanted)
	if v.source.name != "incremental" {
		from = "(SELECT *, COUNT(*) OVER (PARTITION BY id) AS n FROM " + from + ") WHERE n = 1"
	}
	return "SELECT id, k, name, qty FROM " + from + " ORDER BY id"
}

// skips reports whether deletes must keep the rows of a slice that the run leaves out.
func (v variant) skips() bool { return v.target.gone != "" && v.source.name == "onReply" }

// missesOne reports whether a record that has a row comes only in the second read. Some sources need none.
func (v variant) missesOne() bool {
	return (v.target.gone != "" || v.target.keyed && v.target.clears) && (v.source.sideBySide() || v.source.name == "cursor")
}

// hasLate reports whether the table gets the column of lateValue.
func (v variant) hasLate() bool { return v.target.byName && v.source.name != "export" }

// respells reports whether that column is a boolean before it is text, so that the run loads its records again.
func (v variant) respells() bool { return v.hasLate() && !v.source.sideBySide() && v.source.runs == 1 }

// variants is how many jobs it takes to have each source with each target, with and without LOAD DATA.
var variants = len(sources) * len(targets) * 2

// variant is a job and the server that it writes to.
type variant struct {
	number      int
	source      source
	target      target
	loadData    bool
	connections int
	errorLimit  int
	reload      bool // The table has most of the rows already, some of them stale, and a second unique key.
	textKey     bool // A reload finds its rows by lookups, and then by a snapshot.
	replay      bool // After the load the column is widened and the dirty records are replayed.
}

// newVariant relies on its divisors having no common factor.
func newVariant(n int) variant {
	v := variant{number: n, source: sources[n%len(sources)], target: targets[n%len(targets)], loadData: n%2 == 0, connections: 3, errorLimit: 100}
	if v.target.name == "swap" && n/len(targets)%3 != 0 {
		v.target.name, v.target.keyed, v.target.writer = "swap by key", true, `"writeMode": "update", `+v.target.writer
	}
	if v.source.name == "incremental" && v.target.keyed { // The runs take turns all the same.
		v.source.starts += `, "overlap": "allow"`
	}
	switch n % 11 {
	case 1, 3, 7:
		if v.reload = v.target.name == "upsert"; v.reload && n%11 == 1 {
			v.target.name, v.target.writer = "replace", `"writeMode": "replace"`
		}
		v.textKey = v.reload && n%11 != 7
	case 2, 5, 9:
		v.replay = !v.target.query
	case 4, 8:
		if v.target.name == "truncate" && v.source.name != "incremental" { // Such a job is refused unless it has postSql.
			v.target = target{name: "truncate with no SELECT", clears: true, noSelect: true, writer: `"preSql": ["TRUNCATE TABLE @table"]`}
		}
	case 6, 10:
		v.connections = 1
	}
	if v.source.name == "set" && !v.target.clears && n/len(sources)%3 != 0 { // As a stream of a source file visits its parent's records.
		v.source.reader = items + `"requestParams": {"group": "${groups.id}"}, "forEach": {"groups": {"set": "groups", "changed": true}}, ` + byNumber
	}
	if v.target.shrinks && v.source.name == "incremental" { // Its second run would supersede the first.
		v.target.shrinks, v.target.writer = false, v.target.writer+`, "maxShrink": 1`
	}
	return v
}

func (v variant) String() string {
	return fmt.Sprintf("%s into %s, %d connections, LOAD DATA %t, reload %t, replay %t", v.source.name, v.target.name, v.connections, v.loadData, v.reload, v.replay)
}

// oldRow is in the table before the job runs.
const oldRow = "0|9999|old|0"

// squatter is the id of a record whose value of the second unique key belongs to the row of another key.
const squatter = 130

// earlierLoad returns the statements that ready the table for a reload.
func earlierLoad() string {
	statement := fmt.Sprintf("; ALTER TABLE items ADD UNIQUE (id); INSERT INTO items VALUES (%d, 9998, 'other', 0)", squatter)
	for _, it := range itemsBetween(0, 400) {
		if it.ID%9 == 0 {
			it.Name = strings.ToUpper(it.Name)
		}
		if it.loads() && it.Key == it.ID && it.ID != squatter && it.ID%31 != 0 {
			statement += fmt.Sprintf(", (%d, %d, X'%x', %d)", it.ID, it.Key, it.Name, it.Quantity)
		}
	}
	return statement
}

// goneRows is how many rows there are for deletes to find: enough for three transactions.
const goneRows = 2100

func (v variant) schema() string {
	key, more := "", ""
	if v.reload {
		more = earlierLoad()
	}
	if v.textKey {
		more += "; ALTER TABLE items MODIFY k VARCHAR(4) NOT NULL"
	}
	if v.missesOne() {
		more += fmt.Sprintf("; INSERT INTO items VALUES (0, %d, 'stale', 0)", moved)
	}
	if v.target.keyed && v.target.clears {
		more += "; INSERT INTO items VALUES (0, 333, 'now refused', 0)"
	}
	if v.target.keyed {
		key = ", PRIMARY KEY (k)"
	}
	schema := fmt.Sprintf(`CREATE TABLE items (id INT NOT NULL, k INT NOT NULL, name VARCHAR(%d), qty INT CHECK (qty <> %d)%s);
		INSERT INTO items VALUES (0, 9999, 'old', 0); CREATE TABLE audit (hook VARCHAR(4), seen INT)`, nameWidth, refused, key) + more
	if v.target.gone == "" {
		return schema
	}
	var rows []string
	for k := range goneRows - 1 {
		rows = append(rows, fmt.Sprintf("(0, %d, 'old', 0, 0)", 10_000+k))
	}
	schema += "; ALTER TABLE items ADD gone BOOLEAN NOT NULL DEFAULT 0; INSERT INTO items VALUES " + strings.Join(rows, ",")
	if v.target.marks() {
		schema += "; INSERT INTO items VALUES (0, 302, 'comes back', 0, 1)" // Past the first batch, which so can use LOAD DATA.
	}
	if v.skips() {
		schema += "; ALTER TABLE items ADD grp INT DEFAULT 1; INSERT INTO items VALUES (0, 9997, 'skipped', 0, 0, 0)"
	}
	return schema
}

// policy outlasts any schedule's faults.
const policy = `"timeZone": "UTC", "retries": 20, "retryDelay": "1s", "onComplete": [{"sns": true}]`

func (v variant) file(api, jdbc, user string) string {
	reader := "httpreader"
	if v.source.name == "restapireader" {
		reader = v.source.name
	}
	keys := fmt.Sprintf(v.source.reader, api)
	if v.target.gone != "" {
		keys = strings.Replace(keys, `"start": "0"`, `"start": "0", "fullRead": "1d"`, 1) // So the first run deletes.
	}
	const named = `"id", "k", "name", "qty"`
	read, written := named, named
	transformer := fmt.Sprintf(`"transformer": [{"name": "dx_filter", "parameter": {"columnIndex": 3, "paras": ["like", "%d"]}}],`, unwanted)
	if v.skips() {
		read, written = read+`, {"name": "grp", "value": "${group}"}`, written+`, "grp"`
	}
	if v.target.byName {
		read, written, transformer = strings.Replace(read, named, `"*"`, 1), `"*"`, ""
	} else if v.target.query {
		transformer = fmt.Sprintf(`"transformer": {"transformSql": %q},`, v.spanningQuery())
	}
	return fmt.Sprintf(`{%s, %s, "job": {"setting": {"speed": {"writerChannel": %d}, "errorLimit": {"record": %d}}, "content": [{
		"reader": {"name": %q, "parameter": {%s, "column": [%s]}}, %s
		"writer": {"name": "mysqlwriter", "parameter": {%s, "batchSize": 100, "column": [%s],
			"jdbcUrl": %q, "table": "items", "username": %q, "password": %q}}}]}}`,
		policy, v.source.starts, v.connections, v.errorLimit, reader, keys, read, transformer, v.target.writer, written, jdbc, user, mysqld.Password)
}

// groupsFile is the job that publishes the parameter set.
func groupsFile(api string) string {
	return fmt.Sprintf(`{%s, %s, "job": {"content": [{
		"reader": {"name": "httpreader", "parameter": {"httpUrl": "%s/groups", "resultChannel": "items", "column": ["id"],
			"redisParamsConfig": {"isEnable": true, "paramsKey": "groups", "column": ["id"], "key": ["id"]}}},
		"writer": {"name": "streamwriter", "parameter": {"print": false}}}]}}`, policy, daily, api)
}

// rows works out, without Ferry, what the table must hold in the end, sorted.
func (v variant) rows() []string {
	first := 0
	table := map[int]string{-1: oldRow}
	if v.target.gone != "" {
		clear(table)
	}
	if v.target.clears {
		clear(table)
		if v.source.name == "incremental" {
			first = records / 2
		}
	}
	if v.reload {
		table[-2] = fmt.Sprint(squatter, "|9998|other|0")
	}
	if v.skips() {
		table[-3] = "0|9997|skipped|0"
	}
	put := func(it item, overwrite bool) {
		key := it.ID
		if v.target.keyed {
			key = it.Key
		}
		if _, taken := table[key]; overwrite || !taken {
			table[key] = fmt.Sprintf("%d|%d|%s|%v", it.ID, it.Key, it.Name, it.Quantity)
			if late := lateValue(it.ID, v.respells()); late != nil && v.hasLate() {
				table[key] += fmt.Sprint(" ", late)
			}
		}
	}
	var long []item
	for _, it := range itemsBetween(first, records) {
		switch {
		case it.Quantity == unwanted, it.Quantity == refused, it.Quantity == "n/a", v.reload && it.ID == squatter:
		case len(it.Name) > nameWidth:
			long = append(long, it)
		default:
			put(it, true)
		}
	}
	for _, it := range long {
		if v.replay && (v.source.name != "incremental" || it.ID > records/2) {
			put(it, v.overwrites())
		}
	}
	var rows []string
	for _, row := range table {
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return rows
}

// overwrites reports whether the replay may. With no ledger, one that is repeated takes its own rows for newer ones.
func (v variant) overwrites() bool { return v.target.noLedger }

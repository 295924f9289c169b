package jobfile

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// databaseKeys go with a JDBC URL, wherever one is given.
type databaseKeys struct {
	Username   string     `key:"username" use:"text" doc:"The database user."`
	Password   string     `key:"password" is:"secret" use:"text" doc:"The user's password."`
	IAM        bool       `key:"iamAuth" doc:"Signs in to RDS with IAM instead of a password."`
	CA         string     `key:"ca" use:"text" doc:"A certificate authority to trust beside the system's and RDS's: PEM, or a file."`
	Schema     string     `key:"schema" use:"text" doc:"Overrides the URL's database."`
	Properties []pairKeys `key:"properties" use:"text" doc:"Further JDBC options."`
	Session    []string   `key:"session" use:"sql" doc:"Statements to run on each new connection."`
}

type mysqlKeys struct {
	Connection []connectionKeys `key:"connection" doc:"One object with jdbcUrl and table. Both may also stand beside this key."`
	connectionKeys
	databaseKeys
	Columns []tableColumnKeys `key:"column" is:"required" doc:"The columns to fill, in the order of the reader's, or * for all of the table's."`

	Mode           string   `key:"writeMode,mode" doc:"insert (the default), insert ignore, replace or update."`
	AllReplace     *bool    `key:"allReplace" doc:"In an update, NULL overwrites the old value. Default: false in ChunJun jobs, true in the others."`
	WriteUnchanged bool     `key:"writeUnchanged" doc:"Also writes the rows that have not changed."`
	EmptyAsNull    *bool    `key:"emptyAsNull" doc:"Empty text is NULL outside text columns, rather than dirty. Default: true."`
	PreSQL         []string `key:"preSql" use:"sql" doc:"Statements to run once, after the first page. @table stands for the table."`
	PostSQL        []string `key:"postSql" use:"sql" doc:"Statements to run once, on success."`

	BatchRows     int           `key:"batchSize" doc:"The rows at which a batch is full. A page is never split."`
	BatchBytes    int           `key:"batchByteSize" doc:"The most bytes in a batch."`
	FlushInterval time.Duration `key:"flushIntervalMills" is:"signed" unit:"ms" doc:"How long rows may wait for their batch to fill."`

	Deletes   *deletesKeys `key:"deletes" doc:"Removes or marks the rows whose records have left the source."`
	MaxShrink *float64     `key:"maxShrink" doc:"The largest fraction of the rows that one run may remove. Default: 0.5."`

	Swap          bool           `key:"swap" doc:"Loads a shadow table and swaps it in on success."`
	VersionColumn string         `key:"versionColumn" doc:"The column that tells which of two rows is newer."`
	Create        bool           `key:"createTable" doc:"Creates the table when it is missing."`
	NewColumns    job.NewColumns `key:"newColumns" enum:"add|note|fail" doc:"What happens when * finds a field with no column. Default: add if Ferry created the table for *, else note."`
	Key           []string       `key:"primaryKey,uniqueKey" doc:"The primary key of a created table. In a table with several unique keys, the one by which a record finds its row."`

	_ struct{} `key:"updateKey,fullColumn,insertSqlMode,semantic,encoding,driver,jdbcDriver,parallelism,print,withNoLock,fetchSize,queryTimeOut,dtCenterSourceId,sourceIds"`
}

type connectionKeys struct {
	URLs   []string `key:"jdbcUrl" use:"url" doc:"The database, such as jdbc:mysql://host:3306/shop. Of a list, the first."`
	Tables []string `key:"table" use:"text" doc:"The one table to write."`
	Schema string   `key:"schema" use:"text" doc:"Overrides the URL's database."`

	_ struct{} `key:"driver"`
}

type tableColumnKeys struct {
	Name   string `key:"name,key" is:"required,short" doc:"The name of the column."`
	Type   string `key:"type" doc:"Its type in a created table."`
	Format string `key:"format" doc:"How to read times for it: seconds, millis, micros or a Java date pattern."`

	_ struct{} `key:"index,isPart,notNull,length,precision,scale"`
}

type streamKeys struct {
	Print     *bool   `key:"print" doc:"Prints each row. Default: false in FlinkX jobs, true in the others."`
	Delimiter *string `key:"fieldDelimiter,writeDelimiter" use:"verbatim" doc:"What separates values. Default: a tab, or a bar in FlinkX and ChunJun jobs."`
	Path      string  `key:"path" use:"text" doc:"With fileName, a folder to write to instead. Only under ferry run."`
	FileName  string  `key:"fileName" use:"text" doc:"The file in that folder, which is replaced."`

	_ struct{} `key:"column,encoding,recordNumBeforeSleep,sleepTime,batchInterval"`
}

func (p *parser) writer(plugin *writerPlugin) job.Writer {
	switch {
	case plugin.Name == "streamwriter":
		return job.Writer{Stream: p.stream(plugin.Parameter)}
	case plugin.Name == "mysqlwriter" && plugin.Parameter != nil:
		return job.Writer{MySQL: p.mysql(plugin.Parameter)}
	case plugin.Name == "mysqlwriter" && !p.failedWithin(p.at(plugin)):
		p.reject(plugin, `"parameter" is missing: add it, with "connection", "username" and "column"`)
	}
	return job.Writer{}
}

func (p *parser) stream(n *node) *job.Stream {
	var keys streamKeys
	if n != nil {
		p.decodeInto(&keys, n)
	}
	s := &job.Stream{Print: valueOr(keys.Print, p.file.Dialect != flinkX), Delimiter: valueOr(keys.Delimiter, "\t")}
	if p.flink() {
		s.Delimiter = valueOr(keys.Delimiter, "|")
	}
	if keys.FileName != "" {
		s.File = path.Join(keys.Path, keys.FileName)
	} else if keys.Path != "" {
		p.warn(p.at(&keys.Path), `no file is written: add "fileName"`)
	}
	return s
}

func (p *parser) mysql(n *node) *job.MySQL {
	keys := new(mysqlKeys)
	p.decodeInto(keys, n)
	w := &job.MySQL{
		Columns: p.tableColumns(keys.Columns),
		Mode:    p.writeMode(&keys.Mode), EmptyAsNull: valueOr(keys.EmptyAsNull, true),
		PreSQL: statements(keys.PreSQL), PostSQL: statements(keys.PostSQL),
		BatchRows: keys.BatchRows, BatchBytes: keys.BatchBytes, FlushInterval: keys.FlushInterval,
		WriteUnchanged: keys.WriteUnchanged, Swap: keys.Swap, Create: keys.Create, NewColumns: keys.NewColumns, MaxShrink: keys.MaxShrink,
	}
	w.Deletes = p.deletes(keys.Deletes, w)
	if w.ShrinkLimit() > 1 {
		p.reject(&keys.MaxShrink, "this is a fraction from 0 to 1: write 0.2 for 20%%")
	}
	w.KeepOnNull = w.Mode == job.Update && !valueOr(keys.AllReplace, p.file.Dialect != chunJun)
	if target := p.target(keys); target != nil {
		w.Database, w.Table = p.database(&target.URLs[0], &keys.databaseKeys), strings.TrimSpace(target.Tables[0])
		p.checkTable(&target.Tables[0])
		w.Database.Schema = cmp.Or(target.Schema, w.Database.Schema)
	}
	if keys.VersionColumn != "" {
		w.VersionColumn = p.writtenColumn(w, &keys.VersionColumn)
		if w.Mode != job.Update && w.Mode != job.Replace {
			p.reject(&keys.VersionColumn, `an insert overwrites nothing: set "writeMode" to update, or remove this`)
		}
	}
	if w.Key = keys.Key; w.Create {
		for i := range keys.Key {
			w.Key[i] = p.writtenColumn(w, &keys.Key[i])
		}
		if len(w.Key) == 0 && w.Mode != job.Insert {
			p.reject(&keys.Create, `%s needs a key to find rows by: add "primaryKey"`, w.Mode)
		}
	}
	return w
}

// shards matches DataX's lists and ranges of tables, but not a comma or a bracket within a placeholder.
var shards = lazy.Regexp(`^[^$]*,|[^$]\[\d+-\d+\]`)

// target returns the one connection that has the URL and the table, or nil.
func (p *parser) target(keys *mysqlKeys) *connectionKeys {
	target := &keys.connectionKeys
	if len(keys.Connection) > 0 {
		if target.URLs == nil {
			target.URLs = keys.Connection[0].URLs
		} else if keys.Connection[0].URLs != nil {
			p.reject(&target.URLs, `"connection" has a "jdbcUrl" too: keep one of the two`)
		}
		if target.Tables == nil {
			target.Tables = keys.Connection[0].Tables
		} else if keys.Connection[0].Tables != nil {
			p.reject(&target.Tables, `"connection" has a "table" too: keep one of the two`)
		}
		target.Schema = cmp.Or(keys.Connection[0].Schema, target.Schema)
	}
	switch {
	case len(keys.Connection) > 1:
		p.reject(&keys.Connection[1], "a job writes to one database: remove this entry, or give it a job of its own")
	case len(target.URLs) == 0 || len(target.Tables) == 0 || strings.TrimSpace(target.Tables[0]) == "":
		if !p.misspeltWithin(p.at(keys)) {
			p.reject(&keys.Connection, `the database or the table is missing: write "connection": [{"jdbcUrl": "jdbc:mysql://host:3306/db", "table": ["name"]}]`)
		}
	case len(target.Tables) > 1 || shards().MatchString(target.Tables[0]):
		p.reject(&target.Tables[len(target.Tables)-1], "a job writes to one table, not to shards: name one, and give the others jobs of their own")
	default:
		return target
	}
	return nil
}

func (p *parser) database(url *string, keys *databaseKeys) job.Database {
	if keys.IAM && keys.Password != "" {
		p.reject(&keys.Password, `with "iamAuth" no password is used: remove one of the two`)
	}
	db := job.Database{
		URL: strings.TrimSpace(*url), Username: keys.Username, Password: keys.Password, IAM: keys.IAM, CA: p.pem(&keys.CA),
		Schema: keys.Schema, Properties: pairs(keys.Properties), Session: statements(keys.Session),
	}
	p.checkDatabase(url, db)
	return db
}

func (p *parser) tableColumns(list []tableColumnKeys) []job.TableColumn {
	var columns []job.TableColumn
	seen := map[string]bool{}
	for i := range list {
		keys := &list[i]
		name := mysqlconn.Unquote(keys.Name)
		if name == "*" {
			p.writesAllFields = true
			continue
		} else if seen[strings.ToLower(name)] {
			p.reject(&keys.Name, "the column %q is listed twice: remove one, with the reader column that goes with it", clip(name))
		}
		seen[strings.ToLower(name)] = true
		columns = append(columns, job.TableColumn{Name: name, Type: keys.Type, TimeFormat: p.timeFormat(&keys.Format)})
	}
	return columns
}

// writtenColumn returns the name that text gives, which must be among the columns that w fills.
func (p *parser) writtenColumn(w *job.MySQL, text *string) string {
	name := mysqlconn.Unquote(*text)
	if !p.writesAllFields && !slices.ContainsFunc(w.Columns, func(c job.TableColumn) bool { return strings.EqualFold(c.Name, name) }) {
		p.reject(text, `%q is not in the writer's "column": add it there, or name one that is`, clip(name))
	}
	return name
}

// writeModeText allows what DataX puts into its SQL, and the key list that MySQL has no use for.
var writeModeText = lazy.Regexp(`^(insert ignore|insert|replace|update|upsert)( into)? ?(\(.*\))?$`)

func (p *parser) writeMode(text *string) job.WriteMode {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(cmp.Or(*text, "insert"), "_", " ")))
	match := writeModeText().FindStringSubmatch(strings.Join(words, " "))
	if match == nil {
		p.reject(text, "%q is not a write mode: use insert, insert ignore, replace or update", clip(*text))
		return job.Update
	}
	if match[1] == "upsert" {
		return job.Update
	}
	return job.WriteMode(match[1])
}

// statements leaves out the blank ones that DataX's templates come with.
func statements(list []string) []string {
	var kept []string
	for _, statement := range list {
		if strings.TrimSpace(statement) != "" {
			kept = append(kept, statement)
		}
	}
	return kept
}

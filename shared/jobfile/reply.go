package jobfile

import (
	"path"
	"slices"
	"strings"
	"time"

	"ferry/shared/job"
)

// formatKeys settle what a reply leaves in doubt.
type formatKeys struct {
	CSVDelimiter   string `key:"csvDelimiter" use:"verbatim" doc:"The character between the values of a CSV reply. Default: the comma, semicolon, tab or bar that its header shows."`
	CSVHeaderLine  int    `key:"csvHeaderLine" doc:"The line that names its columns, counted from 1. Default: the one that names the job's."`
	CSVFooterLines *int   `key:"csvFooterLines" doc:"How many lines at its end are not data, without blank ones. Default: those that are plainly a footer."`
	CSVPadRows     bool   `key:"csvPadRows" doc:"Its rows may leave out their last values."`
	CSVQuotes      *bool  `key:"csvQuotes" doc:"false takes its quotation marks as ordinary characters."`

	Layout    job.Layout `key:"resultLayout" enum:"rows|columns" doc:"Each record is an array of values, or there is an array for each field. Default: objects, or rows whose names include the job's columns."`
	NamesPath job.Path   `key:"namesPath" doc:"The list in the reply that names the values of rows. Default: the one with the job's columns, or the first row."`
}

type replyRuleKeys struct {
	Then    job.ReplyAction `key:"then" is:"required" enum:"skip|retry|login|end|fail" doc:"What to do."`
	Status  []int           `key:"status" doc:"The reply has one of these HTTP statuses."`
	BodyHas string          `key:"bodyHas" use:"verbatim" doc:"It has this text, in any letter case, outside its records."`
	Empty   bool            `key:"empty" doc:"It has no body, or just null."`
	Path    job.Path        `key:"path" doc:"It has this field, with a value other than null, false or empty text."`
	Equals  []string        `key:"equals" use:"verbatim" doc:"That field has one of these values."`
	Wait    time.Duration   `key:"wait" for:"retry" unit:"s" doc:"The least pause before a retry."`
}

// fetchKeys say where replies may come from, and how they are packed.
type fetchKeys struct {
	TrustedHosts []string `key:"trustedHosts" use:"text" doc:"Other hosts that get the job's credentials, such as *.example.com or 127.0.0.1:3000."`
	PublicHosts  []string `key:"publicHosts" use:"text" doc:"Other hosts at which a list may go on without them."`
	ArchiveFile  string   `key:"archiveFile" use:"text" doc:"The file to read in an archive of several, such as orders-*.csv."`
}

func (p *parser) format(e *job.Endpoint, keys *formatKeys) {
	switch delimiter := []rune(strings.ReplaceAll(keys.CSVDelimiter, `\t`, "\t")); {
	case len(delimiter) > 1 || strings.ContainsAny(string(delimiter), "\"\r\n"):
		p.reject(&keys.CSVDelimiter, `a delimiter is one character: use one such as ";" or "\t"`)
	case len(delimiter) == 1:
		e.CSVDelimiter = delimiter[0]
	}
	e.CSV = job.CSVLayout{HeaderLine: keys.CSVHeaderLine, FooterLines: keys.CSVFooterLines, PadRows: keys.CSVPadRows, NoQuotes: !valueOr(keys.CSVQuotes, true)}
	if e.Layout, e.NamesPath = keys.Layout, orNil(keys.NamesPath); e.NamesPath == nil {
		return
	}
	if e.Layout == job.LayoutColumns {
		p.reject(&keys.NamesPath, `this is for rows, and with "resultLayout": "columns" each array has its own name: remove it`)
	}
	e.Layout = job.LayoutRows
}

func (p *parser) replyRules(list []replyRuleKeys) (rules []job.ReplyRule) {
	for i := range list {
		keys := &list[i]
		rule := job.ReplyRule{Status: keys.Status, BodyHas: keys.BodyHas, Empty: keys.Empty, Then: keys.Then, Wait: keys.Wait}
		if len(keys.Path) > 0 {
			rule.Field = &job.Match{Path: keys.Path, Values: keys.Equals}
		}
		switch {
		case p.failedWithin(p.at(keys)):
		case keys.Equals != nil && rule.Field == nil:
			p.reject(&keys.Equals, `"path" is missing: add the field to compare`)
		case len(rule.Status) == 0 && rule.BodyHas == "" && !rule.Empty && rule.Field == nil:
			p.reject(keys, `this rule would match every reply: add "status", "bodyHas", "empty" or "path"`)
		case slices.ContainsFunc(rule.Status, func(status int) bool { return status < 200 || status > 599 }):
			p.reject(&keys.Status, `an HTTP status is from 200 to 599: for a code in the reply's body, use "path" and "equals"`)
		}
		rules = append(rules, rule)
	}
	return rules
}

// finishReplies completes what depends on the whole reader. A child with no rules of its own has its parent's.
func (p *parser) finishReplies(r *job.Reader, keys *readerKeys) {
	c := &r.Client
	c.TrustedHosts, c.PublicHosts, c.ArchiveFile = keys.TrustedHosts, keys.PublicHosts, keys.ArchiveFile
	if _, err := path.Match(c.ArchiveFile, ""); err != nil {
		p.reject(&keys.ArchiveFile, "this is not a pattern: write a name, with * for any text")
	}
	var inherited []job.ReplyRule
	endpoints := r.Levels()
	for _, e := range endpoints {
		if e.Request.OnReply == nil {
			e.Request.OnReply = inherited
		}
		inherited = e.Request.OnReply
		logsIn := c.Login != nil || c.Auth != nil && c.Auth.Kind == job.AuthOAuth2
		if !logsIn && slices.ContainsFunc(inherited, func(rule job.ReplyRule) bool { return rule.Then == job.ReplyLogin }) {
			p.reject(&keys.OnReply, `a rule says "login", but the job has no login to repeat: add tokenHttpConfig or OAuth 2, or use "retry"`)
			return
		}
	}
	if loaded := endpoints[len(endpoints)-1]; r.Each == nil && r.AllFields {
		loaded.TakesAll = true
	} else if r.Each == nil {
		loaded.Fields = topFields(r.Columns, loaded.Format)
	}
}

// topFields returns the names that columns look for at the top of a record, or nil if one takes the whole record.
func topFields(columns []job.Column, format job.Format) (fields []string) {
	for _, c := range columns {
		switch {
		case c.Constant != nil || c.FromParent:
		case len(c.Path) == 0:
			return nil
		case len(c.Path) == 1 || format == job.FormatCSV:
			fields = append(fields, strings.Join(c.Path, "."))
		default:
			fields = append(fields, c.Path[0], strings.Join(c.Path, "."))
		}
	}
	return fields
}

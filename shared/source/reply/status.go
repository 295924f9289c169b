package reply

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/lazy"
	"ferry/shared/job"
)

// names is quicker than a pattern, for those that every field of every reply is tested against.
type names []string

func (n names) has(name string) bool { return slices.Contains(n, name) }

// Names that APIs give to the fields around their records, in lower case and without underscores.
var (
	flagName    = names{"ok", "success", "issuccess", "succeeded"}
	codeName    = names{"code", "statuscode", "resultcode", "retcode", "returncode", "respcode", "responsecode", "status", "ret", "stat"}
	errorCode   = names{"errcode", "errorcode", "errno"}
	errorName   = names{"error", "errors", "fault"}
	partialName = names{"timedout", "incompleteresults"}
	messageName = lazy.Regexp(`^((err|error|ret|result)?(msg|message|description|info)|detail)$`)
	traceName   = lazy.Regexp(`^(data|#text|timestamp|path|(request|trace)id)$`)
	nextName    = lazy.Regexp(`(^|\.)(next(page|records)?(cursor|token|link|url|uri|marker|key)?|(end|after)?cursor|continuation(token)?)$`)
	headName    = names{"meta", "head", "header", "status", "responseheader"}
)

// What APIs put in those fields.
var (
	successCode  = lazy.Regexp(`^(0+|[12]0*|2\d\d|\D.*|)$`)
	complaint    = lazy.Regexp(`(?i)fail|error|invalid|denied|expired|exception|unauthori|rate.?limit|too many|throttl|timed?.?out|try again|频繁|繁忙|超时|失败|错误|异常|无效|过期`)
	busy         = lazy.Regexp(`(?i)rate.?limit.*(exceed|reach)|too many requests|throttled|try again|频繁|繁忙`)
	noComplaint  = lazy.Regexp(`(?i)no.?error|success|成功`)
	unfinished   = lazy.Regexp(`(?i)^(running|pending|queued|processing|executing|generating|waiting|submitted|started|in.?progress|not.?ready)$`)
	failureWords = lazy.Regexp(`(?i)^(err|error|fail|failed|failure|unauthorized|forbidden|false)$`)
)

// Failure returns an error if the reply reports one. The job's successWhen decides when there
// is one; otherwise the usual fields do: "success": false, "code": 500, GraphQL's "errors".
func (d *Document) Failure() error {
	if c := d.endpoint.SuccessWhen; c != nil {
		return d.check(c)
	}
	top, isRecord := d.top()
	var failure error
	for key, value := range headFields(top, isRecord) {
		name := plain(key)
		if failure == nil && reportsFailure(name, value, d.list != nil && len(d.list.elements) > 0 && !isRecord) {
			failure = fmt.Errorf("the API reports an error in %q (if this reply is a good one, say what marks it with successWhen)", key)
		}
		// A record may have a status of its own. It is an error only if it has nothing else.
		if isRecord && !isStatus(name) && !errorName.has(name) && !messageName().MatchString(name) && !traceName().MatchString(name) {
			return nil
		}
	}
	return failure
}

func reportsFailure(name string, value gjson.Result, hasRecords bool) bool {
	switch {
	case flagName.has(name):
		return failureWords().MatchString(value.String())
	case partialName.has(name):
		return value.Type == gjson.True
	case codeName.has(name):
		code, _ := strconv.Atoi(value.String())
		return code < 0 || code >= 400 && code < 600 || failureWords().MatchString(value.String())
	case errorCode.has(name):
		code, _ := strconv.Atoi(value.String())
		return !hasRecords && code != 0 && code != 200
	case errorName.has(name):
		if value.Type == gjson.JSON {
			return len(value.Raw) > 2 && !strings.ContainsRune("]}", rune(firstByte(value.Raw[1:]))) && (value.IsArray() || !hasRecords)
		}
		text := strings.ToLower(value.String())
		return !hasRecords && text != "" && text != "0" && text != "false" && text != "ok" && text != "success" && text != "none"
	}
	return false
}

func (d *Document) check(c *job.Condition) error {
	switch value := d.Value(c.Path); {
	case !value.Exists():
		return fmt.Errorf("successWhen does not hold: the reply has no %q", Spell(c.Path))
	case value.String() != c.Equals && value.Raw != c.Equals:
		return fmt.Errorf("successWhen does not hold: %q is not %s", Spell(c.Path), c.Equals)
	}
	return nil
}

// Status returns the reply's status fields as text, for comparing with those of other replies.
// It is empty when there are none.
func (d *Document) Status() string {
	top, isRecord := d.top()
	if isRecord {
		return ""
	}
	const longest = 40
	var status []string
	for key, value := range headFields(top, false) {
		if isStatus(plain(key)) && value.Type != gjson.JSON && value.Type != gjson.Null && len(value.Raw) <= longest {
			status = append(status, key+"="+value.String())
		}
	}
	return strings.Join(status, " ")
}

// LooksLikeError reports whether the reply's code is an unusual one for success, or its message a
// complaint, or its status that of work under way. That is too little to refuse records for, but enough not to trust their absence.
func (d *Document) LooksLikeError() bool {
	top, isRecord := d.top()
	for key, value := range headFields(top, isRecord) {
		name := plain(key)
		oddCode := codeName.has(name) && !successCode().MatchString(value.String())
		complains := messageName().MatchString(name) && complaint().MatchString(value.Str) && !noComplaint().MatchString(value.Str)
		stillWorking := (codeName.has(name) || name == "state") && unfinished().MatchString(value.Str) || name == "jobcomplete" && value.Type == gjson.False
		if oddCode || complains || stillWorking {
			return true
		}
	}
	return false
}

// saysBusy reports whether the reply's message asks the client to come back later.
func (d *Document) saysBusy() bool {
	for key, value := range headFields(d.top()) {
		if messageName().MatchString(plain(key)) && busy().MatchString(value.Str) {
			return true
		}
	}
	return false
}

// NextField returns the path of a field that looks as if it leads to another page, or nil.
func (d *Document) NextField() job.Path {
	top, isRecord := d.top()
	if isRecord || d.list == nil {
		return nil
	}
	return nextField(top, false)
}

func nextField(object gjson.Result, named bool) job.Path {
	for key, value := range members(object) {
		name := plain(key)
		matches := nextName().MatchString(name) || named && (name == "href" || name == "after")
		if matches && value.Type == gjson.String && value.Str != "" {
			return job.Path{key}
		}
		if rest := nextField(value, matches); rest != nil {
			return append(job.Path{key}, rest...)
		}
	}
	return nil
}

// top returns the object that would hold a status, and whether it is itself a record.
func (d *Document) top() (object gjson.Result, isRecord bool) {
	if d.endpoint.Format == job.FormatJSONLines && d.list != nil && len(d.list.elements) > 0 {
		return gjson.Parse(d.list.elements[len(d.list.elements)-1]), true
	}
	top := d.envelope.inside().Result
	if len(d.endpoint.Records) == 1 && headName.has(plain(d.endpoint.Records[0])) {
		return top, true // What looks like a header is the record.
	}
	return top, len(d.endpoint.Records) == 0 && d.endpoint.RecordsField == ""
}

// headFields yields the members of a reply's top object and, unless that is a record, those of its header.
func headFields(top gjson.Result, isRecord bool) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		for key, value := range members(top) {
			if !yield(key, value) {
				return
			}
			if isRecord || !value.IsObject() || !headName.has(plain(key)) {
				continue
			}
			for key, value := range members(value) {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

// members yields the members of an object, and nothing for any other value.
func members(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
		}
	}
}

func plain(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

func isStatus(name string) bool {
	return flagName.has(name) || codeName.has(name) || errorCode.has(name)
}

package poll_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/source/poll"
)

func TestRequests(t *testing.T) {
	twice := func(keys, requests string) scenario {
		return scenario{keys: keys + `,'cycles':2,'decode':'json'`, replies: replies(`{'n':{'id':900719925474099#}}`), requests: requests,
			records: `{'n':{'id':9007199254740991}} {'n':{'id':9007199254740992}}`}
	}
	run(t, map[string]scenario{
		"a window that follows itself, whatever the order": twice(`'requestMode':'post','intervalTime':3000,'body':[
			{'name':'to','value':'${body.from}+${intervalTime}','format':'yyyy-mm-dd hh:mm:ss'},
			{'name':'from','value':'${currentTime}','nextValue':'${body.from}+${intervalTime}','format':'yyyy-mm-dd hh:mm:ss'}]`,
			`{'to':'2027-11-07 00:50:03','from':'2027-11-07 00:50:00'}|{'to':'2027-11-07 00:50:06','from':'2027-11-07 00:50:03'}`),
		"body means param in a GET": twice(`'param':[{'name':'a','value':'1','nextValue':'${body.a}+${step}'},{'name':'b','value':'x${body.a}'}]`, `a=1&b=x1|a=101&b=x101`),
		"exact arithmetic": twice(`'param':[{'key':'a','value':'0.10','nextValue':'${param.a} + 0.2'},{'key':'b','value':'0','nextValue':'${response.n.id}+2'}]`,
			`a=0.10&b=0|a=0.3&b=9007199254740993`),
		"a date made of digits": twice(`'param':[{'key':'d','value':'$[yyyyMMdd]','nextValue':'${param.d}+86400000','format':'yyyyMMdd'}]`, `d=20271107|d=20271108`),
		"dates without a format": twice(`'intervalTime':1000,'param':[{'key':'a','value':'${currentTime}'},{'key':'b','value':'${currentTime}-1000'}]`,
			fmt.Sprintf(`a=2027-11-07 00:50:00&b=%d|a=2027-11-07 00:50:01&b=%d`, start.UnixMilli()-1000, start.UnixMilli())),
		"words are not subtracted": twice(`'param':[{'key':'a','value':'x'},{'key':'b','value':'${param.a}-${param.a}'}]`, `a=x&b=x-x|a=x&b=x-x`),
		"types, nesting and a query beside the body": twice(`'requestMode':'post','param':[{'key':'q','value':'1'}],'body':[
			{'key':'a.0','value':'7','type':'int','isNest':true},{'key':'a.b','value':'7'},{'key':'c','value':'TRUE','type':'boolean'}]`,
			`q=1{'a':{'0':7},'a.b':'7','c':true}|q=1{'a':{'0':7},'a.b':'7','c':true}`),
		"a form":                    twice(`'requestMode':'post','header':[{'key':'Content-Type','value':'application/x-www-form-urlencoded'}],'body':[{'key':'a','value':'b c'}]`, `a=b%20c|a=b%20c`),
		"a reply's text stays data": {keys: cursor, replies: replies(`{'data':[1],'next':'${step}&x=1'}`, `{'data':[2]}`), requests: `c=|c=${step}&x=1`, records: "1 2"},
		"a value that is no number": {keys: subject + `'param':[{'key':'c','value':'','nextValue':'${response.next}+1'}]`, replies: replies(`{'data':[1],'next':'1e999999999'}`),
			records: "1", problem: "param.c: cannot calculate"},
		"pagination": {keys: subject + `'requestMode':'post','param':[{'key':'at','value':'${currentTime}'}],'body':[{'key':'k','value':'$${x}'}],'intervalTime':1000,
			'pagination':{'type':'cursor','cursorParam':'c','cursorPath':'next'}`, replies: replies(`{'data':[1],'next':'a'}`, `{'data':[2],'next':null}`), records: "1 2",
			requests: `at=2027-11-07 00:50:00{'k':'${x}'}|at=2027-11-07 00:50:00{'k':'${x}','c':'a'}`},
		"pagination with fields": {keys: subject + `'fields':'a','pagination':{'type':'link','nextPath':'next'}`, replies: replies(`{'data':[{'a':1,'b':2}],'next':null}`), records: `{'a':1}`},
	})
}

func TestRecords(t *testing.T) {
	run(t, map[string]scenario{
		"text":              {keys: `'decode':'text'`, replies: replies("a\nb"), records: `'a\nb'`},
		"a list as a whole": {keys: `'decode':'json'`, replies: replies(`[1,2]`), records: `[1,2]`},
		"columns split it":  {keys: `'column':[{'name':'a'},{'name':'b'}]`, replies: replies(`[{'a':1},{'b':2}]`), records: `{'a':1} {'b':2}`},
		"fields":            {keys: `'fields':'m.a, m.b.c'`, replies: replies(`{'m':{'a':null,'b':{'c':1.50,'d':2},'e':3}}`), records: `{'m':{'a':null,'b':{'c':1.50}}}`},
		"fields of records": {keys: subject + `'fields':'a,data.b'`, replies: replies(`{'data':[{'a':1,'b':2,'c':3},{'b':4}]}`), records: `{'a':1,'b':2} {'b':4}`},
		"csv":               {keys: `'decode':'csv'`, replies: replies("a\n1\n2\n"), records: `{'a':'1'} {'a':'2'}`},
		"xml":               {keys: `'decode':'xml','dataSubject':'$.r.i'`, replies: replies(`<r><i><a>1</a></i></r>`), records: `{'a':'1'}`},
		"each":              {keys: subject + `'each':'lines'`, replies: replies(`{'data':[{'lines':[{'a':1},{'a':2}]},{}]}`), records: `{'a':1} {'a':2}`},

		"a missing field":       {keys: `'fields':'a,b'`, replies: replies(`{'a':1}`), problem: `lacks "b"`},
		"a missing dataSubject": {keys: `'dataSubject':'${data}'`, replies: replies(`{'items':[1]}`), problem: `no records at "data" (request 1); the reply starts: {"items"`},
		"an error as text":      {keys: `'decode':'text'`, replies: replies(`{'code':500,'msg':'busy'}`), problem: "reports an error"},
		"an error with a list":  {keys: pages, replies: replies(`{'data':[1]}`, `{'ok':false,'data':[]}`), records: "1", problem: "successWhen) (request 2)"},
		"not logged in":         {keys: `'decode':'json'`, replies: replies(`{'code':'10002','msg':'token expired'}`), problem: "not logged in"},
		"a page of HTML":        {keys: `'decode':'json'`, replies: replies(`<html>`), problem: "not JSON"},
		"successWhen":           {keys: subject + `'successWhen':{'path':'rc','equals':0}`, replies: replies(`{'rc':1,'data':[]}`), problem: "successWhen"},
		"an echoed credential":  {keys: subject + `'header':[{'key':'token','value':'Bearer canary'}]`, replies: replies(`{'error':'bad canary'}`), problem: "bad ***"},
	})
}

func TestRules(t *testing.T) {
	const retry = `,'strategy':[{'key':'${response.code}','value':'429','handle':'retry'}]`
	const untilNoNext = `,'strategy':[{'key':'${response.next}','value':'','handle':'stop'}]`
	run(t, map[string]scenario{
		"the last page is loaded":      {keys: pages + untilTotal, replies: replies(`{'pages':3,'data':[#]}`), requests: "p=1|p=2|p=3", records: "1 2 3"},
		"an empty page is not the end": {keys: pages + untilTotal, replies: replies(`{'pages':2,'data':[]}`, `{'pages':2,'data':[2]}`), records: "2"},
		"no pages at all":              {keys: pages + untilTotal, replies: replies(`{'pages':0}`), requests: "p=1"},
		"page 1 of 0":                  {keys: pages + `,'strategy':[{'key':'${response.page}','value':'${response.totalPage}','handle':'stop'}]`, replies: replies(`{'page':#,'totalPage':0,'data':[]}`), requests: "p=1"},
		"a wrong total":                {keys: pages + untilTotal, replies: replies(`{'pages':0,'data':[1]}`), problem: "past the end"},
		"an offset steps over":         {keys: subject + `'param':[{'key':'p','value':'0','nextValue':'${param.p}+2'}]` + untilTotal, replies: replies(`{'pages':3,'data':[1,2]}`, `{'pages':3,'data':[3]}`, `{'pages':3,'data':[]}`), records: "1 2 3"},
		"a date steps over": {keys: subject + `'param':[{'key':'d','value':'2027-01-01','nextValue':'${param.d}+172800000','format':'yyyy-MM-dd'}],
			'strategy':[{'key':'2027-01-02','value':'${param.d}','handle':'stop'}]`, replies: replies(`{'data':[#]}`), records: "1 2", note: "stepped over"},
		"a status that stops":       {keys: pages + untilCode, replies: replies(`{'code':0,'data':[1]}`, `{'code':3000,'success':false}`), records: "1", note: "was not loaded"},
		"another status does not":   {keys: pages + untilCode, replies: replies(`{'code':0,'data':[1]}`, `{'code':3001}`), records: "1", problem: "code=3001 where good ones had code=0"},
		"an error that matches":     {keys: cursor + untilNoNext, replies: replies(`{'data':[1],'next':'a'}`, `{'code':500}`), records: "1", problem: "reports an error"},
		"an absent field is empty":  {keys: cursor + untilNoNext, replies: replies(`{'data':[1],'next':'a'}`, `{'data':[2]}`), records: "1 2"},
		"a misspelt cursor":         {keys: cursor + untilNoNext, replies: replies(`{'data':[1],'nextCursor':'a'}`), problem: "check the spelling"},
		"a misspelt dataSubject":    {keys: pages + untilTotal, replies: replies(`{'pages':1,'items':[1]}`), problem: "no records"},
		"a rule that cannot be met": {keys: pages + untilTotal, replies: replies(`{'data':[1]}`), problem: "no ${response.pages}"},
		"retry":                     {keys: pages + retry, replies: replies(`{'code':429}`, `{'data':[1]}`, `{'data':[]}`), requests: "p=1|p=1|p=2", records: "1"},
		"retry gives up":            {keys: pages + retry, replies: replies(`{'code':429}`), requests: "p=1|p=1|p=1|p=1", problem: "after 3 retries"},
		"cycles come first":         {keys: pages + untilTotal + `,'cycles':1`, replies: replies(`{'pages':3,'data':[1]}`), records: "1", note: "may have more"},
	})
}

func TestEndings(t *testing.T) {
	run(t, map[string]scenario{
		"an empty page":            {keys: pages, replies: replies(`{'data':[1]}`, `{'data':[]}`), requests: "p=1|p=2", records: "1"},
		"null with a good status":  {keys: pages, replies: replies(`{'code':0,'data':[1]}`, `{'code':0,'data':null}`), records: "1"},
		"null with none":           {keys: pages, replies: replies(`{'data':[1]}`, `{'data':null}`), records: "1", problem: "no records"},
		"a cursor that runs out":   {keys: cursor, replies: replies(`{'data':[],'next':'a'}`, `{'data':[1],'next':null}`), requests: "c=|c=a", records: "1"},
		"a feed that is caught up": {keys: cursor, replies: replies(`{'data':[1],'next':'a'}`, `{'data':[],'next':'a'}`), requests: "c=|c=a", records: "1"},
		"a cursor never seen":      {keys: cursor, replies: replies(`{'data':[1]}`), problem: "no value for ${response.next}"},
		"a cursor that sticks":     {keys: cursor, replies: replies(`{'data':[1],'next':'a'}`, `{'data':[2],'next':'a','time':#}`), records: "1 2", problem: "stalled"},
		"cursors in a circle": {keys: cursor, replies: replies(`{'data':[1],'next':'a'}`, `{'data':[2],'next':'b'}`, `{'data':[3],'next':'a'}`, `{'data':[2],'next':'b'}`),
			records: "1 2 3", problem: "stalled"},
		"an ignored page number":  {keys: pages + untilTotal, replies: replies(`{'pages':2,'data':[1]}`), records: "1", problem: "stalled"},
		"waiting for a status":    {keys: `'decode':'json'` + untilCode, replies: replies(`{'code':1}`, `{'code':1}`, `{'code':3000}`), records: `{'code':1} {'code':1} {'code':3000}`},
		"waiting for ever":        {keys: subject + `'param':[{'key':'n','value':'${uuid}'}]` + untilCode, replies: replies(`{'code':1,'data':[]}`), problem: "stalled"},
		"empty pages without end": {keys: pages + untilCode, replies: replies(`{'code':1,'data':[]}`), problem: "1000 replies in a row"},
	})
}

func TestStreams(t *testing.T) {
	run(t, map[string]scenario{
		"the same reply again": {keys: `'decode':'json'`, stream: 25, replies: replies(`7`), records: strings.TrimSpace(strings.Repeat("7 ", 25))},
		"the cursor is kept": {keys: cursor, stream: 4, replies: replies(`{'data':null}`, `{'data':[1],'next':'a'}`, `{'data':[],'next':null}`),
			requests: "c=|c=|c=a|c=a", records: "1"},
		"through a clock change": {keys: subject + `'param':[{'key':'t','value':'${currentTime}','nextValue':'${param.t}+2400000','format':'yyyy-MM-dd HH:mm'}]`, stream: 5,
			replies: replies(`{'data':[]}`), requests: "t=2027-11-07 00:50|t=2027-11-07 01:30|t=2027-11-07 01:10|t=2027-11-07 01:50|t=2027-11-07 02:30"},
		"a session token": {keys: subject + `'param':[{'key':'s','value':'none','nextValue':'${response.accessToken}'}]`, stream: 3,
			replies: replies(`{'data':[],'accessToken':'canary-#'}`), requests: "s=none|s=canary-1|s=canary-2"},
		"a long cursor": {keys: cursor, stream: 2, replies: replies(`{'data':[],'next':'` + strings.Repeat("x", 5000) + `'}`), requests: "c=|c=" + strings.Repeat("x", 5000)},
	})
}

func TestIntervalHoldsAcrossInvocations(t *testing.T) {
	r := newRig(t, `'intervalTime':3000,'header':[{'name':'id','value':' ${uuid}'}]`, true, "x")
	if err := errors.Join(r.read(2), func() error { r.clock.Advance(time.Second); return r.read(1) }()); err != nil {
		t.Fatal(err)
	}
	if got := r.clock.Sleeps(); !slices.Equal(got, []time.Duration{3 * time.Second, 2 * time.Second}) {
		t.Errorf("slept %v", got)
	}
	if a, b := r.headers[0].Get("id"), r.headers[1].Get("id"); a == b || !regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString(a) {
		t.Errorf("the ids are %q and %q", a, b)
	}

	r = newRig(t, `'intervalTime':3600000`, true, "x")
	if wait, ok := errors.AsType[*fault.Wait](r.read(2)); !ok || !wait.Until.Equal(start.Add(time.Hour)) {
		t.Errorf("a long interval gave %v", wait)
	}
}

func TestStoredPosition(t *testing.T) {
	r := newRig(t, pages, false, `{'data':[]}`)
	var err error
	if r.Position, err = os.ReadFile("testdata/position-v1.json"); err != nil {
		t.Fatal(err)
	}
	if err := r.read(2); !errors.Is(err, io.EOF) || r.requests[0] != "p=42" {
		t.Errorf("got %v after %v", err, r.requests)
	}
	r.Position = json.RawMessage(`{"v":2}`)
	if err := r.read(1); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer position gave %v", err)
	}
}

func TestMistakesAreFoundBeforeAnyRequest(t *testing.T) {
	entries := func(list ...job.Entry) job.Poll { return job.Poll{Query: list} }
	for want, spec := range map[string]job.Poll{
		"cycle: param.a -> param.b -> param.a": entries(job.Entry{Name: "a", Value: "${param.b}"}, job.Entry{Name: "b", Value: "${param.a}"}),
		`no entry named "b"`:                   entries(job.Entry{Name: "a", NextValue: "${param.b}"}),
		"move it to nextValue":                 entries(job.Entry{Name: "a", Value: "${response.b}"}),
		"listed twice":                         entries(job.Entry{Name: "a"}, job.Entry{Name: "a"}),
		"is not defined":                       entries(job.Entry{Name: "a", NextValue: "${nope}"}),
		"nothing ends":                         entries(job.Entry{Name: "a", Value: "${currentTime}", NextValue: "${param.a}+1", Format: "yyyy"}),
		`type "itn"`:                           {Body: []job.Entry{{Name: "a", Type: "itn"}}},
		"strategy 1":                           {Rules: []job.Rule{{Key: "${body.x}", Value: "1"}}},
	} {
		r := newRig(t, `'dataSubject':'data'`, false, "")
		r.Reader.Poll = &spec
		for _, err := range []error{r.read(1), poll.Check(r.Reader, r.Options.Params, r.Options.Zone)} {
			if !fault.IsInvalid(err) || !strings.Contains(err.Error(), want) || len(r.requests) > 0 {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestDescribe(t *testing.T) {
	for keys, want := range map[string]string{
		`'decode':'json'`:                 "one request",
		pages + untilCode + `,'cycles':9`: `when ${response.code} is "3000", or after request 9`,
		cursor:                            "at an empty reply",
	} {
		if got := poll.Describe(newRig(t, keys, false, "").Reader, nil); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

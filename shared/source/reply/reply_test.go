package reply_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"ferry/shared/job"
	"ferry/shared/source/reply"
)

func at(path string) job.Endpoint {
	return job.Endpoint{Records: strings.FieldsFunc(path, func(r rune) bool { return r == '.' })}
}

func in(format job.Format, e job.Endpoint) job.Endpoint {
	e.Format = format
	return e
}

func field(name string, e job.Endpoint) job.Endpoint {
	e.RecordsField = name
	return e
}

func soap(e job.Endpoint) job.Endpoint {
	e.SOAP = &job.SOAP{}
	return e
}

func records(body string, e job.Endpoint) (string, error) {
	d, err := reply.Read(body, e)
	if err != nil {
		return "", err
	}
	if err := d.Failure(); err != nil {
		return "", err
	}
	found, err := d.Records()
	return strings.Join(found, " "), err
}

func TestRecords(t *testing.T) {
	positional := job.Endpoint{Format: job.FormatCSV, CSVPositions: []string{"id", "", "name"}}
	semicolons := job.Endpoint{Format: job.FormatCSV, CSVDelimiter: ';'}
	withSuccessWhen := at("data")
	withSuccessWhen.SuccessWhen = &job.Condition{Path: job.Path{"code"}, Equals: "500"}
	for name, c := range map[string]struct {
		body     string
		endpoint job.Endpoint
		want     string
	}{
		"top-level list":           {` [ {"a":1} , {"a":9007199254740993} ] `, at(""), `{"a":1} {"a":9007199254740993}`},
		"nested list":              {`{"x":[0],"msg":{"records":[{"a":1}]}}`, at("msg.records"), `{"a":1}`},
		"empty list":               {`{"data":[]}`, at("data"), ``},
		"object":                   {`{"data":{"a":1}}`, at("data"), `{"a":1}`},
		"escaped key":              {`{"d\u0061ta":[1,2]}`, at("data"), `1 2`},
		"key with a dot":           {`{"@odata.value":[1]}`, at("@odata.value"), `1`},
		"index":                    {`[{"total":1},[{"a":1}]]`, at("1"), `{"a":1}`},
		"page object":              {`{"msg":{"total":1,"rows":[{"a":1}]}}`, field("rows", at("msg")), `{"a":1}`},
		"field already in path":    {`{"data":[{"data":1}]}`, field("data", at("data")), `{"data":1}`},
		"lone record at field":     {`{"data":{"a":1}}`, field("data", at("data")), `{"a":1}`},
		"fan-out":                  {`{"g":[{"i":[{"a":1}]},{},{"i":{"a":2}},{"i":7}]}`, at("g.i"), `{"a":1} {"a":2}`},
		"fan-out over nothing":     {`{"g":[]}`, at("g.i"), ``},
		"JSON in a string":         {`{"d":"{\"rows\":[{\"a\":1}]}"}`, at("d.rows"), `{"a":1}`},
		"reply is a string":        {`"{\"rows\":[{\"a\":1}]}"`, at("rows"), `{"a":1}`},
		"XML in a string":          {`{"d":"<r><i><a>1</a></i></r>"}`, at("d.r.i"), `{"a":"1"}`},
		"XML of two":               {`<r><i><a>1</a></i><i><a>2</a></i></r>`, in(job.FormatXML, at("r.i")), `{"a":"1"} {"a":"2"}`},
		"XML of one":               {`<n:r xmlns:n="u"><n:i><a>1</a></n:i></n:r>`, in(job.FormatXML, at("n:r.n:i")), `{"a":"1"}`},
		"XML of none":              {`<r><n>0</n><l/></r>`, in(job.FormatXML, at("r.l.i")), ``},
		"XML without its root":     {`<r><l><i><a>1</a></i></l></r>`, in(job.FormatXML, at("l.i")), `{"a":"1"}`},
		"Java map":                 {`{"m":{"entry":[{"key":"n","value":"1"},{"key":"l","value":{"a":"1"}}]}}`, soap(at("m.entry.value")), `{"a":"1"}`},
		"Java map of a count":      {`{"m":{"entry":{"key":"n","value":"0"}}}`, soap(at("m.entry.value")), ``},
		"empty Java map":           {`{"m":""}`, soap(at("m.entry.value")), ``},
		"CSV without names":        {"1,x,a\n2,y,b\n", positional, `{"id":"1","#2":"x","name":"a"} {"id":"2","#2":"y","name":"b"}`},
		"CSV with names after all": {"name,id\na,1\n", positional, `{"name":"a","id":"1"}`},
		"DataSet":                  {`{"Table":{"a":"1"}}`, soap(at("diffgr:diffgram.NewDataSet.Table")), `{"a":"1"}`},
		"empty root":               {`<list/>`, in(job.FormatXML, at("item")), ``},
		"record named status":      {`{"status":{"code":500}}`, at("status"), `{"code":500}`},
		"attribute":                {`<r id="7"/>`, in(job.FormatXML, at("r.@id")), `"7"`},
		"empty return value":       {`""`, soap(at("item")), ``},
		"JSON Lines":               {"{\"a\":1}\r\n\r\n{\"a\":2}", in(job.FormatJSONLines, at("")), `{"a":1} {"a":2}`},
		"CSV":                      {"a,b\r\n1,\"x,\"\"y\"\"\"\r\n", in(job.FormatCSV, at("")), `{"a":"1","b":"x,\"y\""}`},
		"CSV with semicolons":      {"a;b\n1;2", semicolons, `{"a":"1","b":"2"}`},
		"text":                     {`{"ok":false`, in(job.FormatText, at("")), `"{\"ok\":false"`},
		"record with a status":     {`{"id":1,"status":"failed"}`, at(""), `{"id":1,"status":"failed"}`},
		"no errors":                {`{"code":0,"error":null,"errors":[ ],"data":[]}`, at("data"), ``},
		"successWhen decides":      {`{"code":500,"data":[1]}`, withSuccessWhen, `1`},
	} {
		if got, err := records(c.body, c.endpoint); got != c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestBadReplies(t *testing.T) {
	checked := at("data")
	checked.SuccessWhen = &job.Condition{Path: job.Path{"code"}, Equals: "200"}
	for _, c := range []struct {
		body     string
		endpoint job.Endpoint
		want     string
	}{
		{``, at(""), "empty"},
		{`<html>`, at(""), "HTML"},
		{"id,title\n1,a", job.Endpoint{Format: job.FormatCSV, CSVPositions: []string{"id", "name"}}, `has "id" but not "name"`},
		{"1;a", job.Endpoint{Format: job.FormatCSV, CSVPositions: []string{"id", "name"}}, "check csvDelimiter"},
		{`<error code="500"/>`, in(job.FormatXML, at("")), `error in "code"`},
		{`{"data":[{"a":1},`, at("data"), "cut short"},
		{`{"data":[1,]}`, at("data"), "at byte 12"},
		{"{}\n{}", at(""), "jsonl"},
		{strings.Repeat("[", 1<<20), at(""), "more than 512 levels"},
		{`{"d":"` + strings.Repeat("[", 1<<20) + `"}`, at("d"), "more than 512 levels"},
		{`{"d":"[{\"a\":1},"}`, at("d"), "cut short"},
		{`{"rows":[]}`, at("data"), `no records at "data"`},
		{`{"data":null}`, at("data"), "no records"},
		{`{"data":{}}`, at("data"), "no records"},
		{`{"data":"please log in"}`, at("data"), "no records"},
		{`{"msg":{"total":3}}`, field("rows", at("msg")), "no records"},
		{`{"ok":false,"error":"not_authed"}`, at(""), `error in "ok"`},
		{`{"message":"Not allowed","status":403}`, at(""), `error in "status"`},
		{`{"success":"false","data":[1]}`, at("data"), `error in "success"`},
		{`{"code":500,"data":[]}`, at("data"), `error in "code"`},
		{`{"meta":{"code":401},"data":[]}`, at("data"), `error in "code"`},
		{`{"errcode":40001,"data":[]}`, at("data"), `error in "errcode"`},
		{`{"data":{"n":[1]},"errors":[{"message":"x"}]}`, at("data.n"), `error in "errors"`},
		{`{"code":0,"data":[1]}`, checked, `"code" is not 200`},
		{`{"data":[1],"data":[2]}`, at("data"), `second list of records at "data"`},
		{`{"d":{"r":[]},"d":{"r":[2]}}`, at("d.r"), `second list of records at "d->r"`},
		{`{"data":[1]}`, checked, `has no "code"`},
		{`<r><l>`, in(job.FormatXML, at("r.l")), "not valid XML"},
		{`<oops><why>busy</why></oops>`, in(job.FormatXML, at("i")), "no records"},
		{`<r><n>0</n></r>`, in(job.FormatXML, at("r.l.i")), "no records"},
		{`<r><item><a/></item><item><a/></item></r>`, in(job.FormatXML, at("r.itme")), "no records"},
		{`<r><item><a/></item></r>`, in(job.FormatXML, at("r.itme")), "no records"},
		{`<r><code>500</code><l/></r>`, in(job.FormatXML, at("r.l.i")), `error in "code"`},
		{"{\"a\":1}\n{\"a\":", in(job.FormatJSONLines, at("")), "line 2"},
		{"{\"a\":1}\n{\"error\":\"timeout\"}", in(job.FormatJSONLines, at("")), `error in "error"`},
		{"a,b\n1", in(job.FormatCSV, at("")), "line 2"},
		{"a,a\n1,2", in(job.FormatCSV, at("")), `"a" twice`},
		{"<html>Sign in</html>", in(job.FormatCSV, at("")), "not CSV"},
	} {
		if got, err := records(c.body, c.endpoint); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %s, %v; want an error with %q", c.body, got, err, c.want)
		}
	}
}

func TestValue(t *testing.T) {
	d, err := reply.Read(`{"data":[{"n":4}],"meta":"{\"total\":7}","@odata.count":9}`, at("data"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"meta.total": "7", "data.0.n": "4", "@odata.count": "9", "none": ""} {
		if got := d.Value(strings.Split(path, ".")).Raw; got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"d":{"r":[1,-0.5e+3,"\u00e9\n",true,null,{}]}}`, `{"d":"{\"r\":[1]}"}`, `[{"d":[]}]`, "a,b\n1,2", "<d><r>1</r></d>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if wrapped := "[" + body + "]"; strings.Count(body, "[")+strings.Count(body, "{") < reply.MaxDepth {
			if _, err := reply.Read(wrapped, at("")); (err == nil) != json.Valid([]byte(wrapped)) {
				t.Fatalf("encoding/json disagrees with %v", err)
			}
		}
		for _, format := range []job.Format{job.FormatJSON, job.FormatJSONLines, job.FormatCSV, job.FormatXML, job.FormatText} {
			d, err := reply.Read(body, in(format, field("r", at("d"))))
			if err != nil {
				continue
			}
			_, _, _ = d.Failure(), d.Status(), d.NextField()
			found, err := d.Records()
			if errors.Is(err, reply.ErrNoRecords) && len(found) > 0 {
				t.Fatalf("%s: records beside %v", format, err)
			}
			for _, text := range append(found, d.JSON) {
				if !json.Valid([]byte(text)) {
					t.Fatalf("%s gave %q", format, text)
				}
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	var list []string
	for id := range 1000 {
		list = append(list, fmt.Sprintf(`{"id":%d,"name":"Device %[1]d","price":12.50,"on":true,"at":"2027-01-02T03:04:05Z","note":"%s","area":{"id":7,"name":"North"}}`, id, strings.Repeat("text ", 36)))
	}
	body := `{"code":0,"data":[` + strings.Join(list, ",") + `],"total":1000}`
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		d, err := reply.Read(body, at("data"))
		if err != nil || d.Failure() != nil || d.Value(job.Path{"total"}).Int() != 1000 {
			b.Fatal(err)
		}
	}
}

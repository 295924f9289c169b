package source_test

import (
	"cmp"
	"flag"
	"fmt"
	"html"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/source"
	"ferry/shared/source/sourcetest"
)

// TestMain fixes the seed. -rapid.seed=0 explores.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// run is a reader of an API whose records are at "data".
type run struct{ *sourcetest.Run }

// newRun takes one of the readers and its paging keys, if any. For SOAP, an answer is sent as the result of an operation.
func newRun(t sourcetest.Tester, reader, keys string, answer func(*http.Request, http.Header) (int, string)) *run {
	api := sourcetest.Handle(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("wsdl") {
			http.ServeFile(w, r, "testdata/list.wsdl")
			return
		}
		status, text := answer(r, w.Header())
		if reader == soapReader {
			text = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><n:listResponse xmlns:n="urn:list"><return>` +
				html.EscapeString(text) + `</return></n:listResponse></s:Body></s:Envelope>`
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	})
	name, request := "restapireader", `"url":"%s/","requestMode":"get","dataSubject":"${data}"`
	switch reader {
	case httpReader:
		name, request = "httpreader", `"httpUrl":"%s/","resultChannel":"data","column":["id"]`
	case soapReader:
		name, request = "httpreader", `"httpUrl":"%s/soap?wsdl","requestType":"webservice","wsMethod":"list","resultChannel":"data","column":["id"]`
	}
	file, err := jobfile.Parse(fmt.Appendf(nil, `{"job":{"content":[{"writer":{"name":"streamwriter"},"reader":{"name":%q,"parameter":{%s,%s}}}]}}`,
		name, fmt.Sprintf(request, api.URL), cmp.Or(keys, `"checkTotal":true`)), jobfile.Options{Name: "test"})
	if err != nil {
		t.Fatalf("%v", err)
	}
	api.Options = source.Options{Keyed: true, Key: []job.Path{{"id"}}, Requests: 1}
	return &run{&sourcetest.Run{API: api, Reader: file.Job.Sync.Reader}}
}

// attempt reads on to the end or to an error. It opens the source anew after each of the pages that it is given, counted from 1.
func (r *run) attempt(pauses ...int) error {
	const largestPosition = 5000
	before := len(r.Pages)
	return r.Read(func() bool {
		if len(r.Position) > largestPosition {
			r.T.Fatalf("the position has %d bytes", len(r.Position))
		}
		return slices.Contains(pauses, len(r.Pages)-before)
	}).Err
}

func (r *run) ids() []int {
	return collect.Map(r.IDs(), func(id string) int { return int(gjson.Parse(id).Int()) })
}

// hasAll reports whether each of so many records was loaded once, in any order.
func (r *run) hasAll(count int) bool {
	for i, id := range slices.Sorted(slices.Values(r.ids())) {
		if id != i {
			return false
		}
	}
	return len(r.ids()) == count
}

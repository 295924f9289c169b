package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/job"
)

// raw answers with bytes that net/http would not send, and hangs up.
func raw(text string) handler {
	return func(w http.ResponseWriter, _ seen, _ int) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, text)
			conn.Close()
		}
	}
}

func status(code int, header ...string) handler {
	return func(w http.ResponseWriter, _ seen, _ int) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
	}
}

func firstThen(times int, first, then handler) handler {
	return func(w http.ResponseWriter, r seen, number int) {
		if number <= times {
			first(w, r, number)
		} else {
			then(w, r, number)
		}
	}
}

func TestTransientFailuresAreRetried(t *testing.T) {
	for name, failure := range map[string]handler{
		"408": status(408), "429": status(429), "500": status(500), "503": status(503),
		"spent quota":    status(403, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "2"),
		"hang-up":        raw(""),
		"short body":     raw("HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n[1,2]"),
		"no last chunk":  raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n[1,2]\r\n"),
		"cut, no length": raw("HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{\"a\":[{}"),
		"cut gzip":       raw("HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x00"),
		"silent":         func(_ http.ResponseWriter, r seen, _ int) { <-r.Context().Done() },
		"silent mid-body": func(w http.ResponseWriter, r seen, _ int) {
			fmt.Fprint(w, "[")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, api := newWorld(t), serve(t, firstThen(1, failure, answer("whole")))
			reply, err := w.client(job.Client{Timeout: time.Second}, api.URL).Do(t.Context(), Request{Method: "POST", URL: api.URL, Params: `{"a":1}`})
			must.Do(t, err)
			equal(t, "body", reply.Body, "whole")
			equal(t, "throttled", reply.Throttled, name == "429" || name == "503" || name == "spent quota")
			equal(t, "repeated body", api.requests()[1].body, `{"a":1}`)
		})
	}
}

func TestTriesAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		failure handler
		request Request
		tries   int
	}{
		"HTTP 500":          {status(500), Request{}, maxTries},
		"HTTP 429":          {status(429), Request{}, maxTriesThrottled},
		"HTTP 404":          {status(404), Request{}, 1},
		"HTTP 502":          {status(502), Request{Final: func(Reply) bool { return true }}, 1},
		"HTTP 503":          {status(503, "Retry-After", "600"), Request{Once: true}, 1},
		"connection closed": {raw(""), Request{}, maxTries},
	} {
		w, api := newWorld(t), serve(t, c.failure)
		c.request.URL = api.URL
		_, err := w.client(job.Client{}, api.URL).Do(t.Context(), c.request)
		fails(t, err, name)
		equal(t, name+": tries", len(api.requests()), c.tries)
		equal(t, name+": looks like the end of a source", errors.Is(err, io.EOF), false)
		_, isStatus := errors.AsType[*StatusError](err)
		equal(t, name+": is a status", isStatus, name[0] == 'H')
	}
}

func TestKindsOfFailure(t *testing.T) {
	for name, c := range map[string]struct {
		failure handler
		want    fault.Kind
	}{
		"401":               {status(401), fault.BadCredential},
		"403":               {status(403), fault.BadCredential},
		"403 for its rate":  {status(403, "Retry-After", "1"), ""},
		"404":               {status(404), fault.NotFound},
		"a spent token":     {saying(400, `{"error":"invalid_grant"}`), fault.BadCredential},
		"words in a record": {saying(400, `{"message":"no field invalid_client"}`), ""},
	} {
		api := serve(t, c.failure)
		_, err := get(t, newWorld(t).client(job.Client{}, api.URL), api.URL)
		equal(t, name, fault.Explain(err).Kind, c.want)
	}
}

func TestUnreachable(t *testing.T) {
	w, api := newWorld(t), serve(t, answer(""))
	api.Close()
	_, err := get(t, w.client(job.Client{}, api.URL), api.URL+"/?token=canary")
	fails(t, err, "failed 3 times")
	fails(t, err, "refused")
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7": 7 * time.Second, "0.503": 503 * time.Millisecond, " 5, 5": 5 * time.Second, "20s": 20 * time.Second,
		"Mon, 01 Mar 2027 02:00:09 GMT": 9 * time.Second, "Monday, 01-Mar-27 02:00:09 GMT": 9 * time.Second,
		"Mon Mar  1 02:00:09 2027": 9 * time.Second, "Mon, 1 Mar 2027 10:00:09 +0800": 9 * time.Second, "2027-03-01T02:00:09Z": 9 * time.Second,
		fmt.Sprint(start.Unix() + 9): 9 * time.Second, fmt.Sprint(start.UnixMilli() + 9000): 9 * time.Second,
		"Mon, 01 Mar 2027 01:00:00 GMT": 0, "-3": 0, "NaN": 0, "soon": 0, "1e300": longestWait,
	} {
		// The client's clock is an hour out, which the Date header makes up for.
		got, _ := retryAfter(http.Header{"Retry-After": {text}, "Date": {start.Format(http.TimeFormat)}}, start.Add(time.Hour))
		equal(t, text, got, want)
	}
}

func FuzzRetryAfter(f *testing.F) {
	for _, seed := range []string{"1", "0.5", "Mon, 01 Mar 2027 02:00:09 GMT", "+Inf", "9999999h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if pause, _ := retryAfter(http.Header{"Retry-After": {text}}, start); pause < 0 || pause > longestWait {
			t.Errorf("%q gives %s", text, pause)
		}
	})
}

func TestShortWaitsAreSleptAndLongOnesHandedBack(t *testing.T) {
	w := newWorld(t)
	api := serve(t, firstThen(1, status(429, "Retry-After", "7"), status(429, "Retry-After", "3600")))
	_, err := get(t, w.client(job.Client{}, api.URL), api.URL+"?key=canary")
	wait, ok := errors.AsType[*fault.Wait](err)
	if !ok {
		t.Fatal(err)
	}
	equal(t, "until", wait.Until, start.Add(7*time.Second+time.Hour))
	fails(t, wait, "HTTP 429")
}

func TestRateLimit(t *testing.T) {
	for name, want := range map[string]time.Duration{"": 4500 * time.Millisecond, "vendor/one": 9500 * time.Millisecond} {
		w, api := newWorld(t), serve(t, answer(""))
		spec := job.Client{RateLimit: job.RateLimit{PerSecond: 2, Name: name}}
		clients := []*Client{w.client(spec, api.URL), w.client(spec, api.URL)}
		for i := range 20 {
			_, err := get(t, clients[i%2], api.URL)
			must.Do(t, err)
		}
		equal(t, "time for 20 requests by two jobs under the name "+name, w.clock.Now().Sub(start), want)
	}
}

func TestSharedLimitIsBookedInTurns(t *testing.T) {
	w, api := newWorld(t), serve(t, answer(""))
	files := &faultyFiles{Store: w.files}
	w.files = files
	c := w.client(job.Client{RateLimit: job.RateLimit{PerSecond: 100, Name: "vendor"}}, api.URL)
	for range 100 {
		_, err := get(t, c, api.URL)
		must.Do(t, err)
	}
	equal(t, "time", w.clock.Now().Sub(start), 990*time.Millisecond)
	equal(t, "writes", files.conditional.Load(), 2)
}

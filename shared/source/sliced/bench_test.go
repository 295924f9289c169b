package sliced_test

import (
	"net/http"
	"testing"
	"time"

	"ferry/shared/source/sourcetest"
)

// BenchmarkWindows reads two years from a cursor API that takes 100 ms, with 16 requests in flight.
// A serial read would take that long for each request.
func BenchmarkWindows(b *testing.B) {
	const latency, size = 100 * time.Millisecond, 100
	for name, pagesOf := range map[string]func(day int) int{
		"even":   func(int) int { return 3 },
		"skewed": func(day int) int { return map[bool]int{true: 21, false: 1}[day%10 == 0] }, // A tenth of the days have 70% of the records.
	} {
		b.Run(name, func(b *testing.B) {
			a := sourcetest.Serve(b, func(r *http.Request, _ string) (int, string) {
				time.Sleep(latency)
				from, _ := time.Parse(time.RFC3339, r.FormValue("from"))
				return cursorPage(r, upTo(size*pagesOf(int(from.Unix()/86400))), size, "")
			})
			a.Options.Requests = 16
			for b.Loop() {
				if r := a.Start(inWindows + byCursor + `, "window": {"from": "2025-01-01", "step": "1d"}`).Read(sourcetest.Never); r.Err != nil {
					b.Fatal(r.Err)
				}
			}
			b.ReportMetric(float64(len(a.Requests()))*latency.Seconds()/b.Elapsed().Seconds(), "x-serial")
		})
	}
}

// Package gcpace suits garbage collection to a load.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Start sets the pace for the rest of the process, unless the user has set GOGC.
var Start = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		keepPace()
	}
})

// keepPace lets the heap grow to 22 MB, which a small job never reaches, and past that by 30% of what is live: it is
// mostly text, and so cheap to collect. Go has no such floor, so the percentage is worked out again after each collection.
func keepPace() {
	const (
		floor   = 22 << 20
		least   = 30
		atFloor = 550 // Go's own smallest heap is 4 MB at 100%.
	)
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), 1)
	debug.SetGCPercent(int(min(max(100*(floor-live)/live, least), atFloor)))
	runtime.AddCleanup(new(*int), func(struct{}) { keepPace() }, struct{}{})
}

package main

import (
	"fmt"
	"slices"
	"time"

	"ferry/shared/base/collect"
)

// The groups that a command line can name.
const (
	core = "core" // What the targets are judged by.
	wide = "wide" // Other shapes and features.
	huge = "huge" // What takes minutes.
)

// workload is a load, the sizes to run it at, and who runs it.
type workload struct {
	name, group string
	load
	sizes      []int
	contenders []contender // Ferry alone when nil.
	turns      int         // In each round, for a workload that is over in a moment.
}

func (w *workload) at(size int) load {
	l := w.load
	l.records = size
	return l
}

func workloads() []*workload {
	const latency = 50 * time.Millisecond
	plain := shipments()
	pages := func(s *shape, size int) dataset { return dataset{shape: s, pageSize: size} }
	bulk, small := pages(plain, 1000), pages(plain, 100)
	changed, soap, packed := bulk, bulk, bulk
	changed.edition, soap.soap, packed.gzip = 1, true, true
	reload := changed
	reload.fewChanged = true
	reloadText := reload
	reloadText.shape = textKeys()
	full, usual := []int{500_000}, []int{10_000, 100_000}
	return []*workload{
		{name: "bulk", group: core, load: load{dataset: bulk}, sizes: full, contenders: []contender{ferry, bento, loadLimit, deployed}},
		{name: "no-infile", group: core, load: load{dataset: bulk, noInfile: true}, sizes: full, contenders: []contender{ferry, upsertLimit}},
		{name: "changed", group: core, load: load{dataset: changed}, sizes: full, contenders: []contender{ferry, bento, upsertLimit}},
		{name: "reload", group: core, load: load{dataset: reload}, sizes: full, contenders: []contender{ferry, bento, deployed}},
		{name: "reload-text", group: core, load: load{dataset: reloadText}, sizes: full, contenders: []contender{ferry, bento, deployed}},
		{name: "deletes", group: core, load: load{dataset: reload, reader: byCursor}, sizes: full, contenders: []contender{ferry, ferryDeleting}},
		{name: "deletes-no-total", group: core, load: load{dataset: reload, reader: byCursor + `, "checkTotal": false`}, sizes: full, contenders: []contender{ferryDeleting}},
		{name: "dirty-ferry", group: core, load: load{dataset: pages(spoilt("unknown", ""), 1000)}, sizes: full},
		{name: "dirty-mysql", group: core, load: load{dataset: pages(spoilt("-1", ", CHECK (customer_id >= 0)"), 1000)}, sizes: full},
		{name: "api-16", group: core, load: load{dataset: small, latency: latency, inFlight: 16}, sizes: []int{50_000}, contenders: []contender{ferry, bento, latencyLimit}},
		{name: "api-64", group: core, load: load{dataset: small, latency: latency, inFlight: 64}, sizes: []int{50_000}, contenders: []contender{ferry, bento, latencyLimit}},
		{name: "small", group: core, load: load{dataset: small}, sizes: []int{200}, contenders: []contender{ferry, bento, deployed}, turns: 5},
		{name: "plain", group: core, load: load{dataset: bulk}, sizes: usual},
		{name: "soap", group: core, load: load{dataset: soap, reader: bySOAP}, sizes: usual},
		{name: "transform-sql", group: core, load: load{dataset: bulk, transformSQL: shipmentSQL}, sizes: usual},
		{name: "restapireader", group: core, load: load{dataset: bulk, reader: byPolling}, sizes: usual},
		{name: "fan-out", group: core, load: load{dataset: pages(plain, 1), reader: bySet, latency: latency, inFlight: 64}, sizes: []int{500, 5000}, contenders: []contender{ferry, latencyLimit}},
		{name: "cold-start", group: core, load: load{dataset: small}, sizes: []int{1}, contenders: []contender{coldStart}, turns: 5},

		{name: "200-columns", group: wide, load: load{dataset: pages(manyColumns(), 200)}, sizes: []int{2000, 20_000}, contenders: []contender{ferry, loadLimit}},
		{name: "long-text", group: wide, load: load{dataset: pages(longText(), 100)}, sizes: []int{500, 5000}},
		{name: "deep-nesting", group: wide, load: load{dataset: pages(deeplyNested(), 1000)}, sizes: []int{5000, 50_000}},
		{name: "random-keys", group: wide, load: load{dataset: pages(randomKeys(), 1000)}, sizes: usual, contenders: []contender{ferry, loadLimit}},
		{name: "repeated-keys", group: wide, load: load{dataset: pages(repeatedKeys(), 1000)}, sizes: usual},
		{name: "gzip-tls", group: wide, load: load{dataset: packed, tls: true}, sizes: usual},
		{name: "cursor", group: wide, load: load{dataset: bulk, reader: byCursor}, sizes: usual},
		{name: "offset", group: wide, load: load{dataset: bulk, reader: byOffset}, sizes: usual},
		{name: "link", group: wide, load: load{dataset: bulk, reader: byLink}, sizes: usual},
		{name: "keyset", group: wide, load: load{dataset: bulk, reader: byKeyset}, sizes: usual},
		{name: "parent-child", group: wide, load: load{dataset: pages(plain, 10), reader: byParent}, sizes: usual},
		{name: "far-database", group: wide, load: load{dataset: bulk, distance: 5 * time.Millisecond}, sizes: []int{200, 10_000, 100_000}},
		{name: "far-no-infile", group: wide, load: load{dataset: bulk, distance: 5 * time.Millisecond, noInfile: true}, sizes: usual},
		{name: "apply", group: wide, load: load{dataset: small}, sizes: []int{20, 200}, contenders: []contender{applyJobs}},
		{name: "backfill", group: wide, load: load{dataset: small}, sizes: []int{36, 365}, contenders: []contender{backfillDays}},

		{name: "five-million", group: huge, load: load{dataset: bulk}, sizes: []int{5_000_000}, contenders: []contender{ferry, ferryDeleting}},
		{name: "five-million-deletes", group: huge, load: load{dataset: reload, reader: byCursor}, sizes: []int{5_000_000}, contenders: []contender{ferry, ferryDeleting, deleting(deployed)}},
		{name: "schedules", group: huge, load: load{dataset: small}, sizes: []int{1000, 10_000}, contenders: []contender{expandSchedules}},
		{name: "runs", group: huge, load: load{dataset: small}, sizes: []int{10_000, 100_000}, contenders: []contender{listRuns}},
	}
}

// choose returns the trials of the workloads and groups with these names. The rivals are other builds of ferry.
func choose(names, rivals []string) ([]*trial, error) {
	all := workloads()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(w *workload) bool { return w.name == name || w.group == name }) {
			return nil, fmt.Errorf("there is no workload or group %q: -help lists them", name)
		}
	}
	var trials []*trial
	for _, w := range all {
		if !slices.Contains(names, w.name) && !slices.Contains(names, w.group) {
			continue
		}
		if w.contenders == nil {
			w.contenders = []contender{ferry}
		}
		for _, program := range rivals {
			if w.contenders[0].name == ferry.name {
				w.contenders = append(w.contenders, ferryAt(program))
			}
		}
		for _, size := range w.sizes {
			for _, who := range w.contenders {
				trials = append(trials, &trial{workload: w, size: size, contender: who})
			}
		}
	}
	return trials, nil
}

// keepContenders returns the trials of the contenders with these names, each of which must have one.
func keepContenders(trials []*trial, names []string) ([]*trial, error) {
	present := collect.Distinct(collect.Map(trials, func(t *trial) string { return t.contender.name }))
	for _, name := range names {
		if !slices.Contains(present, name) {
			return nil, fmt.Errorf("-by: these workloads have no contender %q: choose from %q", name, present)
		}
	}
	return slices.DeleteFunc(trials, func(t *trial) bool { return !slices.Contains(names, t.contender.name) }), nil
}

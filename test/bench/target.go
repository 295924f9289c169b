package main

import "time"

// target is a bound on a figure, or on the ratio of two.
type target struct {
	goal     string
	measure  func(runs) float64
	of, over entry // Over is zero for a figure by itself.
	bound    float64
	atLeast  bool
	unit     string
}

// entry names the trial of a workload's largest size.
type entry struct{ workload, contender string }

func inMilliseconds(of func(usage) time.Duration) func(runs) float64 {
	return func(r runs) float64 { return float64(median(r, of)) / float64(time.Millisecond) }
}

func megabytes(r runs) float64 { return float64(median(r, peakKiB)) / 1024 }

func targets() []target {
	wallTime, cpuTime := inMilliseconds(wall), inMilliseconds(cpu)
	ours := func(workload string) entry { return entry{workload, ferry.name} }
	within := func(bound float64, goal string, measure func(runs) float64, workload string, over entry) target {
		return target{goal: workload + ": " + goal, measure: measure, of: ours(workload), over: over, bound: bound, unit: "x"}
	}
	faster := func(bound float64, workload string) target {
		return target{goal: workload + ": speed against Bento", measure: wallTime, of: entry{workload, bento.name}, over: ours(workload), bound: bound, atLeast: true, unit: "x"}
	}
	return []target{
		within(0.25, "CPU against Bento", cpuTime, "bulk", entry{"bulk", bento.name}),
		{goal: "bulk: memory", measure: megabytes, of: ours("bulk"), bound: 64, unit: " MB"},
		{goal: "five-million: memory", measure: megabytes, of: ours("five-million"), bound: 64, unit: " MB"},
		{goal: "five-million-deletes: memory", measure: megabytes, of: entry{"five-million-deletes", ferryDeleting.name}, bound: 64, unit: " MB"},
		faster(2, "bulk"),
		faster(4, "reload"),
		within(0.25, "MySQL's CPU against Bento", inMilliseconds(mysqlCPU), "reload", entry{"reload", bento.name}),
		faster(3, "reload-text"),
		{goal: "deletes: time against the same without", measure: wallTime, of: entry{"deletes", ferryDeleting.name}, over: ours("deletes"), bound: 1.2, unit: "x"},
		within(1.15, "time against the upserts alone", wallTime, "no-infile", entry{"no-infile", upsertLimit.name}),
		within(1.15, "time against the upserts alone", wallTime, "changed", entry{"changed", upsertLimit.name}),
		within(1.15, "time against latency alone", wallTime, "api-16", entry{"api-16", latencyLimit.name}),
		faster(1.8, "api-64"),
		faster(2, "small"),
		within(1.3, "time against bulk", wallTime, "dirty-ferry", ours("bulk")),
		within(1.3, "time against bulk", wallTime, "dirty-mysql", ours("bulk")),
		within(4, "CPU against plain", cpuTime, "soap", ours("plain")),
		within(1.5, "CPU against plain", cpuTime, "transform-sql", ours("plain")),
		within(1.2, "CPU against plain", cpuTime, "restapireader", ours("plain")),
		within(1.2, "time against latency alone", wallTime, "fan-out", entry{"fan-out", latencyLimit.name}),
		{goal: "cold-start: exec to handler", measure: wallTime, of: entry{"cold-start", coldStart.name}, bound: 100, unit: " ms"},
	}
}

func (e entry) find(trials []*trial) (found *trial) {
	for _, t := range trials {
		if t.workload.name == e.workload && t.contender.name == e.contender {
			found = t
		}
	}
	return found
}

// judge returns the target's figure, if its trials were run.
func (t target) judge(trials []*trial) (figure float64, met, measured bool) {
	of, over := t.of.find(trials), t.over.find(trials)
	if of == nil || over == nil && t.over != (entry{}) {
		return 0, false, false
	}
	if figure = t.measure(of.runs); over != nil {
		figure /= t.measure(over.runs)
	}
	if t.atLeast {
		return figure, figure >= t.bound, true
	}
	return figure, figure <= t.bound, true
}

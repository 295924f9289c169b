package control

import (
	"testing"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/run"
)

func TestMatcher(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "a", true}, {"or%", "orders", true}, {"*der*", "orders", true}, {"order", "orders", false},
		{"订?", "订单", true}, {"a?", "a", false}, {"a.b", "axb", false}, {"a_b", "axb", false}, {`(\%`, `(\x`, true},
	} {
		if got := Matcher(c.pattern)(c.name); got != c.want {
			t.Errorf("%q against %q: got %t", c.pattern, c.name, got)
		}
	}
}

func TestHealth(t *testing.T) {
	t.Parallel()
	succeeded, failed := &run.Run{State: run.Succeeded}, &run.Run{State: run.Failed}
	for i, c := range []struct {
		newestFirst []*run.Run
		want        Health
	}{
		{nil, Idle},
		{[]*run.Run{{State: run.Running}, succeeded, failed}, OK},
		{[]*run.Run{{State: run.Succeeded, Late: true}}, OK},
		{[]*run.Run{{State: run.Skipped}, {State: run.Waiting, Late: true}, succeeded}, Late},
		{[]*run.Run{{State: run.Queued}, {State: run.Cancelled}, failed, succeeded}, Failing},
	} {
		if got, _ := health(c.newestFirst, false, time.Time{}); got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestParameterSetsTakePartInCycles(t *testing.T) {
	t.Parallel()
	g := graph{
		"list":    {Key: run.Key{ID: "list"}, Publishes: "ids", JobSnapshot: run.JobSnapshot{Sets: []string{"ids"}}},
		"details": {Key: run.Key{ID: "details"}, JobSnapshot: run.JobSnapshot{Sets: []string{"ids"}, Policy: job.Policy{DependsOn: []string{"list"}}}},
	}
	if err := g.checkCycles(g.names()); err != nil {
		t.Errorf("a job that reads its own set, and a doubled link: %v", err)
	}
	g["details"].Policy.DependsOn, g["list"].Policy.DependsOn = nil, []string{"details"}
	if err := g.checkCycles([]string{"list"}); !fault.IsInvalid(err) {
		t.Errorf("a producer that waits for its consumer: %v", err)
	}
}

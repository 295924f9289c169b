package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// point is a kind of moment at which a fault can strike.
type point string

const (
	atStatement point = "statement"
	atCommit    point = "COMMIT"
	atRows      point = "write of rows"
	atCompare   point = "read of rows to compare"
	atSnapshot  point = "read of the whole table"
	atHook      point = "hook or DDL"
	atLoadData  point = "LOAD DATA"
	atPage      point = "API request"
	atTable     point = "dynamodb"
	atBucket    point = "s3"
	atTopic     point = "sns"
	atRole      point = "sts"
	atSecret    point = "ssm"
	atLambda    point = "lambda"
	atInvoke    point = "delivery of an invoke"
)

// harm is what a fault does. "Before" and "after" say whether the statement or call takes effect.
type harm string

const (
	killBefore   harm = "kill before"
	killAfter    harm = "kill after"
	freezeBefore harm = "freeze before" // The statement is delivered late, when the runner wakes.
	freezeAfter  harm = "freeze after"
	cutBefore    harm = "cut before"
	cutAfter     harm = "cut after"
	strand       harm = "strand the session at"
	crash        harm = "crash MySQL at"
	restart      harm = "restart MySQL at"
	fail         harm = "fail"
	throttle     harm = "throttle"
	outage       harm = "refuse"
	outOfTime    harm = "use up the invocation at"
	drop         harm = "drop"
	double       harm = "double"
)

// fault is a harm done at some consecutive moments of one kind.
type fault struct {
	harm  harm
	at    point
	nth   int // From 1.
	times int

	// For a freeze.
	wakeAt    int           // The successor's commit at which the runner wakes; 0 for when all has ended.
	unknowing time.Duration // How long DynamoDB then keeps from it that it has lost its lease, unless it commits first.
}

func (f fault) String() string {
	text := fmt.Sprintf("%s %s %d", f.harm, f.at, f.nth)
	if f.times > 1 {
		text += fmt.Sprintf(" to %d", f.nth+f.times-1)
	}
	if f.wakeAt > 0 {
		text += fmt.Sprintf(" and wake %d commits later", f.wakeAt)
	}
	return text + ";"
}

// schedule is all that goes wrong in one trial.
type schedule struct {
	faults []fault
	lag    bool // The table's indexes are up to a minute behind.
}

var (
	inMySQL = []point{atStatement, atCommit, atCommit, atRows, atCompare, atSnapshot, atHook}
	inAWS   = []point{atTable, atTable, atBucket, atBucket, atTopic, atRole, atSecret, atLambda}
)

// repertoire is what schedules are drawn from: a line, then one of its harms and one of its points.
var repertoire = []struct {
	harms  []harm
	points []point
	times  int // At most.
}{
	{[]harm{killBefore, killAfter}, inMySQL, 1},
	{[]harm{killBefore, killAfter}, append([]point{atPage}, inAWS...), 1},
	{[]harm{freezeBefore, freezeAfter}, inMySQL, 1},
	{[]harm{freezeAfter}, []point{atPage, atBucket, atTable}, 1},
	{[]harm{cutBefore, cutAfter, cutAfter, strand}, inMySQL, 3},
	{[]harm{fail, throttle, outage, outage, cutAfter}, inAWS, 3},
	{[]harm{fail, cutBefore, outOfTime, outOfTime}, []point{atPage}, 1},
	{[]harm{drop, double}, []point{atInvoke}, 4},
}

// restartEvery keeps the faults that need a server of their own rare, as starting one costs more than ten trials.
const restartEvery = 40

// draw makes a seed's schedule, for a job whose undisturbed run has so many moments of each kind.
func draw(seed int, moments map[point]int) schedule {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	s := schedule{lag: r.IntN(4) == 0}
	add := func(h harm, at point, times int) {
		f := fault{harm: h, at: at, nth: below(r.Uint64(), moments[at]) + 1, times: times}
		if h == freezeBefore || h == freezeAfter {
			f.wakeAt, f.unknowing = r.IntN(4), 300*time.Millisecond
		}
		s.faults = append(s.faults, f)
	}
	if seed%restartEvery == 1 {
		add(pick(r, []harm{crash, restart}), pick(r, []point{atCommit, atRows}), 1)
	}
	for want := 1 + r.IntN(4); len(s.faults) < want; {
		line := pick(r, repertoire)
		if at := pick(r, line.points); moments[at] > 0 {
			add(pick(r, line.harms), at, 1+r.IntN(line.times))
		}
	}
	return s
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// below returns a number below n that seldom changes when n does by a little, as the count of some moments varies.
func below(seed uint64, n int) int {
	r := rand.New(rand.NewPCG(seed, 1))
	for {
		if i := r.IntN(1 << 12); i < n {
			return i
		}
	}
}

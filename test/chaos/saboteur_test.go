package chaos

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"ferry/localstack/front"
	"ferry/localstack/mysqld"
	"ferry/localstack/mysqlproxy"
	"ferry/localstack/stack/stacktest"
)

// saboteur sees every statement, request, call and invoke, and carries out a schedule on them.
type saboteur struct {
	t      *testing.T
	stack  *stacktest.Stack
	server *mysqld.Server
	api    api
	down   sync.Mutex // Held while the server restarts.

	mu       sync.Mutex
	faults   []fault
	moments  map[point]int
	struck   []fault
	sleepers []*sleeper
	slow     context.Context // The runners' calls to DynamoDB wait for it to end.
	hurry    context.CancelFunc
}

// sleeper is a frozen runner.
type sleeper struct {
	pid       int
	wakeAt    int // As a count of all commits; 0 for never.
	unknowing time.Duration
	woken     chan struct{}
}

// arrive counts a moment, which may be of several kinds, and returns the fault that is due at it, if any.
func (s *saboteur) arrive(points ...point) (due fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range points {
		s.moments[at]++
		for _, f := range s.faults {
			if n := s.moments[at]; f.at == at && n >= f.nth && n < f.nth+f.times && due.harm == "" {
				due = f
			}
		}
	}
	if slices.Contains(points, atCommit) {
		s.hurry()
		s.wakeIf(func(z *sleeper) bool { return z.wakeAt == s.moments[atCommit] })
	}
	if due.harm != "" {
		s.struck = append(s.struck, due)
	}
	return due
}

// strike does the harms that befall the function which is calling.
func (s *saboteur) strike(f fault, function string) {
	switch f.harm {
	case killBefore, killAfter:
		for _, pid := range s.awake(function) {
			_ = s.stack.Lambda.Kill(pid) // It may have ended by itself.
		}
	case freezeBefore, freezeAfter:
		// Of several, the one that is not calling could be frozen between two invocations.
		if pids := s.awake(function); function == "Runner" && len(pids) == 1 {
			s.freeze(pids[0], f)
		}
	case outOfTime:
		s.stack.Clock.Advance(14*time.Minute + 10*time.Second)
	default:
	}
}

func (s *saboteur) awake(function string) (pids []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, running := range s.stack.Lambda.Running(s.stack.FunctionName(function)) {
		if !slices.ContainsFunc(s.sleepers, func(z *sleeper) bool { return z.pid == running.PID }) {
			pids = append(pids, running.PID)
		}
	}
	return pids
}

func (s *saboteur) freeze(pid int, f fault) {
	z := &sleeper{pid: pid, unknowing: f.unknowing, woken: make(chan struct{})}
	s.mu.Lock()
	if f.wakeAt > 0 {
		z.wakeAt = s.moments[atCommit] + f.wakeAt
	}
	s.sleepers = append(s.sleepers, z)
	_ = s.stack.Lambda.Freeze(pid) // Another fault may have killed it.
	s.mu.Unlock()
	if f.harm == freezeBefore {
		<-z.woken
	}
}

// wakeIf needs the lock to be held.
func (s *saboteur) wakeIf(chosen func(*sleeper) bool) {
	s.sleepers = slices.DeleteFunc(s.sleepers, func(z *sleeper) bool {
		if !chosen(z) {
			return false
		}
		s.hurry()
		s.slow, s.hurry = context.WithTimeout(s.t.Context(), z.unknowing)
		_ = s.stack.Lambda.Thaw(z.pid) // Lambda may have timed it out.
		close(z.woken)
		return true
	})
}

// wake thaws every frozen runner, and reports whether there was one.
func (s *saboteur) wake() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	some := len(s.sleepers) > 0
	s.wakeIf(func(*sleeper) bool { return true })
	return some
}

var (
	writesRows = regexp.MustCompile("^(INSERT|LOAD DATA)[^(]* (INTO|TABLE) [^ ]*(`items`|_new`)")
	isHook     = regexp.MustCompile("^(TRUNCATE|RENAME|DROP|CREATE|ALTER|INSERT INTO audit)")
)

func (s *saboteur) statement(text string) mysqlproxy.Action {
	points := []point{atStatement}
	switch {
	case text == "COMMIT":
		points = append(points, atCommit)
	case isHook.MatchString(text):
		points = append(points, atHook)
	case strings.Contains(text, "WHERE TRUE LIMIT") && strings.Contains(text, "CONCAT_WS"):
		points = append(points, atSnapshot)
	case strings.HasPrefix(text, "SELECT /* ferry */ CONCAT_WS"):
		points = append(points, atCompare)
	case writesRows.MatchString(text):
		points = append(points, atRows)
	}
	if strings.HasPrefix(text, "LOAD DATA") {
		points = append(points, atLoadData)
	}
	if strings.Contains(text, "secondRead") { // In a checkpoint, so all of the first read is committed.
		s.api.hidesMoved.Store(false)
	}
	f := s.arrive(points...)
	s.strike(f, "Runner")
	switch f.harm {
	case killBefore, cutBefore:
		return mysqlproxy.CutBefore
	case cutAfter:
		return mysqlproxy.CutAfter
	case strand:
		return mysqlproxy.Strand
	case crash, restart:
		s.down.Lock()
		defer s.down.Unlock()
		if f.harm == crash {
			s.server.Kill()
		}
		if err := s.server.Restart(s.t.Context()); err != nil {
			s.t.Error(err)
		}
	default:
	}
	return mysqlproxy.Pass
}

// whileUp keeps simulated hours from passing in the real seconds of a restart.
func (s *saboteur) whileUp(step func()) {
	s.down.Lock()
	defer s.down.Unlock()
	step()
}

func (s *saboteur) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f := s.arrive(atPage)
	s.strike(f, "Runner")
	switch f.harm {
	case fail:
		http.Error(w, "down", http.StatusBadGateway)
	case cutBefore:
		panic(http.ErrAbortHandler)
	default:
		s.api.ServeHTTP(w, r)
	}
}

var awsFaults = map[harm]front.Fault{
	killBefore: front.Outage, outage: front.Outage, fail: front.Fail, throttle: front.Throttle, cutAfter: front.LoseReply,
}

func (s *saboteur) call(c front.Call) front.Fault {
	function, isFunction := strings.CutSuffix(c.Caller.Name, "Role")
	switch {
	case !isFunction:
		return front.Pass
	case function == "Job" && c.Service == "sns":
		function = "OnComplete"
	case function == "Job":
		function = "Runner"
	case function == "Runner" && c.Service == "dynamodb":
		s.mu.Lock()
		slow := s.slow
		s.mu.Unlock()
		<-slow.Done()
	}
	f := s.arrive(point(c.Service))
	s.strike(f, function)
	return awsFaults[f.harm]
}

func (s *saboteur) copies(string, []byte) int {
	switch s.arrive(atInvoke).harm {
	case drop:
		return 0
	case double:
		return 2
	default:
		return 1
	}
}

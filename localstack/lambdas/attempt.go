package lambdas

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"ferry/localstack/wire"
)

// attempt is an invocation in progress. The service's lock guards process and frozen.
type attempt struct {
	event
	deadline time.Time // On the service's clock.
	cancel   context.CancelFunc
	process  *process
	frozen   bool
}

// start begins an attempt if there is room, and has ended called when it is over. The lock is held for both.
func (s *Service) start(e event, ended func(Invocation)) bool {
	if len(s.running) >= Concurrency || s.ctx.Err() != nil {
		return false
	}
	f := s.functions[e.function]
	ctx, cancel := context.WithTimeout(s.ctx, f.Timeout)
	a := &attempt{event: e, deadline: s.Clock.Now().Add(f.Timeout), cancel: cancel}
	s.running = append(s.running, a)
	s.wg.Go(func() {
		defer cancel()
		result := s.run(ctx, f, a)
		if s.Ended != nil {
			s.Ended(result)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running = slices.DeleteFunc(s.running, func(other *attempt) bool { return other == a })
		if a.frozen { // A signal takes a moment, in which the process has answered. It would never take another event.
			_ = a.process.handle.Kill() // It may have ended.
		} else if a.process != nil {
			s.idle[f.Name] = append(s.idle[f.Name], a.process)
		}
		ended(result)
		s.dispatch()
		s.announce()
	})
	return true
}

func (s *Service) run(ctx context.Context, f Function, a *attempt) Invocation {
	result := Invocation{Function: f.Name, Payload: a.payload}
	var err error
	switch {
	case f.Handler != nil:
		result.Reply, err = f.Handler(ctx, a.payload)
	case f.Path != "":
		if err = s.assign(f, a); err == nil {
			result.PID = a.process.pid
			result.Reply, result.Failed, err = a.process.invoke(ctx, a.payload, a.chain.extend(f.Name))
		}
	}
	if err != nil {
		result.Reply, result.Failed = wire.JSON(map[string]string{"errorMessage": err.Error()}).Body, true
	}
	return result
}

// assign gives the attempt a warm process, or else a new one.
func (s *Service) assign(f Function, a *attempt) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	warm := slices.DeleteFunc(s.idle[f.Name], (*process).hasExited)
	if last := len(warm) - 1; last >= 0 {
		a.process, s.idle[f.Name] = warm[last], warm[:last]
		return nil
	}
	s.idle[f.Name] = nil
	a.process, err = spawn(s.ctx, &s.wg, f, s.Log)
	return err
}

// Running returns the invocations of a function that have a process now, oldest first.
func (s *Service) Running(function string) []Invocation {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Invocation
	for _, a := range s.running {
		if a.function == function && a.process != nil {
			all = append(all, Invocation{Function: function, Payload: a.payload, PID: a.process.pid})
		}
	}
	return all
}

// Kill ends a running invocation's process as a crash would, and returns when it has gone.
func (s *Service) Kill(pid int) error {
	p, err := s.signal(pid, syscall.SIGKILL)
	if err == nil {
		<-p.exited
	}
	return err
}

// Freeze stops a running invocation's process until Thaw, Kill or its timeout.
func (s *Service) Freeze(pid int) error {
	_, err := s.signal(pid, syscall.SIGSTOP)
	return err
}

// Thaw lets a frozen process go on.
func (s *Service) Thaw(pid int) error {
	_, err := s.signal(pid, syscall.SIGCONT)
	return err
}

func (s *Service) signal(pid int, signal syscall.Signal) (*process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.running {
		if a.process != nil && a.process.pid == pid {
			a.frozen = signal == syscall.SIGSTOP
			s.announce()
			return a.process, a.process.handle.Signal(signal)
		}
	}
	return nil, fmt.Errorf("process %d is running no invocation", pid)
}

package paged

import "sync"

// workers runs each task at once, on an idle goroutine if there is one. A new goroutine has to grow
// its stack several times for a request, which is a tenth of the work for a small reply.
type workers struct {
	all   sync.WaitGroup
	tasks chan func()
	stop  chan struct{}
	once  sync.Once
}

func newWorkers() *workers { return &workers{tasks: make(chan func()), stop: make(chan struct{})} }

func (w *workers) run(task func()) {
	select {
	case w.tasks <- task:
	default:
		w.all.Go(func() { w.work(task) })
	}
}

func (w *workers) work(task func()) {
	for {
		task()
		select {
		case task = <-w.tasks:
		case <-w.stop:
			return
		}
	}
}

// wait waits for the tasks, also for those that they start, and ends the goroutines.
func (w *workers) wait() {
	w.once.Do(func() { close(w.stop) })
	w.all.Wait()
}

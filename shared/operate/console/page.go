package console

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
	"ferry/shared/run"
	"ferry/shared/run/store"
)

// How many seconds pass before a page is fetched again.
const (
	refreshLive  = 2
	refreshBusy  = 10
	refreshQuiet = 30
)

var errNoPage = errors.New("the console has no page at this address")

// visit is one request, with a Control whose warnings go on its page.
type visit struct {
	*http.Request
	control *control.Control

	mu       sync.Mutex
	messages []message
}

// message is a line above a page.
type message struct {
	Tone tone
	Text string
}

func (v *visit) say(t tone, text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.messages = append(v.messages, message{t, text})
}

// takeWarnings returns what has been said so far, which then does not go above the page.
func (v *visit) takeWarnings() (texts []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range v.messages {
		texts = append(texts, m.Text)
	}
	v.messages = nil
	return texts
}

// page is a template and what fills it, or else the place to go next.
type page struct {
	template string
	status   int
	next     string // The id of the job, run or backfill to redirect to.

	Title   string
	Job     string // For the trail in the header.
	Refresh int    // Zero for never.
	Body    any

	Stack, Owner string
	Now          time.Time
	Carried      []message // From the action that led here. They outlast a refresh.
	Messages     []message
}

func (s *Console) serve(build func(*visit) (page, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		own := *s.control
		v := &visit{Request: r, control: &own}
		own.Warn, own.Wording = func(text string) { v.say(toneWarn, text) }, wording
		p, err := build(v)
		if err != nil {
			p = errorPage(err)
		}
		if p.next != "" {
			status := http.StatusSeeOther
			if r.Header.Get("Sent-By") == "script" {
				status = http.StatusNoContent // A script would follow a redirect itself, and use up its messages.
			}
			http.Redirect(w, r, s.linkTo(p.next, "said", s.mailbox.leave(v.messages)), status)
			return
		}
		p.Stack, p.Owner, p.Now, p.Messages = own.Stack, own.Owner, own.Clock.Now(), v.messages
		p.Carried = s.mailbox.take(r.URL.Query().Get("said"))
		var html bytes.Buffer
		if err := s.pages.ExecuteTemplate(&html, p.template, p); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(cmp.Or(p.status, http.StatusOK))
		w.Write(html.Bytes())
	})
}

// linkTo returns the address of a job, a run or a backfill.
func (s *Console) linkTo(id string, pairs ...string) string {
	path := "/run"
	if (run.Key{ID: id}).IsJob() {
		path = "/job"
	}
	return s.link(path, append([]string{"id", id}, pairs...)...)
}

// linkToAction returns the address of an action on a job, a run or a backfill.
func (s *Console) linkToAction(action, id string, pairs ...string) string {
	return s.link("/do/"+action, append([]string{"id", id}, pairs...)...)
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errNoPage), errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case fault.IsInvalid(err):
		return http.StatusBadRequest
	}
	return http.StatusBadGateway
}

func errorPage(err error) page {
	p := page{template: "error.html", status: statusOf(err), Title: "That cannot be shown"}
	var advice string
	switch p.status {
	case http.StatusNotFound:
		p.Title, advice = "Not found", "The job may have been deleted, or the run may be older than the history that the deployment keeps."
	case http.StatusBadGateway:
		p.Title, p.Refresh = "The deployment cannot be read", refreshBusy
		advice = "This page keeps trying. If your AWS credentials have expired, renew them and start ferry ui again."
	}
	p.Body = struct{ Error, Advice string }{err.Error(), advice}
	return p
}

// mailbox carries an action's messages across its redirect. Each is shown once.
type mailbox struct{ held sync.Map }

func (m *mailbox) leave(messages []message) (key string) {
	key = rand.Text()
	m.held.Store(key, messages)
	return key
}

func (m *mailbox) take(key string) []message {
	held, _ := m.held.LoadAndDelete(key)
	messages, _ := held.([]message)
	return messages
}

package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	actionTimeout = 2 * time.Minute

	// repeatWindow is how long after an action another with the same values is questioned.
	repeatWindow = 30 * time.Minute
)

var errUnanswered = errors.New("the form has questions for the user")

// submissions are the actions that this console has done.
type submissions struct {
	mu   sync.Mutex // Held throughout an action, so that a second click waits for the outcome of the first.
	done []submission
}

type submission struct {
	once, digest string // Of its form. Each showing of a form has its own once.
	next         string
	at           time.Time
}

// actionPage shows an action's form or, for a POST, acts. An action that is refused, or has a question, shows its form again.
func (s *submissions) actionPage(v *visit) (page, error) {
	f, err := readForm(v)
	if err != nil {
		return page{}, err
	}
	a, known := actions[f.Action]
	if !known || f.ID == "" {
		return page{}, errNoPage
	}
	var refusal error
	if v.Method == http.MethodPost && !f.On("preview") {
		var next string
		if next, refusal = s.submit(v, a, f); refusal == nil {
			return page{next: next}, nil
		}
	}
	if a.preview != nil {
		if err := a.preview(v, f); refusal == nil {
			refusal = err
		}
	}
	p := page{template: "action.html", Title: f.Verb() + " " + f.ID, Job: f.Job(), Body: f}
	if errors.Is(refusal, errUnanswered) {
		p.status = http.StatusConflict
	} else if refusal != nil {
		p.status, f.Error = statusOf(refusal), refusal.Error()
	}
	return p, nil
}

// submit does an action unless this very form has done it already, and returns the id of what to show next.
func (s *submissions) submit(v *visit, a action, f *form) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	this := submission{once: f.Get("once"), digest: f.Digest(), at: v.control.Clock.Now()}
	var repeats []string
	for _, earlier := range s.done {
		switch {
		case earlier.digest != this.digest:
		case earlier.once == this.once:
			v.say(toneOK, "That had been done already, and was not done again.")
			return earlier.next, nil
		case a.makesRuns && this.at.Sub(earlier.at) < repeatWindow:
			repeats = []string{fmt.Sprintf("you did this with the same values at %s, which made %s", earlier.at.Format("15:04:05 MST"), earlier.next)}
		}
	}
	v.control.Approve = func(risks []string) error {
		if f.ask(slices.Concat(repeats, v.takeWarnings()), risks) {
			return errUnanswered
		}
		f.Questions = nil
		return nil
	}
	// A browser that stops waiting must not leave the action half done.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.Context()), actionTimeout)
	defer cancel()
	next, said, err := a.do(ctx, v.control, f)
	if err != nil {
		return "", err
	}
	v.say(toneOK, said)
	this.next = next
	s.done = append(s.done, this)
	return next, nil
}

package samplejobs

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"ferry/localstack/emulator"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/fault"
	"ferry/shared/data/state"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

// past is one file's jobs, on a clock of their own that starts some days ago.
type past struct {
	Options
	*Runner
	control *control.Control
	now     time.Time // The present, where the past ends.
	random  *rand.Rand
}

func (o Options) past(ctx context.Context, account *emulator.Account, n, days int) (*past, error) {
	clock := clocktest.New(o.Now.AddDate(0, 0, -days))
	c, err := control.Open(ctx, account.Operator(o.Owner).Config, control.Options{Stack: account.Deployment.Stack, Owner: o.Owner, Clock: clock, Warn: func(string) {}})
	return &past{o, NewRunner(account, o.Owner, clock), c, o.Now, rand.New(rand.NewPCG(uint64(n), 1))}, err
}

func (p *past) moveTo(t time.Time) { p.Clock.Advance(t.Sub(p.Clock.Now())) }

func (p *past) apply(ctx context.Context, name string, text []byte) error {
	doc, err := jobfile.LoadText(name, text, jobfile.Options{})
	if err == nil {
		_, err = p.control.Apply(ctx, doc.Jobs, control.ApplyOptions{})
	}
	return err
}

// fire calls at with the clock at each of a job's fire times until now, the latest being 0.
func (p *past) fire(ctx context.Context, name string, at func(age int) error) error {
	deployed, err := p.Job(ctx, p.Owner, name)
	if err != nil {
		return err
	}
	calendar, err := deployed.Calendar()
	if err != nil {
		return err
	}
	fires := slices.Collect(calendar.Between(deployed.Next, p.now))
	for i := 0; i < len(fires) && err == nil; i++ {
		p.moveTo(fires[i])
		err = at(len(fires) - 1 - i)
	}
	return err
}

// load lets the time pass that so many records take, or up to a third more.
func (p *past) load(usual int64) tally.Result {
	result := Loaded(usual + p.random.Int64N(usual/3+1))
	p.Clock.Advance(time.Duration(1+result.Pages) * time.Duration(300+p.random.IntN(200)) * time.Millisecond)
	return result
}

func (o Options) deployJob(ctx context.Context, account *emulator.Account, n int) error {
	story, name := storyOf(n), Name(n)
	days := cmp.Or(story.days, o.Days)
	if n == New {
		days = 0
	}
	p, err := o.past(ctx, account, n, days)
	if err != nil {
		return err
	}
	if err := p.apply(ctx, name, o.text(n, "devices")); err != nil {
		return err
	}
	usual, paused := 4000+p.random.Int64N(90000), false
	return p.fire(ctx, name, func(age int) error {
		err := p.Do(ctx, name, func(ctx context.Context, r *run.Run) (tally.Result, error) { return p.work(ctx, r, n, age, usual) })
		switch {
		case err != nil || age == 0:
		case slices.Contains(story.paused, age-1) != paused:
			paused = !paused
			p.Clock.Advance(time.Hour)
			_, err = p.control.SetPaused(ctx, name, paused)
		case n == Shrunk && age == 1:
			err = p.apply(ctx, name, o.text(n, "devices?online=true"))
		}
		return err
	})
}

func (p *past) work(ctx context.Context, r *run.Run, n, age int, usual int64) (tally.Result, error) {
	result, story := p.load(usual), storyOf(n)
	var part tally.Result // Of a run that has not read it all.
	if p.ViewOnly {
		part = Loaded(6 * pageSize)
		part.Total = result.Total
	}
	switch {
	case slices.Contains(story.failed, age):
		return part, p.refusal(ctx, r, story.status, part.Pages+1)
	case age == 0 && n == Running:
		p.moveTo(p.now)
		return part, ErrStillAtWork
	case age == 0 && n == Shrunk:
		return part, fault.Permanent(&fault.Shrink{Table: Name(n), Rows: usual, Removed: usual - 6*pageSize, Cause: "deletes"})
	case p.ViewOnly && (n == Dirty && age < 3 || n%11 == 0 && age == 5):
		err := p.Reject(ctx, r, &result, 18, 5)
		return result, err
	case n == Shrunk:
		result.Deleted = result.Inserted / 3
	}
	return result, nil
}

func (o Options) deploySource(ctx context.Context, account *emulator.Account) error {
	p, err := o.past(ctx, account, 0, o.Days)
	if err != nil {
		return err
	}
	if err := p.apply(ctx, Source, fmt.Appendf(nil, source, o.API, o.JDBC, o.User, o.Password)); err != nil {
		return err
	}
	work := func(ctx context.Context, r *run.Run) (tally.Result, error) {
		if r.Job() != SlicedStream {
			return p.load(3000), nil
		}
		return p.load(40000), p.moveCursors(ctx, r)
	}
	return p.fire(ctx, Source+".meters", func(int) error {
		return cmp.Or(p.Do(ctx, Source+".meters", work), p.Do(ctx, SlicedStream, work))
	})
}

func (p *past) moveCursors(ctx context.Context, r *run.Run) error {
	return state.NewCursors(p.Files).Update(ctx, r.Job(), state.Source{ID: "sample"}, 0, func(c *state.Cursor) {
		c.Slices = map[string]state.Bookmark{}
		for _, region := range []string{"east", "north", "south"} {
			seen := r.Cyctime.Add(-time.Duration(p.random.IntN(3600)) * time.Second)
			c.Slices["region="+region] = state.Bookmark{Value: seen.UTC().Format(time.RFC3339), Run: r.ID, Updated: p.Clock.Now()}
		}
	})
}

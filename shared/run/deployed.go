package run

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"

	"ferry/shared/base/clock"
	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/job/schedule"
)

// JobSnapshot is what a run takes from its job when it is created. Later edits do not reach it.
type JobSnapshot struct {
	Definition  string           `json:"definition,omitempty"` // The DefinitionID of the job's stored text.
	Version     int              `json:"jobVersion,omitempty"` // Zero if the job was last applied by a release that kept no versions.
	Source      string           `json:"source,omitempty"`     // The source that the job is a stream of.
	Description string           `json:"description,omitempty"`
	Zone        string           `json:"zone"`
	Policy      job.Policy       `json:"policy,omitzero"`
	Stream      bool             `json:"stream,omitempty"`
	OneShot     bool             `json:"oneShot,omitempty"`  // It has no checkpoint, so going on would mean doing it again.
	Sets        []string         `json:"sets,omitempty"`     // The parameter sets that it reads.
	Channels    [][]job.Occasion `json:"channels,omitempty"` // What each of the job's channels hears of.
}

// DeployedJob is all that scheduling needs of a job, so that only a runner reads the definition.
type DeployedJob struct {
	Key
	JobSnapshot
	Schedule  *job.Schedule `json:"schedule,omitempty"`
	UsesTime  bool          `json:"usesTime,omitempty"`
	Publishes string        `json:"publishes,omitempty"` // A parameter set.

	Event            job.JSON `json:"event,omitempty"`
	EventParams      []string `json:"eventParams,omitempty"`
	EventCredentials []string `json:"eventCredentials,omitempty"` // Those of them that are credentials.
	EventToken       string   `json:"eventToken,omitempty"`       // Tells the job's own rule from anyone else who can invoke the scheduler.

	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	Paused  bool      `json:"paused,omitempty"`
	Pauses  []Pause   `json:"pauses,omitempty"`
	// FollowersDue is when, while it is paused, the jobs that run after it are next told that they have stopped.
	FollowersDue time.Time `json:"followersDue,omitzero"`
	Deleted      bool      `json:"deleted,omitempty"` // It is kept only until its rules are gone.

	Next   time.Time   `json:"next,omitzero"` // The first fire time that has no run; zero for none. Pausing holds it still.
	Last   time.Time   `json:"last,omitzero"` // The last that has one.
	Missed MissedRange `json:"gap,omitzero"`
	Rules  Rules       `json:"rules,omitzero"`

	// Unreadable, in a listing, says why nothing but the key is known.
	Unreadable string `json:"-"`
}

// MissedRange is a stretch of missed fire times that has not been announced yet.
type MissedRange struct {
	From  time.Time `json:"from"`
	Count int       `json:"count"`
}

// Rules is the state of a job's EventBridge rules.
type Rules struct {
	Due      time.Time `json:"due,omitzero"`       // When the scheduler should next bring them up to date.
	Schedule string    `json:"schedule,omitempty"` // The expression of its rule; empty while the sweep serves the schedule.
	Counted  bool      `json:"counted,omitempty"`  // That rule counts towards the stack's cap, as those of earlier releases did not.
	Event    bool      `json:"event,omitempty"`    // Its event rule exists.
	Problem  string    `json:"problem,omitempty"`  // Why a rule is missing.
}

// DefinitionID names a job's stored text by its content.
func DefinitionID(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

var (
	setReference   = lazy.Regexp(`"\s*redis\(\s*([^,()"]+?)\s*[,)]`)
	eventReference = lazy.Regexp(`\$\{(event\.[^{}]+)\}`)
)

// NewDeployedJob returns the deployed form of a job and the stored text that it was read from.
func NewDeployedJob(owner string, j *job.Job, text []byte) *DeployedJob {
	p := &DeployedJob{
		Key:         Key{Owner: owner, ID: j.Name},
		JobSnapshot: JobSnapshot{Definition: DefinitionID(text), Source: j.Source, Description: j.Description, Zone: j.Zone.String(), Policy: j.Policy},
		Schedule:    j.Schedule, UsesTime: j.UsesTime, Event: j.Event,
	}
	for _, channel := range j.OnComplete {
		p.Channels = append(p.Channels, channel.On)
	}
	if j.Event != "" {
		p.EventParams = references(eventReference(), text)
		p.EventCredentials = slices.DeleteFunc(slices.Clone(p.EventParams), func(name string) bool { return !j.IsCredential(name) })
	}
	if p.OneShot = j.Sync == nil; !p.OneShot {
		reader := j.Sync.Reader
		p.Stream = reader.Poll != nil && reader.Poll.Stream
		p.Sets = references(setReference(), text)
		for _, list := range reader.ForEach {
			if list.Set != "" && !slices.Contains(p.Sets, list.Set) {
				p.Sets = append(p.Sets, list.Set)
			}
		}
		if reader.Publish != nil {
			p.Publishes = reader.Publish.Name
		}
	}
	return p
}

func references(pattern *regexp.Regexp, text []byte) []string {
	names := collect.Map(pattern.FindAllSubmatch(text, -1), func(match [][]byte) string { return string(match[1]) })
	return collect.Distinct(names)
}

// Calendar returns the job's calendar, or nil if it has no schedule.
func (p *DeployedJob) Calendar() (*schedule.Calendar, error) {
	if p.Schedule == nil {
		return nil, nil
	}
	zone, err := time.LoadLocation(p.Zone)
	if err != nil {
		return nil, fmt.Errorf("load the job's time zone: %w", err)
	}
	return schedule.Compile(*p.Schedule, zone)
}

// Replace readies a new deployed job to take the place of old, which is nil for a new job.
// An unchanged schedule keeps its position; another starts from now.
func (p *DeployedJob) Replace(old *DeployedJob, calendar *schedule.Calendar, now time.Time) {
	p.Created, p.Updated, p.EventToken = now, now, Token()
	p.Paused, p.Pauses, p.Last, p.Missed, p.Rules = false, nil, time.Time{}, MissedRange{}, Rules{}
	if old != nil {
		p.Last, p.Rules = old.Last, old.Rules
	}
	p.Rules.Due = now
	p.startFrom(calendar, now)
	if old == nil || old.Deleted {
		return
	}
	p.Created, p.Paused, p.Pauses, p.EventToken = old.Created, old.Paused, old.pauses(), old.EventToken
	if p.Zone == old.Zone && reflect.DeepEqual(normal(p.Schedule), normal(old.Schedule)) {
		p.Next, p.Missed = old.Next, old.Missed
	}
	p.delayFollowers(calendar, now, minLateAfter)
}

// normal spells empty lists as nil, so that schedules compare by meaning.
func normal(s *job.Schedule) (out job.Schedule) {
	if s != nil {
		out = *s
		out.Times, out.Days = append([]string(nil), s.Times...), append([]int(nil), s.Days...)
	}
	return out
}

// startFrom never goes back before Last, so that a slow clock cannot repeat a fire time.
func (p *DeployedJob) startFrom(calendar *schedule.Calendar, now time.Time) {
	p.Next = time.Time{}
	if calendar != nil {
		p.Next, _ = calendar.Next(clock.Latest(now, p.Last))
	}
}

// Active reports whether schedules, events and other jobs start runs of the job.
func (p *DeployedJob) Active() bool { return !p.Paused && !p.Deleted }

// Firing reports whether a fire time has come that has no run.
func (p *DeployedJob) Firing(now time.Time) bool { return p.Active() && passed(p.Next, now) }

// LacksEventRule reports whether the job's events are being lost.
func (p *DeployedJob) LacksEventRule() bool {
	return p.Active() && p.Event != "" && !p.Rules.Event && p.Rules.Problem != ""
}

// RulesDue reports whether the job's rules should be brought up to date.
func (p *DeployedJob) RulesDue(now time.Time) bool {
	// The command line's clock may be ahead of the scheduler's, but a new edit never has to wait.
	return passed(p.Rules.Due, clock.Latest(now, p.Updated))
}

// SchedulerDue returns when the job needs the scheduler, or zero for never.
func (p *DeployedJob) SchedulerDue() time.Time {
	if !p.Active() {
		return earliest(p.FollowersDue, p.Rules.Due)
	}
	return earliest(p.Next, p.Rules.Due)
}

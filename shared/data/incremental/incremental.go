// Package incremental follows the highest value of a time or counter field through a load.
//
// A cursor that is too low only costs time, and one that is too high loses records. Every doubt is settled toward the lower.
package incremental

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

const (
	// DefaultLookback covers a record that the API shows a little later than the time that it bears.
	DefaultLookback = 5 * time.Minute

	// widestOffset is the furthest that any zone is from UTC.
	widestOffset = 14 * time.Hour
)

// Follower orders the values of one field. Only From may be called while another goroutine uses it.
type Follower struct {
	spec      job.Incremental
	zone      *time.Location
	anyTime   *datefmt.Reader
	formatted *datefmt.Reader
	start     value

	timed       bool // The job says that the field is a time, so a bare number is not a counter.
	counts      bool // The field's name says that it is a counter, whatever its size.
	changes     bool // A counter in it may rise when its record changes, as an id does not.
	namedAsTime bool // Its name says that it is a time.

	byDefault bool // The job gives no lookback, and a record that is read again does no harm.
	backTime  time.Duration
	backStep  apd.Decimal

	highText string // The last Progress.High that was read, and its meaning.
	high     value
	last     value // The one that was given to Raise last.
}

// Progress is how far a load has come. It is stored with the checkpoint.
type Progress struct {
	High  string    `json:"high"` // As the API wrote it.
	Moved bool      `json:"moved,omitempty"`
	Seen  bool      `json:"seen,omitempty"` // Some record had a value, high or not.
	Began time.Time `json:"began"`

	Units [len(epochDigits)]int64 `json:"units,omitzero"`  // How many counts since 1970 were in each unit.
	Ahead int64                   `json:"ahead,omitempty"` // Times with no zone that are as far ahead as another zone could be.

	First     string `json:"first,omitempty"`     // High after the first page.
	Unordered bool   `json:"unordered,omitempty"` // The list may not be sorted by a counter that changes.
	previous  apd.Decimal

	Order  Order `json:"order,omitempty"`
	onPage bool  // The page under way has had a value.
}

// Order is how values have followed each other within pages. It is zero until two differ.
type Order uint8

// A list that has both is not sorted by the field.
const (
	Ascending Order = 1 << iota
	Descending
)

// New returns the follower of a spec whose parameters are expanded. upserts says that a record which is read again does no harm.
func New(spec job.Incremental, zone *time.Location, upserts bool) (f *Follower, err error) {
	f = &Follower{spec: spec, zone: cmp.Or(spec.Zone, zone), timed: spec.Format != "", byDefault: upserts && spec.Lookback == ""}
	if f.anyTime, err = datefmt.NewReader("", f.zone); err != nil {
		return nil, err
	}
	if f.formatted, err = datefmt.NewReader(spec.Format, datefmt.ZoneOf(spec.Format, f.zone)); err != nil {
		return nil, fault.Invalidf("incremental.format: %w", err)
	}
	if spec.Lookback != "" {
		if _, _, err = f.backStep.SetString(spec.Lookback); err != nil {
			f.timed, f.backStep = true, apd.Decimal{}
			f.backTime, err = datefmt.ParseDuration(spec.Lookback)
		}
		if err != nil || f.backTime < 0 || f.backStep.Negative || f.backStep.Form != apd.Finite {
			return nil, fault.Invalidf(`incremental.lookback is %q: write a duration such as "10m" for a time, or a number for a counter`, spec.Lookback)
		}
	}
	if len(spec.Field) > 0 && !f.timed {
		name := spec.Field[len(spec.Field)-1]
		f.counts = counterName().MatchString(name)
		f.changes = upserts && !idName().MatchString(name)
		f.namedAsTime = !f.counts && timeName().MatchString(name)
	}
	f.start, _ = f.read(spec.Start)
	return f, nil
}

// Reads reports whether a text is a value of the kind that the field has.
func (f *Follower) Reads(text string) bool {
	_, ok := f.read(text)
	return ok
}

// Trusts is false of a stored value that lies in the future, and would hide every record until then.
func (f *Follower) Trusts(last string, now time.Time) bool {
	v, ok := f.read(last)
	return !ok || !f.isFuture(&v, now.Add(2*widestOffset))
}

// isFuture reports whether a value is known to be a time, and is after now.
func (f *Follower) isFuture(v *value, now time.Time) bool {
	if !v.isNumber || f.timed {
		return v.time.After(now)
	}
	// Sentinels such as 253402300799 have a length between those of two units. 2026030210 may be an hour.
	text := v.number.Text('f')
	mayBeDate := strings.HasPrefix(text, "20") && len(text)%2 == 0
	return f.namedAsTime && !mayBeDate && (v.time.After(now) || v.digits == 0 && len(text) > 10 && len(text) < 13 && !strings.Contains(text, "."))
}

// From returns the value of ${cursor} for a load and, if it is a time, its instant. last is the highest
// value of earlier runs, or "" to begin at the start value.
func (f *Follower) From(last string, now time.Time) (from string, at time.Time, err error) {
	if last == "" {
		if f.spec.Format != "" && !f.start.time.IsZero() {
			return f.formatted.Write(f.start.time), f.start.time, nil
		}
		return f.spec.Start, f.start.time, nil
	}
	v, ok := f.read(last)
	isTime := !v.isNumber || f.timed || v.isPastEpoch(now) && f.backStep.IsZero()
	switch {
	case !ok:
		return "", at, fault.Permanent(fmt.Errorf("the stored cursor %q is no value of the kind that incremental follows: reset it with `ferry cursor`", last))
	case !isTime:
		return f.countBack(&v.number), v.time, nil
	case !f.backStep.IsZero():
		return "", at, fault.Invalidf(`incremental.lookback is %s but the field is a time: give a unit, as in "%[1]sm"`, f.spec.Lookback)
	}
	back := f.lookback(&v)
	if at = v.time.Add(-back); f.byDefault && at.Before(f.start.time) { // The job asked for nothing before its start.
		back = max(v.time.Sub(f.start.time), 0)
		at = v.time.Add(-back)
	}
	if f.spec.Format != "" {
		return f.formatted.Write(at), at, nil
	} else if back == 0 {
		return last, at, nil
	}
	if from, err = earlier(last, back); err != nil && f.byDefault {
		return last, v.time, nil
	}
	return from, at, err
}

func (f *Follower) countBack(last *apd.Decimal) string {
	var from apd.Decimal
	_, _ = apd.BaseContext.Sub(&from, last, &f.backStep) // Both are finite, and nothing is rounded.
	if from.Negative && last.Negative {
		from.Set(last)
	} else if from.Negative {
		from.SetInt64(0)
	}
	return from.Text('f')
}

// lookback returns how far before a value the next run starts. Turning a time with a zone into one without, or the reverse,
// takes a zone; if the job names none, the default allows for any.
func (f *Follower) lookback(v *value) time.Duration {
	if !f.byDefault {
		return f.backTime
	}
	if f.spec.Format == "" || f.spec.Zone != nil {
		return DefaultLookback
	}
	_, instant, _ := f.formatted.Wall(f.formatted.Write(v.time))
	if sentZoneless := !instant && !strings.HasSuffix(f.spec.Format, "Z'"); sentZoneless == v.zoneless {
		return DefaultLookback
	}
	_, offset := v.time.In(f.zone).Zone()
	return DefaultLookback + widestOffset + (time.Duration(offset) * time.Second).Abs()
}

// Begin returns the progress of a load that has read nothing. last is as for From.
func (f *Follower) Begin(last string, now time.Time) Progress {
	p := Progress{High: last, Began: now}
	if v, _ := f.read(last); v.isPastEpoch(now) {
		p.Units[slices.Index(epochDigits[:], v.digits)] = 1 << 60 // The unit is settled.
	}
	return p
}

// Observe raises the progress to a record's value, and reports whether it has one.
func (f *Follower) Observe(p *Progress, json string) bool {
	return len(f.spec.Field) > 0 && f.Raise(p, record.FromResult(record.Lookup(json, f.spec.Field)).Text)
}

// Raise raises the progress to a value, and reports whether it is one. A time after the load began does not count:
// a row on a page already read may have changed since, and one wrong date would hide every later record.
func (f *Follower) Raise(p *Progress, text string) bool {
	v, ok := f.read(text)
	if !ok {
		return false
	}
	switch {
	case !p.onPage:
	case f.last.less(&v):
		p.Order |= Ascending
	case v.less(&f.last):
		p.Order |= Descending
	}
	p.Seen, p.onPage, f.last = true, true, v
	if f.highText != p.High {
		f.highText = p.High
		f.high, _ = f.read(p.High)
	}
	past := v.isPastEpoch(p.Began)
	if past {
		p.Units[slices.Index(epochDigits[:], v.digits)]++
	}
	higher := p.High == "" || f.high.less(&v)
	switch {
	case past:
		// Among numbers that are times, one that is not is a mistake, however large.
		higher = higher || f.high.isNumber && !f.high.isPastEpoch(p.Began)
	case f.isFuture(&v, p.Began):
		if higher = false; v.zoneless && f.spec.Zone == nil && v.time.Sub(p.Began) <= 2*widestOffset {
			p.Ahead++
		}
	case v.isNumber:
		higher = higher && !f.high.isPastEpoch(p.Began) && !f.start.isPastEpoch(p.Began)
		// A list in the order of its ids looks sorted until some record has changed, so only the job can vouch for it.
		p.Unordered, p.previous = p.Unordered || f.changes && (f.byDefault || v.number.Cmp(&p.previous) < 0), v.number
	}
	if higher {
		f.highText, f.high = strings.Clone(text), v
		p.High, p.Moved = f.highText, true
	}
	return true
}

// EndPage follows the records of each page.
func (p *Progress) EndPage() {
	if p.onPage = false; p.First == "" {
		p.First = p.High
	}
}

// Settle returns where the next run may start, and what that run will prove in turn. unproven is that of the run before.
//
// Say that a list is not sorted by its counter. Record A is read, and changes to 101. Record B changes to 102 and is read.
// A run from 102 would miss A. Any change behind the reader is above the first page's values, and above those of the run before.
func (f *Follower) Settle(p Progress, ended time.Time, unproven string) (value, next string) {
	if !p.Unordered || p.First == p.High {
		return f.Value(p, ended), ""
	}
	if unproven != "" && f.Less(p.First, unproven) {
		return unproven, p.High
	}
	return p.First, p.High
}

// Value returns a load's highest value as it is to be stored when the load has ended.
func (f *Follower) Value(p Progress, ended time.Time) string {
	v, _ := f.read(p.High)
	if usual := epochDigits[slices.Index(p.Units[:], slices.Max(p.Units[:]))]; v.isPastEpoch(p.Began) && v.digits != usual && slices.Max(p.Units[:]) > 0 {
		return strconv.FormatInt(v.time.UnixMicro()/int64(unitOf(usual)/time.Microsecond), 10)
	}
	// If the API's zone is behind the job's, a change during the load passes for an earlier one. It is no further back than the load took.
	back := f.lookback(&v)
	if uncovered := ended.Sub(p.Began) - back; v.zoneless && f.spec.Zone == nil && back > 0 && uncovered > 0 {
		if text, err := earlier(p.High, uncovered); err == nil {
			return text
		}
	}
	return p.High
}

// Less reports whether one value of the field comes before another. An unreadable one comes first.
func (f *Follower) Less(a, b string) bool {
	x, ok := f.read(a)
	y, _ := f.read(b)
	return !ok || x.less(&y)
}

package schedule

import (
	"slices"
	"time"
)

// wallPattern fires at times of day, by the clock on the wall, on certain dates.
// Dates and readings of that clock are held as times in UTC.
type wallPattern struct {
	zone  *time.Location
	dates func(from time.Time) time.Time // The first date on or after another; zero for none.
	times []time.Duration                // Sorted, and never empty.

	weekdays  uint64 // When not zero, a bit for each weekday that dates can return.
	monthDays uint64 // When not zero, a bit for each day of the month that dates can return.

	everyHour bool // Each hour of the day has the same times.
	realTime  bool // A repeated time fires again.
}

func everyDate(from time.Time) time.Time { return from }

// nextReading returns the first reading after another at which the pattern fires.
func (p *wallPattern) nextReading(after time.Time) (time.Time, bool) {
	date := after.Truncate(day)
	i, _ := slices.BinarySearch(p.times, after.Sub(date)+1)
	from := date
	if i == len(p.times) {
		from = date.Add(day)
	}
	found := p.dates(from)
	if !found.Equal(date) {
		i = 0
	}
	return found.Add(p.times[i]), !found.IsZero()
}

func (p *wallPattern) next(after time.Time) (time.Time, bool) {
	for at := after; ; {
		span := spanAt(at, p.zone)
		from := after.UTC().Add(span.offset)
		if repeated := span.start.UTC().Add(span.before - time.Second); !p.realTime && span.before > span.offset && from.Before(repeated) {
			from = repeated
		}
		reading, ok := p.nextReading(from)
		if ok && span.holds(reading.Add(-span.offset)) {
			return reading.Add(-span.offset), true
		}
		if !ok && (span.end.IsZero() || span.end.Sub(after) > day) {
			return time.Time{}, false
		}
		gap := offsetAt(span.end, p.zone) - span.offset
		skipped := ok && reading.Before(span.end.Add(span.offset+gap))
		if skipped && (!p.everyHour || gap%time.Hour != 0) {
			return span.end, true
		}
		at, after = span.end, span.end.Add(-time.Second)
	}
}

func (p *wallPattern) cover() cover {
	var c cover
	offsets := map[time.Duration]bool{}
	var changes []time.Time
	for at := rulesFrom; !at.IsZero() && at.Before(rulesUntil); {
		span := spanAt(at, p.zone)
		offsets[span.offset] = true
		if span.before < span.offset {
			changes = append(changes, span.start)
		}
		at = span.end
	}

	sameDate := true
	for offset := range offsets {
		for _, t := range p.times {
			wake := wakeFor(rulesFrom.Add(t - offset))
			c.addTime(wake)
			daysLater := int(wake.Truncate(day).Sub(rulesFrom) / day)
			sameDate = sameDate && daysLater == 0
			for weekday := range 7 {
				c.weekdays |= (p.weekdays >> weekday & 1) << ((weekday + daysLater + 7) % 7)
			}
		}
	}
	if sameDate {
		c.monthDays = p.monthDays
	}
	for _, change := range changes {
		if t, ok := p.next(change.Add(-time.Second)); ok && t.Equal(change) {
			c.addTime(wakeFor(t))
			c.addDate(wakeFor(t))
		}
	}
	return c
}

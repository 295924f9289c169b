package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
)

// compileFrequency compiles a daily, weekly or monthly schedule.
func (c *Calendar) compileFrequency(spec job.Schedule) error {
	times, err := parseTimes(spec.Times)
	if err != nil {
		return err
	}
	days := collect.Distinct(spec.Days)
	var names []string
	monthDays, weekdays := "*", "*"
	switch spec.Frequency {
	case job.Daily:
		if len(days) > 0 {
			return errors.New(`days has no meaning in a daily schedule: remove it, or use frequency "W" or "M"`)
		}
		c.text = "daily"
	case job.Weekly:
		if len(days) == 0 || days[0] < 0 || days[len(days)-1] > 6 {
			return errors.New("a weekly schedule needs days from 0 (Sunday) to 6 (Saturday)")
		}
		for _, d := range days {
			names = append(names, time.Weekday(d).String()[:3])
		}
		weekdays = strings.Join(names, ",")
		c.text = weekdays
	case job.Monthly:
		if len(days) == 0 || days[0] < job.LastDay || slices.Contains(days, 0) || days[len(days)-1] > 31 {
			return errors.New(`a monthly schedule needs days from 1 to 31, or "last"`)
		}
		for _, d := range days {
			names = append(names, strconv.Itoa(d))
		}
		if days[0] == job.LastDay {
			names = append(names[1:], "L")
		}
		monthDays = strings.Join(names, ",")
		c.text = "monthly on day " + strings.Replace(monthDays, "L", "last", 1)
	default:
		return fmt.Errorf(`frequency %q is not "D", "W" or "M"`, spec.Frequency)
	}

	fields, err := parseFields(fmt.Sprintf("0 0 0 %s * %s *", monthDays, weekdays))
	if err != nil {
		return err
	}
	p := onDates(fields, c.zone)
	p.times = times
	p.everyHour = sameEveryHour(times)
	p.realTime = p.everyHour
	c.pattern = p
	c.text += " at " + formatTimes(times)
	c.warnOfShortMonths(fields, `"last"`)
	return nil
}

// parseTimes reads times of day.
func parseTimes(texts []string) ([]time.Duration, error) {
	if len(texts) == 0 {
		return nil, errors.New(`a schedule with a frequency needs a scheduleTime, such as "02:00"`)
	}
	var times []time.Duration
	for _, text := range texts {
		for _, element := range vectorElements(text) {
			series, err := parseSeries(element)
			if err != nil {
				return nil, err
			}
			times = append(times, series...)
		}
	}
	return collect.Distinct(times), nil
}

var timeVector = lazy.Regexp(`^\[?\s*[\d:]+m([\s,]+[\d:]+m)*\s*\]?$`)

// vectorElements splits DolphinDB's [09:00m, 17:00m] and 09:00m 17:00m. Any other text is one element.
func vectorElements(text string) []string {
	if !timeVector().MatchString(text) {
		return []string{text}
	}
	return strings.Fields(strings.NewReplacer("[", "", "]", "", ",", " ").Replace(text))
}

// timeSeries matches what DolphinDB adds to a time: +0..2*30 or +(0..2)*30 is 0, 30 and 60 of its last unit.
var timeSeries = lazy.Regexp(`^(.*)\+\(?(\d{1,5})(?:\.\.(\d{1,5}))?\)?(?:\*(\d{1,5}))?$`)

// parseSeries reads a time of day, or a series of them. A final m is DolphinDB's mark for a minute.
func parseSeries(text string) ([]time.Duration, error) {
	clock, first, last, step, unit := strings.TrimSpace(text), 0, 0, 1, time.Second
	if match := timeSeries().FindStringSubmatch(strings.ReplaceAll(text, " ", "")); match != nil {
		clock = match[1]
		first, _ = strconv.Atoi(match[2]) // The pattern has matched short numbers.
		last, _ = strconv.Atoi(cmp.Or(match[3], match[2]))
		step, _ = strconv.Atoi(cmp.Or(match[4], "1"))
		if !strings.HasSuffix(clock, "m") && match[3] == "" {
			clock = text // As likely a zone's offset.
		}
	}
	if clock = strings.TrimSuffix(clock, "m"); strings.Count(clock, ":") == 1 {
		clock, unit = clock+":00", time.Minute
	}
	t, err := time.Parse(time.TimeOnly, clock)
	if err != nil || t.Nanosecond() != 0 {
		return nil, fmt.Errorf("scheduleTime %q is not a time of day: write it as 02:00 or 14:30, up to 23:59", text)
	}
	start := t.Sub(t.Truncate(day))
	if int64(max(first, last))*int64(step) >= int64((day-start)/unit) {
		return nil, fmt.Errorf("scheduleTime %q goes past 23:59: shorten the series, and list the times after midnight too", text)
	}
	var times []time.Duration
	for n := min(first, last); n <= max(first, last); n++ {
		times = append(times, start+time.Duration(n*step)*unit)
	}
	return times, nil
}

func sameEveryHour(times []time.Duration) bool {
	for _, t := range times {
		if _, ok := slices.BinarySearch(times, (t+time.Hour)%day); !ok {
			return false
		}
	}
	return true
}

func formatTimes(times []time.Duration) string {
	return collect.Join(times, ",", func(t time.Duration) string { return strings.TrimSuffix(epoch.Add(t).Format(time.TimeOnly), ":00") })
}

package jobfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/job/schedule"
)

type scheduleKeys struct {
	Frequency job.Frequency `key:"frequency" enum:"D=daily|W=weekly|M=monthly" doc:"Daily, weekly or monthly. Default with scheduleTime: D."`
	Times     []string      `key:"scheduleTime" doc:"The times of day, such as 02:00. 17:00m+0..2*30 is three times, 30 minutes apart."`
	Days      []string      `key:"days" doc:"For W, weekdays: 0 (Sunday) to 6, or their names. For M, days of the month: 1 to 31, or last."`
	Cron      string        `key:"cron" is:"short" doc:"A Unix, Quartz or EventBridge cron expression."`
	Every     time.Duration `key:"every" doc:"An interval of whole minutes."`
	StartDate string        `key:"startDate" doc:"The first day on which the job fires, such as 2027-01-31. today()+30 counts from the day on which the file is applied."`
	EndDate   string        `key:"endDate" doc:"The last day on which it fires."`

	_ struct{} `key:"priority,parallelism"`
}

func (p *parser) schedule(keys *scheduleKeys) *job.Schedule {
	if keys == nil {
		return nil
	}
	p.pinDate(&keys.StartDate)
	p.pinDate(&keys.EndDate)
	s := &job.Schedule{
		Frequency: keys.Frequency, Cron: keys.Cron, Every: keys.Every,
		Times: keys.Times, StartDate: keys.StartDate, EndDate: keys.EndDate,
	}
	calendar := p.given(&keys.Frequency) || keys.Times != nil || keys.Days != nil
	switch {
	case count(calendar, p.given(&keys.Cron), p.given(&keys.Every)) != 1:
		if !p.failedWithin(p.at(keys)) {
			p.reject(keys, `give exactly one of "cron", "every" and "frequency" with "scheduleTime"`)
		}
	case keys.Days != nil && !p.given(&keys.Frequency):
		p.reject(&keys.Days, `these may be days of the week or of the month: add "frequency": "W" or "M"`)
	case calendar:
		s.Frequency = cmp.Or(s.Frequency, job.Daily)
	}
	for i := range keys.Days {
		s.Days = append(s.Days, p.day(&keys.Days[i], s.Frequency))
	}
	p.checkSchedule(keys, s)
	return s
}

var relativeDate = lazy.Regexp(`^(?i)today\(\) *(?:([+-]) *(\d{1,5}))?$`)

// pinDate replaces DolphinDB's today()+30 with that date, in the file too, so that a stored job keeps it.
func (p *parser) pinDate(text *string) {
	match := relativeDate().FindStringSubmatch(*text)
	if match == nil || p.options.Today.IsZero() {
		return
	}
	days, _ := strconv.Atoi(match[1] + match[2]) // No number is no offset.
	year, month, day := p.options.Today.In(p.file.Job.Zone).Date()
	*text = time.Date(year, month, day+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	p.at(text).text = *text
}

// checkSchedule first compiles each value alone, to tell which of them is wrong.
func (p *parser) checkSchedule(keys *scheduleKeys, s *job.Schedule) {
	compile := func(address any, s job.Schedule) *schedule.Calendar {
		calendar, err := schedule.Compile(s, p.file.Job.Zone)
		if err != nil {
			p.reject(address, "%v", err)
		}
		return calendar
	}
	for i, at := range keys.Times {
		compile(&keys.Times[i], job.Schedule{Frequency: job.Daily, Times: []string{at}})
	}
	if keys.Cron != "" {
		compile(&keys.Cron, job.Schedule{Cron: keys.Cron})
	}
	compile(&keys.StartDate, job.Schedule{Every: time.Hour, StartDate: keys.StartDate})
	compile(&keys.EndDate, job.Schedule{Every: time.Hour, EndDate: keys.EndDate})
	if p.failedWithin(p.at(keys)) {
		return
	}
	if calendar := compile(keys, *s); calendar != nil {
		for _, warning := range calendar.Warnings() {
			p.warn(p.at(keys), "%s", warning)
		}
	}
}

func (p *parser) day(text *string, frequency job.Frequency) int {
	word := strings.ToLower(*text)
	if frequency == job.Weekly {
		for day := time.Sunday; day <= time.Saturday; day++ {
			if name := strings.ToLower(day.String()); slices.Contains([]string{name, name[:3], strconv.Itoa(int(day))}, word) {
				return int(day)
			}
		}
		p.reject(text, "%q is not a weekday: use 0 (Sunday) to 6 (Saturday), or a name", clip(*text))
		return 0
	}
	if word == "last" {
		return job.LastDay
	}
	day, err := strconv.Atoi(word)
	if frequency == job.Monthly && (err != nil || day < 1 || day > 31) {
		p.reject(text, `%q is not a day of the month: use 1 to 31, or "last"`, clip(*text))
	}
	return day
}

package transform

import (
	"strings"
	"time"

	"ferry/shared/base/datefmt"
)

const day = 24 * time.Hour

// timeUnit is a number of months, or else a fixed length.
type timeUnit struct {
	months int64
	length time.Duration
}

var timeUnits = map[string]timeUnit{
	"YEAR": {months: 12}, "QUARTER": {months: 3}, "MONTH": {months: 1},
	"WEEK": {length: 7 * day}, "DAY": {length: day}, "HOUR": {length: time.Hour}, "MINUTE": {length: time.Minute},
	"SECOND": {length: time.Second}, "MILLISECOND": {length: time.Millisecond}, "MICROSECOND": {length: time.Microsecond},
}

var timeFields = map[string]func(time.Time) int{
	"YEAR":        time.Time.Year,
	"ISOYEAR":     func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	"QUARTER":     func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"MONTH":       func(t time.Time) int { return int(t.Month()) },
	"WEEK":        func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"DAY":         time.Time.Day,
	"DOY":         time.Time.YearDay,
	"DOW":         func(t time.Time) int { return int(t.Weekday()) + 1 },
	"ISODOW":      func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
	"HOUR":        time.Time.Hour,
	"MINUTE":      time.Time.Minute,
	"SECOND":      time.Time.Second,
	"MILLISECOND": func(t time.Time) int { return t.Second()*1e3 + t.Nanosecond()/1e6 },
	"MICROSECOND": func(t time.Time) int { return t.Second()*1e6 + t.Nanosecond()/1e3 },
	"EPOCH":       func(t time.Time) int { return int(t.Unix()) },
}

func (c *compiler) timeUnit(name string) timeUnit {
	unit, ok := timeUnits[strings.TrimSuffix(strings.ToUpper(name), "S")]
	if !ok {
		c.refuse("%q is not a unit of time such as YEAR, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND", name)
		return timeUnits["DAY"]
	}
	return unit
}

// unitFunction compiles the functions that take a bare word such as DAY.
func (c *compiler) unitFunction(name string, word *expression, rest []*expression) *node {
	unitName := ""
	if o := word.operand(); o != nil {
		unitName = strings.ToUpper(o.Primary.Word)
	}
	args, wanted := c.expressions(rest), 1
	if strings.HasPrefix(name, "TIMESTAMP") {
		wanted = 2
	}
	switch {
	case len(args) != wanted:
		return c.refuse("%s takes a unit of time and %s", name, arity(wanted, wanted, false))
	case name == "EXTRACT":
		return c.extract(unitName, c.as(timestamp, args[0]))
	case name == "TIMESTAMPADD":
		return c.intervalArithmetic("+", args[1], c.interval(args[0], c.timeUnit(unitName)))
	case name == "TIMESTAMPDIFF":
		return c.difference(c.timeUnit(unitName), c.as(timestamp, args[0]), c.as(timestamp, args[1]))
	}
	return c.roundTime(c.as(timestamp, args[0]), c.timeUnit(unitName), name != "FLOOR")
}

func (c *compiler) extract(name string, n *node) *node {
	field, ok := timeFields[name]
	if !ok {
		return c.refuse("%q is not a part of a time such as YEAR, MONTH, DAY, DOW, HOUR or EPOCH", name)
	}
	return c.strict(integer, func(_ *machine, r *value, a []*value) *value { return r.setInt(int64(field(a[0].at))) }, n)
}

func (c *compiler) intervalLiteral(literal *intervalLiteral) *node {
	count := textConstant(unquote(literal.Count))
	return c.fold(count, c.interval(count, c.timeUnit(literal.Unit)))
}

func (c *compiler) interval(count *node, unit timeUnit) *node {
	return c.strict(interval, func(m *machine, r *value, a []*value) *value { return m.setInterval(r, a[0], unit) }, c.as(number, count))
}

// setInterval counts r in months or, whatever the unit, in microseconds.
func (m *machine) setInterval(r, count *value, unit timeUnit) *value {
	each := unit.months
	if r.inMonths = each > 0; !r.inMonths {
		each = unit.length.Microseconds()
	}
	r.num.SetInt64(each)
	return m.scaleInterval(r, r, count)
}

func (m *machine) scaleInterval(r, v, factor *value) *value {
	_, err := exact.Mul(&r.num, &v.num, &factor.num)
	n, ok := m.int64(r, r)
	if limit := int64(lastSecond-firstSecond) * 1e6; err != nil || !ok || max(n, -n) > limit || v.inMonths && max(n, -n) > 12*9999 {
		return m.fail(outsideYears)
	}
	r.kind, r.n, r.inMonths = interval, int(n), v.inMonths
	return r
}

const outsideYears = "the result is outside the years 1 to 9999"

func (c *compiler) intervalArithmetic(operator string, left, right *node) *node {
	if left.kind == interval && operator != "-" {
		left, right = right, left
	}
	switch {
	case left.kind == interval || operator == "/" || operator == "%":
		return c.refuse("an interval can only be multiplied, or added to or taken from a date or time")
	case operator == "*":
		return c.strict(interval, func(m *machine, r *value, a []*value) *value { return m.scaleInterval(r, a[1], a[0]) }, c.as(number, left), right)
	}
	sign := 1
	if operator == "-" {
		sign = -1
	}
	return c.strict(timestamp, func(m *machine, r *value, a []*value) *value {
		return m.addToTime(r, a[0], sign*a[1].n, a[1].inMonths)
	}, c.as(timestamp, left), right)
}

// addToTime moves v by months or by microseconds.
func (m *machine) addToTime(r, v *value, n int, inMonths bool) *value {
	k, t := v.kind, v.at
	if inMonths {
		t = datefmt.AddMonths(t, n)
	} else {
		t = time.Unix(t.Unix()+int64(n/1e6), int64(t.Nanosecond()+n%1e6*1e3)).In(t.Location())
	}
	switch {
	case t.Year() < 1 || t.Year() > 9999:
		return m.fail(outsideYears)
	case k == clock:
		t = timeOfDay(t)
	case k == date && !t.Equal(t.Truncate(day)):
		k = timestamp
	}
	return r.setTime(k, t, v.instant, v.digits)
}

func timeOfDay(t time.Time) time.Time {
	return time.Date(1970, time.January, 1, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

// difference counts the whole units from one time to another.
func (c *compiler) difference(unit timeUnit, from, to *node) *node {
	return c.strict(integer, func(_ *machine, r *value, a []*value) *value {
		from, to := a[0].wall(), a[1].wall()
		if unit.months > 0 {
			return r.setInt(int64(monthsBetween(from, to)) / unit.months)
		}
		if a[0].instant && a[1].instant {
			from, to = a[0].at, a[1].at
		}
		return r.setInt((to.UnixMicro() - from.UnixMicro()) / unit.length.Microseconds())
	}, from, to)
}

func monthsBetween(from, to time.Time) int {
	if to.Before(from) {
		return -monthsBetween(to, from)
	}
	months := 12*(to.Year()-from.Year()) + int(to.Month()-from.Month())
	if datefmt.AddMonths(from, months).After(to) {
		months--
	}
	return months
}

// roundTime is FLOOR(t TO unit) or CEIL. As in Flink, its weeks start on Sunday.
func (c *compiler) roundTime(n *node, unit timeUnit, upward bool) *node {
	return c.strict(timestamp, func(m *machine, r *value, a []*value) *value {
		wall := a[0].wall()
		start, step := wall.Truncate(unit.length), int(unit.length.Microseconds())
		if unit.months > 0 {
			step = int(unit.months)
			start = time.Date(wall.Year(), wall.Month()-(wall.Month()-1)%time.Month(step), 1, 0, 0, 0, 0, time.UTC)
		} else if unit.length > day {
			start = wall.Truncate(day).AddDate(0, 0, -int(wall.Weekday()))
		}
		if !upward || start.Equal(wall) {
			step = 0
		}
		return m.addToTime(r, r.setTime(a[0].kind, start, false, a[0].digits), step, unit.months > 0)
	}, n)
}

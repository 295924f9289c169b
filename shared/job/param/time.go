package param

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/lazy"
)

const maxExpression = 200

var call = lazy.Regexp(`^([a-z_]{4,})\s*\((.*)$`)

// evaluate returns the text of $[expression].
func evaluate(expression string, base time.Time) (string, error) {
	if len(expression) > maxExpression {
		return "", fmt.Errorf("it is longer than %d characters", maxExpression)
	}
	name, arguments, err := splitCall(expression)
	switch {
	case err != nil:
		return "", err
	case name == "timestamp":
		return timestamp(arguments, base)
	case name == "year_week":
		return yearWeek(arguments, base)
	}
	t, pattern, err := moment(expression, base)
	if err != nil {
		return "", err
	}
	return pattern.Format(t), nil
}

// splitCall returns no name if expression is not a function call.
func splitCall(expression string) (name, arguments string, err error) {
	match := call().FindStringSubmatch(expression)
	if match == nil || strings.Trim(match[1], "ydhms") == "" {
		return "", "", nil
	}
	arguments, ok := strings.CutSuffix(match[2], ")")
	if !ok {
		return "", "", fmt.Errorf("nothing may follow %s(...); put the offset in its second argument", match[1])
	}
	return match[1], strings.TrimSpace(arguments), nil
}

// moves are the functions that take a pattern and a number.
var moves = map[string]func(t time.Time, n int) time.Time{
	"add_months":      datefmt.AddMonths,
	"month_begin":     func(t time.Time, n int) time.Time { return datefmt.AddDays(t, 1-t.Day()+n) },
	"month_end":       func(t time.Time, n int) time.Time { return datefmt.AddDays(datefmt.LastOfMonth(t), n) },
	"week_begin":      func(t time.Time, n int) time.Time { return datefmt.AddDays(t, n-sinceMonday(t)) },
	"week_end":        func(t time.Time, n int) time.Time { return datefmt.AddDays(t, n-sinceMonday(t)+6) },
	"this_day":        datefmt.AddDays,
	"last_day":        func(t time.Time, n int) time.Time { return datefmt.AddDays(t, n-1) },
	"month_first_day": func(t time.Time, n int) time.Time { return datefmt.AddMonths(datefmt.AddDays(t, 1-t.Day()), n) },
	"month_last_day":  func(t time.Time, n int) time.Time { return datefmt.LastOfMonth(datefmt.AddMonths(t, n)) },
	"week_first_day":  func(t time.Time, n int) time.Time { return datefmt.AddDays(t, 7*n-sinceMonday(t)) },
	"week_last_day":   func(t time.Time, n int) time.Time { return datefmt.AddDays(t, 7*n-sinceMonday(t)+6) },
}

func sinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

// moment returns the time that a pattern with an offset, or a call of one of moves, stands for.
func moment(expression string, base time.Time) (time.Time, *datefmt.Pattern, error) {
	t, text, err := move(expression, base)
	if err != nil {
		return t, nil, err
	}
	if t.Year() < 1 || t.Year() > 9999 {
		return t, nil, errors.New("the result is outside the years 1 to 9999")
	}
	if !strings.ContainsAny(text, "yYuMLdDEHkKhmsSwQZXz") {
		return t, nil, errors.New("it has no date pattern, such as yyyyMMdd; write $$[ for the characters $[ themselves")
	}
	pattern, err := datefmt.Compile(text)
	return t, pattern, err
}

func move(expression string, base time.Time) (t time.Time, pattern string, err error) {
	name, arguments, err := splitCall(expression)
	if err != nil {
		return t, "", err
	}
	if name == "" {
		pattern, offset, err := splitOffset(expression)
		if err != nil {
			return t, "", err
		}
		t, err = addOffset(base, offset)
		return t, pattern, err
	}
	function, ok := moves[name]
	if !ok {
		return t, "", fmt.Errorf("%s is not a function that can stand here; use add_months, month_begin, month_end, week_begin, week_end, "+
			"this_day, last_day, month_first_day, month_last_day, week_first_day or week_last_day", name)
	}
	pattern, n, err := splitArguments(arguments, 0)
	if _, offset, _ := splitOffset(pattern); offset != "" {
		return t, "", fmt.Errorf("the pattern in %s(...) cannot have an offset; use the second argument", name)
	}
	return function(base, n), pattern, err
}

func splitArguments(arguments string, otherwise int) (pattern string, n int, err error) {
	comma := strings.LastIndexByte(arguments, ',')
	if comma < 0 {
		return arguments, otherwise, nil
	}
	n, err = wholeNumber(arguments[comma+1:])
	return strings.TrimSpace(arguments[:comma]), n, err
}

var (
	offsetForm = lazy.Regexp(`^[+-] *[-\d(][-+*/()\d. ]*$`)
	// After these, two digits could be a fixed month or day.
	lacksDay = lazy.Regexp(`^[^d]*(yy|-MM?|-\d\d)$`)
	datePart = lazy.Regexp(`^-\d\d($|[+-])`)
	zonePart = lazy.Regexp(`^[+-](0\d|1[0-4])[03]0$`)
)

// splitOffset cuts yyyy-MM-dd-1 into its pattern and its offset, which starts at the first sign followed only by arithmetic.
func splitOffset(expression string) (pattern, offset string, err error) {
	for i := range expression {
		pattern, offset = strings.TrimRight(expression[:i], " "), expression[i:]
		if !offsetForm().MatchString(offset) {
			continue
		}
		fixedDate := lacksDay().MatchString(pattern) && datePart().MatchString(offset)
		if fixedDate && len(offset) > len("-01") {
			continue
		}
		if fixedDate || zonePart().MatchString(offset) && strings.Contains(pattern, "mm") {
			return "", "", ambiguous(pattern, offset)
		}
		return pattern, offset, nil
	}
	if strings.HasSuffix(expression, "+") || danglingName().MatchString(expression) {
		return "", "", errors.New("the offset is not a number; write one such as -1, +7*2 or -1/24")
	}
	return expression, "", nil
}

// danglingName is an offset that starts as arithmetic and ends as something else, such as -1d.
var danglingName = lazy.Regexp(`[+-]\d+[a-zA-SU-Z]$|[dsHm]-$`)

func ambiguous(pattern, offset string) error {
	days := strings.TrimLeft(offset[1:], "0")
	if days == offset[1:] || len(days) != 1 {
		days = "(" + offset[1:] + ")"
	}
	return fmt.Errorf("it is ambiguous: write $[%s]%s for the text %[2]s, or $[%[1]s%[3]c%[4]s] to move by that many days", pattern, offset, offset[0], days)
}

var notDigits = lazy.Regexp(`\D`)

// timestamp reads the formatted moment back, so that zeros in the pattern, or fields left off its end, truncate.
func timestamp(expression string, base time.Time) (string, error) {
	t, pattern, err := moment(expression, base)
	if err != nil {
		return "", err
	}
	digits := notDigits().ReplaceAllString(pattern.Format(t), "")
	if !strings.HasPrefix(strings.ToLower(pattern.String()), "yyyy") || len(digits) < 8 || len(digits) > 14 || len(digits)%2 != 0 {
		return "", errors.New("timestamp needs a pattern in the order yyyyMMddHHmmss; for milliseconds, write 000 after the closing bracket")
	}
	wall, err := secondPattern.Parse(digits+strings.Repeat("0", 14-len(digits)), time.UTC)
	if err != nil {
		return "", err
	}
	// In an hour that comes twice, stay in the one that t is in.
	_, offset := t.Zone()
	result := wall.Add(-time.Duration(offset) * time.Second).In(t.Location())
	if _, actual := result.Zone(); actual != offset {
		result = datefmt.At(wall, t.Location())
	}
	return strconv.FormatInt(result.Unix(), 10), nil
}

// yearWeek numbers weeks from the first with four days in the year. As in DolphinScheduler,
// it prints the date's own year, and the pattern only says whether to print a hyphen.
func yearWeek(arguments string, base time.Time) (string, error) {
	pattern, first, err := splitArguments(arguments, 1)
	if err != nil {
		return "", err
	}
	if first < 1 || first > 7 {
		return "", errors.New("the first day of the week is 1 (Monday) to 7 (Sunday)")
	}
	fourthDay := datefmt.AddDays(base, 3-(sinceMonday(base)-(first-1)+7)%7)
	separator := ""
	if strings.Contains(pattern, "-") {
		separator = "-"
	}
	return fmt.Sprintf("%d%s%02d", base.Year(), separator, (fourthDay.YearDay()+6)/7), nil
}

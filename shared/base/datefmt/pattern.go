// Package datefmt implements Java's date patterns and reads times as APIs write them.
//
// Nothing here normalises an impossible date: 30 February is an error.
package datefmt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Pattern is a compiled Java date pattern, such as yyyy-MM-dd'T'HH:mm:ss.SSSXXX.
// Names are English and weeks are ISO weeks. It is safe for concurrent use.
type Pattern struct {
	text  string
	parts []part
}

// part is a run of one pattern letter or, when letter is zero, literal text.
type part struct {
	letter  byte
	width   int
	literal string
}

const letters = "yYuMLdDEaHkKhmsSzZXxwQ"

// Compile reads a pattern. Unlike Java, it takes an unquoted T as itself, and YYYY
// as the calendar year unless the pattern also has a week.
func Compile(pattern string) (*Pattern, error) {
	if pattern == "" {
		return nil, fmt.Errorf("the date pattern is empty; write one such as yyyy-MM-dd")
	}
	p := &Pattern{text: pattern}
	for rest := pattern; rest != ""; {
		next, after, err := cutPart(rest)
		if err != nil {
			return nil, fmt.Errorf("date pattern %q: %w", pattern, err)
		}
		p.parts, rest = append(p.parts, next), after
	}
	if p.has('D') && p.has('M') {
		return nil, fmt.Errorf("date pattern %q: D is the day of the year; write dd for the day of the month", pattern)
	}
	if !p.has('w') {
		for i := range p.parts {
			if p.parts[i].letter == 'Y' {
				p.parts[i].letter = 'y'
			}
		}
	}
	return p, nil
}

func cutPart(text string) (part, string, error) {
	c := text[0]
	switch {
	case c == '\'':
		return cutQuoted(text[1:])
	case c == 'T' || !isLetter(c):
		_, size := utf8.DecodeRuneInString(text)
		return part{literal: text[:size]}, text[size:], nil
	case strings.IndexByte(letters, c) < 0:
		return part{}, "", fmt.Errorf("%c is not a pattern letter; put literal text in single quotes", c)
	}
	rest := strings.TrimLeft(text, text[:1])
	width := len(text) - len(rest)
	switch {
	case c == 'L':
		c = 'M'
	case c == 'u' && width > 1:
		c = 'y'
	case c == 'S' && width > 9:
		return part{}, "", fmt.Errorf("a fraction of a second has at most 9 digits")
	}
	return part{letter: c, width: width}, rest, nil
}

// cutQuoted takes the text after an opening quote. Two quotes stand for one, inside quotes or not.
func cutQuoted(text string) (part, string, error) {
	if rest, ok := strings.CutPrefix(text, "'"); ok {
		return part{literal: "'"}, rest, nil
	}
	var literal strings.Builder
	for {
		inside, rest, closed := strings.Cut(text, "'")
		if !closed {
			return part{}, "", fmt.Errorf("a single quote is not closed")
		}
		literal.WriteString(inside)
		if !strings.HasPrefix(rest, "'") {
			return part{literal: literal.String()}, rest, nil
		}
		literal.WriteByte('\'')
		text = rest[1:]
	}
}

func (p *Pattern) has(letter byte) bool {
	return slices.ContainsFunc(p.parts, func(other part) bool { return other.letter == letter })
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.text }

// Format writes t in its own zone.
func (p *Pattern) Format(t time.Time) string {
	var space [64]byte
	return string(p.Append(space[:0], t))
}

// Append is Format into a buffer.
func (p *Pattern) Append(b []byte, t time.Time) []byte {
	for _, part := range p.parts {
		b = part.append(b, t)
	}
	return b
}

func (p part) append(b []byte, t time.Time) []byte {
	switch {
	case p.letter == 0:
		return append(b, p.literal...)
	case p.numeric():
		return appendPadded(b, p.number(t), p.width)
	}
	return t.AppendFormat(b, p.layout())
}

func (p part) numeric() bool {
	switch p.letter {
	case 0, 'E', 'a', 'z', 'Z', 'X', 'x':
		return false
	case 'M':
		return p.width < 3
	}
	return true
}

// layout is Go's spelling of a part that is not a number.
func (p part) layout() string {
	byWidth := func(layouts ...string) string { return layouts[min(p.width, len(layouts))-1] }
	switch p.letter {
	case 'M':
		return byWidth("", "", "Jan", "January")
	case 'E':
		return byWidth("Mon", "Mon", "Mon", "Monday")
	case 'a':
		return "PM"
	case 'z':
		return "MST"
	case 'X':
		return byWidth("Z07", "Z0700", "Z07:00")
	case 'x':
		return byWidth("-07", "-0700", "-07:00")
	}
	return byWidth("-0700", "-0700", "-0700", "-0700", "Z07:00")
}

func (p part) number(t time.Time) int {
	switch p.letter {
	case 'y', 'Y':
		year := t.Year()
		if p.letter == 'Y' {
			year, _ = t.ISOWeek()
		}
		if p.width == 2 {
			return year % 100
		}
		return year
	case 'Q':
		return (int(t.Month()) + 2) / 3
	case 'M':
		return int(t.Month())
	case 'w':
		_, week := t.ISOWeek()
		return week
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'u':
		return (int(t.Weekday())+6)%7 + 1
	}
	return p.clockNumber(t)
}

func (p part) clockNumber(t time.Time) int {
	switch p.letter {
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	}
	return t.Nanosecond() / powersOfTen[9-p.width]
}

var powersOfTen = [...]int{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func appendPadded(b []byte, n, width int) []byte {
	var space [20]byte
	digits := strconv.AppendInt(space[:0], int64(n), 10)
	for range width - len(digits) {
		b = append(b, '0')
	}
	return append(b, digits...)
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

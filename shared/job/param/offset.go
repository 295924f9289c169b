package param

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"ferry/shared/base/datefmt"
)

const maxDays = 4_000_000 // More than the years 1 to 9999.

// addOffset moves t by an offset in days. Whole terms are calendar days; terms with a division or a fraction are elapsed time.
func addOffset(t time.Time, offset string) (time.Time, error) {
	a := arithmetic{rest: strings.ReplaceAll(offset, " ", "")}
	days, seconds := new(big.Rat), new(big.Rat)
	for a.rest != "" && a.err == nil {
		if a.rest[0] != '+' && a.rest[0] != '-' {
			a.fail()
		}
		a.divided = false
		if term := a.product(); a.divided || !term.IsInt() {
			seconds.Add(seconds, term.Mul(term, big.NewRat(24*60*60, 1)))
		} else {
			days.Add(days, term)
		}
	}
	if a.err != nil {
		return t, a.err
	}
	if !seconds.IsInt() {
		return t, errors.New("the offset is not a whole number of seconds")
	}
	if !within(days, maxDays) || !within(seconds, maxDays*24*60*60) {
		return t, errors.New("the offset is too large")
	}
	t = datefmt.AddDays(t, int(days.Num().Int64()))
	return time.Unix(t.Unix()+seconds.Num().Int64(), int64(t.Nanosecond())).In(t.Location()), nil
}

func wholeNumber(text string) (int, error) {
	a := arithmetic{rest: strings.ReplaceAll(text, " ", "")}
	n := a.sum()
	if a.err != nil || a.rest != "" || !n.IsInt() || !within(n, maxDays) {
		return 0, fmt.Errorf("the second argument, %q, is not a whole number such as -1 or 12*2", text)
	}
	return int(n.Num().Int64()), nil
}

func within(n *big.Rat, limit int64) bool {
	return new(big.Rat).Abs(n).Cmp(big.NewRat(limit, 1)) <= 0
}

// arithmetic evaluates + - * / and brackets exactly.
type arithmetic struct {
	rest    string
	divided bool
	err     error
}

func (a *arithmetic) fail() {
	a.err, a.rest = errors.New("the offset is not arithmetic such as -1, +7*2 or -1/24"), ""
}

func (a *arithmetic) skip(operator string) (ok bool) {
	a.rest, ok = strings.CutPrefix(a.rest, operator)
	return ok
}

func (a *arithmetic) sum() *big.Rat {
	n := a.product()
	for strings.HasPrefix(a.rest, "+") || strings.HasPrefix(a.rest, "-") {
		n.Add(n, a.product())
	}
	return n
}

func (a *arithmetic) product() *big.Rat {
	n := a.factor()
	for {
		switch {
		case a.skip("*"):
			n.Mul(n, a.factor())
		case a.skip("/"):
			a.divided = true
			if divisor := a.factor(); divisor.Sign() != 0 {
				n.Quo(n, divisor)
			} else if a.err == nil {
				a.err = errors.New("the offset divides by zero")
			}
		default:
			return n
		}
	}
}

func (a *arithmetic) factor() *big.Rat {
	switch {
	case a.skip("+"):
		return a.factor()
	case a.skip("-"):
		n := a.factor()
		return n.Neg(n)
	case a.skip("("):
		n := a.sum()
		if !a.skip(")") {
			a.fail()
		}
		return n
	}
	rest := strings.TrimLeft(a.rest, "0123456789.")
	n, ok := new(big.Rat).SetString(a.rest[:len(a.rest)-len(rest)])
	a.rest = rest
	if !ok {
		a.fail()
		return new(big.Rat)
	}
	return n
}

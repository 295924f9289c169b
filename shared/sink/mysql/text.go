package mysql

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"

	"ferry/shared/data/record"
)

// view returns bytes as a string without copying them. It is good until they change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

var escapes = [256]byte{0: '0', '\'': '\'', '\\': '\\'}

func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '\'')
	start := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != 0 {
			dst = append(append(dst, text[start:i]...), '\\', escape)
			start = i + 1
		}
	}
	return append(append(dst, text[start:]...), '\'')
}

// texts checks lengths itself, because even a strict server cuts off excess spaces without an error.
// It also serves the types that Ferry does not know, whose values are for the server to judge.
type texts struct {
	columnType
	maxChars, maxBytes int
	maxRune            rune
}

var sizePrefixes = map[string]int{"tiny": 1<<8 - 1, "": 1<<16 - 1, "medium": 1<<24 - 1}

func newTexts(t columnType) *texts {
	c := &texts{columnType: t, maxChars: math.MaxInt, maxBytes: math.MaxInt, maxRune: utf8.MaxRune}
	charset, _, _ := strings.Cut(t.collation, "_")
	switch charset {
	case "utf8", "utf8mb3":
		c.maxRune = 0xFFFF
	case "ascii":
		c.maxRune = 0x7F
	}
	limit, sized := sizePrefixes[strings.TrimSuffix(strings.TrimSuffix(t.base, "text"), "blob")]
	switch {
	case strings.HasSuffix(t.base, "char"):
		c.maxChars = t.size
	case strings.HasSuffix(t.base, "binary"):
		c.maxBytes = t.size
	case sized && (charset == "" || strings.HasPrefix(charset, "utf8")):
		c.maxBytes = limit
	case sized:
		c.maxChars = limit // How many bytes they take in that character set, only the server knows.
	}
	return c
}

func (c *texts) encode(dst []byte, v record.Value) ([]byte, string, string) {
	text, loss := v.Text, ""
	switch {
	case len(text) > c.maxBytes || len(text) > c.maxChars && utf8.RuneCountInString(text) > c.maxChars:
		return dst, "", "the value is too long for " + c.spelling
	case c.base == "binary" && len(text) != c.size:
		return dst, "", "the value is shorter than " + c.spelling + ", which would pad it with zero bytes; use varbinary"
	case c.base == "char" && strings.HasSuffix(text, " "):
		loss = "lost their trailing spaces, which char does not keep"
	}
	if c.maxRune < utf8.MaxRune {
		for _, r := range text {
			if r > c.maxRune {
				return dst, "", fmt.Sprintf("the text has a character, such as an emoji, that %s cannot hold; convert the column to utf8mb4", c.collation)
			}
		}
	}
	return appendQuoted(dst, text), loss, ""
}

// members checks ENUM and SET values, since MySQL takes a number that is no member for a member's position.
type members struct {
	columnType
	set   bool
	names []string
	exact map[string]bool
}

var memberEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")

func newMembers(t columnType) *members {
	c := &members{columnType: t, set: t.base == "set", exact: map[string]bool{}}
	quoted, start := false, 0
	for i, char := range t.args + "," {
		if char == '\'' {
			quoted = !quoted
		} else if char == ',' && !quoted {
			name := memberEscapes.Replace(t.args[start+1 : i-1])
			c.names, c.exact[name], start = append(c.names, name), true, i+1
		}
	}
	return c
}

func (c *members) encode(dst []byte, v record.Value) ([]byte, string, string) {
	loss := ""
	for rest, more := v.Text, v.Text != ""; more; {
		name := rest
		if more = false; c.set {
			name, rest, more = strings.Cut(rest, ",")
		}
		switch {
		case c.exact[name] || c.hides(name):
		case c.ignoresCase() && c.folds(name):
			loss = "took the letter case of its members"
		default:
			return dst, "", "the value is not among the members of the column's " + c.base
		}
	}
	return appendQuoted(dst, v.Text), loss, ""
}

func (c *members) folds(name string) bool {
	return slices.ContainsFunc(c.names, func(member string) bool { return strings.EqualFold(member, name) })
}

// hides reports whether name may be a member that the server's description, which is in three-byte UTF-8, shows with "?".
func (c *members) hides(name string) bool {
	return c.exact[strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, name)]
}

// documents takes text that spells an object or an array as that value, and other text as a JSON string.
type documents struct {
	verbatim bool // MariaDB stores the text, where MySQL stores doubles and 64-bit integers.
}

func (c documents) encode(dst []byte, v record.Value) ([]byte, string, string) {
	text, loss := v.Text, ""
	if v.Kind == record.String {
		if trimmed := strings.TrimSpace(text); trimmed[0] != '{' && trimmed[0] != '[' || !gjson.Valid(text) {
			quoted, _ := json.Marshal(text) // A string always marshals.
			return appendQuoted(dst, view(quoted)), "", ""
		}
	}
	for i := 0; i < len(text) && !c.verbatim; i++ {
		switch char := text[i]; {
		case char == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case char == '-' || char-'0' <= 9:
			number := text[i : len(text)-len(strings.TrimLeft(text[i:], "+-.0123456789eE"))]
			i += len(number) - 1
			if lost, fits := checkJSONNumber(dst, number); !fits {
				return dst, "", "a number in the JSON has more digits than MySQL's json type keeps; use longtext"
			} else if lost != "" {
				loss = lost
			}
		}
	}
	return appendQuoted(dst, text), loss, ""
}

var jsonIntegers, jsonDoubles = &integers{below: 1 << 63, above: math.MaxUint64}, &floats{columnType{scale: -1}, 64, 15}

// checkJSONNumber uses the spare room of scratch.
func checkJSONNumber(scratch []byte, number string) (loss string, fits bool) {
	v := record.Value{Kind: record.Number, Text: number}
	if !strings.ContainsAny(number, ".eE") {
		if _, _, cause := jsonIntegers.encode(scratch, v); cause == "" {
			return "", true
		}
	}
	_, loss, cause := jsonDoubles.encode(scratch, v)
	return loss, cause == ""
}

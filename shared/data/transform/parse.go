package transform

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// name is an identifier without its backticks.
type name string

func (n *name) Capture(tokens []string) error {
	*n = name(tokens[0])
	if strings.HasPrefix(tokens[0], "`") {
		*n = name(unquote(tokens[0]))
	}
	return nil
}

func unquote(token string) string {
	quote := token[:1]
	if quote != "'" && quote != "`" {
		return token
	}
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote)
}

const (
	maxSQL     = 256 << 10
	maxNesting = 64
)

var sqlLexer = sync.OnceValue(func() *lexer.StatefulDefinition {
	return lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: `[\s\p{Zs}\x{FEFF}]+|--[^\n]*|/\*(?s:.*?)\*/`},
		{Name: "String", Pattern: `'(?:[^']|'')*'`},
		{Name: "Quoted", Pattern: "`(?:[^`]|``)+`"},
		{Name: "Number", Pattern: `(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`},
		{Name: "Word", Pattern: `[\pL_$][\pL\pN_$]*`},
		{Name: "Keyword", Pattern: `<>|!=|<=|>=|\|\||(?s:.)`}, // Signs, and the words that reserve turns into keywords.
	})
})

var reserved = wordSet("SELECT FROM WHERE AS AND OR NOT IS IN LIKE SIMILAR ESCAPE BETWEEN CASE WHEN THEN ELSE END NULL TRUE FALSE FOR")

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var sqlParser = sync.OnceValue(func() *participle.Parser[statement] {
	keyword := sqlLexer().Symbols()["Keyword"]
	reserve := func(token lexer.Token) (lexer.Token, error) {
		if reserved[strings.ToUpper(token.Value)] {
			token.Type = keyword
		}
		return token, nil
	}
	return participle.MustBuild[statement](participle.Lexer(sqlLexer()), participle.Map(reserve, "Word"),
		participle.CaseInsensitive("Word", "Keyword"), participle.UseLookahead(2))
})

func parse(sql string) (*statement, error) {
	if len(sql) > maxSQL {
		return nil, fmt.Errorf("it is longer than %d KiB", maxSQL>>10)
	}
	tokens, err := sqlParser().Lex("", strings.NewReader(sql))
	if err != nil {
		return nil, err
	}
	if err := refuseUnsupported(tokens); err != nil {
		return nil, err
	}
	q, err := sqlParser().ParseString("", sql)
	if unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
		return nil, syntaxError(unexpected.Unexpected)
	}
	if other, ok := errors.AsType[participle.Error](err); ok {
		return nil, at(other.Position(), "this is not valid here; the form is SELECT expressions FROM table [WHERE condition]")
	}
	return q, err
}

func syntaxError(token lexer.Token) error {
	switch {
	case token.EOF():
		return at(token.Pos, "the statement ends too soon; the form is SELECT expressions FROM table [WHERE condition]")
	case reserved[strings.ToUpper(token.Value)]:
		return at(token.Pos, "unexpected %s; check what comes before it, or put it in backticks if it is a column", token.Value)
	}
	return at(token.Pos, "unexpected %.40q; the form is SELECT expressions FROM table [WHERE condition]", token.Value)
}

func at(position lexer.Position, format string, args ...any) error {
	return fmt.Errorf("line %d, column %d: %s", position.Line, position.Column, fmt.Sprintf(format, args...))
}

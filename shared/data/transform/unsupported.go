package transform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

const usePostSQL = "is not supported; load the rows and do it in the writer's postSql"

// unsupported are the words, alone or in pairs, that start what Ferry does not do.
var unsupported = map[string]string{
	"INTERSECT": "INTERSECT", "EXCEPT": "EXCEPT", "MATCH_RECOGNIZE": "MATCH_RECOGNIZE", "EXISTS (": "EXISTS",
	"TABLE (": "a table function", "WITH RECURSIVE": "WITH RECURSIVE", "GROUPING SETS": "GROUPING SETS",
	"ROLLUP (": "ROLLUP", "CUBE (": "CUBE", "TUMBLE (": "TUMBLE", "HOP (": "HOP", "SESSION (": "SESSION",
	"COLLECT (": "COLLECT", "JSON_OBJECTAGG (": "JSON_OBJECTAGG", "INSERT OVERWRITE": "INSERT OVERWRITE",
}

// refuseUnsupported refuses by name what the grammar would only call unexpected, and bounds the parser's recursion.
func refuseUnsupported(tokens []lexer.Token) error {
	word := func(i int) string { return strings.ToUpper(tokens[max(0, min(i, len(tokens)-1))].Value) }
	clauses := []string{""} // The one that is open at each depth.
	for i, token := range tokens {
		if word(i-1) == "." {
			continue
		}
		clause := &clauses[len(clauses)-1]
		switch word(i) {
		case "(", "[", "CASE":
			clauses = append(clauses, "")
		case ")", "]", "END":
			clauses = clauses[:max(len(clauses)-1, 1)]
		case "SELECT", "WHERE", "BY", "HAVING":
			*clause = word(i)
		case "FROM":
			if *clause == "SELECT" && word(i-1) != "DISTINCT" {
				*clause = word(i)
			}
		}
		joins := (word(i) == "JOIN" || word(i) == "," && *clause == "FROM") && !slices.Contains([]string{word(i + 1), word(i + 2)}, "UNNEST")
		switch refused := cmp.Or(unsupported[word(i)], unsupported[word(i)+" "+word(i+1)]); {
		case len(clauses) > maxNesting:
			return at(token.Pos, "expressions are nested more than %d deep", maxNesting)
		case refused != "":
			return at(token.Pos, "%s %s", refused, usePostSQL)
		case joins:
			return at(token.Pos, "a JOIN with anything but UNNEST %s", usePostSQL)
		case word(i) == "WINDOW" && word(i+2) == "AS" && word(i+3) == "(", word(i) == "OVER" && word(i-1) == ")" && word(i+1) != "(" && word(i+1) != "," && word(i+1) != "FROM":
			return at(token.Pos, "a named window is not supported; write it out after each OVER")
		case word(i) == "INTERVAL" && word(i+3) == "PRECEDING":
			return at(token.Pos, "a RANGE of time %s", usePostSQL)
		case word(i) == `"`:
			return at(token.Pos, "Flink SQL has no double quotes; write 'text' for a string and `name` for a column")
		case word(i) == "'" || word(i) == "`":
			return at(token.Pos, "this %s is not closed", word(i))
		}
	}
	return nil
}

package exact

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// OrderUnions makes an ORDER BY or a LIMIT after a UNION apply to all of it, as in standard SQL. ClickHouse would
// apply it to the last branch. It takes SQL as it was written, since the canonical form drops a branch's brackets.
// A UNION whose earlier branches have such clauses too is written for ClickHouse, and is left alone.
func OrderUnions(sql string) string {
	tokens, err := sqltext.ClickHouse().Split(sql)
	if err != nil {
		return sql // The server refuses it.
	}
	// A level is the inside of a pair of brackets. Start and tail are places among the tokens.
	type level struct {
		start, tail      int
		union, perBranch bool
	}
	levels := []level{{}}
	end := func() {
		if l := levels[len(levels)-1]; l.union && l.tail > 0 && !l.perBranch {
			tokens[l.start].Text = "SELECT * FROM (" + tokens[l.start].Text
			tokens[l.tail].Text = ") " + tokens[l.tail].Text
		}
		levels = levels[:len(levels)-1]
	}
	for i, t := range slices.Clone(tokens) {
		l, next := &levels[len(levels)-1], nextWord(tokens[i+1:])
		switch word := strings.ToUpper(t.Text); {
		case word == "(":
			levels = append(levels, level{start: i + 1})
		case word == ")" && len(levels) > 1:
			end()
		case (word == "UNION" || word == "EXCEPT" || word == "INTERSECT") && (next == "SELECT" || next == "ALL" || next == "DISTINCT"):
			l.union, l.perBranch = true, l.perBranch || l.tail > 0
		case l.tail == 0 && (word == "ORDER" && next == "BY" || word == "LIMIT" && startsCount(next)):
			l.tail = i
		}
	}
	if len(levels) == 1 {
		end()
	}
	var written strings.Builder
	for _, t := range tokens {
		written.WriteString(t.Text)
	}
	return written.String()
}

func nextWord(tokens []sqltext.Token) string {
	if at := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Kind != sqltext.Space }); at >= 0 {
		return strings.ToUpper(tokens[at].Text)
	}
	return ""
}

// startsCount tells the clause LIMIT from a column of that name. A parameter begins with a brace or a cast.
func startsCount(word string) bool {
	return word == "{" || word == "CAST" || word != "" && '0' <= word[0] && word[0] <= '9'
}

// Package tree parses SQL with PostgreSQL's own parser, into the typed parts that package pgwire understands.
// A statement with any other part is refused, so that no clause is ever ignored.
package tree

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wasilibs/go-pgquery/parser"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
)

const (
	// maxDepth bounds the height of a tree, since the parser does not guard its own stack.
	maxDepth = 1000
	// maxNameBytes is where the parser cuts a name.
	maxNameBytes = 63
)

// Parse returns each statement of the text. Its errors are of type [*sqlstate.Error].
func Parse(sql string) ([]*Statement, error) {
	if !utf8.ValidString(sql) || strings.Contains(sql, "\x00") {
		return nil, sqlstate.NotInRepertoire.Errorf("the statement is not valid UTF-8 text")
	}
	tokens, err := scan(sql)
	if err != nil {
		return nil, syntaxError(err)
	}
	if depth(sql, tokens) > maxDepth {
		return nil, sqlstate.LimitExceeded.Errorf("a statement nests at most %d operators, brackets and joins", maxDepth)
	}
	sql, longNames := shortenNames(sql, tokens)
	encoded, err := parser.ParseToJSON(sql)
	if err != nil {
		return nil, syntaxError(err)
	}
	var parsed struct {
		Stmts []struct{ Stmt map[string]json.RawMessage }
	}
	if err := json.Unmarshal([]byte(longNames.Replace(encoded)), &parsed); err != nil {
		return nil, sqlstate.LimitExceeded.Errorf("the statement is nested too deeply")
	}
	var statements []*Statement
	for _, raw := range parsed.Stmts {
		for kind, body := range raw.Stmt {
			statements = append(statements, decode(kind, body))
		}
	}
	return statements, nil
}

func syntaxError(err error) error {
	failure := &sqlstate.Error{Code: sqlstate.Syntax, Message: err.Error()}
	if cause, ok := errors.AsType[*parser.Error](err); ok {
		failure.Position = cause.Cursorpos
	}
	return failure
}

func decode(kind string, body json.RawMessage) *Statement {
	s := &Statement{Kind: kind}
	target := s.target()
	if target == nil {
		return s
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(target); err != nil {
		part := strings.TrimPrefix(err.Error(), "json: unknown field ")
		return &Statement{Kind: kind, Refusal: sqlstate.NotSupported.Errorf("the statement has a part that is not supported: %s", part)}
	}
	return s
}

// token is a span of the SQL, with the scanner's number for its kind. That of a lone symbol is its character.
type token struct{ start, end, kind int }

const identifier = 258

// scan reads the scanner's protocol buffer by hand, since the package with its generated types needs cgo.
func scan(sql string) (tokens []token, _ error) {
	const tokensField, startField, endField, kindField = 2, 1, 2, 4
	message, err := parser.ScanToProtobuf(sql)
	for len(message) > 0 {
		field, _, length := protowire.ConsumeField(message)
		if field == tokensField {
			body, _ := protowire.ConsumeBytes(message[1:])
			values := map[protowire.Number]int{}
			for len(body) > 0 {
				number, _, _ := protowire.ConsumeTag(body)
				value, size := protowire.ConsumeVarint(body[1:])
				values[number], body = int(value), body[1+size:]
			}
			tokens = append(tokens, token{values[startField], values[endField], values[kindField]})
		}
		message = message[length:]
	}
	return tokens, err
}

// depth is at least the height of the tree, in operators. Each token that is no name or constant may add one,
// but the items of a list, and the operands of AND and OR, lie side by side.
func depth(sql string, tokens []token) int {
	type level struct{ chained, item, inner, highest int }
	height := func(l level) int { return max(l.highest, l.item+l.inner) }
	levels, deepest := []level{{}}, 0
	for _, t := range tokens {
		l := &levels[len(levels)-1]
		switch word := strings.ToLower(sql[t.start:max(t.start, t.end)]); {
		case word == "(" || word == "[" || word == "case":
			levels = append(levels, level{chained: 1})
		case (word == ")" || word == "]" || word == "end") && len(levels) > 1:
			outer := &levels[len(levels)-2]
			outer.inner = max(outer.inner, l.chained+height(*l))
			levels = levels[:len(levels)-1]
		case word == "join" || word == "union" || word == "intersect" || word == "except" || word == "between":
			l.chained++
		case word == "," || word == ";" || word == "or" || word == "and" || word == "when":
			l.highest, l.item, l.inner = height(*l), 0, 0
		case t.kind != identifier:
			l.item++
		}
		top := levels[len(levels)-1]
		deepest = max(deepest, len(levels)+top.chained+height(top))
	}
	return deepest
}

// shortenNames puts a stand-in for each name that the parser would cut, since a table's or a column's can be longer.
// The replacer puts the names back, in the parser's JSON.
func shortenNames(sql string, tokens []token) (string, *strings.Replacer) {
	var short strings.Builder
	var pairs []string
	prefix, done := "n"+strings.ToLower(rand.Text()), 0
	for _, t := range tokens {
		if t.kind != identifier || t.end-t.start <= maxNameBytes {
			continue
		}
		name, standIn := sql[t.start:t.end], prefix+strconv.Itoa(len(pairs))+"x"
		if name[0] == '"' {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		} else {
			name = strings.ToLower(name)
		}
		quoted, _ := json.Marshal(name) // A string always encodes.
		pairs = append(pairs, `"`+standIn+`"`, string(quoted))
		short.WriteString(sql[done:t.start] + `"` + standIn + `"`)
		done = t.end
	}
	return short.String() + sql[done:], strings.NewReplacer(pairs...)
}

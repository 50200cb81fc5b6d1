// Package grammar reads the part of MySQL's and SQL Server's SELECT that a capture may use, and
// lists what it reads. The grammar is the list of what is allowed: every token must have a place
// in it, and text that a server could split in another way, under any setting, is refused.
package grammar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

const maxNesting = 100

// Language is one dialect of SELECT.
type Language struct {
	// Transact chooses T-SQL, and otherwise it is MySQL.
	Transact bool
	// Reserved words are names only in quotes. They include each word that can start a statement
	// where no semicolon has ended the last.
	Reserved  Words
	Functions Words
}

// Words is a set that ignores case.
type Words map[string]bool

// NewWords splits text at white space.
func NewWords(text string) Words {
	words := Words{}
	for word := range strings.FieldsSeq(strings.ToUpper(text)) {
		words[word] = true
	}
	return words
}

// Has tells whether word is in the set.
func (w Words) Has(word string) bool { return w[strings.ToUpper(word)] }

// Table is a table's name as a query spells it, without quotes. Schema may be empty.
type Table struct{ Schema, Name string }

// Select is a statement that is allowed.
type Select struct {
	// With is the WITH clause, if any. Body is the rest, with no final semicolon or comment.
	With, Body string
	// OnlyOrdered says that Body ends in an ORDER BY with no limit on its rows.
	OnlyOrdered bool
	Tables      []Table
	// Functions are in upper case.
	Functions []string
}

// Define returns a WITH clause in which head, such as "q (a, b)", stands for the statement.
func (s Select) Define(head string) string {
	start := "WITH "
	if s.With != "" {
		start = s.With + ", "
	}
	return start + head + " AS (\n" + s.Body + "\n) "
}

// Parse reads one SELECT. It refuses anything else, and says why.
func (l Language) Parse(sql string) (Select, error) {
	tokens, err := l.split(sql)
	if err != nil {
		return Select{}, fault.Invalid("", "%v", err)
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].key == ";" {
		tokens = tokens[:len(tokens)-1]
	}
	if len(tokens) == 0 {
		return Select{}, fault.Invalid("", "the query is empty: write one SELECT")
	}
	p := parser{Language: l, tokens: tokens}
	p.statement()
	if p.err != nil {
		return Select{}, fault.Invalid("", "%v", p.err)
	}
	p.found.With, p.found.Body = sql[tokens[0].start:p.bodyStart], sql[p.bodyStart:tokens[len(tokens)-1].end]
	return p.found, nil
}

// parser descends recursively. Its first error drops the tokens that remain, which ends every loop.
type parser struct {
	Language
	tokens []token
	// defined holds the names that the statement's WITH has defined so far.
	defined   []string
	bodyStart int
	depth     int
	found     Select
	err       error
}

func (p *parser) peek(ahead int) token {
	if ahead >= len(p.tokens) {
		return token{}
	}
	return p.tokens[ahead]
}

func (p *parser) take() token {
	t := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

// at tells whether one of these phrases, such as "ORDER BY" or "(", is next.
func (p *parser) at(phrases ...string) bool { return p.match(phrases) > 0 }

// accept takes the first of these phrases that is next.
func (p *parser) accept(phrases ...string) bool {
	length := p.match(phrases)
	p.tokens = p.tokens[length:]
	return length > 0
}

func (p *parser) match(phrases []string) int {
	for _, phrase := range phrases {
		for i := 0; ; i++ {
			key, rest, more := strings.Cut(phrase, " ")
			if p.peek(i).key != key {
				break
			}
			phrase = rest
			if !more {
				return i + 1
			}
		}
	}
	return 0
}

func (p *parser) expect(phrases ...string) {
	if !p.accept(phrases...) {
		p.unexpected()
	}
}

// list reads one item or more, with commas between.
func (p *parser) list(item func()) {
	item()
	for p.accept(",") {
		item()
	}
}

// bracketed reads inside between round brackets.
func (p *parser) bracketed(inside func()) {
	p.expect("(")
	p.nested(inside)
	p.expect(")")
}

func (p *parser) nested(inside func()) {
	p.depth++
	if p.depth > maxNesting {
		p.fail("a query nests at most %d levels", maxNesting)
	}
	if p.err == nil {
		inside()
	}
	p.depth--
}

func (p *parser) atName() bool {
	t := p.peek(0)
	return t.kind == quotedName || t.kind == word && !p.Reserved[t.key]
}

func (p *parser) name() string {
	if !p.atName() {
		p.unexpected()
	}
	return p.take().text
}

func (p *parser) names() { p.bracketed(func() { p.list(func() { p.name() }) }) }

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err, p.tokens = fmt.Errorf(format, args...), nil
	}
}

// unexpected refuses the next token, with a reason where its purpose is known.
func (p *parser) unexpected() {
	switch t := p.peek(0); {
	case t.kind == end:
		p.fail("the query ends too soon")
	case p.at(";", "SELECT"):
		p.fail("only one statement is allowed")
	case p.at("INTO"):
		p.fail("INTO is not allowed: a capture cannot write to a file, table or variable")
	case p.at("FOR UPDATE", "FOR SHARE", "LOCK"):
		p.fail("a locking clause is not allowed: a capture only reads")
	case p.at("@", "?", ":"):
		p.fail("variables and parameters are not allowed")
	case p.at("WITH (", "OPTION", "USE", "FORCE", "IGNORE"):
		p.fail("hints are not allowed")
	case p.at("WITH"):
		p.fail("WITH is allowed only at the start of the query")
	case p.at("INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP", "EXEC", "EXECUTE"):
		p.fail("%s is not allowed: a capture is one SELECT", t.key)
	case t.kind == word && p.Reserved[t.key]:
		p.fail("%s on line %d is not allowed there; if it is a name, put it in %s", t.key, t.line, p.nameQuotes())
	default:
		p.fail("%s on line %d was not understood", fault.Quote(t.text), t.line)
	}
}

func (l Language) nameQuotes() string {
	if l.Transact {
		return "square brackets"
	}
	return "backticks"
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

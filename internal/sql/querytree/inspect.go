package querytree

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// Findings are what an approved SELECT depends on.
type Findings struct {
	// Tables are the names that it reads, and Defined those of its common table expressions. Both
	// are sorted, and spelled as it spells them.
	Tables, Defined []string
	// Volatile says that it reads the clock or is random.
	Volatile bool
}

// Inspect refuses all that is not known to be harmless in a tree made with run_passes = 0. A table's
// name that has a dot in it is listed if qualified is set, and refused otherwise.
func Inspect(root *Node, qualified bool) (Findings, error) {
	in := inspector{qualified: qualified, tables: map[string]bool{}, defined: map[string]bool{}}
	if err := in.visit(root, "", scope{}); err != nil {
		return Findings{}, err
	}
	return Findings{slices.Sorted(maps.Keys(in.tables)), slices.Sorted(maps.Keys(in.defined)), in.volatile}, nil
}

// CheckTokens refuses what is not a SELECT, and text that would make the printed tree ambiguous or
// that ClickHouse splits otherwise than package sqltext does.
func CheckTokens(sql string) error {
	tokens, err := sqltext.ClickHouse().Split(sql)
	if err != nil {
		return err
	}
	started := false
	for _, token := range tokens {
		switch text := token.Text; {
		case token.Kind == sqltext.Space || text == "(":
			continue
		case !started && !slices.Contains([]string{"select", "with", "from"}, strings.ToLower(text)):
			return errors.New("only a SELECT is allowed")
		case token.Kind == sqltext.Word && strings.ContainsFunc(text, func(r rune) bool { return r == '$' || r > '~' }):
			return fmt.Errorf("%s was not understood: put a name in double quotes, or a string in single ones", fault.Quote(text))
		case (text[0] == '"' || text[0] == '`') && (nextAttribute.MatchString(text) || strings.ContainsAny(text, "\\\n\r\x00")):
			return fmt.Errorf("the name %s is not allowed: it has a backslash, a line break, or a comma and then a colon", fault.Quote(text))
		}
		started = true
	}
	return nil
}

type inspector struct {
	qualified       bool
	tables, defined map[string]bool
	volatile        bool
}

// visit checks all that is in n, which stands under the given heading.
func (in *inspector) visit(n *Node, heading string, names scope) (err error) {
	if err := in.check(n, heading, names); err != nil {
		return err
	}
	if n.kind == "QUERY" {
		if names, err = in.visitWith(n, names); err != nil {
			return err
		}
	}
	if n.attributes == "" {
		heading = n.kind
	} else if n.kind != "LIST" {
		heading = ""
	}
	for _, child := range n.children {
		if n.kind == "QUERY" && child.kind == "WITH" {
			continue
		}
		if err := in.visit(child, heading, names); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspector) check(n *Node, heading string, names scope) error {
	switch {
	case strings.HasPrefix(n.kind, "SETTINGS"):
		return errors.New("SETTINGS is not allowed")
	case n.attribute("is_group_by_with_totals") != "":
		return errors.New("WITH TOTALS is not allowed, since its row is no part of the result: use WITH ROLLUP")
	case n.kind == "TABLE_FUNCTION":
		name := n.attribute("table_function_name")
		if !tableFunctions[strings.ToLower(name)] {
			return fmt.Errorf("the table function %s is not allowed: a query can read only the catalog's tables", name)
		}
	case n.kind == "FUNCTION":
		return in.checkCall(n, names)
	case n.kind == "IDENTIFIER" && tableHeadings[strings.ToLower(strings.ReplaceAll(heading, " ", "_"))]:
		return in.readTable(n.attribute("identifier"), names)
	case n.kind == "IDENTIFIER":
		return in.checkBareWord(n.attribute("identifier"))
	case strings.Contains(n.attribute("matcher_type")+n.attribute("except_transformer_type"), "REGEXP"):
		return errors.New("choosing columns by a pattern is not allowed: name them")
	case !nodeKinds[strings.ToLower(strings.ReplaceAll(n.kind, " ", "_"))]:
		return fmt.Errorf("the query uses %s, which is not allowed", n.kind)
	}
	return nil
}

func (in *inspector) checkCall(call *Node, names scope) error {
	name := call.attribute("function_name")
	folded := strings.ToLower(name)
	if !allowed(folded) {
		return fmt.Errorf("the function %s is not allowed", name)
	}
	in.volatile = in.volatile || volatileFunctions[folded]
	arguments := call.part("ARGUMENTS")
	if higherOrder[folded] && len(arguments) > 1 && arguments[0].kind != "LAMBDA" {
		// A bare name here would be called as a function.
		return fmt.Errorf("%s takes a lambda first, as in %[1]s(x -> x + 1, list)", name)
	}
	if comparesEachPair[folded] && !in.qualified && (len(arguments) == 0 || slices.ContainsFunc(arguments, mayBeLong)) {
		return fmt.Errorf("%s cannot be stopped on long texts: write each as left(x, %d), or with a smaller count", name, maxCompared)
	}
	if len(arguments) > 0 && (folded == "todate" || folded == "todatetime" || folded == "todate32") {
		return checkDateLiteral(folded, arguments[0].attribute("constant_value"))
	}
	if !membership[folded] || len(arguments) < 2 || arguments[1].kind != "IDENTIFIER" {
		return nil
	}
	// A name after IN can be a table's.
	if table := arguments[1].attribute("identifier"); names[table] != constant {
		return in.readTable(table, names)
	}
	return nil
}

// maxCompared is how many characters a function may compare each with each.
const maxCompared = 1000

// mayBeLong is false for a short constant, and for the start of a text.
func mayBeLong(text *Node) bool {
	name, arguments := strings.ToLower(text.attribute("function_name")), text.part("ARGUMENTS")
	if (name == "left" || name == "leftutf8") && len(arguments) == 2 {
		count := constantOf(arguments[1])
		return count.Type().Kind != warehouse.Integer || count.Int() < 0 || count.Int() > maxCompared
	}
	return text.kind != "CONSTANT" || len(text.literal()) > maxCompared
}

var dateLiteral = regexp.MustCompile(`^'(\d{4}-\d\d-\d\d)`)

// checkDateLiteral refuses a written date that ClickHouse would silently take for another. DATE '...'
// and TIMESTAMP '...' are calls of toDate and toDateTime.
func checkDateLiteral(function, literal string) error {
	m := dateLiteral.FindStringSubmatch(literal)
	if m == nil {
		return nil
	}
	switch day, err := time.Parse(time.DateOnly, m[1]); {
	case err != nil:
		return fmt.Errorf("%s is not a date", m[1])
	case day.Year() < 1900 || day.Year() > 2299:
		return fmt.Errorf("%s is outside ClickHouse's dates, which cover 1900 to 2299", m[1])
	case function != "todate32" && (day.Year() < 1970 || day.Year() > 2105):
		return fmt.Errorf("ClickHouse's DATE and TIMESTAMP cover only 1970 to 2105: write toDate32('%s') or toDateTime64('%[1]s', 6)", m[1])
	}
	return nil
}

// checkBareWord looks for the functions that can be called without brackets.
func (in *inspector) checkBareWord(word string) error {
	folded := strings.ToLower(word)
	in.volatile = in.volatile || clockKeywords[folded]
	if sessionKeywords[folded] {
		return fmt.Errorf("%s reads the session's settings, which is not allowed; if it is a column, put its table before it", word)
	}
	return nil
}

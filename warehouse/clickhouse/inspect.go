package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Inspect(ctx context.Context, s warehouse.Statement) (warehouse.Inspection, error) {
	if err := checkTokens(s.SQL); err != nil {
		return warehouse.Inspection{}, fault.Invalid("", "%v", err)
	}
	// With no passes, nothing is resolved or run. The brackets are those that the SQL will run in.
	root, err := d.explain(ctx, "run_passes = 0", "SELECT * FROM (\n"+s.SQL+"\n)", s.Params)
	if err != nil {
		return warehouse.Inspection{}, err
	}
	in := inspector{tables: map[string]bool{}}
	if err := in.visit(root, "", scope{}); err != nil {
		return warehouse.Inspection{}, fault.Invalid("", "%v", err)
	}
	inspection := warehouse.Inspection{Volatile: in.volatile}
	for _, name := range slices.Sorted(maps.Keys(in.tables)) {
		inspection.Tables = append(inspection.Tables, strings.ToLower(name))
		if name != strings.ToLower(name) {
			inspection.Spellings = append(inspection.Spellings, name)
		}
	}
	slices.Sort(inspection.Tables)
	inspection.Tables = slices.Compact(inspection.Tables)
	return inspection, nil
}

// checkTokens refuses what is not a SELECT, and text that would make the printed tree ambiguous or
// that ClickHouse splits otherwise than package sqltext does.
func checkTokens(sql string) error {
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

// scope maps each name that a WITH defines to what it means at one place in the query.
type scope map[string]definition

type definition int

const (
	undefined definition = iota
	subquery             // a common table expression
	constant             // a value, such as a list for IN
	pending              // further down the same WITH, where ClickHouse would find it
	renaming             // another name for a name, which might be a table's
)

func (s scope) with(name string, d definition) scope {
	inner := maps.Clone(s)
	inner[name] = d
	return inner
}

type inspector struct {
	// tables are as the query spells them.
	tables   map[string]bool
	volatile bool
}

// visit checks all that is in n, which stands under the given heading.
func (in *inspector) visit(n *node, heading string, names scope) (err error) {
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

// visitWith checks what a query's WITH defines, and returns the scope of the rest of the query.
func (in *inspector) visitWith(query *node, names scope) (scope, error) {
	names = maps.Clone(names)
	outer, entries := maps.Clone(names), query.part("WITH")
	for _, entry := range entries {
		if name := entry.attribute("cte_name"); name != "" {
			names[name] = pending
		} else if entry.kind == "CONSTANT" && names[entry.attribute("alias")] == undefined {
			names[entry.attribute("alias")] = constant
		}
	}
	for _, entry := range entries {
		name := entry.attribute("cte_name")
		if name == "" {
			continue
		}
		names[name] = outer[name]
		if err := in.visitDefinition(entry, query.attribute("is_recursive_with") != "", names); err != nil {
			return nil, err
		}
		names[name] = subquery
	}
	for _, entry := range entries {
		if entry.attribute("cte_name") != "" {
			continue
		}
		if entry.kind == "IDENTIFIER" {
			names[entry.attribute("alias")] = renaming
		}
		if err := in.visit(entry, "", names); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// visitDefinition lets a recursive definition see its own name, in all branches but the first.
func (in *inspector) visitDefinition(cte *node, recursive bool, names scope) error {
	if !recursive || cte.kind != "UNION" {
		return in.visit(cte, "", names)
	}
	for _, branch := range cte.part("QUERIES") {
		if err := in.visit(branch, "", names); err != nil {
			return err
		}
		names = names.with(cte.attribute("cte_name"), subquery)
	}
	return nil
}

func (in *inspector) check(n *node, heading string, names scope) error {
	switch {
	case strings.HasPrefix(n.kind, "SETTINGS"):
		return errors.New("SETTINGS is not allowed")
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

func (in *inspector) checkCall(call *node, names scope) error {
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
	if !membership[folded] || len(arguments) < 2 || arguments[1].kind != "IDENTIFIER" {
		return nil
	}
	// A name after IN can be a table's.
	if table := arguments[1].attribute("identifier"); names[table] != constant {
		return in.readTable(table, names)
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

func (in *inspector) readTable(name string, names scope) error {
	switch {
	case name == "system.one": // What a SELECT without FROM reads.
	case strings.Contains(name, "."):
		return fmt.Errorf("%s is not allowed: name a table of this space, with no schema", name)
	case names[name] == pending:
		return fmt.Errorf("%s is used before its WITH defines it: define it first, or give it another name", name)
	case names[name] == renaming:
		return fmt.Errorf("%s stands for another name, and cannot be read as a table", name)
	case names[name] != subquery:
		in.tables[name] = true
	}
	return nil
}

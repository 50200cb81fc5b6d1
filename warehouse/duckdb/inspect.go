package duckdb

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Inspect(ctx context.Context, s warehouse.Statement) (warehouse.Inspection, error) {
	if err := checkCases(s.SQL); err != nil {
		return warehouse.Inspection{}, err
	}
	statement, err := d.parse(ctx, s)
	if err != nil {
		return warehouse.Inspection{}, err
	}
	in := inspector{tables: map[string]bool{}}
	if err := in.visit(statement, nil); err != nil {
		return warehouse.Inspection{}, fault.Invalid("", "%v", err)
	}
	if err := checkExpansion(statement); err != nil {
		return warehouse.Inspection{}, err
	}
	found := warehouse.Inspection{Tables: slices.Sorted(maps.Keys(in.tables)), Volatile: in.volatile, Cast: castOperands(statement)}
	sql, err := standardRows(s.SQL, statement)
	if sql != s.SQL {
		found.SQL, found.Cast = sql, []string{""} // Any value of a row may be text that is cast.
	}
	return found, err
}

// parse returns the syntax tree of one SELECT.
func (d *driver) parse(ctx context.Context, s warehouse.Statement) (node, error) {
	sql := "SELECT CAST(json_serialize_sql(" + text(s.SQL) + ", skip_null := true, skip_empty := true) AS VARCHAR)"
	serialized, err := d.all(ctx, sql, nil, warehouse.String)
	if err != nil {
		return nil, err
	}
	var parsed struct {
		Error      bool   `json:"error"`
		Kind       string `json:"error_type"`
		Message    string `json:"error_message"`
		Statements []node `json:"statements"`
	}
	switch err := json.Unmarshal([]byte(serialized[0][0].String()), &parsed); {
	case err != nil:
		return nil, fault.Invalid("", "the query was not understood: %v", err)
	case parsed.Error && parsed.Kind == "not implemented": // DuckDB serializes no other statement.
		return nil, fault.Invalid("", "only a SELECT is allowed (and a PIVOT only with its IN list)")
	case parsed.Error:
		return nil, fault.Invalid("", "%s", parsed.Message)
	case len(parsed.Statements) != 1:
		return nil, fault.Invalid("", "write exactly one SELECT")
	}
	// The tree spells out a name that the SQL may write with escapes.
	return parsed.Statements[0], d.defineMacros(ctx, serialized[0][0].String())
}

// node is an object of DuckDB's syntax tree. It is left untyped so that the walk reaches every
// field, including those that a later DuckDB adds.
type node = map[string]any

func field(n node, key string) string {
	s, _ := n[key].(string)
	return s
}

func child(n node, key string) node {
	c, _ := n[key].(node)
	return c
}

func list(n node, key string) []any {
	l, _ := n[key].([]any)
	return l
}

// fold lower-cases as DuckDB does when it compares names: ASCII only.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

type inspector struct {
	tables   map[string]bool
	volatile bool
}

// visit checks all that is in tree, where the names in scope are common table expressions.
func (in *inspector) visit(tree any, scope []string) error {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			if err := in.visit(item, scope); err != nil {
				return err
			}
		}
	case node:
		return in.visitNode(tree, scope)
	}
	return nil
}

func (in *inspector) visitNode(n node, scope []string) error {
	// Each common table expression sees those before it, and the rest of the node sees them all.
	for _, entry := range list(child(n, "cte_map"), "map") {
		if err := in.visit(entry, scope); err != nil {
			return err
		}
		cte, _ := entry.(node)
		scope = append(slices.Clip(scope), fold(field(cte, "key")))
	}
	in.volatile = in.volatile || n["sample"] != nil
	if err := in.check(n, scope); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		inner := scope
		if key == "right" && field(n, "type") == "RECURSIVE_CTE_NODE" {
			inner = append(slices.Clip(scope), fold(field(n, "cte_name")))
		}
		if key != "cte_map" {
			if err := in.visit(n[key], inner); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *inspector) check(n node, scope []string) error {
	if class := field(n, "class"); class != "" {
		return in.checkExpression(n, class)
	}
	switch kind := field(n, "type"); {
	case kind == "BASE_TABLE":
		name := field(n, "table_name")
		if qualified(n) || n["at_clause"] != nil {
			return fmt.Errorf("%s is not allowed: name a table of this space, with no schema", path(n))
		}
		if !slices.Contains(scope, fold(name)) {
			in.tables[fold(name)] = true
		}
	case kind == "TABLE_FUNCTION":
		if name := fold(field(child(n, "function"), "function_name")); !tableFunctions[name] {
			return fmt.Errorf("the table function %s is not allowed: a query can read only the catalog's tables", name)
		}
	case kind == "SHOW_REF":
		return fmt.Errorf("only a SELECT is allowed, not DESCRIBE, SHOW or SUMMARIZE")
	case strings.HasSuffix(kind, "_QUERY_NODE"):
		return fmt.Errorf("only a SELECT is allowed, not %s", strings.TrimSuffix(kind, "_QUERY_NODE"))
	case kind != "" && !nodeTypes[kind]:
		return fmt.Errorf("the query uses %s, which is not allowed", kind)
	}
	return nil
}

func (in *inspector) checkExpression(n node, class string) error {
	switch class {
	case "FUNCTION", "WINDOW":
		name := fold(field(n, "function_name"))
		// The parser puts some syntax, such as SUBSTRING(x FROM 1), in the schema main.
		if qualified(n) && fold(path(n)) != "main."+name {
			return fmt.Errorf("%s is not allowed: call a function by its name alone", path(n))
		}
		if !functions[name] && !volatileFunctions[name] {
			return fmt.Errorf("the function %s is not allowed", name)
		}
		in.volatile = in.volatile || volatileFunctions[name]
	case "COLUMN_REF":
		// These stand for function calls unless a column has the name.
		if names := list(n, "column_names"); len(names) > 0 {
			name := fold(fmt.Sprint(names[len(names)-1]))
			in.volatile = in.volatile || clockKeywords[name]
			if len(names) == 1 && sessionKeywords[name] {
				return fmt.Errorf("%s reads the session's settings, which is not allowed; if it is a column, put its table before it", name)
			}
		}
	default:
		if !expressionClasses[class] {
			return fmt.Errorf("the query uses an expression of class %s, which is not allowed", class)
		}
	}
	return nil
}

func qualified(n node) bool {
	return len(list(child(n, "qualified_name"), "path")) != 1
}

func path(n node) string {
	var parts []string
	for _, part := range list(child(n, "qualified_name"), "path") {
		parts = append(parts, fmt.Sprint(part))
	}
	return strings.Join(parts, ".")
}

package querytree

import (
	"fmt"
	"maps"
	"strings"
)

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

// visitWith checks what a query's WITH defines, and returns the scope of the rest of the query.
func (in *inspector) visitWith(query *Node, names scope) (scope, error) {
	names = maps.Clone(names)
	outer, entries := maps.Clone(names), query.part("WITH")
	for _, entry := range entries {
		if name := entry.attribute("cte_name"); name != "" {
			names[name], in.defined[name] = pending, true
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
func (in *inspector) visitDefinition(cte *Node, recursive bool, names scope) error {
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

func (in *inspector) readTable(name string, names scope) error {
	switch {
	case name == "system.one": // What a SELECT without FROM reads.
	case strings.Contains(name, ".") && !in.qualified:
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

package querytree

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/demand"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// These are never changed.
var (
	plainClauses    = []string{"PROJECTION", "JOIN TREE", "WHERE", "GROUP BY", "ORDER BY", "LIMIT", "OFFSET"}
	plainAttributes = []string{"id", "alias", "is_subquery", "is_cte", "cte_name", "is_group_by_all"}
	comparisons     = map[string]string{
		"equals": "=", "notEquals": "<>", "less": "<", "lessOrEquals": "<=", "greater": ">", "greaterOrEquals": ">=",
	}
)

// Outline describes canonical SQL, which runs with prefer_column_name_to_alias. Root is the tree of
// SELECT * FROM (sql), made with run_passes = 0.
func Outline(root *Node, sql string) *demand.Outline {
	o := outliner{Outline: demand.Outline{ColumnsFirst: true}, tables: map[*Node]bool{}}
	lists := columnLists(sql)
	root.walk(func(n *Node) { n.columns = lists[cmp.Or(n.attribute("cte_name"), n.attribute("alias"))] })
	for _, query := range root.part("JOIN TREE") {
		o.visit(query, &demand.Select{})
		o.Tree = treeOf(query)
		if query.kind == "QUERY" {
			o.Top = o.Selects[0]
		}
	}
	return &o.Outline
}

// columnLists finds the names in each AS x(a, b) and WITH x(a, b) AS, by their x, since the tree does not show them.
func columnLists(sql string) map[string][]string {
	tokens, _ := sqltext.ClickHouse().Split(sql) // It has been approved.
	var words []string
	for _, t := range tokens {
		if t.Kind != sqltext.Space {
			words = append(words, t.Text)
		}
	}
	lists := map[string][]string{}
	for i := 2; i < len(words); i++ {
		if words[i] != "(" {
			continue
		}
		var names []string
		end := i
		for ; end+2 < len(words) && (end == i || words[end] == ","); end += 2 {
			names = append(names, strings.Trim(words[end+1], "`"))
		}
		if words[i-2] == "AS" || end+2 < len(words) && slices.Equal(words[end:end+3], []string{")", "AS", "("}) {
			lists[strings.Trim(words[i-1], "`")] = names
		}
	}
	return lists
}

type outliner struct {
	demand.Outline
	// tables has the identifiers that stand in a FROM.
	tables map[*Node]bool
}

// visit notes all that is in n, which is a part of the SELECT s.
func (o *outliner) visit(n *Node, s *demand.Select) {
	if name := n.attribute("cte_name"); name != "" {
		o.Whole = append(o.Whole, strings.ToLower(name))
	}
	switch arguments := n.part("ARGUMENTS"); n.kind {
	case "QUERY":
		s = o.selection(n)
		o.Selects = append(o.Selects, s)
	case "IDENTIFIER":
		if !o.tables[n] {
			o.Names = append(o.Names, n.name())
		}
	case "MATCHER":
		s.AllColumns = true
		if table := n.attribute("qualified_identifier"); table != "" {
			o.Names = append(o.Names, []string{table})
		}
	case "FUNCTION":
		if t := term(n); t.Function == "count" && t.Column == nil {
			return // The * of count(*) reads no column.
		}
		if membership[strings.ToLower(n.attribute("function_name"))] && len(arguments) > 1 && arguments[1].kind == "IDENTIFIER" {
			o.Whole = append(o.Whole, strings.ToLower(arguments[1].attribute("identifier")))
		}
	}
	for _, child := range n.children {
		o.visit(child, s)
	}
}

func (n *Node) name() []string { return strings.Split(n.attribute("identifier"), ".") }

// hasOnly tells whether an element has no attributes but these.
func (n *Node) hasOnly(keys ...string) bool {
	return !slices.ContainsFunc(nextAttribute.FindAllString(n.attributes, -1), func(key string) bool {
		return !slices.Contains(keys, strings.Trim(key, ",: "))
	})
}

func (o *outliner) selection(n *Node) *demand.Select {
	s := &demand.Select{Plain: n.hasOnly(plainAttributes...), GroupByAll: n.attribute("is_group_by_all") != ""}
	for _, clause := range n.children {
		s.Plain = s.Plain && slices.Contains(plainClauses, clause.kind)
	}
	for _, source := range n.part("JOIN TREE") {
		o.source(source, s)
	}
	for _, where := range n.part("WHERE") {
		s.Where = conditions(where)
	}
	s.Items, s.Groups = terms(n.part("PROJECTION")), terms(n.part("GROUP BY"))
	for _, key := range n.part("ORDER BY") {
		direction := key.attribute("sort_direction")
		nullsLast := cmp.Or(key.attribute("nulls_sort_direction"), direction) == direction
		s.Plain = s.Plain && nullsLast && key.attribute("with_fill") == "0" && key.attribute("collator") == ""
		for _, by := range terms(key.part("EXPRESSION")) {
			s.Order = append(s.Order, demand.Key{Term: by, Descending: direction == "DESCENDING"})
		}
	}
	for clause, value := range map[string]*warehouse.Value{"LIMIT": &s.Limit, "OFFSET": &s.Offset} {
		for _, given := range n.part(clause) {
			*value = constantOf(given)
			s.Plain = s.Plain && !value.IsNull()
		}
	}
	return s
}

// source adds a FROM clause, or a part of one.
func (o *outliner) source(n *Node, s *demand.Select) {
	alias := n.attribute("alias")
	switch n.kind {
	case "IDENTIFIER":
		name := n.attribute("identifier")
		s.From, o.tables[n] = append(s.From, demand.Table{Name: strings.ToLower(name), Qualifier: cmp.Or(alias, name)}), true
		s.Irregular = s.Irregular || !n.hasOnly("id", "alias", "identifier")
		if alias != "" && name != strings.ToLower(name) || n.columns != nil {
			// Its columns are renamed by position, or can be reached through a third name.
			s.AllColumns, s.Irregular = true, s.Irregular || n.columns != nil
		}
		return
	case "QUERY", "UNION", "TABLE_FUNCTION":
		s.From = append(s.From, demand.Table{Qualifier: alias})
		return
	case "CROSS JOIN":
	case "JOIN":
		kind, on := n.attribute("kind"), n.part("JOIN EXPRESSION")
		regular := n.attribute("strictness") == "ALL" && slices.Contains([]string{"INNER", "LEFT", "RIGHT", "FULL"}, kind)
		s.Outer, s.Irregular = s.Outer || kind != "INNER", s.Irregular || !regular || len(on) == 0
		s.AllColumns = s.AllColumns || len(on) == 0 // It may be a NATURAL join.
		for _, using := range on {
			if using.kind == "IDENTIFIER" {
				s.Using = append(s.Using, using.attribute("identifier"), using.attribute("alias"))
			}
			if name := using.attribute("alias"); name != "" { // USING (a AS b) reads b of the right side.
				s.Irregular, o.Names = true, append(o.Names, []string{name})
			}
		}
	default:
		s.Irregular = true
	}
	for _, part := range n.children {
		if strings.HasSuffix(part.kind, "TABLE EXPRESSION") {
			for _, source := range part.children {
				o.source(source, s)
			}
		}
	}
}

// conditions splits a condition at its ANDs.
func conditions(n *Node) (all []demand.Predicate) {
	var p demand.Predicate
	name, arguments := n.attribute("function_name"), n.part("ARGUMENTS")
	switch operands := terms(arguments); {
	case n.kind == "IDENTIFIER":
		p = demand.Test(term(n), "=", demand.Term{Value: warehouse.BoolValue(true)})
	case n.kind != "FUNCTION" || len(arguments) == 0:
	case name == "and":
		for _, part := range arguments {
			all = append(all, conditions(part)...)
		}
		return all
	case name == "not":
		p = demand.Test(operands[0], "=", demand.Term{Value: warehouse.BoolValue(false)})
	case name == "isNull":
		p = demand.Test(operands[0], string(warehouse.IsNull))
	case name == "isNotNull":
		p = demand.Test(operands[0], string(warehouse.IsNotNull))
	case len(arguments) != 2:
	case name == "in":
		p = demand.Test(operands[0], string(warehouse.In), listOf(arguments[1])...)
	case comparisons[name] != "":
		p = demand.Comparison(operands[0], comparisons[name], operands[1])
	}
	return []demand.Predicate{p}
}

func terms(nodes []*Node) (all []demand.Term) {
	for _, n := range nodes {
		all = append(all, term(n))
	}
	return all
}

func term(n *Node) demand.Term {
	t := demand.Term{Alias: n.attribute("alias"), Value: constantOf(n)}
	switch n.kind {
	case "IDENTIFIER":
		t.Column = n.name()
	case "CONSTANT":
		if t.Value.Type().Kind == warehouse.Integer {
			t.Position = int(t.Value.Int())
		}
	case "MATCHER":
		t.Star = n.attribute("matcher_type") == "ASTERISK" && len(n.children) == 0
	case "FUNCTION":
		name, arguments := strings.ToLower(n.attribute("function_name")), n.part("ARGUMENTS")
		plain := n.attribute("function_type") == "ordinary" && n.hasOnly("id", "alias", "function_name", "function_type")
		switch {
		case !plain || len(arguments) > 1 || len(n.children) > len(arguments):
		case name == "count" && (len(arguments) == 0 || term(arguments[0]).Star && arguments[0].hasOnly("id", "matcher_type")):
			t.Function = name
		case len(arguments) == 1 && arguments[0].kind == "IDENTIFIER":
			t.Function, t.Column = name, arguments[0].name()
		}
	}
	return t
}

package exact

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// StandardNames names the column t.a as a, and prepares SQL for the setting prefer_column_name_to_alias. That
// setting is standard in WHERE, ON and the SELECT list, but ORDER BY must prefer an alias: there, and wherever
// else an alias is meant, its expression is written out.
func StandardNames(canonical string) (string, error) {
	root, err := parse(canonical)
	if err != nil {
		return "", err
	}
	quoted := map[string]bool{}
	root.walk(func(n *node) { quoted[unquote(n.text)] = true })
	root.walk(func(n *node) {
		if n.kind != phrase && n.kind != brackets {
			return
		}
		var words []*node
		for _, one := range cutBefore(n.parts, "SELECT") {
			if one[0].is("SELECT") {
				one = standardSelect(one, quoted)
			}
			words = append(words, one...)
		}
		n.parts = words
	})
	return root.String(), nil
}

// cutBefore starts a new run of words at each keyword.
func cutBefore(words []*node, keywords ...string) (runs [][]*node) {
	for i, w := range words {
		if i == 0 || w.is(keywords...) && !words[i-1].is("AS") && (!w.is("FROM") || !words[i-1].is("DISTINCT")) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], w)
	}
	return runs
}

var clauseKeywords = strings.Fields("FROM WHERE GROUP HAVING WINDOW QUALIFY ORDER INTERPOLATE LIMIT UNION INTERSECT")

// aliases maps names to the expressions that they stand for.
type aliases map[string]*node

func standardSelect(words []*node, quoted map[string]bool) []*node {
	clauses := cutBefore(words, clauseKeywords...)
	start := 1
	if at(words, 1).is("DISTINCT") {
		start = 2
	}
	items := splitAtCommas(clauses[0][start:])
	nameColumns(items, quoted)
	numberRepeats(items, quoted)
	for _, clause := range clauses[1:] {
		if clause[0].is("GROUP") {
			varyConstants(items, clause)
		}
	}
	clauses[0] = slices.Clone(clauses[0][:start])
	all, computed := aliases{}, aliases{}
	for i, item := range items {
		if i > 0 {
			clauses[0] = append(clauses[0], leaf(","))
		}
		clauses[0] = append(clauses[0], item)
		if name, value := item.alias(); name != "" {
			all[name] = value
			if value.contains(isAggregate) {
				computed[name] = value
			}
		}
	}
	for _, clause := range clauses {
		switch clause[0].text {
		case "GROUP":
			all.groupBy(clause, computed)
		case "HAVING", "QUALIFY":
			computed.expand(clause)
		case "ORDER", "LIMIT":
			computed.expand(clause)
			eachItem(clause, func(name *node) {
				if value := all[unquote(name.text)]; value != nil {
					*name = *enclosed(value)
				}
			})
		}
	}
	return slices.Concat(clauses...)
}

// alias splits an item of a SELECT list. The name is empty if it has none.
func (n *node) alias() (string, *node) {
	last := len(n.parts) - 1
	if n.kind != phrase || !at(n.parts, last-1).is("AS") {
		return "", n
	}
	return unquote(n.parts[last].text), join(phrase, n.parts[:last-1])
}

// column is the last name of a or t.a, and nil for anything else.
func (n *node) column() *node {
	switch {
	case n.isName():
		return n
	case n.kind == word && len(n.parts) == 3 && n.parts[0].isName() && n.parts[1].is(".") && n.parts[2].isName():
		return n.parts[2]
	}
	return nil
}

// nameColumns adds an alias to each t.a, unless another column could be named a, or the query asks for "t.a".
func nameColumns(items []*node, quoted map[string]bool) {
	uses := map[string]int{}
	for _, item := range items {
		name, value := item.alias()
		if column := value.column(); name == "" && column != nil {
			name = unquote(column.text)
		}
		if item.isStar() {
			return
		}
		uses[name]++
	}
	for i, item := range items {
		if column := item.column(); column != nil && column != item && uses[unquote(column.text)] == 1 && !quoted[item.String()] {
			items[i] = &node{kind: phrase, parts: []*node{item, leaf("AS"), leaf(column.text)}}
		}
	}
}

// numberRepeats gives another name to each item that has an earlier one's. ClickHouse finds columns by name, so
// the later one would get the earlier one's values: in SELECT a + 1 AS a, a, and in each branch of a UNION.
func numberRepeats(items []*node, quoted map[string]bool) {
	taken := map[string]bool{}
	for i, item := range items {
		name, value := item.alias()
		if name == "" {
			name = unquote(item.String())
		}
		if taken[name] && !item.isStar() {
			first := name
			for n := 2; taken[name] || quoted[name]; n++ {
				name = first + "_" + strconv.Itoa(n)
			}
			items[i] = &node{kind: phrase, parts: []*node{value, leaf("AS"), leaf(warehouse.ClickHouse.Quote(name))}}
		}
		taken[name] = true
	}
}

// isStar recognizes * and t.*, with or without EXCEPT and the like.
func (n *node) isStar() bool {
	return n.is("*") || n.kind == word && at(n.parts, 2).is("*") || n.kind == phrase && at(n.parts, 0).isStar()
}

func isAggregate(n *node) bool { return n.window != nil || querytree.IsAggregate(n.name()) }

// groupBy lets the key day mean the alias in toStartOfMonth(day) AS day, so that each value shown has one row.
// It leaves in later the aliases that HAVING and ORDER BY mean, even inside an expression.
func (a aliases) groupBy(clause []*node, later aliases) {
	subtotals := slices.ContainsFunc(clause, func(w *node) bool { return w.is("ROLLUP", "CUBE", "SETS") })
	eachItem(clause, func(key *node) {
		name := unquote(key.text)
		value, aggregated := a[name], later[name] != nil
		delete(later, name)
		// coalesce(region, 'All') AS region labels a subtotal, and is no key.
		if value == nil || aggregated || subtotals && branches(value.bare()) != nil {
			return
		}
		if value.contains(func(n *node) bool { return n.isName() && unquote(n.text) == name }) {
			*key, later[name] = *enclosed(value), value
		}
	})
}

// eachItem visits the names that are whole items of a clause.
func eachItem(words []*node, visit func(name *node)) {
	for i, w := range words {
		switch before, after := at(words, i-1), at(words, i+1); {
		case !before.is("", ",", "BY", "SETS") || after.is("BY", "IS", "IN", "NOT", "LIKE", "ILIKE", "AND", "OR", "GLOBAL"):
		case w.isName() && !w.is("LIMIT"):
			visit(w)
		case w.kind == brackets && !w.isSubquery():
			eachItem(w.parts, visit)
		}
	}
}

// expand writes out each alias that is outside any aggregate, subquery or lambda.
func (a aliases) expand(words []*node) {
	if slices.ContainsFunc(words, func(w *node) bool { return w.kind == word && w.String() == "->" }) {
		return
	}
	for i, w := range words {
		switch {
		case at(words, i-1).is("AS", "IN") || w.isSubquery() || w.kind == word:
		case w.isName() && a[unquote(w.text)] != nil:
			*w = *enclosed(a[unquote(w.text)])
		case !isAggregate(w):
			a.expand(w.parts)
		}
	}
}

// enclosed is an expression that can stand for a name. A bare number would be taken for a position.
func enclosed(value *node) *node {
	if value.bare().isNumber() {
		return callOf("toNullable", value)
	}
	return leaf("(" + value.String() + ")")
}

// ShortNames drops the table from each heading such as t.a, which * gives where tables share a name. It leaves
// one that the SQL spells out as an alias, and those that would then be the same.
func (s *Statement) ShortNames(headings []string) []string {
	spelt, uses := map[string]bool{}, map[string]int{}
	s.walk(func(n *node) { spelt[unquote(n.text)] = true })
	short := slices.Clone(headings)
	for i, heading := range headings {
		tokens, _ := sqltext.ClickHouse().Split(heading)
		if len(tokens) == 3 && spelt[unquote(tokens[0].Text)] && tokens[1].Text == "." && !spelt[heading] && !leaf(heading).isNumber() {
			short[i] = unquote(tokens[2].Text)
		}
		uses[short[i]]++
	}
	for i, name := range short {
		if uses[name] > 1 {
			short[i] = headings[i]
		}
	}
	return short
}

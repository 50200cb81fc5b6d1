package exact

import "slices"

// branches are the places of the arguments that a call chooses among, and nil for any other node.
func branches(n *node) (places []int) {
	last := len(n.parts) - 1
	for i := range n.parts {
		switch n.name() {
		case "coalesce", "ifnull", "greatest", "least":
		case "if", "multiif":
			if i%2 == 0 && i != last {
				continue
			}
		case "casewithexpression":
			if i == 0 || i%2 == 1 && i != last {
				continue
			}
		default:
			return nil
		}
		places = append(places, i)
	}
	return places
}

// matchQuotients makes floats of the other branches where one is a quotient, as in coalesce(total / n, price):
// ClickHouse has no common type for a float and a decimal.
func matchQuotients(root *node) {
	// A name is a quotient if all the aliases of that name are. The second round finds those made of others.
	quotients := map[string]bool{}
	for range 2 {
		named := map[string]bool{}
		root.walk(func(n *node) {
			for i, w := range n.parts {
				if name := unquote(at(n.parts, i+1).text); w.is("AS") && i > 0 && at(n.parts, i+1).isName() {
					if column := n.parts[i-1].column(); column == nil || unquote(column.text) != name {
						was, seen := named[name]
						named[name] = (was || !seen) && isQuotient(n.parts[i-1], quotients)
					}
				}
			}
		})
		quotients = named
	}
	root.walk(func(n *node) {
		if n.kind != function {
			matchUnion(n.parts, quotients)
		} else if places := branches(n); places != nil && isQuotient(n, quotients) {
			for _, i := range places {
				toFloats(n.parts[i : i+1])
			}
		}
	})
}

func isQuotient(n *node, names map[string]bool) bool {
	n = n.bare()
	if column := n.column(); column != nil {
		return names[unquote(column.text)]
	}
	argument := func(i int) bool { return i < len(n.parts) && isQuotient(n.parts[i], names) }
	switch base, _ := splitCombinators(n); base {
	case "divide":
		return true
	case "median", "quantile":
		return at(n.parts, 0).name() == "tofloat64"
	case "plus", "minus", "multiply":
		return argument(0) || argument(1)
	case "negate", "abs", "round", "floor", "ceil", "trunc", "nullif", "sum", "min", "max", "any", "lag", "lead", "tonullable":
		return argument(0)
	}
	return slices.ContainsFunc(branches(n), argument)
}

// matchUnion does the same for the columns of SELECTs that are joined by UNION, EXCEPT or INTERSECT.
func matchUnion(words []*node, names map[string]bool) {
	lists := selectLists(words)
	if len(lists) < 2 {
		return
	}
	for _, list := range lists {
		if len(list) != len(lists[0]) || slices.ContainsFunc(list, func(item []*node) bool { return item[0].isStar() }) {
			return
		}
	}
	for i := range lists[0] {
		if !slices.ContainsFunc(lists, func(list [][]*node) bool { return isQuotient(join(phrase, list[i]), names) }) {
			continue
		}
		for _, list := range lists {
			switch item := list[i]; {
			case isQuotient(join(phrase, item), names):
			case len(item) == 1 && item[0].column() != nil:
				*item[0] = *leaf(toFloat(item[0].String()) + " AS " + item[0].column().text)
			case len(item) == 1 || len(item) == 3 && item[1].is("AS"):
				toFloats(item[:1])
			}
		}
	}
}

// selectLists has the items of each SELECT among the words, and of each that is in brackets there as a branch.
func selectLists(words []*node) (lists [][][]*node) {
	for _, branch := range cutBefore(words, "UNION", "EXCEPT", "INTERSECT") {
		start := slices.IndexFunc(branch, func(w *node) bool { return w.is("SELECT") })
		if last := branch[len(branch)-1]; start < 0 && last.kind == brackets && len(branch) <= 3 {
			lists = append(lists, selectLists(last.parts)...)
		} else if start >= 0 {
			var items [][]*node
			for _, item := range cutBefore(cutBefore(branch[start:], clauseKeywords...)[0], ",") {
				for len(item) > 1 && item[0].is("SELECT", "DISTINCT", ",") {
					item = item[1:]
				}
				items = append(items, item)
			}
			lists = append(lists, items)
		}
	}
	return lists
}

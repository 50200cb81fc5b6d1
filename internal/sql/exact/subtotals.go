package exact

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/warehouse"
)

// maxCubed bounds the keys of a CUBE that is written out, since it has a set for each choice of them.
const maxCubed = 10

// standardSubtotals writes ROLLUP and CUBE as GROUPING SETS, which alone have their total when there are no rows.
// It tells whether n had one.
func standardSubtotals(n *node) (found bool) {
	for end := 0; n.kind != function && end+1 < len(n.parts); end++ {
		if !n.parts[end].is("WITH") || !n.parts[end+1].is("ROLLUP", "CUBE") {
			continue
		}
		start := end
		for start > 1 && (!n.parts[start-2].is("GROUP") || !n.parts[start-1].is("BY")) {
			start--
		}
		keys, cube := splitAtCommas(n.parts[start:end]), n.parts[end+1].is("CUBE")
		if start <= 1 || len(keys) == 0 || keys[0].is("ALL") || cube && len(keys) > maxCubed {
			continue
		}
		var sets []*node
		add := func(keys []*node) { sets = append(sets, callOf("", keys...)) }
		for count := len(keys); !cube && count >= 0; count-- {
			add(keys[:count:count])
		}
		for left := 0; cube && left < 1<<len(keys); left++ {
			var kept []*node
			for i, key := range keys {
				if left>>(len(keys)-1-i)&1 == 0 {
					kept = append(kept, key)
				}
			}
			add(kept)
		}
		n.parts, end = slices.Replace(n.parts, start, end+2, leaf("GROUPING"), leaf("SETS"), callOf("", sets...)), start
		found = true
	}
	for i := 2; n.kind != function && i < len(n.parts); i++ {
		key := n.parts[i]
		if n.parts[i-2].is("GROUP") && key.name() == "tuple" && len(key.parts) == 0 && !at(n.parts, i+1).is(",") { // It was GROUP BY ().
			n.parts = slices.Replace(n.parts, i, i+1, leaf("GROUPING"), leaf("SETS"), callOf("", callOf("")))
		}
	}
	return keepTotal(n) || found
}

// varyConstants makes a column of each constant item that a subtotal's key stands for. A constant would stay in the total.
func varyConstants(items, clause []*node) {
	if !slices.ContainsFunc(clause, func(w *node) bool { return w.is("ROLLUP", "CUBE", "SETS") }) {
		return
	}
	var keys []*node
	var collect func(words []*node)
	collect = func(words []*node) {
		for _, w := range words {
			if keys = append(keys, w); w.kind == brackets && !w.isSubquery() {
				collect(w.parts)
			}
		}
	}
	collect(clause)
	varies := func(n *node) bool { return n.column() != nil && !n.is("NULL", "true", "false") || isAggregate(n) }
	for i, item := range items {
		name, value := item.alias()
		if value.isStar() || value.mayBe(varies) && !value.isSubquery() {
			continue
		}
		written, made := value.String(), callOf("materialize", new(*value))
		for _, key := range keys {
			switch {
			case key.String() == written && !key.isNumber():
				*key = *made
			case !key.is(strconv.Itoa(i+1)) && (!key.isName() || unquote(key.text) != name):
				continue
			}
			*item = node{kind: phrase, parts: []*node{made, leaf("AS"), leaf(warehouse.ClickHouse.Quote(cmp.Or(name, written)))}}
		}
	}
}

// keepTotal gives GROUPING SETS an aggregate. ClickHouse leaves out the set of no keys unless the query uses one.
func keepTotal(n *node) (found bool) {
	for i := 0; i+2 < len(n.parts); i++ {
		if !n.parts[i].is("GROUPING") || !n.parts[i+1].is("SETS") {
			continue
		}
		start, end := i+3, i+3
		condition := callOf("not", callOf("ignore", callOf("count")))
		if at(n.parts, start).is("HAVING") {
			end += len(cutBefore(n.parts[start:], slices.Concat(clauseKeywords, []string{"EXCEPT", "OFFSET"})...)[0])
			condition = callOf("and", condition, bracketed(slices.Clone(n.parts[start+1:end])...))
		}
		n.parts, found = slices.Replace(n.parts, start, end, leaf("HAVING"), condition), true
	}
	return found
}

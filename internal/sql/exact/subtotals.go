package exact

import "slices"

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
		if start <= 1 || keys[0].is("ALL") || cube && len(keys) > maxCubed {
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
	return keepTotal(n) || found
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

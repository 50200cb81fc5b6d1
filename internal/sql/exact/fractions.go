package exact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// ClickHouse reads a number with a point as a float, and cuts the median of decimals to their scale.

var exactOperators = strings.Fields("plus minus multiply modulo mod")

// decimalFractions makes a decimal of each such number in arithmetic, so that price * 1.1 is exact, and tells whether there was one.
// With asFloats, each result is then made the float that ClickHouse would have given it as a type.
func decimalFractions(root *node, asFloats bool) (found bool) {
	converted := map[*node]bool{}
	var isConverted func(n *node) bool
	isConverted = func(n *node) bool {
		n = n.bare()
		return converted[n] || !n.isSubquery() && slices.ContainsFunc(n.parts, isConverted)
	}
	root.walk(func(n *node) {
		var operands []*node
		if slices.Contains(exactOperators, n.name()) {
			operands = n.parts
		} else if choices := chosen(n); !asFloats && slices.ContainsFunc(choices, isConverted) {
			operands = choices // They must have one type.
		}
		for _, operand := range operands {
			for _, literal := range fractionsOf(operand) {
				number := strings.TrimSuffix(literal.String(), ".")
				_, fraction, _ := strings.Cut(number, ".")
				*literal = *callOf("CAST", leaf(quote(number)), leaf(fmt.Sprintf("'Decimal(38, %d)'", len(fraction))))
				converted[n], found = true, true
			}
		}
		if asFloats && converted[n] {
			toFloats([]*node{n})
		}
	})
	return found
}

func chosen(n *node) (choices []*node) {
	for _, i := range branches(n) {
		choices = append(choices, n.parts[i])
	}
	return choices
}

// fractionsOf lists the numbers with a point that an operand is, or chooses among if it has only numbers to choose from.
func fractionsOf(n *node) (fractions []*node) {
	n = n.bare()
	if written := n.String(); n.isNumber() && strings.Contains(written, ".") && !strings.Contains(written, "e") &&
		len(written) <= warehouse.MaxDigits/2 {
		return []*node{n}
	}
	for _, choice := range chosen(n) {
		inner := fractionsOf(choice)
		if inner == nil && !choice.bare().isNumber() && !choice.is("NULL") {
			return nil
		}
		fractions = append(fractions, inner...)
	}
	return fractions
}

// HasFractions tells whether [Read] has made decimals of numbers with a point.
func (s *Statement) HasFractions() bool { return s.fractions }

func isQuantile(n *node) bool {
	base, _ := splitCombinators(n)
	return (base == "median" || base == "quantile" || base == "quantiles") && len(n.parts) > 0
}

// HasQuantiles tells whether [Statement.FloatQuantiles] could change a type.
func (s *Statement) HasQuantiles() (found bool) {
	s.walk(func(n *node) { found = found || isQuantile(n) })
	return found
}

// FloatQuantiles has the quantiles of decimals computed in floats, as their average is. If there was one, the probe is out of date.
func (s *Statement) FloatQuantiles(calls map[int][]querytree.Call) (found bool) {
	ofDecimal := func(use querytree.Call) bool {
		return len(use.Arguments) > 0 && parseType(use.Arguments[0]).family == decimal
	}
	var quantiles []*node
	for n := range s.numbers {
		if isQuantile(n) && slices.ContainsFunc(s.uses(n, calls), ofDecimal) {
			quantiles = append(quantiles, n)
		}
	}
	if len(quantiles) == 0 {
		return false
	}
	for _, n := range quantiles {
		toFloats(n.parts[:1])
	}
	clear(s.numbers)
	for _, root := range s.selects {
		matchQuotients(root)
		s.number(root, map[string]*[]int{})
	}
	return true
}

package tabular

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

var listOfCodes = regexp.MustCompile(`^[1-9]\d\d(,[1-9]\d\d)*$`)

// numberEvidence is what a column has shown of being numbers with one decimal mark.
type numberEvidence struct {
	tally
	traits               traits
	whole, scale, needed int
	// These count the numbers that are no integer of 64 bits, no float, no date, and so on.
	wide, inexact, undated, unlikeSerials, unlikeLists, addresses, accounting, nonFinite int
	first                                                                                example
	marked, unmarked, grouped                                                            examples
	// cut are like 4.00638E+12, and short counts the numbers that have too few digits to be such a code.
	cut   examples
	short int
	// unit is the first currency or percent sign. The examples have that unit, another, or none and are not zero.
	unit                      string
	inUnit, otherUnit, noUnit examples
}

func (e *numberEvidence) add(n *number, ok bool, line int, text string) {
	e.count(ok, line, text)
	if !ok {
		return
	}
	e.traits |= n.traits
	e.whole, e.scale, e.needed = max(e.whole, n.whole), max(e.scale, n.scale), max(e.needed, n.needed)
	if e.hits == 1 {
		e.first = example{line, strings.Clone(text)}
	}
	if n.traits&marked != 0 {
		e.marked.add(line, text)
	} else {
		e.unmarked.add(line, text)
	}
	if n.traits&grouped != 0 {
		e.grouped.add(line, text)
		if isAddress(text) {
			e.addresses++
		}
	}
	if e.unlikeLists == 0 && !listOfCodes.MatchString(text) {
		e.unlikeLists++
	}
	if n.whole < 10 {
		e.short++
	} else if n.traits&marked != 0 && 12 <= n.whole && n.whole <= 22 && strings.Contains(text, "E+") {
		e.cut.add(line, text)
	}
	e.addUnit(n, line, text)
	if n.traits&accounting != 0 {
		e.accounting++
	}
	if n.traits&nonFinite != 0 {
		e.nonFinite++
	}
	if n.whole > 18 && !n.fitsInteger() {
		e.wide++
	}
	if e.inexact == 0 && !n.fitsFloat() {
		e.inexact++
	}
	if e.undated == 0 {
		if _, ok := dateNumber(*n); !ok {
			e.undated++
		} else if n.whole != 5 || n.text < "2" || n.text >= "6" {
			e.unlikeSerials++
		}
	}
}

// isAddress tells whether text is an IP address, which can pass for a number with points between its thousands.
func isAddress(text string) bool {
	if strings.Count(text, ".") != 3 {
		return false
	}
	_, err := netip.ParseAddr(text)
	return err == nil
}

func (e *numberEvidence) addUnit(n *number, line int, text string) {
	if e.unit == "" {
		e.unit = strings.Clone(n.unit)
	}
	switch {
	case n.unit == "" && n.whole+n.needed == 0:
	case n.unit == "":
		e.noUnit.add(line, text)
	case n.unit == e.unit:
		e.inUnit.add(line, text)
	default:
		e.otherUnit.add(line, text)
	}
}

// misfit is a number whose unit does not go with the first. A plain number goes with a currency, but beside
// percentages 7 could be 7% or 700%.
func (e *numberEvidence) misfit() examples {
	if e.otherUnit.count == 0 && e.unit == percent {
		return e.noUnit
	}
	return e.otherUnit
}

// isCodes tells whether the numbers are written like 0171, or like +47 with nothing to show that the plus is a sign.
func (e *numberEvidence) isCodes() bool {
	const longestFraction = 6 // +1.5550100 is a telephone number.
	signed := e.traits&negative != 0 || e.unit != "" || e.traits&marked != 0 && e.scale <= longestFraction
	return e.traits&coded != 0 || e.traits&plus != 0 && !signed
}

// holds tells whether a type of number has room for every one.
func (e *numberEvidence) holds(t warehouse.Type) bool {
	switch t.Kind {
	case warehouse.Integer:
		return e.needed == 0 && e.wide == 0 && e.nonFinite == 0
	case warehouse.Decimal:
		return e.needed <= t.Scale && e.whole+t.Scale <= warehouse.MaxDigits && e.nonFinite == 0
	}
	return e.inexact == 0
}

// narrowest is the zero Type if no type of number has room for every one.
func (e *numberEvidence) narrowest() warehouse.Type {
	types := []warehouse.Type{{Kind: warehouse.Integer}, {Kind: warehouse.Decimal, Scale: e.scale}, {Kind: warehouse.Float}}
	switch {
	case e.traits&exponent != 0 && e.whole+e.scale > 18:
		types = []warehouse.Type{types[2], types[1]}
	case e.scale > 0:
		types = types[1:]
	}
	for _, t := range types {
		if e.holds(t) {
			return t
		}
	}
	return warehouse.Type{}
}

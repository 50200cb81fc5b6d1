package tabular

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// example is a cell that a message can quote.
type example struct {
	line int
	text string
}

func (s example) String() string { return fmt.Sprintf("line %d has %s", s.line, fault.Quote(s.text)) }

// examples counts some cells, and keeps the first.
type examples struct {
	example
	count int
}

func (s *examples) add(line int, text string) {
	s.count++
	if s.count == 1 {
		// Copying lets the block that holds the text be freed.
		s.example = example{line, strings.Clone(text[:min(len(text), 400)])}
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// tally counts the cells that one way of reading a column can and cannot read.
type tally struct {
	hits   int
	misses examples
}

func (t *tally) count(hit bool, line int, text string) {
	if hit {
		t.hits++
	} else {
		t.misses.add(line, text)
	}
}

// open reports whether this way of reading is still worth trying on more cells.
func (t *tally) open() bool { return t.misses.count <= t.hits+100 }

func (t *tally) all() bool { return t.misses.count == 0 }

func (t *tally) most() bool { return t.hits > 0 && t.hits >= t.misses.count }

// numberEvidence is what a column has shown of being numbers with one decimal mark.
type numberEvidence struct {
	tally
	traits               traits
	whole, scale, needed int
	// These count the numbers that are no integer of 64 bits, no float, no date, and so on.
	wide, inexact, undated, unlikeSerials, accounting, nonFinite int
	codes                                                        examples
}

func (e *numberEvidence) add(n *number, ok bool, line int, text string) {
	e.count(ok, line, text)
	if !ok {
		return
	}
	e.traits |= n.traits
	e.whole, e.scale, e.needed = max(e.whole, n.whole), max(e.scale, n.scale), max(e.needed, n.needed)
	if n.traits&coded != 0 {
		e.codes.add(line, text)
	}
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

// evidence is what a column's cells have shown of its type, under each way of reading them.
type evidence struct {
	values, textual, opaque int
	shortest, longest       int
	padded, emptyQuotes     examples
	emptyBare, nulls        int
	notBase64, paddedQuotes int

	booleans booleanEvidence
	// numbers are with a decimal point, and with a decimal comma.
	numbers [2]numberEvidence
	dates   [len(orderNames)]tally
	// dateTraits are those of every date.
	dateTraits traits
	// twoNumbers and twoDates are cells that read differently by the mark, or by the order.
	twoNumbers, twoDates examples
	// amounts are numbers with a unit or a currency.
	amounts examples
}

func (e *evidence) add(line int, c cell, text string) {
	switch {
	case len(text) != len(c.text) && c.form == quoted:
		e.paddedQuotes++
	case len(text) != len(c.text):
		e.padded.add(line, c.text)
	case c.text == "" && c.form == quoted:
		e.emptyQuotes.add(line, "")
	case c.text == "":
		e.emptyBare++
	}
	if text == "" {
		return
	}
	e.values++
	if e.values == 1 {
		e.shortest = len(text)
	}
	e.shortest, e.longest = min(e.shortest, len(text)), max(e.longest, len(text))
	switch c.form {
	case textual:
		e.textual++
	case opaque:
		e.opaque++
	}
	if e.notBase64 == 0 {
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			e.notBase64++
		}
	}
	if e.booleans.open() {
		e.booleans.add(line, text)
	}
	if e.numbers[0].open() || e.numbers[1].open() {
		e.addNumber(line, text, c.form == numeric)
	}
	if e.dates[dayFirst].open() || e.dates[monthFirst].open() || e.dates[yearFirst].open() {
		e.addDate(line, text)
	}
}

func (e *evidence) addNumber(line int, text string, known bool) {
	point, isPoint := scanNumber(text, '.')
	if known {
		point.traits &^= coded | marked
	}
	e.numbers[0].add(&point, isPoint, line, text)
	if !e.numbers[1].open() {
		return
	}
	comma, isComma := &point, isPoint
	if !known && (!isPoint || point.traits&(marked|grouped) != 0) {
		var other number
		other, isComma = scanNumber(text, ',')
		if isPoint && isComma && point.text != other.text {
			e.twoNumbers.add(line, text)
		}
		comma = &other
	}
	e.numbers[1].add(comma, isComma, line, text)
	if !isPoint && !isComma && isAmount(text) {
		e.amounts.add(line, text)
	}
}

func isAmount(text string) bool {
	bare := strings.Trim(text, "$€£¥%-() \u00a0")
	if at := strings.LastIndexByte(text, ' '); at > 0 && len(text)-at <= 4 && !isDigit(text[len(text)-1]) {
		bare = text[:at]
	}
	n, point := scanNumber(bare, '.')
	_, comma := scanNumber(bare, ',')
	return (point || comma) && n.traits&nonFinite == 0
}

func (e *evidence) addDate(line int, text string) {
	m, ok := scanDateTime(text)
	if ok {
		e.dateTraits |= m.traits
	}
	if !ok || !m.open {
		if ok {
			_, ok = m.in(yearFirst)
		}
		for order := range e.dates {
			e.dates[order].count(ok, line, text)
		}
		return
	}
	for order := range e.dates {
		_, ok := m.in(dateOrder(order))
		e.dates[order].count(ok, line, text)
	}
	if m.parts[0] != m.parts[1] && m.parts[0] <= 12 && m.parts[1] <= 12 {
		e.twoDates.add(line, text)
	}
}

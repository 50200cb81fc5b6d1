package tabular

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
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
	if s.count == 1 || line < s.line {
		s.keep(line, text)
	}
}

// keep copies the text, so that the block that holds it can be freed.
//
//go:noinline
func (s *example) keep(line int, text string) {
	*s = example{line, strings.Clone(text[:min(len(text), 400)])}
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
	// markers counts the misses that may stand for no value.
	markers int
}

func (t *tally) count(hit bool, line int, text string) {
	if hit {
		t.hits++
	} else {
		t.misses.add(line, text)
	}
}

// open reports whether this way of reading is still worth trying on more cells.
func (t *tally) open() bool { return t.misses.count-t.markers <= t.hits+100 }

func (t *tally) all() bool { return t.misses.count == 0 }

func (t *tally) most() bool { return t.hits > 0 && t.hits >= t.misses.count }

func (t *tally) allButMarkers() bool {
	return t.hits > 0 && t.markers > 0 && t.misses.count == t.markers
}

func (t *tally) addMarker(line int, text string) {
	t.markers++
	t.misses.add(line, text)
}

// evidence is what a column's cells have shown of its type, under each way of reading them.
type evidence struct {
	// name and nullTexts are set once the file has been read through.
	name      string
	nullTexts []string
	held      heldCells

	values, textual, opaque int
	shortest, longest       int
	padded, emptyQuotes     examples
	emptyBare, nulls        int
	notBase64, paddedQuotes int
	// onlyText says that no other way of reading the cells is still worth trying.
	onlyText bool

	booleans booleanEvidence
	// numbers are with a decimal point, and with a decimal comma.
	numbers [2]numberEvidence
	dates   [len(orderNames)]tally
	// dateTraits and dateLayouts are those of every date.
	dateTraits  traits
	dateLayouts layout
	// twoNumbers and twoDates are cells that read differently by the mark, or by the order.
	twoNumbers, twoDates examples
	// measures are numbers with a unit that is not read, such as kg.
	measures  examples
	markers   markers
	fractions fractions
	years     shortYears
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
	if !e.onlyText {
		e.addValue(line, text, c.form)
	}
}

func (e *evidence) addValue(line int, text string, f form) {
	booleans := e.booleans.open()
	if booleans {
		e.booleans.add(line, text)
	}
	numbers := e.numbers[0].open() || e.numbers[1].open()
	dates := e.dates[dayFirst].open() || e.dates[monthFirst].open() || e.dates[yearFirst].open()
	e.onlyText = !booleans && !numbers && !dates
	if (numbers || dates) && e.markers.add(text) {
		for _, t := range [...]*tally{&e.numbers[0].tally, &e.numbers[1].tally, &e.dates[dayFirst], &e.dates[monthFirst], &e.dates[yearFirst]} {
			t.addMarker(line, text)
		}
		return
	}
	if numbers {
		e.addNumber(line, text, f == numeric)
	}
	if dates {
		e.addDate(line, text)
	}
}

func (e *evidence) addNumber(line int, text string, known bool) {
	var point, other number
	isPoint := point.scan(text, '.')
	if known {
		point.traits &^= coded | marked
	}
	e.numbers[0].add(&point, isPoint, line, text)
	if isPoint && point.traits&(marked|grouped|respelled|exponent) == marked {
		e.fractions.add(line, &point)
	}
	if !e.numbers[1].open() {
		return
	}
	comma, isComma := &point, isPoint
	if !known && (!isPoint || point.traits&(marked|grouped) != 0) {
		isComma = other.scan(text, ',')
		if isPoint && isComma && point.text != other.text {
			e.twoNumbers.add(line, text)
		}
		comma = &other
	}
	e.numbers[1].add(comma, isComma, line, text)
	if !isPoint && !isComma && isMeasure(text) {
		e.measures.add(line, text)
	}
}

func isMeasure(text string) bool {
	at := strings.LastIndexByte(text, ' ')
	if at < 0 || len(text)-at > 4 || isDigit(text[len(text)-1]) {
		return false
	}
	n, point := scanNumber(text[:at], '.')
	_, comma := scanNumber(text[:at], ',')
	return (point || comma) && n.traits&nonFinite == 0
}

func (e *evidence) addDate(line int, text string) {
	m, ok := scanDateTime(text)
	if ok {
		e.dateTraits, e.dateLayouts = e.dateTraits|m.traits, e.dateLayouts|m.layout
	}
	year, exists := 0, false
	for order := range dateOrder(len(e.dates)) {
		if ok && (m.open || order == 0) {
			year, _, _, exists = m.date(order, e.years.start)
		}
		e.dates[order].count(exists, line, text)
		if exists && m.traits&shortYear != 0 {
			e.years.add(line, text, order, year)
		}
	}
	if !ok || !m.open {
		return
	}
	if m.traits&shortYear != 0 {
		e.years.first.add(line, text)
		e.years.firsts, e.years.lasts = e.years.firsts|1<<m.parts[0], e.years.lasts|1<<m.parts[2]
	}
	if m.parts[0] != m.parts[1] && m.parts[0] <= 12 && m.parts[1] <= 12 {
		e.twoDates.add(line, text)
	}
}

package tabular

import (
	"math/bits"

	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// spelling returns how a column's cells are written, if every one has been seen to be written so and
// an engine that is told as much would make the same values as the parser.
func (p *parser) spelling(e *evidence) (s bulk.Spelling, ok bool) {
	if e.nulls > 0 || p.trim {
		return s, false
	}
	if p.Kind == warehouse.String {
		return s, !p.quotesNull || e.emptyQuotes.count == 0
	}
	if e.padded.count > 0 || e.paddedQuotes > 0 || e.emptyQuotes.count > 0 {
		return s, false
	}
	switch p.Kind {
	case warehouse.Boolean:
		return e.booleans.spelling(), e.booleans.all()
	case warehouse.Integer, warehouse.Decimal, warehouse.Float:
		return p.numberSpelling(e)
	case warehouse.Date, warehouse.Timestamp:
		return p.dateSpelling(e)
	}
	return s, false
}

func (b *booleanEvidence) spelling() (s bulk.Spelling) {
	if !b.respelled {
		return s
	}
	s.Words = map[string]bool{}
	for i, word := range &booleanWords {
		if b.words&(1<<i) != 0 {
			s.Words[word] = i%2 == 1
		}
	}
	return s
}

func (p *parser) numberSpelling(e *evidence) (bulk.Spelling, bool) {
	n := &e.numbers[0]
	if p.comma {
		n = &e.numbers[1]
	}
	s := bulk.Spelling{DecimalComma: p.comma && n.traits&(marked|grouped) != 0, Grouped: n.traits&grouped != 0}
	exact := p.Kind == warehouse.Float || n.traits&exponent == 0 && n.scale <= p.Scale
	return s, exact && n.all() && n.traits&(respelled|coded) == 0 && n.holds(p.Type)
}

func (p *parser) dateSpelling(e *evidence) (s bulk.Spelling, ok bool) {
	switch {
	case !e.dates[p.order].all() || p.Kind == warehouse.Date && e.dateTraits&offMidnight != 0:
		return s, false
	case e.dateTraits == 0 || p.Kind == warehouse.Timestamp && e.dateTraits&respelled == 0:
		return s, true
	}
	s.Layouts = e.dateLayouts.formats(p.order)
	return s, s.Layouts != nil
}

// layout is how a date of numbers alone is written. A column's is the union of its cells'.
type layout uint16

const (
	withDashes layout = 1 << iota
	withSlashes
	withPoints
	yearLeads
	yearEnds
	toTheDay
	toTheMinute
	toTheSecond
	// otherLayout has a name, a year of two digits, a zone, or anything else that is not left to an engine.
	otherLayout
)

const dateSeparators = "-/."

// formats returns the layouts as strptime takes them, or nil unless they differ only in their time of day.
func (l layout) formats(order dateOrder) (formats []string) {
	separators, years := uint(l&(withDashes|withSlashes|withPoints)), uint(l&(yearLeads|yearEnds))
	if l&otherLayout != 0 || bits.OnesCount(separators) != 1 || bits.OnesCount(years) != 1 {
		return nil
	}
	if l&yearLeads != 0 {
		order = yearFirst
	}
	parts := [...][3]string{dayFirst: {"%d", "%m", "%Y"}, monthFirst: {"%m", "%d", "%Y"}, yearFirst: {"%Y", "%m", "%d"}}[order]
	separator := string(dateSeparators[bits.TrailingZeros(separators)])
	for i, clock := range [...]string{"", " %H:%M", " %H:%M:%S"} {
		if l&(toTheDay<<i) != 0 {
			formats = append(formats, parts[0]+separator+parts[1]+separator+parts[2]+clock)
		}
	}
	return formats
}

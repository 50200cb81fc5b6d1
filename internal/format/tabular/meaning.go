package tabular

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/internal/fault"
)

// Meaning is what a file says of a column's values, and neither they nor the column's name keep.
type Meaning struct {
	// Group stood above the heading, and Unit below it.
	Group string `json:"group,omitempty"`
	Unit  string `json:"unit,omitempty"`
	// Symbol is the currency or percent sign of the cells.
	Symbol string `json:"symbol,omitempty"`
}

// After returns m, with what it leaves empty taken from an earlier file's. It refuses a part that has changed.
func (m Meaning) After(earlier Meaning) (Meaning, error) {
	m = Meaning{cmp.Or(m.Group, earlier.Group), cmp.Or(m.Unit, earlier.Unit), cmp.Or(m.Symbol, earlier.Symbol)}
	change := func(place, now, was string) error {
		if was == "" || now == was {
			return nil
		}
		return fault.Invalid("", "is %s %s, and was %s %s in an earlier import", place, fault.Quote(now), place, fault.Quote(was))
	}
	return m, cmp.Or(change("under", m.Group, earlier.Group), change("in", m.Unit, earlier.Unit), change("in", m.Symbol, earlier.Symbol))
}

// headingMeanings has an entry for each column of the heading.
func (g *grid) headingMeanings() []Meaning {
	h := &g.heading
	meanings, grouped := make([]Meaning, len(h.names)), g.join(append([]record{h.groups}, h.rows...))
	for i, name := range h.names {
		if unit := strings.Trim(h.units.text(i), "()[]"); !isDashes(unit) {
			meanings[i].Unit = unit
		}
		// Text with a digit is most likely the date of a report, which changes each time.
		if group := strings.TrimSpace(strings.TrimSuffix(grouped[i], name)); !strings.ContainsFunc(group, unicode.IsDigit) {
			meanings[i].Group = strings.ToLower(group)
		}
	}
	return meanings
}

func (s *survey) meaning(column int, p parser) (m Meaning) {
	if !isNumeric(p.Type) {
		return m
	}
	if column < len(s.headed) {
		m = s.headed[column]
	}
	m.Symbol = p.unit
	return m
}

package tabular

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/currency"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Meaning is what a file says of a column's values, and neither they nor the column's name keep.
type Meaning struct {
	// Group stood above the heading, and Unit below it.
	Group string `json:"group,omitempty"`
	Unit  string `json:"unit,omitempty"`
	// Symbol is the currency or percent sign of the cells.
	Symbol string `json:"symbol,omitempty"`
	// Currency is the one that the heading, the unit or the cells state, so that it can be compared wherever it stands.
	Currency string `json:"currency,omitempty"`
	// Untyped says that the column is text only because it has never had a value.
	Untyped bool `json:"untyped,omitempty"`
	// MonthFirst says that dates with points had their month first, which is not their usual order.
	MonthFirst bool `json:"month_first,omitempty"`

	doubts meaningDoubts
}

// meaningDoubts are what one file leaves open, and an earlier one may contradict. They are not remembered.
type meaningDoubts struct {
	// plain says that the numbers have no symbol, and do not look like the fractions that percentages are stored as.
	plain bool
	// wasNumbers says that the table has numbers in the column.
	wasNumbers bool
	// dayFirst says that only their points put the day of its dates first.
	dayFirst bool
}

// Meanings has the meanings of a table's columns, by name.
type Meanings map[string]Meaning

// Units spells a meaning's group, unit and symbol, for a person to confirm.
func (m Meaning) Units() string {
	return cmp.Or(strings.Join(strings.Fields(m.Group+" "+m.Unit+" "+m.Symbol), " "), "none")
}

// After returns what to remember of the named columns, given what earlier files showed. It refuses each
// column whose numbers have come to mean something else, with the advice that is returned for it. With nil for advice,
// such changes are confirmed.
func (file Meanings) After(earlier Meanings, names []string, advice func(column string) string) (Meanings, error) {
	next := Meanings{}
	var faults fault.List
	for _, name := range names {
		now, was := file[name], earlier[name]
		if now.doubts.dayFirst && was.MonthFirst {
			faults.Add("column "+name, "could have its days or its months first, and had its months first in an earlier file: "+
				"set %s to dmy or mdy", option("date_order"))
		}
		if change := now.changeFrom(was); change != "" && advice != nil {
			faults.Add("column "+name, "%s in an earlier file: %s", change, advice(name))
		}
		kept := Meaning{
			Group: cmp.Or(now.Group, was.Group), Unit: cmp.Or(now.Unit, was.Unit), Symbol: cmp.Or(now.Symbol, was.Symbol),
			Currency: cmp.Or(now.Currency, was.Currency), Untyped: now.Untyped, MonthFirst: now.MonthFirst || was.MonthFirst,
		}
		if kept != (Meaning{}) {
			next[name] = kept
		}
	}
	return next, faults.Err()
}

// changeFrom describes how numbers differ in meaning from earlier ones, or returns "". A file may leave out a unit or a
// currency. It may not leave out or add a percent sign, which makes a number a hundredth of what is written.
func (m Meaning) changeFrom(was Meaning) string {
	switch {
	case was.Symbol == percent && m.doubts.plain:
		return "has plain numbers, and had percentages (7% is stored as 0.07)"
	case was.Symbol == "" && m.Symbol == percent && m.doubts.wasNumbers:
		return "has percentages (7% is stored as 0.07), and had plain numbers"
	}
	change := func(place, now, was string) string {
		if was == "" || now == "" || now == was {
			return ""
		}
		return fmt.Sprintf("is %s %s, and was %[1]s %[3]s", place, fault.Quote(now), fault.Quote(was))
	}
	return cmp.Or(change("under", m.Group, was.Group), change("in", m.Unit, was.Unit), change("in", m.Symbol, was.Symbol),
		change("in", m.Currency, was.Currency))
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

func (d *decider) meaning(at int, heading string, p parser) (m Meaning) {
	e := &d.columns[at]
	var was warehouse.Type
	if i := d.previous.Index(e.name); i >= 0 {
		was = d.previous[i].Type
	}
	_, given := d.Types[e.name]
	m.Untyped = e.values == 0 && was.Kind == 0 && !given
	if (p.Kind == warehouse.Date || p.Kind == warehouse.Timestamp) && e.dateTraits&dotted != 0 {
		m.MonthFirst = p.order == monthFirst
		m.doubts.dayFirst = p.order == dayFirst && d.DateOrder == "" && e.twoDates.count > 0 && !d.orders[dayFirst]
	}
	if !isNumeric(p.Type) {
		return m
	}
	if at < len(d.headed) {
		m = d.headed[at]
	}
	n := &e.numbers[0]
	if p.comma {
		n = &e.numbers[1]
	}
	m.Symbol, m.Currency = p.unit, cmp.Or(currencyIn(m.Unit), currencyIn(heading), currencyIn(m.Group))
	// The heading's spelling stays where the cells agree with it, as $ does with USD, since later cells may have no symbol.
	if p.unit != "" && p.unit != percent && currencySign(p.unit) != currencySign(m.Currency) {
		m.Currency = p.unit
	}
	m.doubts.plain = p.unit == "" && n.noUnit.count > 0 && (n.whole > 0 || n.scale < was.Scale)
	m.doubts.wasNumbers = isNumeric(was)
	return m
}

// currencyIn returns the currency that a heading or a unit names, as cells would spell it, or "" unless there is just one.
func currencyIn(text string) (found string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.Is(unicode.Sc, r) }) {
		if code := strings.ToUpper(word); slices.Contains(currencyWords, code) {
			word = code
		}
		if !isCurrency(word) || endsInLetter(word) && !slices.Contains(currencyWords, word) {
			continue
		}
		if found != "" {
			return ""
		}
		found = strings.ReplaceAll(word, "€", "EUR")
	}
	return found
}

// currencySign is a currency without its country: $ for USD and for US$.
func currencySign(name string) string {
	if unit, err := currency.ParseISO(name); err == nil {
		return fmt.Sprint(currency.NarrowSymbol(unit))
	}
	_, sign := cutLetters(name)
	return cmp.Or(sign, name)
}

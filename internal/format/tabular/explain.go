package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// explainText says why a column that is nearly of some type is text.
func (c column) explainText() {
	nearly := func(t *tally, what string) {
		c.guess("is text, though most of it is %s: %s; if that means no value, add it to nulls (%s)",
			what, t.misses.example, shellFlag("null", c.name+"="+t.misses.text))
	}
	switch n := c.number; {
	case n.all() && n.misfit().count > 0:
		c.guess("is text, as its numbers are not all in one unit or currency: %s, and %s", n.inUnit.example, n.misfit().example)
	case n.all(): // Codes are text, as anyone would expect.
	case c.explainMarkers():
	case n.most() && !n.isCodes():
		nearly(&n.tally, "numbers")
	case c.date.most() && isDate(c.date.misses.text):
		c.guess("is text, as its dates do not all exist in one order: %s", c.date.misses.example)
	case c.date.most():
		nearly(c.date, "dates")
	case c.booleans.most() && c.booleans.words&3 != 0 && !c.booleans.all():
		nearly(&c.booleans.tally, "booleans")
	case c.measures.count > 0 && c.measures.count >= c.numbers[1].misses.count:
		c.guess("is text, as its numbers come with a unit: %s", c.measures.example)
	case c.date.hits == 0 && startsWithDate(c.date.misses.text):
		c.guess("is text, as its dates cannot be read exactly: %s; check %s, the zone, and that no time is finer than a microsecond",
			c.date.misses.example, option("date_order"))
	}
}

// explainMarkers names the texts that alone keep a column from being numbers or dates, and reports whether
// there are any. Where they are most of the column, they must be the usual ones.
func (c column) explainMarkers() bool {
	n, values, what, t := c.number, c.date, "dates", warehouse.Type{Kind: warehouse.Date}
	if c.dateTraits&timed != 0 {
		t.Kind = warehouse.Timestamp
	}
	if n.hits > 0 {
		values, what, t = &n.tally, "numbers", n.narrowest()
	}
	unusual := slices.ContainsFunc(c.markers, func(text string) bool { return !isUsualMarker(text) })
	_, _, numbering := c.numbering()
	stillText := t.Kind == 0 || numbering || n.isCodes() || n.misfit().count > 0 || n.nonFinite == values.hits
	if !values.allButMarkers() || unusual && !values.most() || stillText {
		return false
	}
	var quoted []string
	for _, text := range c.markers {
		quoted = append(quoted, fault.Quote(text))
	}
	c.guess("is text, as it has %s among its %s; to read each as NULL, set %s",
		strings.Join(quoted, ", "), what, c.nullOptions(c.markers, t))
	return true
}

// nullOptions spells the options that add texts to a column's NULLs. They include its type, since a column
// that is text stays so.
func (c column) nullOptions(texts []string, t warehouse.Type) string {
	var flags []string
	for _, text := range slices.Concat(c.nullTexts, texts) {
		flags = append(flags, shellFlag("null", c.name+"="+text))
	}
	return fmt.Sprintf("nulls and types (%s %s)", strings.Join(flags, " "), c.typeFlag(t.String()))
}

func (c column) typeOption(t string) string { return "types (" + c.typeFlag(t) + ")" }

func (c column) typeFlag(t string) string { return shellFlag("type", c.name+"="+t) }

var shellWord = regexp.MustCompile(`^[\pL\pM\pN_=./:,+%@-]+$`)

// shellFlag spells an option so that it can be pasted into a shell.
func shellFlag(name, value string) string {
	if !shellWord.MatchString(value) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return "--" + name + " " + value
}

// explainKeptText says what a column that stays text could be.
func (c column) explainKeptText() {
	if t := c.quiet().infer(); t != stringType {
		c.guess("stays text, as before, though every value is a valid %s; to change it, set %s", t.Kind, c.typeOption(t.String()))
	} else {
		c.explainMarkers()
	}
}

func isDate(text string) bool {
	_, ok := scanDateTime(text)
	return ok
}

func startsWithDate(text string) bool {
	date, _, _ := strings.Cut(strings.Replace(text, "T", " ", 1), " ")
	return isDate(date)
}

// explainNumber says what may surprise about a column that was found to be numbers.
func (c column) explainNumber(t warehouse.Type) {
	switch n := c.number; {
	case t.Kind == warehouse.Float:
		c.guess("is float, as it has NaN, infinities, or very large or small numbers; for exact arithmetic, set %s", c.typeOption("TYPE"))
	case n.traits&exponent != 0:
		c.guess("is %s, read from exponents", t)
	case n.accounting > 0:
		c.guess("read brackets or a trailing minus as negative")
	case c.textual > 0:
		c.guess("read numbers that the file stores as text; to keep them as text, set %s", c.typeOption("string"))
	case n.scale == 1 && n.needed == 0:
		c.guess("is %s, as its whole numbers are written with a decimal mark; for integers, set %s", t, c.typeOption("integer"))
	}
}

func (c column) reportMark(comma bool) {
	switch {
	case comma:
		c.guess(`read "," as the decimal mark`)
	case c.number.traits&grouped != 0:
		c.guess(`read thousands separators, and "." as the decimal mark`)
	}
}

func (c column) reportUnit() {
	switch unit := c.number.unit; unit {
	case "":
	case percent:
		c.guess("read percentages as fractions, so 12%% is 0.12")
	default:
		c.guess("read amounts in %s as numbers, without the currency", unit)
	}
}

func (c column) reportDates(order dateOrder, given Options) {
	// With points, the day comes first in every locale.
	usual := order == dayFirst && c.dateTraits&dotted != 0
	if given.DateOrder == "" && !usual && (c.twoDates.count > 0 || c.dates[dayFirst].misses.count != c.dates[monthFirst].misses.count) {
		c.guess("read dates as %s", orderNames[order])
	}
	if given.CenturyStart == 0 && c.dateTraits&shortYear != 0 {
		c.guess("read years of two digits as %d to %d", c.years.start, c.years.limit)
	}
	if c.number.hits > 0 {
		c.guess("read numbers as dates: a spreadsheet's serials, or digits such as 20260131")
	}
}

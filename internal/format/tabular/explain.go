package tabular

import (
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// explainText says why a column that is nearly of some type is text.
func (c column) explainText() {
	nearly := func(t *tally, what string) {
		c.guess("is text, though most of it is %s: %s; if that means no value, add it to nulls (--null)", what, t.misses.example)
	}
	switch {
	case c.number.all(): // Codes are text, as anyone would expect.
	case c.number.most() && c.number.codes.count == 0:
		nearly(&c.number.tally, "numbers")
	case c.date.most() && isDate(c.date.misses.text):
		c.guess("is text, as its dates do not all exist in one order: %s", c.date.misses.example)
	case c.date.most():
		nearly(c.date, "dates")
	case c.booleans.most() && c.booleans.words&3 != 0:
		nearly(&c.booleans.tally, "booleans")
	case c.amounts.count > 0 && c.amounts.count >= c.numbers[1].misses.count:
		c.guess("is text, as its numbers come with a unit or a currency: %s", c.amounts.example)
	case c.date.hits == 0 && startsWithDate(c.date.misses.text):
		c.guess("is text, as its dates cannot be read exactly: %s; check %s, the zone, and that no time is finer than a microsecond",
			c.date.misses.example, option("date_order"))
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
func (c column) explainNumber(t warehouse.Type, serials bool) {
	switch n := c.number; {
	case serials:
		c.guess("is numbers; if they are a spreadsheet's dates, set %s to date or timestamp", c.typesOption())
	case t.Kind == warehouse.Float:
		c.guess("is float, as it has NaN, infinities, or very large or small numbers; for exact arithmetic, set %s", c.typesOption())
	case n.traits&exponent != 0:
		c.guess("is %s, read from exponents; a spreadsheet that saves long codes so has already cut their last digits", t)
	case n.accounting > 0:
		c.guess("read brackets or a trailing minus as negative")
	case c.textual > 0:
		c.guess("read numbers that the file stores as text; to keep them as text, set %s", c.typesOption())
	case n.scale == 1 && n.needed == 0:
		c.guess("is %s, as its whole numbers are written with a decimal mark; for integers, set %s", t, c.typesOption())
	}
}

func (c column) reportMark(comma bool) {
	switch {
	case comma:
		c.guess(`read "," as the decimal mark; if that is wrong, set %s`, option("decimal_mark"))
	case c.number.traits&grouped != 0:
		c.guess(`read thousands separators, and "." as the decimal mark; if that is wrong, set %s`, option("decimal_mark"))
	}
}

func (c column) reportDates(order dateOrder, given bool) {
	if !given && (c.twoDates.count > 0 || c.dates[dayFirst].misses.count != c.dates[monthFirst].misses.count) {
		c.guess("read dates as %s; if that is wrong, set %s", orderNames[order], option("date_order"))
	}
	if c.dateTraits&shortYear != 0 {
		c.guess("read years of two digits as 1969 to 2068")
	}
	if c.number.hits > 0 {
		c.guess("read numbers as dates: a spreadsheet's serials, or digits such as 20260131; to keep them, set %s", c.typesOption())
	}
}

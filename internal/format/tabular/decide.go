package tabular

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

var stringType = warehouse.Type{Kind: warehouse.String}

// decider turns evidence into a parser for each column. One column can resolve another's ambiguity.
type decider struct {
	*survey
	// marks and orders record the decimal marks and date orders that some column proves.
	marks  [2]bool
	orders [2]bool
	// quotesNull says that the file has no other way to write NULL than "".
	quotesNull bool
}

func newDecider(s *survey) *decider {
	d := &decider{survey: s, quotesNull: s.quotesAll}
	for i := range s.columns {
		e := &s.columns[i]
		d.marks[0] = d.marks[0] || e.needsMark(0)
		for own := range 2 {
			d.orders[own] = d.orders[own] || e.dates[own].all() && !e.dates[1-own].all()
		}
		d.quotesNull = d.quotesNull && e.emptyBare == 0
	}
	for i := range s.columns {
		d.marks[1] = d.marks[1] || s.columns[i].needsMark(1) && d.provesComma(&s.columns[i])
	}
	return d
}

// needsMark tells whether the column is numbers with one decimal mark, and not with the other.
func (e *evidence) needsMark(own int) bool {
	return e.numbers[own].all() && !e.numbers[1-own].all() && e.numbers[own].traits&marked != 0
}

func (d *decider) decide(e *evidence) (_ parser, err error) {
	p := parser{nulls: e.nullTexts, trim: d.Trim, quotesNull: d.quotesNull, centuryStart: e.years.start}
	var markErr, orderErr error
	p.comma, p.order = d.DecimalMark == ",", dateOrder(max(0, slices.Index(orderNames[:], d.DateOrder)))
	if d.DecimalMark == "" {
		p.comma, markErr = d.ownMark(e)
	}
	if d.DateOrder == "" {
		p.order, orderErr = d.ownOrder(e)
	}
	c := column{evidence: e, number: &e.numbers[0], date: &e.dates[p.order], guesses: &d.guesses}
	if p.comma {
		c.number = &e.numbers[1]
	}
	if at := d.previous.Index(e.name); at >= 0 {
		c.was = d.previous[at].Type
	}
	p.unit, p.unitAt = c.number.unit, c.number.inUnit.example
	if p.Type, err = d.typeOf(c); err != nil {
		return p, err
	}
	if d.DecimalMark != "" {
		d.checkMark(c, p.Type)
	}
	if d.DateOrder != "" {
		d.checkOrder(c, p.Type)
	}
	switch p.Kind {
	case warehouse.Integer, warehouse.Decimal, warehouse.Float:
		if d.DecimalMark == "" {
			c.reportMark(p.comma)
		}
		c.reportUnit()
		return p, markErr
	case warehouse.Date, warehouse.Timestamp:
		c.reportDates(p.order, d.Options)
		return p, cmp.Or(orderErr, c.doubtCentury(p.order))
	case warehouse.String:
		if e.padded.count > 0 && !d.Trim && !slices.Contains(d.trimmed, e.name) {
			c.guess("kept the spaces around %s (%s); to remove them, set %s",
				plural(e.padded.count, "value"), e.padded.example, option("trim"))
		}
		if d.quotesNull && e.emptyQuotes.count > 0 {
			c.guess(`read "" as NULL, as the file quotes every text`)
		}
	}
	return p, nil
}

func (d *decider) typeOf(c column) (warehouse.Type, error) {
	if t, given := d.Types[c.name]; given {
		return t, nil
	}
	if d.AllText {
		return stringType, nil
	}
	if c.was == stringType {
		if text, t := d.ownRow.text(d.previous.Index(c.name)), c.quiet().infer(); text != "" && t != stringType {
			return stringType, fault.Invalid("", "%s, which could be part of the heading or, as the column is text, a value: "+
				"set %s to 1 and %s to -1 to keep the row, or set %s to leave it out",
				example{d.ownRow.line, text}, option("header_rows"), option("footer_rows"), c.typeOption(t.String()))
		}
		c.explainKeptText()
	}
	if c.was.Kind != 0 && c.fits(c.was) {
		return c.was, nil
	}
	t := stringType
	// Only a program that tells "" from NULL writes it so, and only in a column of text.
	if c.emptyQuotes.count == 0 || d.quotesAll || len(d.columns) == 1 {
		t = c.infer()
	} else if other := c.quiet().infer(); other != stringType {
		c.guess(`is text, as line %d has the empty string, ""; to read that as NULL, set %s`, c.emptyQuotes.line, c.typeOption(other.String()))
	}
	if c.was.Kind != 0 {
		c.guess("was %s and is now %s, as not every value fits", c.was, t)
	}
	if isNumeric(t) {
		return t, d.doubtNumbers(c)
	}
	return t, nil
}

func isNumeric(t warehouse.Type) bool {
	return t.Kind == warehouse.Integer || t.Kind == warehouse.Decimal || t.Kind == warehouse.Float
}

// ownMark tells whether the file shows the decimal mark to be a comma. The error counts only if the column is numbers.
func (d *decider) ownMark(e *evidence) (comma bool, ambiguity error) {
	point, other := e.numbers[0].misses.count, e.numbers[1].misses.count
	switch {
	case !e.numbers[1].open():
		return false, nil
	case point != other || e.twoNumbers.count == 0:
		return other < point, nil
	}
	// Where the comma is the decimal mark, programs separate fields with something else.
	hasComma := strings.ContainsAny(e.twoNumbers.text, ",，")
	usual := d.delimiter == ',' || d.delimiter != ';' && !hasComma
	// Money seldom has three decimals, so €1.200 is in doubt, and $1,200 is not.
	if unit := e.numbers[0].unit; unit != "" && unit != percent {
		usual = hasComma && (usual || d.delimiter != ';' && strings.ContainsAny(unit, "$£¥₩₹円元원"))
	}
	switch {
	case !d.marks[1] && (usual || d.marks[0]):
		return false, nil
	case d.marks[1] && !d.marks[0] && d.delimiter != ',':
		return true, nil
	}
	return false, fault.Invalid("", `%s, which could have a decimal mark or a thousands separator: set %s to "." or ","`,
		e.twoNumbers.example, option("decimal_mark"))
}

// ownOrder is the order of a date's parts that the file shows. The error counts only if the column is dates.
func (d *decider) ownOrder(e *evidence) (_ dateOrder, ambiguity error) {
	day, month := e.dates[dayFirst].misses.count, e.dates[monthFirst].misses.count
	switch {
	case month < day:
		return monthFirst, nil
	case e.dates[yearFirst].all() && e.years.mayLead():
		return dayFirst, fault.Invalid("", "%s, which could have its day or its year first: set %s to dmy or ymd",
			e.years.first.example, option("date_order"))
	case day < month || e.twoDates.count == 0:
		return dayFirst, nil
	case d.orders[monthFirst] && !d.orders[dayFirst]:
		return monthFirst, nil
	case !d.orders[monthFirst] && (d.orders[dayFirst] || e.dateTraits&dotted != 0):
		return dayFirst, nil
	}
	return dayFirst, fault.Invalid("", "%s, which could have its day or its month first: set %s to dmy or mdy",
		e.twoDates.example, option("date_order"))
}

// column is a column's evidence, under the decimal mark and the date order chosen for it.
type column struct {
	*evidence
	// was is the column's type in the table, or the zero Type.
	was     warehouse.Type
	number  *numberEvidence
	date    *tally
	guesses *guesses
}

func (c column) guess(format string, args ...any) {
	c.guesses.add("column %s: "+format, append([]any{c.name}, args...)...)
}

// quiet is the same column, whose guesses go nowhere.
func (c column) quiet() column {
	c.guesses = new(guesses)
	return c
}

func (c column) wasNumbers() bool { return isNumeric(c.was) }

func (c column) wasFractional() bool { return c.was.Kind == warehouse.Float || c.was.Scale > 0 }

func (c column) isNumbers() bool {
	return c.number.all() && !c.number.isCodes() && c.number.misfit().count == 0 && c.opaque == 0
}

// fits tells whether every value can be read as t, with nothing lost.
func (c column) fits(t warehouse.Type) bool {
	switch t.Kind {
	case warehouse.Boolean:
		return c.booleans.all()
	case warehouse.Integer, warehouse.Decimal, warehouse.Float:
		_, _, numbering := c.numbering()
		return c.isNumbers() && c.number.holds(t) && !numbering
	case warehouse.Date, warehouse.Timestamp:
		if c.date.all() {
			return t.Kind == warehouse.Timestamp || c.dateTraits&offMidnight == 0
		}
		// Each cell is either a date or a number that stands for one.
		return c.date.hits+c.number.hits == c.values && c.number.undated == 0 &&
			(t.Kind == warehouse.Timestamp || c.dateTraits&offMidnight == 0 && c.number.needed == 0)
	case warehouse.Bytes:
		return c.notBase64 == 0
	}
	return true
}

// infer is the narrowest type that holds every value.
func (c column) infer() warehouse.Type {
	switch {
	case c.values == 0 || c.opaque > 0:
	case c.booleans.all() && c.booleans.unambiguous():
		if c.booleans.words > 3 {
			c.guess("read its words as booleans; to keep them as text, set %s", c.typeOption("string"))
		}
		return warehouse.Type{Kind: warehouse.Boolean}
	case c.isNumbers():
		return c.inferNumber()
	case c.date.all() && c.dateTraits&timed != 0:
		return warehouse.Type{Kind: warehouse.Timestamp}
	case c.date.all():
		return warehouse.Type{Kind: warehouse.Date}
	default:
		c.explainText()
	}
	return stringType
}

func (c column) inferNumber() warehouse.Type {
	n, t := c.number, c.number.narrowest()
	short, long, numbering := c.numbering()
	plain := n.traits&marked == 0 && n.unit == ""
	likePhoneNumbers := n.traits&spaced != 0 && c.shortest == c.longest && c.longest > len("123 456")
	likeProducts := n.traits&(productLike|grouped) == productLike && n.scale != 2
	asNumbers := "; to read them as numbers, set " + c.typeOption(t.String())
	switch {
	case n.nonFinite == n.hits:
	case t.Kind == 0:
		c.guess("is text, as no type of number holds all of its digits")
	case numbering:
		c.guess("is text, as its numbers look like clauses or versions (%s, and %s)%s", short, long, asNumbers)
	case plain && c.textual == c.values:
		c.guess("is text, as the file stores its numbers as text%s", asNumbers)
	case plain && (n.accounting == n.hits || n.addresses == n.hits || likePhoneNumbers) || likeProducts:
		c.guess("is text, as its numbers look like codes%s", asNumbers)
	default:
		c.explainNumber(t)
		return t
	}
	return stringType
}

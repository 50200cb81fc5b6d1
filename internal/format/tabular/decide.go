package tabular

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	stringType = warehouse.Type{Kind: warehouse.String}
	// dateName is a column in which numbers of the right size are taken for a spreadsheet's dates.
	dateName = regexp.MustCompile(`(^|_)(date|datetime|datum|timestamp)$|^(day|at|when)$|ed_(at|on)$|^date_(of|[a-z]+ed$)`)
)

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
		for own := range 2 {
			n := &e.numbers[own]
			d.marks[own] = d.marks[own] || n.all() && !e.numbers[1-own].all() && n.traits&marked != 0
			d.orders[own] = d.orders[own] || e.dates[own].all() && !e.dates[1-own].all()
		}
		d.quotesNull = d.quotesNull && e.emptyBare == 0
	}
	return d
}

func (d *decider) decide(name string, e *evidence) (parser, error) {
	p := parser{nulls: d.Nulls, trim: d.Trim, quotesNull: d.quotesNull}
	var markErr, orderErr error
	p.comma, markErr = d.mark(e)
	p.order, orderErr = d.order(e)
	c := column{evidence: e, name: name, number: &e.numbers[0], date: &e.dates[p.order], guesses: &d.guesses}
	if p.comma {
		c.number = &e.numbers[1]
	}
	p.Type = d.typeOf(c)
	switch p.Kind {
	case warehouse.Integer, warehouse.Decimal, warehouse.Float:
		if markErr == nil && d.DecimalMark == "" {
			c.reportMark(p.comma)
		}
		return p, markErr
	case warehouse.Date, warehouse.Timestamp:
		if orderErr == nil {
			c.reportDates(p.order, d.DateOrder != "")
		}
		return p, orderErr
	case warehouse.String:
		if e.padded.count > 0 && !d.Trim {
			c.guess("kept the spaces around %s (%s); to remove them, set %s",
				plural(e.padded.count, "value"), e.padded.example, option("trim"))
		}
		if d.quotesNull && e.emptyQuotes.count > 0 {
			c.guess(`read "" as NULL, as the file quotes every text`)
		}
	}
	return p, nil
}

func (d *decider) typeOf(c column) warehouse.Type {
	if t, given := d.Types[c.name]; given {
		return t
	}
	if d.AllText {
		return stringType
	}
	at := d.previous.Index(c.name)
	if at >= 0 && c.fits(d.previous[at].Type) {
		quiet := c
		quiet.guesses = new(guesses)
		if t := quiet.infer(); d.previous[at].Type == stringType && t != stringType {
			c.guess("stays text, as before, though every value is a valid %s; to change it, set %s", t.Kind, c.typesOption())
		}
		return d.previous[at].Type
	}
	t := stringType
	// Only a program that tells "" from NULL writes it so, and only in a column of text.
	if c.emptyQuotes.count == 0 || d.quotesAll || len(d.columns) == 1 {
		t = c.infer()
	} else if c.values > 0 && (c.number.all() || c.date.all()) {
		c.guess(`is text, as line %d has the empty string, ""; to read that as NULL, set %s`, c.emptyQuotes.line, c.typesOption())
	}
	if at >= 0 {
		c.guess("was %s and is now %s, as not every value fits", d.previous[at].Type, t)
	}
	return t
}

// mark tells whether the decimal mark is a comma. The error counts only if the column is numbers.
func (d *decider) mark(e *evidence) (comma bool, ambiguity error) {
	point, other := e.numbers[0].misses.count, e.numbers[1].misses.count
	switch {
	case d.DecimalMark != "":
		return d.DecimalMark == ",", nil
	case !e.numbers[1].open():
		return false, nil
	case point != other || e.twoNumbers.count == 0:
		return other < point, nil
	}
	// Where the comma is the decimal mark, programs separate fields with something else.
	usual := d.delimiter == ',' || d.delimiter != ';' && !strings.Contains(e.twoNumbers.text, ",")
	switch {
	case !d.marks[1] && (usual || d.marks[0]):
		return false, nil
	case d.marks[1] && !d.marks[0] && d.delimiter != ',':
		return true, nil
	}
	return false, fault.Invalid("", `%s, which could have a decimal mark or a thousands separator: set %s to "." or ","`,
		e.twoNumbers.example, option("decimal_mark"))
}

// order is the order of a date's parts. The error counts only if the column is dates.
func (d *decider) order(e *evidence) (_ dateOrder, ambiguity error) {
	day, month := e.dates[dayFirst].misses.count, e.dates[monthFirst].misses.count
	switch {
	case d.DateOrder != "":
		return dateOrder(slices.Index(orderNames[:], d.DateOrder)), nil
	case month < day:
		return monthFirst, nil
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
	name    string
	number  *numberEvidence
	date    *tally
	guesses *guesses
}

func (c column) guess(format string, args ...any) {
	c.guesses.add("column %s: "+format, append([]any{c.name}, args...)...)
}

func (c column) typesOption() string { return "types (--type " + c.name + "=TYPE)" }

func (c column) isNumbers() bool {
	return c.number.all() && c.number.codes.count == 0 && c.opaque == 0
}

// fits tells whether every value can be read as t, with nothing lost.
func (c column) fits(t warehouse.Type) bool {
	switch t.Kind {
	case warehouse.Boolean:
		return c.booleans.all()
	case warehouse.Integer, warehouse.Decimal, warehouse.Float:
		return c.isNumbers() && c.number.holds(t)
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
			c.guess("read its words as booleans; to keep them as text, set %s", c.typesOption())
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
	serials := n.undated == 0 && n.unlikeSerials == 0 && n.traits&grouped == 0
	dated := serials && dateName.MatchString(c.name) && !strings.HasSuffix(c.name, "to_date")
	likePhoneNumbers := n.traits&spaced != 0 && c.shortest == c.longest && c.longest > len("123 456")
	switch {
	case n.nonFinite == c.values:
	case t.Kind == 0:
		c.guess("is text, as no type of number holds all of its digits")
	case c.textual == c.values && n.traits&marked == 0:
		c.guess("is text, as the file stores its numbers as text; to read them as numbers, set %s", c.typesOption())
	case n.traits&marked == 0 && (n.accounting == c.values || likePhoneNumbers):
		c.guess("is text, as its numbers look like codes; to read them as numbers, set %s", c.typesOption())
	case dated && n.needed == 0:
		return warehouse.Type{Kind: warehouse.Date}
	case dated:
		return warehouse.Type{Kind: warehouse.Timestamp}
	default:
		c.explainNumber(t, serials)
		return t
	}
	return stringType
}

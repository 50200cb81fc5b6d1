package tabular

import (
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// parser makes values of one column's cells.
type parser struct {
	warehouse.Type
	comma        bool
	order        dateOrder
	centuryStart int
	nulls        []string
	// unit is the column's currency or percent sign, and unitAt is the first cell that has it.
	unit             string
	unitAt           example
	trim, quotesNull bool
	// direct says that the cells are known to be what [warehouse.Parse] reads, or empty.
	direct bool
}

func (p *parser) parse(c cell) (warehouse.Value, error) {
	if p.direct && c.text != "" {
		if p.Kind == warehouse.String {
			return warehouse.StringValue(c.text), nil
		}
		return warehouse.Parse(p.Type, c.text)
	}
	text := c.trimmed()
	if slices.Contains(p.nulls, text) || c.text == "" && (c.form == bare || p.quotesNull) {
		return warehouse.Value{}, nil
	}
	switch {
	case p.Kind == warehouse.String && !p.trim:
		return warehouse.StringValue(c.text), nil
	case p.Kind == warehouse.String && (text != "" || c.form != bare):
		return warehouse.StringValue(text), nil
	case p.Kind == warehouse.Bytes:
		return warehouse.Parse(p.Type, text)
	case text == "":
		return warehouse.Value{}, nil
	case p.Kind == warehouse.Boolean:
		if i := booleanIndex(text); i >= 0 {
			return warehouse.BoolValue(i%2 == 1), nil
		}
	case p.Kind == warehouse.Date || p.Kind == warehouse.Timestamp:
		return p.moment(text, c.form)
	default:
		n, ok := p.number(text, c.form)
		if ok && n.unit != p.unit && (n.unit != "" || p.unit == percent && n.whole+n.needed > 0) {
			return warehouse.Value{}, fault.Invalid("", "%s is in another unit than the column, where %s: write them all in one",
				fault.Quote(text), p.unitAt)
		}
		if ok && p.Kind == warehouse.Float && !n.fitsFloat() {
			return warehouse.Value{}, fault.Invalid("", "%s has more digits than a float holds", fault.Quote(text))
		}
		if ok {
			return warehouse.Parse(p.Type, n.text)
		}
	}
	return warehouse.Value{}, fault.Invalid("", "%s is not a valid %s", fault.Quote(text), p.Kind)
}

func (p *parser) number(text string, f form) (number, bool) {
	if p.comma && f != numeric {
		return scanNumber(text, ',')
	}
	return scanNumber(text, '.')
}

func (p *parser) moment(text string, f form) (warehouse.Value, error) {
	var t time.Time
	m, ok := scanDateTime(text)
	if ok {
		t, ok = m.in(p.order, p.centuryStart)
	} else if n, isNumber := p.number(text, f); isNumber {
		t, ok = dateNumber(n)
	}
	switch {
	case ok && p.Kind == warehouse.Date:
		return warehouse.DateValue(t)
	case ok:
		return warehouse.TimestampValue(t)
	case m.open:
		return warehouse.Value{}, fault.Invalid("", "%s is not a %s in the order %s", fault.Quote(text), p.Kind, orderNames[p.order])
	}
	// This says what is wrong with it.
	return warehouse.Parse(p.Type, text)
}

package translate

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

const microsPerDay = 24 * 60 * 60 * 1_000_000

// span is an interval that is written in a query. A part that it lacks has no type. Any other interval is the
// difference of two timestamps, in microseconds.
type span struct{ months, days, micros expr }

func (s *span) parts() []*expr { return []*expr{&s.months, &s.days, &s.micros} }

// intervalUnits gives the part of a span that each unit adds to, and how much.
var intervalUnits = map[string]struct {
	part int
	size int64
}{
	"year": {0, 12}, "yr": {0, 12}, "y": {0, 12}, "month": {0, 1}, "mon": {0, 1}, "week": {1, 7}, "w": {1, 7}, "day": {1, 1}, "d": {1, 1},
	"hour": {2, 3600e6}, "hr": {2, 3600e6}, "h": {2, 3600e6}, "minute": {2, 60e6}, "min": {2, 60e6}, "m": {2, 60e6},
	"second": {2, 1e6}, "sec": {2, 1e6}, "s": {2, 1e6}, "millisecond": {2, 1e3}, "ms": {2, 1e3}, "microsecond": {2, 1}, "us": {2, 1},
}

var intervalTerm = regexp.MustCompile(`^ *([+-]?) *(?:(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?|(\d+(?:\.\d+)?) *([a-z]+))`)

func parseInterval(literal string) expr {
	// PostgreSQL reads more forms than these, but none without a digit.
	unread := fail(sqlstate.NotSupported, "the interval %s is not supported: write whole months and days, as in '1 month 2 days 03:00:00'",
		fault.Quote(literal))
	if !strings.ContainsAny(literal, "0123456789") {
		panic(fail(sqlstate.InvalidDatetime, "%s is not an interval such as '1 month 2 days 03:00:00'", fault.Quote(literal)))
	}
	var totals [3]decimal.Decimal
	for rest := strings.ToLower(strings.TrimSpace(literal)); rest != ""; {
		m := intervalTerm.FindStringSubmatch(rest)
		if m == nil {
			panic(unread)
		}
		for _, term := range [][2]string{{m[2], "h"}, {m[3], "m"}, {m[4], "s"}, {m[5], m[6]}} {
			unit, known := intervalUnits[term[1]]
			if !known {
				unit, known = intervalUnits[strings.TrimSuffix(term[1], "s")]
			}
			if term[0] != "" && !known {
				panic(unread)
			} else if term[0] != "" {
				totals[unit.part] = totals[unit.part].Add(decimal.RequireFromString(m[1] + term[0]).Mul(decimal.NewFromInt(unit.size)))
			}
		}
		rest = rest[len(m[0]):]
	}
	s := &span{}
	for i, part := range s.parts() {
		n, err := strconv.ParseInt(totals[i].String(), 10, 64)
		if err != nil {
			panic(unread)
		} else if n != 0 {
			*part = constant(warehouse.IntValue(n), types.Int8)
		}
	}
	return expr{typ: types.Interval, span: s}
}

// intervalOfField is INTERVAL '3' DAY and the like. The parser gives the field as a bit.
func (t *translator) intervalOfField(e expr, field int) expr {
	unit := map[int]string{1 << 1: "month", 1 << 2: "year", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second"}[field]
	return parseInterval(strconv.FormatInt(t.constantInt(e, 0), 10) + " " + unit)
}

// micros is the length of a span. A month has none.
func (t *translator) micros(e expr) expr {
	if e.span.months.typ != nil {
		panic(unsupported("an interval of months or years, except to add it to a date or a timestamp,"))
	}
	total := integer(0)
	if e.span.days.typ != nil {
		total = t.arithmetic("*", e.span.days, integer(microsPerDay))
	}
	if e.span.micros.typ != nil {
		total = t.arithmetic("+", total, e.span.micros)
	}
	return total
}

// spanOf refuses a difference in a zone where a day is not always 24 hours, since PostgreSQL would split it into days.
func (t *translator) spanOf(e expr) span {
	switch {
	case e.span != nil:
		return *e.span
	case e.isNull():
		return span{micros: null(types.Int8)}
	case t.Zone != time.UTC:
		panic(unsupported("outside UTC, arithmetic on the difference of two timestamps"))
	}
	return span{micros: expr{text: e.text, typ: types.Int8}}
}

func (t *translator) times(e, factor expr) expr {
	if untyped(factor) {
		factor = t.cast(factor, types.Int8)
	}
	if factor.typ.Category != 'N' {
		panic(noOperator("*", e, factor))
	}
	s := t.spanOf(e)
	switch {
	case !isFloat(factor) && factor.scale == 0:
	case s.months.typ == nil && s.days.typ == nil && s.micros.typ != nil:
		product := t.arithmetic("*", s.micros, t.cast(factor, types.Float8))
		product.floated = false
		return expr{typ: types.Interval, span: &span{micros: t.cast(product, types.Int8)}}
	default:
		factor = t.guard(check{"floor($1) <> $1", sqlstate.NotSupported, "days or months times a fraction is not supported"}, factor)
	}
	for _, part := range s.parts() {
		if part.typ != nil {
			*part = t.arithmetic("*", *part, t.cast(factor, types.Int8))
		}
	}
	return expr{typ: types.Interval, span: &s}
}

func (t *translator) timeArithmetic(operator string, left, right expr) expr {
	if operator == "+" && right.typ.Category == 'D' || operator == "*" && right.typ == types.Interval {
		left, right = right, left
	}
	switch {
	case operator == "*" && left.typ == types.Interval:
		return t.times(left, right)
	case operator != "+" && operator != "-":
		panic(noOperator(operator, left, right))
	case untyped(right) && operator == "+" && left.typ == types.Date:
		right = t.cast(right, types.Int4)
	case untyped(right) && operator == "+":
		right = t.cast(right, types.Interval)
	case untyped(left) || untyped(right):
		pair := t.unify(left, right)
		left, right = pair[0], pair[1]
	}
	switch {
	case operator == "-" && (right.typ == types.Interval || isInteger(right.typ)):
		return t.timeArithmetic("+", left, t.prefix("-", right))
	case left.typ == types.Date && isInteger(right.typ):
		return t.call(template{"$1 + CAST($2 AS INTEGER)", "addDays($1, $2)"}, types.Date, left, right)
	case left.typ == types.Date && right.typ == types.Date && operator == "-":
		return t.call(template{"$1 - $2", "dateDiff('day', $2, $1)"}, types.Int4, left, right)
	case left.typ.Category == 'D' && right.typ.Category == 'D' && operator == "-":
		pair := t.unify(left, right)
		return expr{text: t.sql(t.difference(pair[0], pair[1])), typ: types.Interval, elapsed: true}
	case left.typ == types.Date && right.typ == types.Interval:
		return t.shift(t.cast(left, types.Timestamp), t.spanOf(right))
	case left.typ.Category == 'D' && right.typ == types.Interval:
		return t.shift(left, t.spanOf(right))
	case left.typ == types.Interval && right.typ == types.Interval:
		sum, more := t.spanOf(left), t.spanOf(right)
		for i, part := range sum.parts() {
			if other := *more.parts()[i]; part.typ == nil {
				*part = other
			} else if other.typ != nil {
				*part = t.arithmetic("+", *part, other)
			}
		}
		return expr{typ: types.Interval, span: &sum}
	}
	panic(noOperator(operator, left, right))
}

func (t *translator) difference(later, earlier expr) expr {
	return t.arithmetic("-", t.call(sinceEpoch, types.Int8, later), t.call(sinceEpoch, types.Int8, earlier))
}

// shift adds the months and then the days on the clock, and then the time that passes.
func (t *translator) shift(e expr, by span) expr {
	add := func(p template, amount expr) {
		if amount.typ != nil {
			e = t.onTheClock(e, func(clock expr) expr { return t.call(p, types.Timestamp, clock, amount) })
		}
	}
	add(template{"$1 + to_months(CAST($2 AS INTEGER))", "addMonths($1, $2)"}, by.months)
	add(template{"$1 + to_days(CAST($2 AS INTEGER))", "addDays($1, $2)"}, by.days)
	if by.micros.typ == nil {
		return e
	}
	return t.call(template{"$1 + to_microseconds(CAST($2 AS BIGINT))", "addMicroseconds($1, $2)"}, e.typ, e, by.micros)
}

// seriesStep is the step of a series of timestamps.
func (t *translator) seriesStep(of *types.Type, step expr) expr {
	if of == types.Timestamptz && t.Zone != time.UTC {
		panic(unsupported("outside UTC, a series of timestamps with a time zone"))
	}
	return t.engineInterval(t.spanOf(step))
}

// engineInterval is a span as one of DuckDB's intervals.
func (t *translator) engineInterval(s span) expr {
	amounts := []expr{integer(0), integer(0), integer(0)}
	for i, part := range s.parts() {
		if part.typ != nil {
			amounts[i] = *part
		}
	}
	return t.call(both("to_months(CAST($1 AS INTEGER)) + to_days(CAST($2 AS INTEGER)) + to_microseconds($3)"), types.Interval, amounts...)
}

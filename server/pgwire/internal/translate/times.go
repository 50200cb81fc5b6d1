package translate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// An engine holds both kinds of timestamp in UTC. One with a zone is an instant, and one without is what a clock shows.

func isTemporal(typ *types.Type) bool { return typ.Category == 'D' || typ == types.Interval }

func (t *translator) castTime(e expr, to *types.Type) expr {
	switch {
	case e.typ == types.Timestamptz:
		return t.cast(t.clockIn(e, t.Zone), to)
	case to == types.Timestamptz:
		return t.instantIn(t.cast(e, types.Timestamp), t.Zone)
	case e.constant:
		return constant(must(to.Parse(e.value.String(), time.UTC)), to)
	}
	return t.castInEngine(e, expr{typ: to})
}

// beyondRange is -1 for a constant before all that the warehouse can hold, 1 for one after, and otherwise 0.
func (t *translator) beyondRange(e expr) int64 {
	const firstYear, lastYear = 1900, 2299
	switch {
	case !t.onClickHouse() || !e.constant || e.isNull() || e.typ.Category != 'D':
	case e.value.Time().Year() < firstYear:
		return -1
	case e.value.Time().Year() > lastYear:
		return 1
	}
	return 0
}

// clockIn is what a zone's clocks show at an instant.
func (t *translator) clockIn(e expr, zone *time.Location) expr {
	switch {
	case zone == time.UTC || e.isNull():
		return e.like(null(types.Timestamp))
	case e.constant:
		_, offset := e.value.Time().In(zone).Zone()
		return constant(must(warehouse.TimestampValue(e.value.Time().Add(time.Duration(offset)*time.Second))), types.Timestamp)
	}
	p := template{"timezone($2, timezone('UTC', $1))", "toDateTime64(toString($1, $2), 6, 'UTC')"}
	return t.call(p, types.Timestamp, e, text(zone.String()))
}

// instantIn is when a zone's clocks show a time. Where they skip or repeat an hour, it is the later reading.
func (t *translator) instantIn(e expr, zone *time.Location) expr {
	switch {
	case zone == time.UTC || e.isNull():
		return e.like(null(types.Timestamptz))
	case e.constant:
		return constant(must(warehouse.TimestampValue(types.Instant(e.value.Time(), zone))), types.Timestamptz)
	case !t.onClickHouse():
		return t.call(both("timezone('UTC', timezone($2, $1))"), types.Timestamptz, e, text(zone.String()))
	}
	const guess = "toDateTime64(toString(clock), 6, $2)"
	p := both("arrayElement(arrayMap(clock -> toTimeZone(addHours(" + guess + ", toString(addHours(" + guess + ", 1)) = toString(clock) " +
		"OR toString(" + guess + ") < toString(clock)), 'UTC'), [$1]), 1)")
	return t.call(p, types.Timestamptz, e, text(zone.String()))
}

// onTheClock applies a change to what the session's clocks show, and keeps the type.
func (t *translator) onTheClock(e expr, change func(expr) expr) expr {
	return t.cast(change(t.cast(e, types.Timestamp)), e.typ)
}

// moment gives an argument that must be a date or a timestamp its type.
func (t *translator) moment(name string, e expr) expr {
	if untyped(e) {
		return t.cast(e, types.Timestamptz)
	}
	if e.typ.Category != 'D' {
		panic(noFunction(name, []expr{e}))
	}
	return e
}

func (t *translator) timeFunction(name string, args []expr) (_ expr, ok bool) {
	switch name + "/" + strconv.Itoa(len(args)) {
	case "now/0", "transaction_timestamp/0":
		return t.sessionValue("current_timestamp"), true
	case "date_trunc/2":
		return t.truncate(t.constantText(args[0], "day"), t.moment(name, args[1])), true
	case "extract/2":
		return t.extract(t.constantText(args[0], "day"), args[1]), true
	case "date_part/2":
		return t.cast(t.extract(t.constantText(args[0], "day"), args[1]), types.Float8), true
	case "timezone/2":
		zone, e := must(types.LoadZone(t.constantText(args[0], "UTC"))), t.moment(name, args[1])
		if e.typ == types.Timestamp {
			return t.instantIn(e, zone), true
		}
		return t.clockIn(t.cast(e, types.Timestamptz), zone), true
	case "make_date/3":
		parts := make([]expr, 3)
		for i, width := range []string{"4", "2", "2"} {
			p := template{"lpad($1, " + width + ", '0')", "leftPad($1, " + width + ", '0')"}
			part := t.coerce(args[i], types.Int4)
			part = t.guard(part, t.call(both("$1 >= 1e"+width), types.Bool, part), "a date's field is out of range")
			parts[i] = t.call(p, types.Text, t.cast(part, types.Text))
		}
		return t.castInEngine(computed(t.list(parts, " || '-' || "), types.Text), expr{typ: types.Date}), true
	case "to_timestamp/1":
		epoch := constant(must(warehouse.TimestampValue(time.Unix(0, 0))), types.Timestamptz)
		return t.shift(epoch, span{micros: t.cast(t.arithmetic("*", t.coerce(args[0], types.Float8), integer(1e6)), types.Int8)}), true
	case "to_timestamp/2":
		return t.readTime(args[0], t.constantText(args[1], ""), types.Timestamptz), true
	case "to_date/2":
		return t.readTime(args[0], t.constantText(args[1], ""), types.Date), true
	case "to_char/2":
		return t.writeTime(t.cast(t.moment(name, args[0]), types.Timestamp), t.constantText(args[1], "")), true
	}
	return expr{}, false
}

var truncated = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}

func (t *translator) truncate(unit string, e expr) expr {
	if unit = strings.TrimSuffix(strings.ToLower(unit), "s"); !slices.Contains(truncated, unit) {
		panic(unsupported("the unit %s of date_trunc", fault.Quote(unit)))
	}
	if e.typ == types.Date {
		e = t.cast(e, types.Timestamptz)
	}
	// ClickHouse takes a fraction of a second before 1970 for the next second.
	p := template{"date_trunc('%s', $1)", "date_trunc('%s', toDate32($1))"}.with(unit)
	if size, fixed := map[string]int64{"day": microsPerDay, "hour": 3600e6, "minute": 60e6, "second": 1e6}[unit]; fixed {
		p.click = fmt.Sprintf("addMicroseconds($1, -toInt64(positiveModulo(toUnixTimestamp64Micro($1), %d)))", size)
	}
	cut := func(clock expr) expr { return t.castInEngine(t.call(p, nil, clock), expr{typ: types.Timestamp}) }
	if e.typ == types.Timestamp || t.Zone == time.UTC || slices.Index(truncated, unit) <= slices.Index(truncated, "day") {
		return t.onTheClock(e, cut)
	}
	// An hour that the clocks repeat is two hours.
	clock := t.cast(e, types.Timestamp)
	return t.shift(e, span{micros: t.difference(cut(clock), clock)})
}

// fields are those of a timestamp that are whole numbers.
var fields = map[string]template{
	"year": {"year($1)", "toYear($1)"}, "quarter": {"quarter($1)", "toQuarter($1)"}, "month": {"month($1)", "toMonth($1)"},
	"week": {"week($1)", "toISOWeek($1)"}, "day": {"day($1)", "toDayOfMonth($1)"}, "hour": {"hour($1)", "toHour($1)"},
	"minute": {"minute($1)", "toMinute($1)"}, "isoyear": {"isoyear($1)", "toISOYear($1)"}, "doy": {"dayofyear($1)", "toDayOfYear($1)"},
	"dow": {"dayofweek($1)", "toDayOfWeek($1) % 7"}, "isodow": {"isodow($1)", "toDayOfWeek($1)"},
	"microsecond": {"microsecond($1)", "positiveModulo(toUnixTimestamp64Micro($1), 60000000)"},
}

var sinceEpoch = template{"epoch_us($1)", "toUnixTimestamp64Micro($1)"}

func (t *translator) extract(field string, e expr) expr {
	field = strings.TrimSuffix(strings.ToLower(field), "s")
	seconds := func(micros expr) expr { return t.arithmetic("*", micros, t.cast(unknown("0.000001"), types.Numeric)) }
	if e.typ == types.Interval && field == "epoch" {
		return seconds(expr{text: t.sql(e), typ: types.Int8})
	}
	if e.elapsed && field == "day" {
		return t.cast(t.arithmetic("/", expr{text: t.sql(e), typ: types.Int8}, integer(microsPerDay)), types.Numeric)
	}
	if e = t.moment("extract", e); e.typ != types.Timestamptz || field != "epoch" {
		e = t.cast(e, types.Timestamp)
	}
	switch p, known := fields[field]; {
	case field == "epoch":
		return seconds(t.call(sinceEpoch, types.Int8, e))
	case field == "second":
		return seconds(t.call(fields["microsecond"], types.Int8, e))
	case known:
		return t.cast(t.call(p, types.Int8, e), types.Numeric)
	}
	panic(unsupported("the field %s of extract", fault.Quote(field)))
}

// pattern is a part of the format of to_char and its kin, as each engine and Go write it. Longer ones come first.
type pattern struct{ name, duck, click, layout string }

var patterns = []pattern{
	{"FMMonth", "%B", "%M", "January"}, {"FMDay", "%A", "%W", "Monday"}, {"YYYY", "%Y", "%Y", "2006"}, {"IYYY", "%G", "%G", ""},
	{"HH24", "%H", "%H", "15"}, {"DDD", "%j", "%j", ""}, {"Mon", "%b", "%b", "Jan"}, {"MM", "%m", "%m", "01"}, {"DD", "%d", "%d", "02"},
	{"MI", "%M", "%i", "04"}, {"SS", "%S", "%S", "05"}, {"US", "%f", "%f", "999999"}, {"IW", "%V", "%V", ""}, {"Dy", "%a", "%a", "Mon"},
}

// translateFormat refuses every letter that it does not know, since PostgreSQL gives most a meaning.
func translateFormat(format string) (whole pattern) {
	for rest := format; rest != ""; {
		part := pattern{rest[:1], rest[:1], rest[:1], rest[:1]}
		at := slices.IndexFunc(patterns, func(p pattern) bool {
			return strings.HasPrefix(rest, p.name) || p.name == strings.ToUpper(p.name) && strings.HasPrefix(rest, strings.ToLower(p.name))
		})
		if at >= 0 {
			part = patterns[at]
		}
		if at < 0 && !strings.Contains(" -/:.,", part.name) || strings.HasPrefix(strings.ToUpper(rest), "SSS") {
			panic(unsupported("the format %s", fault.Quote(format)))
		}
		if part.layout == "" {
			part.layout = "\x00" // No text matches it.
		}
		whole, rest = pattern{"", whole.duck + part.duck, whole.click + part.click, whole.layout + part.layout}, rest[len(part.name):]
	}
	return whole
}

func (t *translator) writeTime(clock expr, format string) expr {
	p := translateFormat(format)
	return t.call(template{"strftime($1, $2)", "formatDateTime($1, $3, 'UTC')"}, types.Text, clock, text(p.duck), text(p.click))
}

func (t *translator) readTime(e expr, format string, to *types.Type) expr {
	if e = t.coerce(e, types.Text); e.isNull() {
		return null(to)
	}
	clock, err := time.Parse(translateFormat(format).layout, requireConstant(e).String())
	if err != nil {
		panic(fail(sqlstate.InvalidDatetime, "%s does not have the format %s", fault.Quote(e.value.String()), fault.Quote(format)))
	}
	return t.cast(constant(must(warehouse.TimestampValue(clock)), types.Timestamp), to)
}

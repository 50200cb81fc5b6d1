package translate

import (
	"math"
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
	case to == types.Time:
		return t.call(fromEpoch, to, t.call(remainder.with(microsPerDay), types.Int8, e))
	case e.far && to == types.Timestamp:
		return e.like(null(to))
	case to == types.Timestamptz:
		return t.instantIn(t.cast(e, types.Timestamp), t.Zone)
	case e.constant:
		return constant(must(to.Parse(e.value.String(), time.UTC)), to)
	}
	return t.castInEngine(e, expr{typ: to})
}

// clockIn is what a zone's clocks show at an instant.
func (t *translator) clockIn(e expr, zone *time.Location) expr {
	switch ahead, fixed := types.FixedOffset(zone); {
	case zone == time.UTC || e.isNull():
		return e.like(null(types.Timestamp))
	case e.constant:
		_, offset := e.value.Time().In(zone).Zone()
		return constant(must(warehouse.TimestampValue(e.value.Time().Add(time.Duration(offset)*time.Second))), types.Timestamp)
	case fixed:
		return t.shift(e, span{micros: integer(ahead.Microseconds())}).like(null(types.Timestamp))
	}
	p := template{"timezone($2, timezone('UTC', $1))", "toDateTime64(toString($1, $2), 6, 'UTC')"}
	return t.call(p, types.Timestamp, e, text(zone.String()))
}

// instantIn is when a zone's clocks show a time. Where they skip or repeat an hour, it is the later reading.
func (t *translator) instantIn(e expr, zone *time.Location) expr {
	switch ahead, fixed := types.FixedOffset(zone); {
	case zone == time.UTC || e.isNull():
		return e.like(null(types.Timestamptz))
	case e.constant:
		return constant(must(warehouse.TimestampValue(types.Instant(e.value.Time(), zone))), types.Timestamptz)
	case fixed:
		return t.shift(e, span{micros: integer(-ahead.Microseconds())}).like(null(types.Timestamptz))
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
	case "date_trunc/3":
		e := t.cast(t.moment(name, args[1]), types.Timestamptz)
		defer func(session *time.Location) { t.Zone = session }(t.Zone)
		t.Zone = t.zone(args[2])
		return t.truncate(t.constantText(args[0], "day"), e), true
	case "extract/2":
		return t.extract(t.constantText(args[0], "day"), args[1]), true
	case "date_part/2":
		return t.cast(t.extract(t.constantText(args[0], "day"), args[1]), types.Float8), true
	case "timezone/2":
		zone, e := t.zone(args[0]), t.moment(name, args[1])
		if e.typ == types.Timestamp {
			return t.instantIn(e, zone), true
		}
		return t.clockIn(t.cast(e, types.Timestamptz), zone), true
	case "make_date/3":
		return t.makeDate(t.coerce(args[0], types.Int8), t.coerce(args[1], types.Int8), t.coerce(args[2], types.Int8)), true
	case "to_timestamp/1":
		epoch := constant(must(warehouse.TimestampValue(time.Unix(0, 0))), types.Timestamptz)
		return t.shift(epoch, span{micros: t.cast(t.arithmetic("*", t.coerce(args[0], types.Float8), integer(1e6)), types.Int8)}), true
	case "to_timestamp/2":
		return t.readFormatted(args[0], t.constantText(args[1], "YYYY"), types.Timestamptz), true
	case "to_date/2":
		return t.readFormatted(args[0], t.constantText(args[1], "YYYY"), types.Date), true
	case "to_char/2":
		return t.writeTime(t.cast(t.moment(name, args[0]), types.Timestamp), t.constantText(args[1], "")), true
	}
	return expr{}, false
}

// zone is a constant that names one, or an interval east of UTC.
func (t *translator) zone(e expr) *time.Location {
	if e.span != nil {
		return time.FixedZone("", int(requireConstant(t.micros(e)).Int()/1e6))
	}
	return must(types.ZoneInQuery(t.constantText(e, "UTC")))
}

var (
	truncated = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"}

	sinceEpoch = template{"epoch_us($1)", "toUnixTimestamp64Micro($1)"}
	fromEpoch  = template{"make_timestamp(CAST($1 AS BIGINT))", "fromUnixTimestamp64Micro(toInt64($1), 'UTC')"}
	// remainder is how far a timestamp is into a period of so many microseconds.
	remainder = template{"(epoch_us($1) %% %[1]d + %[1]d) %% %[1]d", "positiveModulo(toUnixTimestamp64Micro($1), %d)"}
)

// floorTime cuts a timestamp to a multiple of so many microseconds.
func (t *translator) floorTime(e expr, size int64) expr {
	return t.once(e, func(e expr) expr {
		return t.call(fromEpoch, e.typ, t.call(both("$1 - $2"), types.Int8,
			t.call(sinceEpoch, types.Int8, e), t.call(remainder.with(size), types.Int8, e)))
	})
}

// roundTime is a cast to timestamp(digits). As in PostgreSQL, a half goes away from the year 2000.
func (t *translator) roundTime(e expr, digits int) expr {
	size := int64(math.Pow10(6 - digits))
	half := both("$1 + %d - CASE WHEN $1 < 946684800000000 THEN 1 ELSE 0 END").with(size / 2)
	return t.floorTime(t.call(fromEpoch, e.typ, t.call(half, types.Int8, t.call(sinceEpoch, types.Int8, e))), size)
}

func (t *translator) truncate(unit string, e expr) expr {
	if unit = strings.TrimSuffix(strings.ToLower(unit), "s"); !slices.Contains(truncated, unit) {
		panic(unsupported("the unit %s of date_trunc", fault.Quote(unit)))
	}
	if e.typ == types.Date {
		e = t.cast(e, types.Timestamptz)
	}
	size := map[string]int64{"day": microsPerDay, "hour": 3600e6, "minute": 60e6, "second": 1e6, "millisecond": 1e3, "microsecond": 1}[unit]
	cut := func(clock expr) expr {
		if size > 0 && t.onClickHouse() { // It takes a fraction of a second before 1970 for the next second.
			return t.floorTime(clock, size)
		}
		p := template{"date_trunc('%s', $1)", "date_trunc('%s', toDate32($1))"}.with(unit)
		return t.castInEngine(t.call(p, types.Timestamp, clock), expr{typ: types.Timestamp})
	}
	switch {
	case 0 < size && size <= 1e6:
		return t.floorTime(e, size)
	case e.typ == types.Timestamp || t.Zone == time.UTC || size == 0 || unit == "day":
		return t.onTheClock(e, cut)
	}
	// An hour that the clocks repeat is two hours.
	return t.let([]expr{e, t.cast(e, types.Timestamp)}, func(x []expr) expr {
		return t.shift(x[0], span{micros: t.difference(cut(x[1]), x[1])})
	})
}

// fields are those of a timestamp that are whole numbers.
var fields = map[string]template{
	"year": {"year($1)", "toYear($1)"}, "quarter": {"quarter($1)", "toQuarter($1)"}, "month": {"month($1)", "toMonth($1)"},
	"week": {"week($1)", "toISOWeek($1)"}, "day": {"day($1)", "toDayOfMonth($1)"}, "hour": {"hour($1)", "toHour($1)"},
	"minute": {"minute($1)", "toMinute($1)"}, "isoyear": {"isoyear($1)", "toISOYear($1)"}, "doy": {"dayofyear($1)", "toDayOfYear($1)"},
	"dow": {"dayofweek($1)", "toDayOfWeek($1) % 7"}, "isodow": {"isodow($1)", "toDayOfWeek($1)"},
	"microsecond": {"microsecond($1)", "positiveModulo(toUnixTimestamp64Micro($1), 60000000)"},
}

func (t *translator) extract(field string, e expr) expr {
	field = strings.TrimSuffix(strings.ToLower(field), "s")
	seconds := func(micros expr) expr { return t.arithmetic("*", micros, t.cast(unknown("0.000001"), types.Numeric)) }
	if e.typ == types.Interval && field == "epoch" {
		return seconds(expr{text: t.sql(e), typ: types.Int8})
	}
	if e.elapsed && field == "day" {
		return t.cast(t.arithmetic("/", expr{text: t.sql(e), typ: types.Int8}, integer(microsPerDay)), types.Numeric)
	}
	if e.typ == types.Interval {
		panic(fail(sqlstate.NotSupported, "the field %s of this interval is not supported: write extract(epoch FROM ...), which gives seconds",
			fault.Quote(field)))
	}
	if e.typ == types.Time && slices.Contains([]string{"epoch", "hour", "minute", "second", "millisecond", "microsecond"}, field) {
		e.typ = types.Timestamp
	}
	if e = t.moment("extract", e); e.typ != types.Timestamptz || field != "epoch" {
		e = t.cast(e, types.Timestamp)
	}
	switch p, known := fields[field]; {
	case field == "epoch":
		return seconds(t.call(sinceEpoch, types.Int8, e))
	case field == "second":
		return seconds(t.call(fields["microsecond"], types.Int8, e))
	case field == "millisecond":
		return t.arithmetic("*", t.call(fields["microsecond"], types.Int8, e), t.cast(unknown("0.001"), types.Numeric))
	case known:
		return t.cast(t.call(p, types.Int8, e), types.Numeric)
	}
	panic(unsupported("the field %s of extract", fault.Quote(field)))
}

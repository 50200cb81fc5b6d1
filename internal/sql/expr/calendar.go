package expr

import (
	"fmt"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// What a ClickHouse warehouse holds, as its driver reports it.
var (
	clickHouseFirst     = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC)
	clickHouseLastDate  = time.Date(2299, time.December, 31, 0, 0, 0, 0, time.UTC)
	clickHouseLastStamp = time.Date(2261, time.December, 31, 23, 59, 59, 999_999_000, time.UTC)
)

const (
	outsideClickHouse = "a time is outside what this warehouse can hold"
	outsideCalendar   = "a time is outside the years 1 to 9999"
)

func clickHouseLast(t warehouse.Type) time.Time {
	if t == dateType {
		return clickHouseLastDate
	}
	return clickHouseLastStamp
}

func clickHouseHolds(v warehouse.Value) bool {
	return !v.Time().Before(clickHouseFirst) && !v.Time().After(clickHouseLast(v.Type()))
}

const microsPerDay = 24 * 60 * 60 * 1_000_000

// ClickHouse's times are computed as counts from 1970, of days for a date and of microseconds for a
// timestamp, since many of its own functions clamp.

func ticks(t warehouse.Type, sql string) string {
	if t == dateType {
		return "toInt64(" + sql + ")"
	}
	return "toUnixTimestamp64Micro(" + sql + ")"
}

func fromTicks(t warehouse.Type, sql string) string {
	if t == dateType {
		return "addDays(toDate32('1970-01-01'), toInt32(" + sql + "))"
	}
	return "fromUnixTimestamp64Micro(toInt64(" + sql + "), 'UTC')"
}

// tick is the length in microseconds of what a type counts.
func tick(t warehouse.Type) int64 {
	if t == dateType {
		return microsPerDay
	}
	return 1
}

// firstTick is ClickHouse's first day, as a type counts it.
func firstTick(t warehouse.Type) int64 { return clickHouseFirst.UnixMicro() / tick(t) }

// elapsed counts whole spans of so many microseconds since ClickHouse's first day, a Monday.
func elapsed(t warehouse.Type, sql string, span int64) string {
	return fmt.Sprintf("intDiv(%s + %d, %d)", ticks(t, sql), -firstTick(t), span/tick(t))
}

// outside is true for a result of type t that ClickHouse does not hold.
func outside(t warehouse.Type) string {
	return fmt.Sprintf("%s NOT BETWEEN %d AND %d", ticks(t, "$0"), firstTick(t), clickHouseLast(t).UnixMicro()/tick(t))
}

// inRange guards a result of type t on each engine.
func inRange(t warehouse.Type) []guard {
	return []guard{
		{problem: outsideCalendar, when: template{duck: "year($0) NOT BETWEEN 1 AND 9999"}},
		{problem: outsideClickHouse, when: template{click: outside(t)}},
	}
}

var (
	midnight = template{"CAST($1 AS TIMESTAMP)", fromTicks(timestampType, fmt.Sprintf("%s * %d", ticks(dateType, "$1"), microsPerDay))}
	daysOf   = fmt.Sprintf("%s - %d", elapsed(timestampType, "$1", microsPerDay), -firstTick(dateType))
	dayOf    = template{"CAST($1 AS DATE)", fromTicks(dateType, daysOf)}
)

// unit is a span of the calendar: some months, or a fixed length.
type unit struct {
	name           string
	months, micros int64
	// part is ClickHouse's function for the unit's number.
	part string
}

var units = []unit{
	{"year", 12, 0, "toYear"},
	{"quarter", 3, 0, "toQuarter"},
	{"month", 1, 0, "toMonth"},
	{"week", 0, 7 * microsPerDay, "toISOWeek"},
	{"day", 0, microsPerDay, "toDayOfMonth"},
	{"hour", 0, 3_600_000_000, "toHour"},
	{"minute", 0, 60_000_000, "toMinute"},
	{"second", 0, 1_000_000, "toSecond"},
}

// otherParts can be read from a time, but are not spans.
var otherParts = []unit{{name: "isoyear", part: "toISOYear"}, {name: "isodow", part: "toDayOfWeek"}, {name: "doy"}}

func (u unit) underADay() bool { return 0 < u.micros && u.micros < microsPerDay }

// index numbers the spans in order, on ClickHouse.
func (u unit) index(t warehouse.Type, sql string) string {
	if u.months > 0 {
		return fmt.Sprintf("intDiv(toInt64(toRelativeMonthNum(%s)) - 1, %d)", sql, u.months)
	}
	return elapsed(t, sql, u.micros)
}

package exact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// unit is a unit of time, as a multiple of a month, a day or a second.
type unit struct {
	of    string
	count float64
}

var units = map[string]unit{
	"year": {"month", 12}, "quarter": {"month", 3}, "month": {"month", 1}, "week": {"day", 7}, "day": {"day", 1},
	"hour": {"second", 3600}, "minute": {"second", 60}, "second": {"second", 1},
	"millisecond": {"second", 1e-3}, "microsecond": {"second", 1e-6},
}

var writtenDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)

func isImpossibleDate(text string) bool {
	written := writtenDate.FindString(text)
	_, err := time.Parse(time.DateOnly, written)
	return written != "" && err != nil
}

// outOfRange is the problem of a time that t cannot hold.
func outOfRange(t dataType) string {
	if t.since1970() {
		return "a time does not exist, or does not fit " + t.name + ", which starts in 1970: use toDate32 or toDateTime64"
	}
	return "a time does not exist, or does not fit " + strings.ReplaceAll(t.name, "'", "")
}

// toTime checks a cast from text or a number. ClickHouse checks one from another time.
func toTime(c call) string {
	from, to, x := c.types[0], c.result, c.arguments[0]
	switch {
	case from.family == text:
		// This reading neither clamps nor takes 30 February for a day in March.
		read := "parseDateTime64BestEffortOrNull(" + x + ", 6)"
		value := c.String()
		if to.family == timestamp && !to.since1970() && !c.lenient() {
			value = "CAST(" + x + ", " + to.quoted() + ")" // toDateTime64 fails on NULL.
		}
		bad := c.unread(value) + " OR " + c.unread(read)
		switch {
		case to.family == date:
			bad += " OR toYYYYMMDD(" + read + ") != toYYYYMMDD(" + value + ")"
		case to.since1970():
			// The two can be in different zones, so only a clamp at either end tells.
			bad += fmt.Sprintf(" OR toFloat64(%s) NOT BETWEEN 0 AND 4294967295 OR toMillisecond(%[1]s) != 0", read)
		}
		return c.unlessBad(bad, outOfRange(to), value)
	case from.isExact() || from.family == float:
		return c.unlessBad(outsideEpoch(x, to), outOfRange(to), c.String())
	}
	return c.String()
}

// outsideEpoch is true for a count from 1970 that t would clamp. A small count for a date is of days, and any other is of seconds.
func outsideEpoch(count string, t dataType) string {
	first, last := int64(-62_135_596_800), int64(253_402_300_799)
	switch {
	case t.since1970():
		first, last = 0, 1<<32-1
	case t.family == date:
		first, last = -25_567, 10_413_791_999
	}
	return fmt.Sprintf("%s NOT BETWEEN %d AND %d", toFloat(count), first, last)
}

func fromEpoch(c call) string {
	if c.types[0].family != integer {
		return c.String()
	}
	t := parseType("DateTime")
	return c.refusing(outsideEpoch(c.arguments[0], t), outOfRange(t), c.String())
}

// fromParts checks that a date has the parts that it was made of.
func fromParts(c call) string {
	parts := []string{"toYear", "toMonth", "toDayOfMonth", "toHour", "toMinute", "toSecond"}
	if len(c.arguments) == 2 {
		parts[1] = "toDayOfYear"
	}
	var differences []string
	for i, argument := range c.arguments[:min(len(parts), len(c.arguments))] {
		differences = append(differences, fmt.Sprintf("notEquals(%s(%s), %s)", parts[i], c, argument))
	}
	return c.refusing(strings.Join(differences, " OR "), outOfRange(c.result), c.String())
}

// startOfPeriod checks the start of a Date's day or week, which can lie beyond the type that it is given in.
func startOfPeriod(c call) string {
	if c.types[0].name != "Date" {
		return fromWholeSecond(c)
	}
	wide := c.withFirst("toDate32(" + c.arguments[0] + ")")
	return c.refusing(fmt.Sprintf("toYYYYMMDD(%s) != toYYYYMMDD(%s)", wide, c), outOfRange(c.result), c.String())
}

// fromWholeSecond drops the fraction of a second from a time whose period is asked for. Before 1970, ClickHouse would
// take it for the next second, which can be in the next year.
func fromWholeSecond(c call) string {
	arguments := slices.Clone(c.arguments)
	for i, t := range c.types {
		unit := strings.ToLower(t.name + c.arguments[i])
		if t.family != timestamp && (strings.Contains(unit, "millis") || strings.Contains(unit, "micros") || strings.Contains(unit, "nanos")) {
			return c.String()
		}
		if t.family == timestamp && t.scale > 0 && t.scale <= 6 {
			arguments[i] = fmt.Sprintf("CAST(addMicroseconds(%[1]s, -toInt64(positiveModulo(toUnixTimestamp64Micro(%[1]s), 1000000))), %[2]s)",
				arguments[i], t.quoted())
		}
	}
	return c.as(c.name, arguments...)
}

func wholeInterval(c call) string {
	if t := c.types[0]; t.family != float && t.family != decimal {
		return c.String()
	}
	bad := fmt.Sprintf("notEquals(trunc(%s), %[1]s)", c.arguments[0])
	count := call{result: parseType("Int64"), constant: c.constant}
	return c.withFirst(count.refusing(bad, "an interval is a whole number: use a smaller unit", "toInt64("+c.arguments[0]+")"))
}

// shiftByOperator is a time plus or minus an interval, or a number of days or seconds.
func shiftByOperator(c call) string {
	moment, amount := 0, 1
	if c.types[1].isTime() {
		moment, amount = 1, 0
	}
	if len(c.types[amount].fields()) > 1 {
		return refused // See orderInterval, which needs the parts written out.
	}
	name := strings.ToLower(strings.TrimPrefix(c.types[amount].name, "Interval"))
	if t := c.types[amount]; t.isExact() || t.family == float {
		name = map[family]string{date: "day", timestamp: "second"}[c.types[moment].family]
	}
	return shift(c, moment, amount, units[name], c.source.name() == "minus" || c.source.name() == "subdate")
}

// shiftByUnit is addDays, subtractMonths and the like.
func shiftByUnit(c call) string {
	name, back := strings.CutPrefix(strings.TrimPrefix(c.source.name(), "add"), "subtract")
	return shift(c, 0, 1, units[strings.TrimSuffix(name, "s")], back)
}

// shift checks that a time has moved as far as was asked.
func shift(c call, moment, amount int, u unit, back bool) string {
	if u.of == "" || !c.types[moment].isTime() {
		if c.result.since1970() {
			return refused
		}
		return c.String()
	}
	if back {
		u.count = -u.count
	}
	from, asked := c.arguments[moment], fmt.Sprintf("%s * %g", toFloat(c.arguments[amount]), u.count)
	bad := fmt.Sprintf("dateDiff('%s', %s, %s) != %s", u.of, from, c, asked)
	if u.of == "second" {
		bad = fmt.Sprintf("abs(toFloat64(%s) - toFloat64(toDateTime64(%s, 6)) - %s) > 0.001", c, from, asked)
	}
	return c.refusing(bad, outOfRange(c.result), c.String())
}

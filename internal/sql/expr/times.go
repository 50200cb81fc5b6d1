package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A zone's name must be checked the same way on every host.
)

// wantUnit reads the first argument as a unit, and leaves the others from first on as times. A date
// becomes a timestamp for a unit under a day.
func wantUnit(n *node, known []unit, first int) (unit, error) {
	name, err := wantConstant(n, 0, stringType, "a unit")
	if err != nil {
		return unit{}, err
	}
	names := make([]string, len(known))
	for i, u := range known {
		names[i] = u.name
	}
	found := slices.Index(names, strings.TrimSuffix(strings.ToLower(name.String()), "s"))
	if found < 0 {
		return unit{}, errorAt(n.args[0].at, "%q is not a unit: use %s", name, strings.Join(names, ", "))
	}
	for i := first; i < len(n.args); i++ {
		if err := wantTime(n, i); err != nil {
			return unit{}, err
		}
		if known[found].underADay() {
			n.args[i] = convert(n.args[i], timestampType)
		}
	}
	return known[found], nil
}

// part turns year(x) into date_part('year', x).
var part = function{"with one date or timestamp", 1, 1, false, func(n *node) error {
	n.args = []*node{textConstant(n.at, n.op), n.args[0]}
	return checkPart(n)
}}

func checkPart(n *node) error {
	u, err := wantUnit(n, slices.Concat(units, otherParts), 1)
	n.typ, n.sql = integerType, template{"date_part('" + u.name + "', $2)", "toInt64(" + u.part + "($2))"}
	if u.name == "doy" {
		// ClickHouse's toDayOfYear is one short on its last day.
		n.sql.click = "(toInt64(toDate32($2)) - toInt64(makeDate32(toYear($2), 1, 1)) + 1)"
	}
	return err
}

func checkTruncate(n *node) error {
	u, err := wantUnit(n, units, 1)
	if err != nil {
		return err
	}
	n.typ = n.args[1].typ
	n.sql = castTo(n.typ).of(both("date_trunc('" + u.name + "', $2)"))
	start := fmt.Sprintf("makeDate32(toYear($2), intDiv(toMonth($2) - 1, %[1]d) * %[1]d + 1, 1)", u.months)
	switch {
	case u.months == 0:
		n.sql.click = fromTicks(n.typ, fmt.Sprintf("%s * %d - %d", u.index(n.typ, "$2"), u.micros/tick(n.typ), -firstTick(n.typ)))
	case n.typ == dateType:
		n.sql.click = start
	default:
		n.sql.click = fill(midnight.click, start)
	}
	return nil
}

// checkDateAdd clamps the count to one that is sure to leave the calendar, so that only the guard
// decides whether the result is an error.
func checkDateAdd(n *node) error {
	const years = 10_000
	u, err := wantUnit(n, units, 2)
	if err != nil {
		return err
	}
	if err := want(n, 1, integerType); err != nil {
		return err
	}
	n.typ = n.args[2].typ
	n.guards = inRange(n.typ)
	if u.months == 0 {
		count := clamp(n.args[1], arg2, years*366*microsPerDay/u.micros)
		n.sql = template{
			fill(castTo(n.typ).duck, fmt.Sprintf("$3 + to_microseconds(CAST(%s AS BIGINT) * %d)", count.duck, u.micros)),
			fromTicks(n.typ, fmt.Sprintf("%s + %s * %d", ticks(n.typ, "$3"), count.click, u.micros/tick(n.typ))),
		}
		return nil
	}
	// ClickHouse's calendar is 400 years long, and its own function clamps far outside that.
	const clickHouseYears = 401
	count := clamp(n.args[1], arg2, years*12/u.months)
	n.sql = template{
		fill(castTo(n.typ).duck, fmt.Sprintf("$3 + to_months(CAST(%s * %d AS INTEGER))", count.duck, u.months)),
		fmt.Sprintf("addMonths($3, %s * %d)", clamp(n.args[1], arg2, clickHouseYears*12/u.months).click, u.months),
	}
	return nil
}

// checkDateDiff counts the starts of a unit that lie after one time, up to and including another.
func checkDateDiff(n *node) error {
	u, err := wantUnit(n, units, 1)
	if err != nil {
		return err
	}
	n.typ, n.sql = integerType, template{
		fmt.Sprintf("date_diff('%[1]s', date_trunc('%[1]s', $2), date_trunc('%[1]s', $3))", u.name),
		"(" + u.index(n.args[2].typ, "$3") + " - " + u.index(n.args[1].typ, "$2") + ")",
	}
	return nil
}

func checkMakeDate(n *node) error {
	n.sql = template{"make_date($1, $2, $3)", "makeDate32($1, $2, $3)"}
	n.guards = append(inRange(dateType)[:1],
		guard{problem: outsideClickHouse, when: template{click: "$0 IS NOT NULL AND $1 NOT BETWEEN 1900 AND 2299"}},
		guard{problem: "there is no such date", when: template{click: "toMonth($0) != $2 OR toDayOfMonth($0) != $3"}})
	return signature(n, dateType, integerType, integerType, integerType)
}

// checkFormat takes the codes of strftime that mean the same everywhere.
func checkFormat(n *node) error {
	// Each code stands above ClickHouse's for the same thing.
	const codes = "YymdHMSfjbBaAGV%"
	const click = "YymdHiSfjbMaWGV%"
	format, err := wantConstant(n, 1, stringType, "a format")
	if err != nil {
		return err
	}
	translated := []byte(format.String())
	for i := 0; i < len(translated); i++ {
		if translated[i] != '%' {
			continue
		}
		i++
		if i == len(translated) || strings.IndexByte(codes, translated[i]) < 0 {
			return errorAt(n.args[1].at, "in a format, %% comes before one of %s", strings.Join(strings.Split(codes, ""), " "))
		}
		translated[i] = click[strings.IndexByte(codes, translated[i])]
	}
	if len(translated) == 0 {
		return errorAt(n.args[1].at, "the format cannot be empty")
	}
	if err := want(n, 0, timestampType); err != nil {
		return err
	}
	n.args = append(n.args, textConstant(n.at, string(translated)))
	n.typ, n.sql = stringType, template{"strftime($1, $2)", "formatDateTime($1, $3, 'UTC')"}
	return nil
}

// checkZone gives the time that clocks in a zone show, as a timestamp.
func checkZone(n *node) error {
	zone, err := wantConstant(n, 1, stringType, "a time zone's name")
	if err != nil {
		return err
	}
	if _, err := time.LoadLocation(zone.String()); err != nil || !zoneName.MatchString(zone.String()) {
		return errorAt(n.args[1].at, "%q is not a time zone: use a name such as Europe/Paris", zone)
	}
	n.typ, n.guards = timestampType, inRange(timestampType)
	// ClickHouse's timeZoneOffset is a day out for some zones and years. Its text is right.
	n.sql = template{"timezone($2, timezone('UTC', $1))", "toDateTime64OrNull(toString($1, $2), 6, 'UTC')"}
	return want(n, 0, timestampType)
}

// zoneName leaves out what only some hosts have, such as Local and posix/Europe/Paris.
var zoneName = regexp.MustCompile(`^(UTC|[A-Z][A-Za-z]+(/[A-Z][-+\w]*)+)$`)

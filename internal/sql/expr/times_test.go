package expr_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

const (
	sunday  = "{DATE '2021-01-03'}"
	early   = "{TIMESTAMP '1950-08-31 23:59:59.5'}"
	outside = "!outside|out of range"
)

func TestCalendar(t *testing.T) {
	answers(t, []answer{
		{"now()", "2026-04-01T00:30:00Z"},
		{"current_date - {1}", "2026-03-31"},
		{"concat_ws(' ', year(" + early + "), quarter(" + early + "), month(" + early + "), day(" + early + "))", "1950 3 8 31"},
		{"concat_ws(' ', hour(" + early + "), minute(" + early + "), second(" + early + "), hour(" + sunday + "))", "23 59 59 0"},
		{"concat_ws(' ', week(" + sunday + "), extract(isoyear FROM " + sunday + "), date_part('isodow', " + sunday + "), date_part('doy', " + sunday + "))", "53 2020 7 3"},
		{"year({DATE '2299-12-31'}) || week({DATE '2299-12-31'}) || week({DATE '1900-01-01'})", "2299521"},
		{"date_part('doy', {DATE '2299-12-31'})", "365"},
		{"date_trunc('week', " + sunday + ")", "2020-12-28"},
		{"date_trunc('month', " + sunday + ")", "2021-01-01"},
		{"date_trunc('hour', " + sunday + ")", "2021-01-03T00:00:00Z"},
		{"date_trunc('year', " + early + ")", "1950-01-01T00:00:00Z"},
		{"date_trunc('quarter', " + early + ")", "1950-07-01T00:00:00Z"},
		{"date_trunc('week', " + early + ")", "1950-08-28T00:00:00Z"},
		{"date_trunc('second', " + early + ")", "1950-08-31T23:59:59Z"},
		{"date_trunc('month', {NULL::date})", "NULL"},
		{early + "::date", "1950-08-31"},
		{sunday + " = TIMESTAMP '2021-01-03 00:00' AND " + sunday + " < '2021-01-03 00:01' AND " + early + " > '1950-08-31'", "true"},
		{sunday + " IN ('2021-01-03', '2021-01-04')", "true"},
		{"{2} + " + sunday, "2021-01-05"},
		{sunday + " - {DATE '2020-01-03'}", "366"},
		{"date_add('month', {1}, {DATE '2024-01-31'})", "2024-02-29"},
		{"date_add('years', {-1}, {DATE '2024-02-29'})", "2023-02-28"},
		{"date_add('month', {1}, " + early + ")", "1950-09-30T23:59:59.5Z"},
		{"date_add('week', {-1}, " + sunday + ")", "2020-12-27"},
		{"date_add('minute', {90}, " + sunday + ")", "2021-01-03T01:30:00Z"},
		{"date_add('day', " + most + ", {NULL::date})", "NULL"},
		{"date_diff('year', {DATE '2020-12-31'}, " + sunday + ")", "1"},
		{"date_diff('quarter', {DATE '2020-12-31'}, " + sunday + ")", "1"},
		{"date_diff('month', " + sunday + ", {DATE '2020-12-31'})", "-1"},
		{"date_diff('week', " + sunday + ", {DATE '2021-01-04'})", "1"},
		{"date_diff('second', " + early + ", {DATE '1950-09-01'})", "1"},
		{"date_diff('day', " + early + ", {DATE '1950-09-01'})", "1"},
		{"make_date({2024}, {2}, {29})", "2024-02-29"},
		{"make_date({2023}, {2}, {29})", "!out of range|no such date"},
		{"make_date({2023}, {13}, {1})", "!out of range|no such date"},
		{"make_date({2023}, {1}, {4294967297})", "!out of range|no such date"},
		{"format_date(" + early + ", '%Y %y %m %d %H:%M:%S.%f %j %b %B %a %A %G-W%V 5%% é')", "1950 50 08 31 23:59:59.500000 243 Aug August Thu Thursday 1950-W35 5% é"},
		{"format_date(" + sunday + ", '%B %Y')", "January 2021"},
	})
}

func TestTimeZones(t *testing.T) {
	answers(t, []answer{
		{"to_timezone({TIMESTAMP '2024-03-31 00:59:59.5'}, 'Europe/Paris')", "2024-03-31T01:59:59.5Z"},
		{"to_timezone({TIMESTAMP '2024-03-31 01:00'}, 'Europe/Paris')", "2024-03-31T03:00:00Z"},
		{"{TIMESTAMP '2024-11-03 05:59'} AT TIME ZONE 'America/New_York'", "2024-11-03T01:59:00Z"},
		{"{TIMESTAMP '2024-11-03 06:00'} AT TIME ZONE 'America/New_York'", "2024-11-03T01:00:00Z"},
		{"({TIMESTAMP '2024-01-01 20:00'} AT TIME ZONE 'Asia/Kathmandu')::date", "2024-01-02"},
		{"to_timezone({TIMESTAMP '2024-04-06 15:00'}, 'Australia/Lord_Howe')", "2024-04-07T01:30:00Z"},
		{"to_timezone({TIMESTAMP '2011-12-30 10:00'}, 'Pacific/Apia')", "2011-12-31T00:00:00Z"},
		{"to_timezone({TIMESTAMP '2150-07-01 00:00'}, 'Europe/London')", "2150-07-01T01:00:00Z"},
		{"to_timezone({TIMESTAMP '1905-07-01 00:00'}, 'Europe/Paris')", "1905-07-01T00:09:21Z"},
		{"to_timezone(" + early + ", 'America/New_York')", "1950-08-31T19:59:59.5Z"},
		{"to_timezone(" + early + ", 'UTC')", "1950-08-31T23:59:59.5Z"},
	})
}

func TestTimesAreNeverClamped(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine) {
		cases := []answer{
			{sunday + " + " + most, outside},
			{sunday + " - " + least, outside},
			{"date_add('year', {8000}, " + sunday + ")", outside},
			{"date_add('month', " + least + ", " + early + ")", outside},
			{"date_add('second', " + most + ", " + early + ")", outside},
			{"make_date({0}, {1}, {1})", outside},
			{"make_date({10000}, {1}, {1})", outside},
		}
		for _, c := range []answer{
			{"DATE '1899-12-31'", "1899-12-31"},
			{sunday + " < DATE '9999-12-31'", "true"},
			{sunday + " IN (DATE '0001-01-01', DATE '2021-01-04')", "false"},
			{"{DATE '2299-12-31'} + {1}", "2300-01-01"},
			{"{DATE '2299-12-31'}::timestamp", "2299-12-31T00:00:00Z"},
			{"date_add('month', {-1}, {DATE '1900-01-31'})", "1899-12-31"},
			{"date_add('year', {400}, {DATE '1900-01-31'})", "2300-01-31"},
			{"year(date_add('year', {-1000}, " + early + "))", "950"},
			{"make_date({1899}, {12}, {31})", "1899-12-31"},
			{"try_cast({'2300-01-01'} AS date)", "2300-01-01"},
			{"{'0001-01-01 00:00'}::timestamp", "0001-01-01T00:00:00Z"},
			{"{'1900-01-01 00:00:00+01'}::timestamp", "1899-12-31T23:00:00Z"},
			{"to_timezone({TIMESTAMP '1900-01-01 00:00'}, 'America/New_York')", "1899-12-31T19:00:00Z"},
		} {
			if e.Dialect() == warehouse.ClickHouse {
				c.want = "!outside what this warehouse can hold"
			}
			cases = append(cases, c)
		}
		e.answers(t, cases)
	})
}

func TestTheLimitsAreTheWarehouses(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine) {
		e.load(t, warehouse.FromRows(warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}}, warehouse.Row{{}}))
		for kind, limits := range map[string]warehouse.Range{"date": e.Info().Dates, "timestamp": e.Info().Timestamps} {
			if limits.Last.IsZero() {
				limits = warehouse.Range{First: time.Time{}, Last: time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)}
			}
			layout, unit := time.DateOnly, "day"
			if kind == "timestamp" {
				layout, unit = "2006-01-02T15:04:05.999999Z", "second"
			}
			for step, end := range map[string]time.Time{"-1": limits.First, "1": limits.Last} {
				literal := kind + " '" + end.Format(layout) + "'"
				e.expect(t, end.Format(layout), "date_add('"+unit+"', 0, "+literal+")")
				_, err := e.rows(t, "", "year(date_add('"+unit+"', "+step+", "+literal+"))")
				require.ErrorContains(t, err, "outside", literal)
			}
		}
	})
}

package tabular_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// column is a file of one column, v, with the cells that are given between bars.
func column(cells string) string { return "v\n\"" + strings.ReplaceAll(cells, "|", "\"\n\"") + "\"\n" }

func lines(cells string) string { return strings.ReplaceAll(cells, "|", "\n") + "\n" }

func TestTypesFoundInAColumn(t *testing.T) {
	for _, c := range []struct{ cells, of, want, guess string }{
		{"007|07|7", "string", "", ""},
		{"+4712345678|+15550100", "string", "", ""},
		{"12E3|7e1", "string", "", ""},
		{"0|1", "integer", "", ""},
		{"9007199254740995|-9223372036854775808", "integer", "", ""},
		{"18446744073709551615|1", "decimal(38,0)", "", ""},
		{"0.99|12", "decimal(38,2)", "0.99|12.00", ""},
		{"1.234|5.678", "decimal(38,3)", "", ""},
		{"12345678901234567.891|0.000000000001", "decimal(38,12)", "12345678901234567.891000000000|0.000000000001", ""},
		{strings.Repeat("123", 13), "string", "", "no type of number holds all of its digits"},
		{"1e+300|0.1|NaN|-inf", "float", "1e+300|0.1|NaN|-Infinity", "is float"},
		{"1.000000000000000056e-01", "float", "0.1", "is float"},
		{"1e+999", "string", "", "all of its digits"},
		{"1e-999", "string", "", "all of its digits"},
		{"Nan|Inf", "string", "", ""},
		{"1,200|45,000|3", "integer", "1200|45000|3", "thousands separators"},
		{"12,34,567.5|1'000", "decimal(38,1)", "1234567.5|1000.0", "thousands separators"},
		{"555 123 456|555 987 654", "string", "", "look like codes"},
		{"192.168.100.200|10.100.200.100", "string", "", "look like codes"},
		{"(1)|(2)", "string", "", "look like codes"},
		{"1.2.10|2024.1.2|10-11-12", "string", "", ""},
		{"1|2|n/a", "string", "", `it has "n/a" among its numbers`},
		{"1|2|<5", "string", "", `most of it is numbers: line 4 has "<5"`},
		{"2 kg|3 kg", "string", "", "come with a unit"},
		{"+5|-3", "integer", "5|-3", ""},
		{"+44|+1", "string", "", ""},
		{"T|F|N", "string", "", ""},
		{"１２|٣٤|–5", "integer", "12|34|-5", ""},
		{"０１２|３", "string", "", ""},
		{"2026年3月25日|２０２６－０３－０４", "date", "2026-03-25|2026-03-04", ""},
		{"NO|NO", "string", "", ""},
		{"F|F", "string", "", ""},
		{"Y|n", "boolean", "true|false", "as booleans"},
		{"6:00:00|25:10:00", "string", "", ""},
		{"20070101", "integer", "", ""},
		{"0001-01-01|9999-12-31|2024-02-29", "date", "", ""},
		{"2026-01-01|2026-02-29", "string", "", `line 3 has "2026-02-29"`},
		{"13/01/2026|01/13/2026", "string", "", "do not all exist in one order"},
		{"03.04.2026", "date", "2026-04-03", ""},
		{"2026-03-04|2026-03-04 09:30", "timestamp", "2026-03-04T00:00:00Z|2026-03-04T09:30:00Z", ""},
		{"2026-03-04T00:30:00.25+05:30|2026-03-04 9:30:00 -0100", "timestamp", "2026-03-03T19:00:00.25Z|2026-03-04T10:30:00Z", ""},
		{"3/25/2026 12:05 AM|Mar 25, 2026 1:05:09 pm|Wed, 25 Mar 2026 10:00:00 GMT", "timestamp", "2026-03-25T00:05:00Z|2026-03-25T13:05:09Z|2026-03-25T10:00:00Z", "as mdy"},
		{"2026-03-04T09:30:00.123456789Z", "string", "", "finer than a microsecond"},
		{"2026-03-04 09:30 CST", "string", "", "the zone"},
	} {
		t.Run(c.cells, func(t *testing.T) {
			if c.want == "" {
				c.want = c.cells
			}
			mustRead(t, "", column(c.cells), options{}).is(t, result{"v " + c.of, lines(c.want), c.guess})
		})
	}
}

func TestAColumnKeepsItsTypeWhereTheValuesFit(t *testing.T) {
	for _, c := range []struct{ before, cells, after, want, guess string }{
		{"decimal(38,2)", "1|2.500", "decimal(38,2)", "1.00|2.50", ""},
		{"decimal(38,2)", "1.005", "decimal(38,3)", "1.005", "was decimal(38,2) and is now decimal(38,3)"},
		{"integer", "12.0|1.5e+3", "integer", "12|1500", ""},
		{"integer", "007", "string", "007", "was integer and is now string"},
		{"float", "0.5", "float", "0.5", ""},
		{"float", "9007199254740993", "integer", "9007199254740993", "was float"},
		{"string", "12", "string", "12", "stays text, as before"},
		{"string", "03/04/2026", "string", "03/04/2026", "stays text"},
		{"boolean", "1|0", "boolean", "true|false", ""},
		{"date", "46085|20260305|2026-03-06", "date", "2026-03-04|2026-03-05|2026-03-06", "read numbers as dates"},
		{"date", "2026", "integer", "2026", "was date"},
		{"date", "2026-03-04 00:00:00", "date", "2026-03-04", ""},
		{"date", "2026-03-04 00:00:01", "timestamp", "2026-03-04T00:00:01Z", "was date"},
		{"timestamp", "46085.395833333336", "timestamp", "2026-03-04T09:30:00Z", "read numbers as dates"},
		{"date", "", "date", "", ""},
	} {
		t.Run(c.before+" "+c.cells, func(t *testing.T) {
			got, err := read(t, "", column(c.cells), options{}, warehouse.Schema{{Name: "v", Type: typeNamed(t, c.before)}})
			require.NoError(t, err)
			got.is(t, result{"v " + c.after, lines(c.want), c.guess})
		})
	}
}

func TestAGivenTypeRoundsNothing(t *testing.T) {
	for _, c := range []struct{ of, cell, message string }{
		{"decimal(10,2)", "1.005", "more than 2 digits after the point"},
		{"integer", "9223372036854775808", "fits 64 bits"},
		{"float", "9007199254740993", "more digits than a float holds"},
		{"date", "2026-03-04 09:30", "it has a time of day"},
		{"date", "31/02/2026", "is not a date in the order dmy"},
		{"timestamp", "2026-03-04T09:30:00.1234567Z", "finer than a microsecond"},
		{"boolean", "2", "not a valid boolean"},
	} {
		_, err := read(t, "", column(c.cell), options{Types: types(t, "v", c.of)}, nil)
		require.ErrorContains(t, err, "line 2: column v: ")
		require.ErrorContains(t, err, c.message)
	}
}

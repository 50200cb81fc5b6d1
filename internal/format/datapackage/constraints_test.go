package datapackage_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/datapackage"
)

func TestRowsAreCheckedAgainstConstraints(t *testing.T) {
	const (
		integer, number, text = `"type": "integer"`, `"type": "number"`, `"type": "string"`
		day, dressed          = `"type": "date", "format": "%d/%m/%Y"`, number + `, "bareNumber": false`
	)
	for _, c := range []struct{ field, constraints, cells, want string }{
		{text, `"required": true`, "a\n\nb", `!t.csv: line 3: column v: "" is a missing value, and the field is required`},
		{text, `"required": false, "unique": true, "minLength": 1, "enum": ["a", 2, null]`, "a\n\n\n2", "string / a / NULL / NULL / 2"},
		{integer, `"unique": true`, "1\n2\n01", `!t.csv: line 4: column v: "1" must be unique, and is also in line 2 of t.csv`},
		{integer, `"minimum": 0, "maximum": "1e1"`, "0\n10", "integer / 0 / 10"},
		{integer, `"minimum": 0`, "0\n-1", `!t.csv: line 3: column v: "-1" is below the field's minimum of "0"`},
		{integer, `"maximum": 9007199254740992`, "9007199254740993", "!is above the field's maximum"},
		{integer, `"minimum": "few"`, "1", `!fields[0].constraints.minimum: "few" is not a valid integer`},
		{number, `"exclusiveMinimum": 0`, "0.0", "!is not above the field's exclusiveMinimum"},
		{number, `"exclusiveMaximum": 1`, "0.9\n1", "!line 3"},
		{number, `"maximum": 1`, "NaN\n-INF\nINF", "!line 4"},
		{number + `, "decimalChar": ",", "groupChar": "."`, `"minimum": 1.125, "maximum": "2,5"`, "\"2,5\"\n\"2,6\"", "!line 3"},
		{number, `"enum": [1.5, "2"]`, "1.50\n2.0", "decimal(38,2) / 1.50 / 2.00"},
		{day, `"minimum": "02/03/2026", "maximum": "2026-04-01"`, "01/04/2026\n03/02/2026", `!line 3: column v: "03/02/2026" is below`},
		{`"type": "datetime"`, `"maximum": "2026-01-01T00:00:00Z"`, "2026-01-01T01:00:00+01:00\n2026-01-01T00:00:01", "!line 3"},
		{`"type": "time"`, `"minimum": "09:00:00"`, "09:00\n08:59:59", "!line 3"},
		{`"type": "year"`, `"minimum": 1900`, "1900\n1899", "!line 3"},
		{`"type": "yearmonth"`, `"maximum": "2026-9"`, "2026-09\n2026-10", "!line 3"},
		{`"type": "boolean", "trueValues": ["ja"]`, `"enum": [true]`, "ja\n0", "!line 3"},
		{text, `"enum": ["a"]`, "a\nA", `!line 3: column v: "A" is not in the field's enum`},
		{text + `, "categories": ["a", "b"]`, ``, "a\nc", `!line 3: column v: "c" is not in the field's categories`},
		{integer + `, "categories": [{"value": 1, "label": "yes"}]`, ``, "01\n\n2", "!line 4"},
		{text, `"minLength": 2, "maxLength": 2`, "日本\nabc", `!line 3: column v: "abc" is longer than the field's maxLength of 2`},
		{text, `"minLength": 2`, "é", "!is shorter than"},
		{`"type": "array"`, `"maxLength": 1, "enum": [[100]]`, "[ 100 ]\n\"[1,2]\"", "!line 3: column v: \"[1,2]\" is longer"},
		{text, `"pattern": "\\w+|[\\d-]+"`, "José\n1-2\na b", `!line 4: column v: "a b" does not match the field's pattern`},

		{dressed, ``, "95%\n$5", `!t.csv: line 3: column v: "$5" is not in the unit or currency of "95%"`},
		{dressed, ``, "$5\n€5", "!line 3"},
		{dressed, ``, "5 kg\n5 g", "!line 3"},
		{dressed, ``, "0.07\n95%", `!line 2: column v: "0.07" is not in the unit`},
		{dressed, ``, "0\n95%\n-5 %", "decimal(38,0) / 0 / 95 / -5"},
		{dressed, ``, "7\n-€3\n+4 EUR", "decimal(38,0) / 7 / -3 / 4"},
		{dressed, ``, "1 day\n2 days", "decimal(38,0) / 1 / 2"},
	} {
		if c.want[0] != '!' {
			c.want = "v " + c.want
		}
		schema := `{"fields": [{"name": "v", ` + c.field + `, "constraints": {` + c.constraints + `}}]}`
		expect(t, foreign(`{"path": "t.csv", "schema": `+schema+`}`, "t.csv", "v\n"+c.cells+"\n"), c.want)
	}
}

func TestConstraintsThatCannotBeCheckedAreNamed(t *testing.T) {
	source, err := datapackage.OpenAny(foreign(`{"data": [["v"], ["a"]],
		"schema": {"fields": [{"name": "v", "constraints": {"minimum": 1, "pattern": "(?!b)."}}]}}`))
	require.NoError(t, err)
	table, err := source.(*datapackage.Foreign).Resources[0].Read(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, []string{
		`did not check the minimum of "v", as its type is string`, `did not check the pattern of "v", as its syntax is not RE2's`,
	}, table.Notes)
}

func TestUniqueAndForeignKeysAreChecked(t *testing.T) {
	const (
		unique = `"uniqueKeys": [["n", "s"]]`
		fine   = "n integer, s string / 1|a / 2|NULL"
	)
	refers := func(fields, reference string) string {
		return `"foreignKeys": [{"fields": ` + fields + `, "reference": {` + reference + `}}]`
	}
	both := refers(`["s", "n"]`, `"resource": "u", "fields": ["Code", "size"]`)
	for _, c := range []struct{ keys, rows, want string }{
		{unique, "1,a\n1,b\n1,\n1,", "n integer, s string / 1|a / 1|b / 1|NULL / 1|NULL"},
		{unique, "1,a\n2,a\n01,a", `!t.csv: line 4: the uniqueKeys have (n, s), and "1", "a" is also in line 2 of t.csv`},
		{`"uniqueKeys": [["x"]]`, "1,a", `!uniqueKeys[0]: "x" is no field`},
		{both, "1,a\n2,", fine},
		{both, "1,a\n1,b", `!t.csv: line 3: the foreign key (s, n) is "b", "1", which no row of "u" has as its (Code, size)`},
		{refers(`"n"`, `"resource": "u", "fields": "size"`), "1,a\n10,b\n100,c", "!line 4"},
		{refers(`"s"`, `"resource": "", "fields": "n"`), "1,2\n2,\n3,4", "!line 4"},
		{refers(`"s"`, `"fields": "n"`), "1,a", "!line 2"},
		{refers(`"s"`, `"resource": "elsewhere", "fields": "n"`), "1,a\n2,", fine},
		{refers(`"s"`, `"resource": "u", "fields": "x"`), "1,a", `!refers to "x", which is no field of "u"`},
		{refers(`"s"`, `"resource": "u", "fields": ["size", "Code"]`), "1,a", "!foreignKeys[0]: its reference must have as many fields"},
	} {
		schema := `{"fields": [{"name": "n", "type": "integer"}, {"name": "s"}], ` + c.keys + `}`
		resources := `{"path": "t.csv", "schema": ` + schema + `}, {"path": "u.csv"}`
		expect(t, foreign(resources, "t.csv", "n,s\n"+c.rows+"\n", "u.csv", "size,Code\n1.00,a\n2.25,b\n10,c\n"), c.want)
	}
}

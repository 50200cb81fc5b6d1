package expr_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func TestTextIsCountedInCharacters(t *testing.T) {
	answers(t, []answer{
		{"length({'é日😀'})", "3"},
		{"{'é'} > {'z'} AND {'Z'} < {'a'} AND {'a'} < {'a '}", "true"},
		{"lower({'ÀİΟΔΟΣ'})", "àiοδοσ"},
		{"upper({'straße ﬁ ᾳ é'})", "STRASSE ﬁ ᾼ É"},
		{"upper(" + noText + ")", "NULL"},
		{"trim({' \ta\u00a0 '})", "\ta\u00a0"},
		{"ltrim({' a '}) || rtrim({' a '})", "a  a"},
		{"left({'héllo'}, {2}) || right({'héllo'}, {4})", "hééllo"},
		{"left({'héllo'}, {-3}) || right({'héllo'}, {-3})", "hélo"},
		{"left({'héllo'}, {0}) || right({'héllo'}, {0})", ""},
		{"left({'héllo'}, {-9}) || right({'héllo'}, {-9})", ""},
		{"left({'hé'}, " + most + ") || right({'hé'}, " + most + ") || left({'hé'}, " + least + ") || right({'hé'}, " + least + ")", "héhé"},
		{"right({'héllo'}, " + noInt + ")", "NULL"},
		{"substring({'héllo'}, {2}, {3})", "éll"},
		{"substring({'héllo'}, {-2})", "lo"},
		{"substring({'héllo'}, {0}, {2})", "hé"},
		{"substring({'héllo'}, {-9}, {2})", "hé"},
		{"substring({'héllo'}, {9})", ""},
		{"substring({'héllo'}, {2}, {-1})", ""},
		{"substring({'héllo'}, " + least + ", " + most + ")", "héllo"},
		{"replace({'aéa'}, {'a'}, {'\\1$1'})", `\1$1é\1$1`},
		{"replace({'abc'}, {''}, {'x'})", "abc"},
		{"strpos({'héllo'}, {'l'}) || strpos({'a'}, {'b'}) || strpos({'a'}, {''})", "301"},
		{"position({'l'} IN {'héllo'})", "3"},
		{"contains({'a'}, {''}) AND starts_with({'éa'}, {'é'}) AND NOT ends_with({'éa'}, {'é'})", "true"},
		{"split_part({'a→b→c'}, '→', {2}) || split_part({'a→b→c'}, '→', {-1})", "bc"},
		{"split_part({'a,b'}, ',', {3}) || split_part({'a,b'}, ',', {0}) || split_part({''}, ',', {1})", ""},
		{"split_part(" + noText + ", ',', {1})", "NULL"},
		{"split_part({'a,b'}, ',', " + noInt + ")", "NULL"},
		{"lpad({'é'}, 4, 'aß') || rpad({'héllo'}, 2, '.')", "aßaéhé"},
		{"{'a'} || " + noText, "NULL"},
		{"concat({'a'}, " + noText + ", {1.50}, {true})", "a1.50true"},
		{"concat(" + noText + ")", ""},
		{"concat_ws(', ', {'a'}, " + noText + ", {''}, {2})", "a, , 2"},
		{`{'it''s \ ? $1 -- "x"'} || '$2'`, `it's \ ? $1 -- "x"$2`},
	})
}

func TestPatterns(t *testing.T) {
	answers(t, []answer{
		{"{'é'} LIKE {'_'}", "true"},
		{"{'a\nb'} LIKE {'a_b'} AND {'a\nb'} LIKE {'a%'}", "true"},
		{"{'a.c'} LIKE {'a.%'} AND {'abc'} NOT LIKE {'a.%'}", "true"},
		{"{'A'} LIKE {'a'}", "false"},
		{"{'ÉTÉ'} ILIKE {'é_é'}", "true"},
		{`{'a\b'} LIKE {'a\_'}`, "true"},
		{`{'a\'} LIKE {'%\'}`, "true"},
		{`{'a_'} LIKE {'a\_'}`, "false"},
		{`{'5%'} LIKE '5!%' ESCAPE '!' AND {'50'} NOT LIKE '5!%' ESCAPE '!'`, "true"},
		{`{'a\b_'} LIKE 'a\\\b\_' ESCAPE '\'`, "true"},
		{"{''} LIKE {'%'} AND {''} LIKE {''} AND {'a'} NOT LIKE {''}", "true"},
		{"{'a'} LIKE " + noText, "NULL"},
		{`regexp_matches({'é12'}, '^.\d+$')`, "true"},
		{"regexp_matches({'a\nb'}, 'a.b')", "true"},
		{"regexp_matches({'ABC'}, '(?i)abc|x')", "true"},
		{`regexp_extract({'a12b'}, '\d+')`, "12"},
		{`regexp_extract({'k=é'}, '(\w)=(.)', 2)`, "é"},
		{`regexp_extract({'b'}, '(a)?b', 1)`, ""},
		{`regexp_extract({'ab'}, '\d')`, "NULL"},
		{`regexp_replace({'a1b22'}, '(\d+)', '<\1\\>')`, `a<1\>b<22\>`},
		{`regexp_replace({'aaa'}, '^a', 'x')`, "xaa"},
		{`regexp_replace({'aa a'}, '\ba', 'x')`, "xa x"},
	})
}

func TestCastsToAndFromText(t *testing.T) {
	answers(t, []answer{
		{"{-0.50}::string || ' ' || {5}::string || ' ' || {false}::string", "-0.50 5 false"},
		{"{-0." + nines + "}::string", "-0." + nines},
		{"{DATE '1950-01-02'}::string", "1950-01-02"},
		{"{TIMESTAMP '2020-01-10 10:00:00'}::string", "2020-01-10T10:00:00Z"},
		{"{TIMESTAMP '1950-01-02 03:04:00.25'}::string", "1950-01-02T03:04:00.25Z"},
		{"{'+007'}::integer + {'2.00'}::integer", "9"},
		{"{'-9223372036854775808'}::integer", "-9223372036854775808"},
		{"{'9223372036854775808'}::integer", unfit},
		{"{'2.5'}::integer", unfit},
		{"{' 2'}::integer", unfit},
		{"{'2\n'}::integer", unfit},
		{"{''}::integer", unfit},
		{"{'1e3'}::integer", unfit},
		{"{'1_000'}::integer", unfit},
		{"{'.5'}::decimal(38,2) + {'1.2500'}::decimal(38,2) + {'5.'}::decimal(38,2)", "6.75"},
		{"{'1.255'}::decimal(38,2)", unfit},
		{"{'.5'}::decimal(38,0)", unfit},
		{"{'" + nines + "'}::decimal(38,0)", nines},
		{"{'" + nines + "'}::decimal(38,1)", unfit},
		{"{'-1.5e3'}::float", "-1500"},
		{"{'-Infinity'}::float", "-Infinity"},
		{"{'inf'}::float", unfit},
		{"{'1e999'}::float", unfit},
		{"{'TRUE'}::boolean AND NOT {'false'}::boolean", "true"},
		{"{'yes'}::boolean", unfit},
		{"{'1'}::boolean", unfit},
		{"{'2024-02-29'}::date", "2024-02-29"},
		{"{'2023-02-29'}::date", unfit},
		{"{'2023-2-1'}::date", unfit},
		{"{'2023-00-00'}::date", unfit},
		{"{'2023-02-01 10:00'}::date", unfit},
		{"{'2023-02-01'}::timestamp", "2023-02-01T00:00:00Z"},
		{"{'2023-02-01 10:11'}::timestamp", "2023-02-01T10:11:00Z"},
		{"{'1950-01-02T03:04:05.25+05:30'}::timestamp", "1950-01-01T21:34:05.25Z"},
		{"{'2023-02-01 10:11:12.123456000-0800'}::timestamp", "2023-02-01T18:11:12.123456Z"},
		{"{'2023-02-01 10:11:12.1234567'}::timestamp", unfit},
		{"{'2023-02-30 10:11:12'}::timestamp", unfit},
		{"{'2023-02-01 24:00:00'}::timestamp", unfit},
		{"try_cast({'n/a'} AS integer)", "NULL"},
		{"try_cast({'2023-02-29'} AS date)", "NULL"},
		{"try_cast({'12'} AS decimal(38,1))", "12.0"},
	})
}

func TestEveryLetterChangesCaseAsInGo(t *testing.T) {
	var letters []rune
	for r := rune('A'); r <= unicode.MaxRune; r++ {
		if unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt, unicode.Mn) && r != 'ß' && !strings.ContainsRune(newerPairs, r) {
			letters = append(letters, r)
		}
	}
	text := string(letters)
	eachEngine(t, func(t *testing.T, e *engine) {
		e.load(t, warehouse.FromRows(warehouse.Schema{{Name: "s", Type: warehouse.Type{Kind: warehouse.String}}}, warehouse.Row{warehouse.StringValue(text)}))
		for call, change := range map[string]func(rune) rune{"lower(s)": unicode.ToLower, "upper(s)": unicode.ToUpper} {
			got, err := e.rows(t, "", call)
			require.NoError(t, err)
			changed := []rune(got[0])
			require.Len(t, changed, len(letters), call)
			for i, r := range letters {
				if changed[i] != change(r) {
					t.Errorf("%s of %c (%[2]U) is %c", call, r, changed[i])
				}
			}
		}
	})
}

// newerPairs gained a capital in Unicode 16 or later, which not every engine knows.
const newerPairs = "ƛɤꟓꟕ"

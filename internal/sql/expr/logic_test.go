package expr_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/sql/expr"
)

func TestNullIsUnknown(t *testing.T) {
	answers(t, []answer{
		{noBool + " AND {false}", "false"},
		{noBool + " AND {true}", "NULL"},
		{noBool + " OR {true}", "true"},
		{"NOT " + noBool, "NULL"},
		{noInt + " = " + noInt, "NULL"},
		{"NULL = NULL", "NULL"},
		{noInt + " IS NOT DISTINCT FROM " + noInt, "true"},
		{"{1} IS DISTINCT FROM " + noInt, "true"},
		{noBool + " IS NOT TRUE", "true"},
		{"{1} > 0 IS TRUE", "true"},
		{"{1} IN (1, NULL)", "true"},
		{"{1} IN (2, NULL)", "NULL"},
		{"{1} NOT IN (2, " + noInt + ")", "NULL"},
		{"{1} NOT IN (2, 3)", "true"},
		{noInt + " IN (1, 2)", "NULL"},
		{noInt + " NOT IN (1)", "NULL"},
		{"{1} IN (1.0, 2.5)", "true"},
		{"{true} IN (false)", "false"},
		{"{5} BETWEEN 6 AND " + noInt, "false"},
		{"{5} NOT BETWEEN {5} AND 5.5", "false"},
		{"CASE " + noInt + " WHEN NULL THEN 'a' ELSE 'b' END", "b"},
		{"CASE {2} WHEN 1 THEN 1 WHEN 2 THEN 2.50 END", "2.50"},
		{"if(" + noBool + ", 1, 2)", "2"},
		{"coalesce(" + noInt + ", NULL, {3})", "3"},
		{"nullif({1}, {1})", "NULL"},
		{"nullif({1}, " + noInt + ")", "1"},
		{"greatest({1}, " + noInt + ", {2.5})", "2.5"},
		{"least(" + noText + ", {'b'}, {'B'})", "B"},
		{"least(" + noInt + ", " + noInt + ")", "NULL"},
		{"greatest({false}, {1} > 0)", "true"},
	})
}

func TestOnlyWhatIsEvaluatedCanFail(t *testing.T) {
	const fails = "(" + most + " + {1})"
	answers(t, []answer{
		{"CASE WHEN {false} THEN " + fails + " ELSE 0 END", "0"},
		{"CASE WHEN {true} THEN 0 WHEN " + fails + " > 0 THEN 1 ELSE " + fails + " END", "0"},
		{"CASE WHEN " + noBool + " THEN 0 ELSE " + fails + " END", overflow},
		{"CASE WHEN " + fails + " > {1} THEN 0 ELSE 1 END", overflow},
		{"CASE WHEN {false} THEN 9223372036854775807 + 1 ELSE 0 END", "0"},
		{"coalesce({1}, " + fails + ")", "1"},
		{"coalesce(" + noInt + ", " + fails + ")", overflow},
		{fails + " > {1} AND {false}", "false"},
		{"{true} OR " + fails + " > {1}", "true"},
		{"{true} AND " + fails + " > {1}", overflow},
		{noBool + " OR " + fails + " > {1}", overflow},
		{"{1} + {1} = 2 OR " + fails + " > {1}", "true"},
		{most + " + 1 > 5", overflow},
		{most + " + 1 IN (5)", overflow},
		{"(" + most + " + 1)::boolean", overflow},
		{"left({'a'}, -" + least + ")", overflow},
		{"substring({'a'}, 1, " + least + " - 1)", overflow},
		{noText + "::integer", "NULL"},
		{noText + "::date", "NULL"},
		{"make_date(" + noInt + ", {13}, {1})", "NULL"},
	})
}

func TestCoalesceSkipsWhatStandsTwice(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine) {
		e.load(t, catalogtest.Rows(t, "b boolean; i integer", "true|7", "NULL|-1"))
		got, err := e.rows(t, "ORDER BY t.i", "coalesce(b, i + 9223372036854775807 BETWEEN i AND 3)")
		require.NoError(t, err)
		require.Equal(t, []string{"false", "true"}, got)
	})
}

func TestFiltersThatCanFailSeeOnlyRowsThatMeetTheOthers(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine) {
		e.load(t, catalogtest.Rows(t, "kind string; v string", "number|7", "number|3", "word|seven", "NULL|none"))
		where := func(filters ...string) ([]string, error) {
			compiled := make([]*expr.Expr, len(filters))
			for i, text := range filters {
				compiled[i] = e.compile(t, text)
			}
			return e.rows(t, "WHERE "+expr.FilterSQL(e.target(), compiled), "v::integer")
		}
		for _, filters := range [][]string{
			{"v::integer > 5", "kind = 'number'"},
			{"kind = 'number' AND v::integer > 5"},
			{"length(kind) + 1 = 7", "v::integer > 5"},
		} {
			got, err := where(filters...)
			require.NoError(t, err, filters)
			require.Equal(t, []string{"7"}, got, filters)
		}
		_, err := where("v::integer > 5", "kind IS NOT NULL")
		require.ErrorContains(t, err, `a value does not fit integer exactly, in "v::integer > 5"`)
	})
}

func TestAggregates(t *testing.T) {
	const big = "9223372036854775807"
	eachEngine(t, func(t *testing.T, e *engine) {
		const columns = "i integer; d decimal(38,2); wide decimal(38,0); f float; z float; s string; b boolean; day date"
		e.load(t, catalogtest.Rows(t, columns,
			big+"|0.10|"+nines+"|NaN|-0|é|true|2020-01-02",
			big+"|0.20|1|1|0|z|false|1950-01-02",
			"-"+big+"|0.40|0|NaN|-0|z|true|NULL",
			"NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL"))
		for _, c := range []answer{
			{"count(*) || count(i) || count(DISTINCT s) || count(NULL)", "4320"},
			{"sum(i)", big},
			{"sum(abs(i))", overflow},
			{"sum(i + 1)", overflow},
			{"CASE WHEN count(*) < 2 THEN sum(abs(i)) ELSE 0 END", "0"},
			{"sum(CASE WHEN i < 0 THEN i + 1 END)", "-9223372036854775806"},
			{"count(CASE WHEN year(day) > 2000 THEN NULL ELSE d END)", "2"},
			{"sum(CASE WHEN year(day) > 2000 THEN 0 ELSE length(s) END)", "2"},
			{"count(DISTINCT CASE WHEN year(day) > 2000 THEN NULL ELSE d END)", "2"},
			{"sum(CASE WHEN d > 9 THEN i ELSE 0 END)", "0"},
			{"sum(d)", "0.70"},
			{"sum(wide)", overflow},
			{"CASE WHEN count(*) < 2 THEN sum(wide) ELSE 0 END", overflow},
			{"sum(f)", "NaN"},
			{"avg(abs(i))", "9223372036854776000"},
			{"avg(d)", "0.2333333333333333"},
			{"avg(z)", "0"},
			{"sum(d) / count(*)", "0.175"},
			{"max(f)", "NaN"},
			{"min(f)", "1"},
			{"min(nullif(f, 1))", "NaN"},
			{"min(z)", "0"},
			{"count(DISTINCT z) || count(DISTINCT f) || count(DISTINCT f * -1)", "122"},
			{"min(s) || max(s) || min(b) || max(b) || min(day)", "zéfalsetrue1950-01-02"},
			{"median(d)", "0.2"},
			{"median(wide % 2)", "1"},
			{"median(CASE WHEN d < 0.3 THEN d * 10 END)", "1.5"},
			{"round(stddev(d), 6)", "0.152753"},
			{"stddev(nullif(length(s), 1))", "NULL"},
			{"stddev(CASE WHEN i < 0 THEN 1 END)", "NULL"},
			{"median(f)", "!between"},
		} {
			e.expect(t, c.want, c.text)
		}

		e.load(t, catalogtest.Rows(t, columns))
		e.expect(t, "0", "count(*)", "count(i)", "count(DISTINCT f)", "count(DISTINCT 1)")
		e.expect(t, "NULL", "sum(i)", "sum(1)", "sum(d)", "sum(f)", "avg(i)", "avg(d)", "avg(f)", "min(s)", "max('a')", "max(f)", "median(i)", "stddev(i)")
	})
}

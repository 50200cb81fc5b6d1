package exact_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

const columns = "id integer; n integer; m integer; a decimal(38,2); b decimal(38,4); big integer; huge decimal(38,2)"

var table = []string{
	"1|7|-3|2.00|3.0000|9000000000000000000|999999999999999999999999999999999999.99",
	"2|-120|128|-10.55|0.0625|9000000000000000000|900000000000000000000000000000000000.01",
	"3|NULL|40000|1234.50|NULL|-9223372036854775808|-12345678901234567890123456.78",
	"4|65536|2147483647|NULL|-7.4999|4294967296|NULL",
}

// expression is SQL that both engines read, and its exact value in each row. Nil is NULL.
type expression struct {
	sql    string
	values []*decimal.Decimal
}

func combine(sql string, operation func(x, y decimal.Decimal) *decimal.Decimal, a, b expression) expression {
	e := expression{sql, make([]*decimal.Decimal, len(table))}
	for i := range e.values {
		if a.values[i] != nil && b.values[i] != nil {
			e.values[i] = operation(*a.values[i], *b.values[i])
		}
	}
	return e
}

func binary(form string, operation func(x, y decimal.Decimal) decimal.Decimal, a, b expression) expression {
	return combine(fmt.Sprintf(form, a.sql, b.sql), func(x, y decimal.Decimal) *decimal.Decimal { return new(operation(x, y)) }, a, b)
}

func unary(form string, operation func(decimal.Decimal) decimal.Decimal, a expression) expression {
	return combine(fmt.Sprintf(form, a.sql), func(x, _ decimal.Decimal) *decimal.Decimal { return new(operation(x)) }, a, a)
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices string) string {
	all := strings.Split(choices, " ")
	return all[g.IntN(len(all))]
}

const (
	integers = "n m n m big 1 2 100 255 -128 40000 3000000000 9223372036854775807"
	numbers  = integers + " a b a b a b huge"
)

func (g generator) operand(choices string) expression {
	e := expression{sql: g.pick(choices)}
	for _, row := range table {
		text := e.sql
		for i, column := range strings.Split(columns, "; ") {
			if strings.HasPrefix(column, e.sql+" ") {
				text = strings.Split(row, "|")[i]
			}
		}
		var value *decimal.Decimal
		if text != "NULL" {
			value = new(decimal.RequireFromString(text))
		}
		e.values = append(e.values, value)
	}
	return e
}

func (g generator) expression(depth int) expression {
	if depth == 0 {
		return g.operand(numbers)
	}
	a, b := g.expression(depth-1), g.expression(g.IntN(depth))
	rounded := func(digits int) func(decimal.Decimal) decimal.Decimal {
		return func(x decimal.Decimal) decimal.Decimal { return x.Round(int32(digits)) }
	}
	switch digits := g.IntN(5); g.IntN(14) {
	case 0, 1:
		return binary("(%s + %s)", decimal.Decimal.Add, a, b)
	case 2, 3:
		return binary("(%s - %s)", decimal.Decimal.Sub, a, b)
	case 4, 5, 6:
		return binary("(%s * %s)", decimal.Decimal.Mul, a, b)
	case 7:
		// DuckDB takes the remainder of two wide decimals of different scales in floats.
		return binary("(%s %% %s)", decimal.Decimal.Mod, a, g.operand(integers))
	case 8:
		return unary("(- %s)", decimal.Decimal.Neg, a)
	case 9:
		return unary("abs(%s)", decimal.Decimal.Abs, a)
	case 10:
		return unary("CAST(%s AS "+g.pick("SMALLINT INTEGER BIGINT BIGINT BIGINT")+")", rounded(0), a)
	case 11:
		return unary(fmt.Sprintf("CAST(%%s AS DECIMAL(%s, %d))", g.pick("9 18 18 38 38"), digits), rounded(digits), a)
	case 12:
		return unary(fmt.Sprintf("round(%%s, %d)", digits-2), rounded(digits-2), a)
	}
	compare := func(x, y decimal.Decimal) decimal.Decimal { return decimal.NewFromInt(int64(x.Cmp(y))) }
	return binary("CASE WHEN %[1]s > %[2]s THEN 1 WHEN %[1]s < %[2]s THEN -1 WHEN %[1]s = %[2]s THEN 0 END", compare, a, b)
}

// query returns a SELECT of one column, and its rows. A quotient or an average is a float.
func (g generator) query() (string, []*decimal.Decimal) {
	e := g.expression(1 + g.IntN(3))
	var total *decimal.Decimal
	var running []*decimal.Decimal
	count := int64(0)
	for _, v := range e.values {
		if v != nil && total == nil {
			total = &decimal.Zero
		}
		if v != nil {
			total, count = new(total.Add(*v)), count+1
		}
		running = append(running, total)
	}
	divide := func(x, y decimal.Decimal) decimal.Decimal { return x.DivRound(y, 100) }
	switch form := g.IntN(8); {
	case form == 0:
		return "SELECT sum(" + e.sql + ") FROM t", []*decimal.Decimal{total}
	case form == 1:
		return "SELECT sum(v) FILTER (WHERE id > 0) FROM (SELECT id, " + e.sql + " AS v FROM t)", []*decimal.Decimal{total}
	case form == 2:
		return "SELECT sum(" + e.sql + ") OVER (ORDER BY id) FROM t ORDER BY id", running
	case form == 3 && total != nil:
		return "SELECT avg(" + e.sql + ") FROM t", []*decimal.Decimal{new(divide(*total, decimal.NewFromInt(count)))}
	case form == 4:
		e = binary("%s / %s", divide, e, g.operand(numbers))
	}
	return "SELECT " + e.sql + " FROM t ORDER BY id", e.values
}

// answers runs a query, and checks its rows unless it is refused.
func answers(t *testing.T, wh *warehouse.Warehouse, bound warehouse.Relation, sql string, want []*decimal.Decimal) error {
	q, _, err := wh.Approve(t.Context(), sql, nil)
	require.NoError(t, err, sql)
	q.With = []warehouse.Binding{{Name: "t", Relation: bound}}
	rows, err := wh.QueryAll(t.Context(), q)
	if err != nil {
		require.ErrorIs(t, err, warehouse.ErrInvalid, sql)
		return err
	}
	require.Len(t, rows, len(want), sql)
	for i, row := range rows {
		switch got, where := row[0], fmt.Sprintf("%s, row %d of %s", wh.Dialect(), i+1, sql); {
		case want[i] == nil || got.IsNull():
			assert.Equal(t, want[i] == nil, got.IsNull(), where)
		case got.Type().Kind == warehouse.Float:
			assert.InDelta(t, want[i].InexactFloat64(), got.Float(), math.Abs(got.Float())*1e-14, where)
		default:
			assert.Equal(t, want[i].String(), decimal.RequireFromString(got.String()).String(), where)
		}
	}
	return nil
}

// DuckDB says which queries can be answered. Go gives the values, since DuckDB has none where ClickHouse would wrap.
func TestArithmeticIsRightOrRefused(t *testing.T) {
	const queries = 120
	click, duck := enginetest.Warehouse(t, true), enginetest.Warehouse(t, false)
	load := func(wh *warehouse.Warehouse) warehouse.Relation {
		stored, err := wh.Load(t.Context(), warehouse.Name{Schema: "s", Table: "t"}, catalogtest.Rows(t, columns, table...))
		require.NoError(t, err)
		return stored.Relation
	}
	onClick, onDuck := load(click), load(duck)
	g, answerable, answered := generator{rand.New(rand.NewPCG(22, 60))}, 0, 0
	for range queries {
		sql, want := g.query()
		clickErr := answers(t, click, onClick, sql, want)
		if answers(t, duck, onDuck, sql, want) != nil {
			continue
		}
		if answerable++; clickErr == nil {
			answered++
		} else {
			t.Logf("only DuckDB answers %s: %v", sql, clickErr)
		}
	}
	t.Logf("of %d queries DuckDB answered %d, and ClickHouse %d of those", queries, answerable, answered)
	require.Greater(t, answerable, queries/2)
	require.GreaterOrEqual(t, answered, answerable*9/10)
}

package expr_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// engine holds one table, t.
type engine struct {
	*warehouse.Warehouse
	table warehouse.Relation
}

func eachEngine(t *testing.T, test func(*testing.T, *engine)) {
	t.Helper()
	for i, name := range []string{"duckdb", "clickhouse"} {
		t.Run(name, func(t *testing.T) { test(t, &engine{Warehouse: enginetest.Warehouse(t, i == 1)}) })
	}
}

func (e *engine) load(t *testing.T, rows warehouse.Reader) {
	t.Helper()
	stored, err := e.Load(t.Context(), warehouse.Name{Schema: "s", Table: enginetest.PrivateName()}, rows)
	require.NoError(t, err)
	e.table = stored.Relation
}

func (e *engine) target() expr.Target {
	return expr.Target{Dialect: e.Dialect(), Now: time.Date(2026, time.March, 31, 23, 30, 0, 500, time.FixedZone("", -3600))}
}

func (e *engine) compile(t *testing.T, text string) *expr.Expr {
	t.Helper()
	x, err := expr.Compile(text, []expr.Source{{Alias: "t", Columns: e.table.Schema}})
	require.NoError(t, err, text)
	return x
}

// rows selects the expressions from t, with rest after that, and writes each row with | between values.
func (e *engine) rows(t *testing.T, rest string, texts ...string) ([]string, error) {
	t.Helper()
	var columns []string
	q := warehouse.Query{With: []warehouse.Binding{{Name: "t", Relation: e.table}}}
	for i, text := range texts {
		x, name := e.compile(t, text), "#"+strconv.Itoa(i)
		columns = append(columns, x.SQL(e.target())+" AS "+e.Dialect().Quote(name))
		q.Schema = append(q.Schema, warehouse.Column{Name: name, Type: x.Type()})
	}
	q.SQL = "SELECT " + strings.Join(columns, ", ") + " FROM t " + rest
	rows, err := e.QueryAll(t.Context(), q)
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, v := range row {
			cells[j] = v.String()
		}
		lines[i] = strings.Join(cells, "|")
	}
	return lines, err
}

// answer is an expression and its value. One that starts with ! is a pattern for an error.
type answer struct{ text, want string }

func (e *engine) expect(t *testing.T, want string, texts ...string) {
	t.Helper()
	pattern, fails := strings.CutPrefix(want, "!")
	if !fails {
		got, err := e.rows(t, "", texts...)
		if assert.NoError(t, err, texts[0]) {
			assert.Equal(t, []string{strings.Repeat(want+"|", len(texts)-1) + want}, got, texts[0])
		}
		return
	}
	for _, text := range texts {
		if got, err := e.rows(t, "", text); assert.ErrorIs(t, err, warehouse.ErrInvalid, "%s gave %v", text, got) {
			assert.Regexp(t, "(?i)"+pattern, err.Error(), text)
		}
	}
}

var braced = regexp.MustCompile(`\{[^{}]*\}`)

// answers evaluates each expression with the constants in braces read from columns, and again with
// them written out, since engines take other paths for constants.
func answers(t *testing.T, cases []answer) {
	t.Helper()
	eachEngine(t, func(t *testing.T, e *engine) { e.answers(t, cases) })
}

func (e *engine) answers(t *testing.T, cases []answer) {
	t.Helper()
	var schema warehouse.Schema
	var row warehouse.Row
	columns := map[string]string{}
	for _, c := range cases {
		for _, cell := range braced.FindAllString(c.text, -1) {
			if columns[cell] == "" {
				x := e.compile(t, cell[1:len(cell)-1])
				v, ok := x.Constant()
				require.True(t, ok, cell)
				columns[cell] = "c" + strconv.Itoa(len(row))
				schema, row = append(schema, warehouse.Column{Name: columns[cell], Type: x.Type()}), append(row, v)
			}
		}
	}
	e.load(t, warehouse.FromRows(schema, row))
	for _, c := range cases {
		texts := []string{braced.ReplaceAllStringFunc(c.text, func(cell string) string { return columns[cell] })}
		written := strings.NewReplacer("{", "(", "}", ")").Replace(c.text)
		// A cast of a constant that cannot succeed is refused before any engine sees it.
		if _, err := expr.Compile(written, nil); err == nil || !strings.HasPrefix(c.want, "!") {
			texts = append(texts, written)
		}
		e.expect(t, c.want, texts...)
	}
}

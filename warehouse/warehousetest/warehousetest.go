// Package warehousetest is the suite that defines a warehouse driver. A driver's test calls [Run].
package warehousetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// Run checks a driver against its real engine. Each call of open returns an empty warehouse, and
// arranges for it to be closed.
func Run(t *testing.T, open func(t *testing.T) *warehouse.Warehouse) {
	for _, group := range [][]check{
		valueChecks(), queryChecks(), approvalChecks(), objectChecks(), trapChecks(), exactChecks(), traceChecks(),
	} {
		for _, c := range group {
			t.Run(c.name, func(t *testing.T) { c.run(&suite{T: t, wh: open(t)}) })
		}
	}
}

type check struct {
	name string
	run  func(*suite)
}

type suite struct {
	*testing.T
	wh     *warehouse.Warehouse
	tables int
	// bound are the tables that approved SQL can name.
	bound map[string]warehouse.Relation
}

const null = "NULL"

func (s *suite) newName() warehouse.Name {
	s.tables++
	return warehouse.Name{Schema: "_store", Table: fmt.Sprintf("t%d", s.tables)}
}

// pick chooses between two spellings of one thing.
func (s *suite) pick(duckdb, clickhouse string) string {
	if s.wh.Dialect() == warehouse.ClickHouse {
		return clickhouse
	}
	return duckdb
}

// schema reads columns written as "name type; name type".
func (s *suite) schema(columns string) warehouse.Schema {
	s.Helper()
	var schema warehouse.Schema
	for column := range strings.SplitSeq(columns, "; ") {
		name, typeName, _ := strings.Cut(column, " ")
		t, err := warehouse.ParseType(typeName)
		require.NoError(s, err)
		schema = append(schema, warehouse.Column{Name: name, Type: t})
	}
	return schema
}

func (s *suite) value(typeName, text string) warehouse.Value {
	s.Helper()
	if text == null {
		return warehouse.Value{}
	}
	v, err := warehouse.Parse(s.schema("x " + typeName)[0].Type, text)
	require.NoError(s, err)
	return v
}

// table loads rows written as "1|a", and lets approved SQL read them by name.
func (s *suite) table(name, columns string, lines ...string) warehouse.Relation {
	s.Helper()
	schema := s.schema(columns)
	rows := make([]warehouse.Row, len(lines))
	for r, line := range lines {
		for i, text := range strings.Split(line, "|") {
			rows[r] = append(rows[r], s.value(schema[i].Type.String(), text))
		}
	}
	stored, err := s.wh.Load(s.Context(), s.newName(), warehouse.FromRows(schema, rows...))
	require.NoError(s, err)
	require.EqualValues(s, len(lines), stored.Rows)
	if s.bound == nil {
		s.bound = map[string]warehouse.Relation{}
	}
	s.bound[name] = stored.Relation
	return stored.Relation
}

// approve approves sql and binds its tables, as the catalog does.
func (s *suite) approve(sql string, params ...any) warehouse.Query {
	s.Helper()
	q, inspection, err := s.wh.Approve(s.Context(), sql, params)
	require.NoError(s, err, sql)
	for _, name := range inspection.Tables {
		require.Contains(s, s.bound, name, sql)
		q.With = append(q.With, warehouse.Binding{Name: name, Relation: s.bound[name]})
	}
	return q
}

// lines runs q, and writes its rows as table takes them.
func (s *suite) lines(q warehouse.Query) []string {
	s.Helper()
	rows, err := s.wh.QueryAll(s.Context(), q)
	require.NoError(s, err, q.SQL)
	var lines []string
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = v.String()
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

// expect checks the rows of a user's query, in order, and that building it stores the same.
func (s *suite) expect(sql string, want ...string) {
	s.Helper()
	q := s.approve(sql)
	require.Equal(s, want, s.lines(q), sql)
	stored, err := s.wh.Build(s.Context(), s.newName(), q)
	require.NoError(s, err, sql)
	require.EqualValues(s, len(want), stored.Rows, sql)
	require.ElementsMatch(s, want, s.lines(s.wh.Scan(stored.Relation)), sql)
}

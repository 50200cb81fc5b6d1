package sqlsource

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/exact"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Ranges is a [connector.RangeSnapshot] for a source that speaks SQL.
type Ranges struct {
	// Statement is the capture's [Numbered] one. Its From is an item of a FROM clause that needs no alias.
	Statement Statement
	// Query has the columns and tests under their own names. Cursor is a position among its columns.
	Query  connector.Query
	Cursor int
	// Hash is the expression of a row's hash, a 64-bit integer.
	Hash string
	// Condition compares a column with a constant exactly, or is empty if it cannot.
	Condition func(connector.Filter) string
	// Run streams the rows of a statement whose From is a subquery with no alias. The columns and tests describe them.
	Run func(ctx context.Context, s Statement, columns []connector.SourceColumn, tests []connector.Test) (warehouse.Reader, error)
	// Release ends the snapshot.
	Release func() error
}

func bigint(name string) connector.SourceColumn {
	return connector.SourceColumn{Name: name, Native: "bigint", Type: warehouse.Type{Kind: warehouse.Integer}}
}

func (r Ranges) compare(op string, v warehouse.Value) string {
	return r.Condition(connector.Filter{Column: r.Statement.Columns[r.Cursor], Op: op, Value: v})
}

// search is the expression that finds a row's range by bisection. The first bound ends the range numbered first.
func (r Ranges) search(bounds []warehouse.Value, first int) string {
	if len(bounds) == 0 {
		return strconv.Itoa(first)
	}
	half := len(bounds) / 2
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END",
		r.compare("<=", bounds[half]), r.search(bounds[:half], first), r.search(bounds[half+1:], first+half+1))
}

// Sum implements [connector.RangeSnapshot].
func (r Ranges) Sum(ctx context.Context, bounds []warehouse.Value) (sums []connector.RangeSum, _ error) {
	if slices.ContainsFunc(bounds, func(v warehouse.Value) bool { return r.compare("<=", v) == "" }) {
		return nil, fault.Invalid("", "the source cannot compare the cursor exactly")
	}
	cursor := r.Statement.Columns[r.Cursor]
	least, greatest := cursor, cursor
	least.Name, greatest.Name = "low", "high"
	total := connector.SourceColumn{Name: "total", Native: "decimal(65,0)", Type: warehouse.Type{Kind: warehouse.String}}
	s := Statement{With: r.Statement.With, Columns: []connector.SourceColumn{bigint("place"), bigint("n"), total, least, greatest}}
	s.From = fmt.Sprintf(`(SELECT CASE WHEN %[1]s IS NULL THEN 0 ELSE %[2]s END AS place, count(*) AS n, sum(%[3]s) AS total,
		min(%[1]s) AS low, max(%[1]s) AS high FROM %[4]s GROUP BY 1)`, cursor.Name, r.search(bounds, 1), r.Hash, r.Statement.From)
	rows, err := r.Run(ctx, s, s.Columns, nil)
	if err != nil {
		return nil, err
	}
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return nil, err
		}
		hash, whole := new(big.Int).SetString(row[2].String(), 10)
		if !whole {
			return nil, fault.Invalid("", "the source cannot hash these rows")
		}
		sum := connector.RangeSum{Range: int(row[0].Int()), Rows: row[1].Int()}
		sum.Hash = hash.And(hash, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
		if sum.Least, err = exact.Convert(row[3], cursor.Type); err != nil {
			return nil, err
		}
		if sum.Greatest, err = exact.Convert(row[4], cursor.Type); err != nil {
			return nil, err
		}
		sums = append(sums, sum)
	}
	return sums, nil
}

// Read implements [connector.RangeSnapshot].
func (r Ranges) Read(ctx context.Context, ranges []connector.Range) (warehouse.Reader, error) {
	s, hash := r.Statement, bigint("vintage_hash")
	conditions := make([]string, len(ranges))
	for i, span := range ranges {
		conditions[i] = s.Columns[r.Cursor].Name + " IS NOT NULL"
		if span.Null {
			conditions[i] = s.Columns[r.Cursor].Name + " IS NULL"
		}
		if !span.After.IsNull() {
			conditions[i] += " AND " + r.compare(">", span.After)
		}
		if !span.UpTo.IsNull() {
			conditions[i] += " AND " + r.compare("<=", span.UpTo)
		}
	}
	s.From = fmt.Sprintf("(SELECT %s.*, %s AS %s FROM %s WHERE %s)", Result, r.Hash, hash.Name, s.From, strings.Join(conditions, " OR "))
	s.Columns = append(slices.Clip(s.Columns), hash)
	return r.Run(ctx, s, append(slices.Clip(r.Query.Columns), hash), r.Query.Tests)
}

// Close implements [connector.RangeSnapshot].
func (r Ranges) Close() error { return r.Release() }

// Ranges opens a snapshot of a capture's rows, for a source whose sessions see a consistent one. Define is as for
// [Numbered], and hash writes [Ranges.Hash] for the numbered columns.
func (s *Source) Ranges(
	ctx context.Context, q connector.Query, cursor int, define func(head string) string, hash func([]connector.SourceColumn) string,
) (connector.RangeSnapshot, error) {
	session, err := s.Begin(ctx, SeveralReads)
	if err != nil {
		return nil, err
	}
	r := Ranges{Statement: Numbered(q, define), Query: q, Cursor: cursor, Release: session.Close}
	r.Hash = hash(r.Statement.Columns)
	r.Condition = func(f connector.Filter) string { return s.Dialect.Condition(f.Column.Name, f) }
	r.Run = func(ctx context.Context, st Statement, columns []connector.SourceColumn, tests []connector.Test) (warehouse.Reader, error) {
		// Only the query's own columns are worth a warning.
		warn := func(column, note string) {
			if slices.ContainsFunc(q.Columns, func(c connector.SourceColumn) bool { return c.Name == column }) {
				q.Warn(column, note)
			}
		}
		return session.stream(ctx, s.Dialect.SQL(st), connector.Read{Columns: columns, Tests: tests, Warn: warn}, func() {})
	}
	return r, nil
}

package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

var errSlow = errors.New("the query is slow")

// Columns runs the query if it computes a column, since only the values tell that one's type. It
// returns nil if such a column has nothing but NULL, or the query is slow.
func (d driver) Columns(ctx context.Context, query string) ([]connector.SourceColumn, error) {
	brief, cancel := context.WithTimeoutCause(ctx, 10*time.Second, errSlow)
	defer cancel()
	columns, err := d.describe(brief, query)
	if errors.Is(err, errSlow) || err == nil && slices.ContainsFunc(columns, untyped) {
		return nil, nil
	}
	return columns, err
}

func untyped(c connector.SourceColumn) bool { return c.Type == warehouse.Type{} }

func (d driver) describe(ctx context.Context, query string) (columns []connector.SourceColumn, err error) {
	if query, err = oneSelect(query); err != nil {
		return nil, err
	}
	err = d.With(ctx, func(s *sqlsource.Session) error {
		types, err := s.ColumnTypes(ctx, "SELECT * FROM (\n"+query+"\n) LIMIT 0")
		if err != nil {
			return err
		}
		for _, t := range types {
			c := connector.SourceColumn{Name: t.Name(), Native: t.DatabaseTypeName()}
			if c.Native != "" {
				c = column(c.Name, c.Native)
			}
			columns = append(columns, c)
		}
		return inferTypes(ctx, s, query, columns)
	})
	return columns, err
}

// inferTypes gives a type to each computed column by the storage classes of its values.
func inferTypes(ctx context.Context, s *sqlsource.Session, query string, columns []connector.SourceColumn) error {
	define := func(head string) string { return "WITH " + head + " AS (\n" + query + "\n) " }
	statement := sqlsource.Numbered(connector.Query{Columns: columns}, define)
	classes := make([]string, len(columns))
	var counts []string
	var targets []any
	for i, c := range statement.Columns {
		if untyped(c) {
			counts = append(counts, fmt.Sprintf("coalesce(group_concat(DISTINCT nullif(typeof(%s), 'null')), '')", c.Name))
			targets = append(targets, &classes[i])
		}
	}
	if len(counts) == 0 {
		return nil
	}
	if err := s.Scan(ctx, statement.With+"SELECT "+strings.Join(counts, ", ")+" FROM "+statement.From, targets...); err != nil {
		return err
	}
	for i, seen := range classes {
		switch {
		case strings.Contains(seen, "blob"):
			columns[i].Type.Kind = warehouse.Bytes
		case strings.Contains(seen, "text"):
			columns[i] = column(columns[i].Name, "")
		case strings.Contains(seen, "real"):
			columns[i].Type.Kind = warehouse.Float
		case seen != "":
			columns[i].Type.Kind = warehouse.Integer
		}
	}
	return nil
}

func (d driver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	query, err := oneSelect(q.Text)
	if err != nil {
		return nil, err
	}
	if q.Columns == nil {
		if q.Columns, err = d.describe(ctx, query); err != nil {
			return nil, err
		}
		inherit(q.Columns, q.Previous)
	}
	// The driver can interrupt a query only until its first row, so all the work is done before that.
	statement := sqlsource.Numbered(q, func(head string) string { return "WITH " + head + " AS MATERIALIZED (\n" + query + "\n) " })
	return d.Stream(ctx, d.Dialect.SQL(statement), q)
}

// inherit gives a column of NULLs the type that it had in the last run, or else string.
func inherit(columns []connector.SourceColumn, previous warehouse.Schema) {
	for i, c := range connector.Schema(columns).NormalizeAfter(previous) {
		switch at := previous.Index(c.Name); {
		case !untyped(columns[i]):
		case at >= 0:
			columns[i].Type = previous[at].Type
		default:
			columns[i].Type.Kind = warehouse.String
		}
	}
}

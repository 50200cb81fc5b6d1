package postgres

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

// CaptureRanges implements [connector.RangeCapturer].
func (s *source) CaptureRanges(ctx context.Context, q connector.Query, cursor int) (connector.RangeSnapshot, error) {
	parsed, err := parse(q.Text)
	if err != nil {
		return nil, err
	}
	t, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	// The statement stands on lines of its own, in case it ends in a comment.
	statement := sqlsource.Numbered(q, func(head string) string { return "(\n" + parsed.text + "\n) AS " + head })
	statement.From, statement.With = statement.With, ""
	r := sqlsource.Ranges{Statement: statement, Query: q, Cursor: cursor, Release: t.Close}
	// A row's text tells NULL from an empty string, and the transaction has fixed how each value is written.
	r.Hash = "('x' || pg_catalog.md5(ROW(" + strings.Join(connector.Schema(statement.Columns).Names(), ", ") + ")::pg_catalog.text))" +
		"::pg_catalog.bit(64)::pg_catalog.int8"
	r.Condition = func(f connector.Filter) string {
		if value := literal(f); value != "" {
			return selectedForFilter(f.Column) + " " + f.Op + " " + value
		}
		return ""
	}
	r.Run = func(
		ctx context.Context, s sqlsource.Statement, columns []connector.SourceColumn, tests []connector.Test,
	) (warehouse.Reader, error) {
		s.From += " AS " + sqlsource.Result
		return t.copyOut(ctx, selectSQL(s), columns, tests, nil), nil
	}
	return r, nil
}

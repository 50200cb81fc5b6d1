package sqlserver

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// script stands in for a server. It answers each query that it knows with one row, and any other with none.
type script struct {
	sqldriver.Conn
	answers map[string][]sqldriver.Value
}

func (s script) Connect(context.Context) (sqldriver.Conn, error) { return s, nil }
func (script) Driver() sqldriver.Driver                          { return nil }
func (script) Close() error                                      { return nil }

func (s script) QueryContext(_ context.Context, query string, _ []sqldriver.NamedValue) (sqldriver.Rows, error) {
	return &oneRow{s.answers[query]}, nil
}

type oneRow struct{ values []sqldriver.Value }

func (r *oneRow) Columns() []string { return make([]string, len(r.values)) }
func (*oneRow) Close() error        { return nil }

func (r *oneRow) Next(into []sqldriver.Value) error {
	if copy(into, r.values) == 0 {
		return io.EOF
	}
	r.values = nil
	return nil
}

func TestAReadFailsUnlessPoliciesCanBeRuledOut(t *testing.T) {
	view, table := connector.TableName{Schema: "dbo", Name: "v"}, connector.TableName{Schema: "dbo", Name: "a"}
	check := func(query string, answer ...sqldriver.Value) error {
		answers := map[string][]sqldriver.Value{
			"SELECT 1": {1}, seesPoliciesQuery: {int64(1)}, readsQuery(view): {"dbo", "a", false},
			objectQuery(view): {1, "dbo", "v", "V"}, objectQuery(table): {2, "dbo", "a", "U"},
		}
		answers[query] = answer
		source := sqlsource.Source{DB: sql.OpenDB(script{answers: answers}), Dialect: dialect()}
		defer source.Close()
		source.Dialect.Begin = func(context.Context, *sqlsource.Session, sqlsource.Purpose) error { return nil }
		return source.With(t.Context(), func(s *sqlsource.Session) error {
			return refusePolicies(t.Context(), s, []connector.TableName{view})
		})
	}
	assert.NoError(t, check(policiesQuery, 3))
	assert.ErrorContains(t, check(policiesQuery, 2), "turn the security policy off")
	assert.ErrorContains(t, check(seesPoliciesQuery, int64(0)), "grant it VIEW DEFINITION")
	assert.ErrorContains(t, check(objectQuery(table), 2, "dbo", "a", "SN"), "synonym")
	assert.ErrorContains(t, check(readsQuery(view), "", "", true), "another database")
}

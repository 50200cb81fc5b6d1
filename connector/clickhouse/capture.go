package clickhouse

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// bracket puts a query in brackets, in which it is both approved and run. It refuses text that could
// break out of them.
func bracket(query string) (string, error) {
	tokens, err := sqltext.ClickHouse().Split(query)
	if err != nil {
		return "", fault.Invalid("", "%v", err)
	}
	for len(tokens) > 0 && (tokens[len(tokens)-1].Kind == sqltext.Space || tokens[len(tokens)-1].Text == ";") {
		tokens = tokens[:len(tokens)-1]
	}
	var inside strings.Builder
	depth := 0
	for _, token := range tokens {
		switch token.Text {
		case ";":
			return "", fault.Invalid("", "only one statement is allowed")
		case "{", "?":
			return "", fault.Invalid("", "parameters are not allowed")
		case "(":
			depth++
		case ")":
			depth--
			if depth < 0 {
				return "", fault.Invalid("", "a bracket is closed that was never opened")
			}
		}
		inside.WriteString(token.Text)
	}
	if inside.Len() == 0 {
		return "", fault.Invalid("", "the query is empty: write one SELECT")
	}
	if err := querytree.CheckTokens(inside.String()); err != nil {
		return "", fault.Invalid("", "%v", err)
	}
	return "(\n" + inside.String() + "\n)", nil
}

func (d *driver) Approve(ctx context.Context, query string) (tables []connector.TableName, err error) {
	if _, err := bracket(query); err != nil {
		return nil, err // This needs no server.
	}
	err = d.source.With(ctx, func(s *sqlsource.Session) error {
		tables, err = approve(ctx, s, query)
		return err
	})
	return tables, err
}

func explain(ctx context.Context, s *sqlsource.Session, query string) (*querytree.Node, error) {
	query, err := bracket(query)
	if err != nil {
		return nil, err
	}
	var lines []string
	var line string
	// With no passes, nothing is resolved or run.
	statement := "EXPLAIN QUERY TREE run_passes = 0 SELECT * FROM " + query
	if err := s.Each(ctx, statement, func() { lines = append(lines, line) }, &line); err != nil {
		return nil, err
	}
	return querytree.Parse(lines)
}

func approve(ctx context.Context, s *sqlsource.Session, query string) ([]connector.TableName, error) {
	root, err := explain(ctx, s, query)
	if err != nil {
		return nil, err
	}
	found, err := querytree.Inspect(root, true)
	if err != nil {
		return nil, fault.Invalid("", "%v", err)
	}
	return resolve(ctx, s, found)
}

// resolve lists every table that a name could mean. The tree prints `a.b` as it does a.b, and
// ClickHouse can take a name that WITH defines for a table of that name.
func resolve(ctx context.Context, s *sqlsource.Session, found querytree.Findings) (tables []connector.TableName, err error) {
	unknown := slices.Clone(found.Tables)
	var name connector.TableName
	var local bool
	err = s.Each(ctx, "SELECT database, name, toBool(database = currentDatabase()) FROM system.tables ORDER BY database, name", func() {
		means := func(spelled string) bool { return spelled == name.String() || local && spelled == name.Name }
		if slices.ContainsFunc(found.Tables, means) || slices.ContainsFunc(found.Defined, means) {
			tables, unknown = append(tables, name), slices.DeleteFunc(unknown, means)
		}
	}, &name.Schema, &name.Name, &local)
	if err != nil || len(unknown) == 0 {
		return tables, err
	}
	name = connector.TableName{Name: unknown[0]}
	if !strings.Contains(name.Name, ".") {
		err = s.Scan(ctx, "SELECT currentDatabase()", &name.Schema)
	}
	return nil, cmp.Or(err, sqlsource.NoTable(name.String()))
}

// prepare returns a capture's query in brackets, and the source with the settings that it needs.
func (d *driver) prepare(ctx context.Context, query string) (bracketed string, _ *sqlsource.Source, err error) {
	if bracketed, err = bracket(query); err != nil {
		return "", nil, err
	}
	source := *d.source
	err = d.source.With(ctx, func(s *sqlsource.Session) error {
		root, err := explain(ctx, s, query)
		if err == nil && querytree.ReachOf(root).OuterJoin {
			source.Dialect.Begin = d.beginJoining
		}
		return err
	})
	return bracketed, &source, err
}

func (d *driver) Columns(ctx context.Context, query string) (columns []connector.SourceColumn, _ error) {
	query, source, err := d.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	err = source.With(ctx, func(s *sqlsource.Session) error {
		var c connector.SourceColumn
		var rest string
		return s.Each(ctx, "DESCRIBE (SELECT * FROM "+query+")", func() {
			columns = append(columns, describe(c))
		}, &c.Name, &c.Native, &rest, &rest, &rest, &rest, &rest)
	})
	return columns, err
}

func (d *driver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	query, source, err := d.prepare(ctx, q.Text)
	if err != nil {
		return nil, err
	}
	tables, err := d.Approve(ctx, q.Text)
	if err != nil {
		return nil, err
	}
	if err := d.checkTests(ctx, q.Tests); err != nil {
		return nil, err
	}
	statement := sqlsource.Statement{From: query, Columns: q.Columns, Filters: q.Filters, Tests: q.Tests, Limit: q.Limit}
	return source.Stream(ctx, source.Dialect.SQL(statement), q, tables...)
}

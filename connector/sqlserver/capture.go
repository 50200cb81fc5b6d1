package sqlserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/grammar"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Approve has the server resolve each name, by its own collation and the user's default schema.
func (d driver) Approve(ctx context.Context, query string) (tables []connector.TableName, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	err = d.With(ctx, func(s *sqlsource.Session) error {
		for _, table := range parsed.Tables {
			var name connector.TableName
			if err := s.Each(ctx, resolveQuery(table), func() {}, &name.Schema, &name.Name); err != nil {
				return err
			}
			if name.Name == "" {
				return sqlsource.NoTable(cmp.Or(table.Schema, "dbo") + "." + table.Name)
			}
			if !slices.Contains(tables, name) {
				tables = append(tables, name)
			}
		}
		return nil
	})
	return tables, err
}

// resolveQuery finds no synonym, which could stand for a table of another server.
func resolveQuery(table grammar.Table) string {
	name := quote(table.Name)
	if table.Schema != "" {
		name = quote(table.Schema) + "." + name
	}
	const objects = "SELECT SCHEMA_NAME(schema_id), name FROM sys.objects WHERE type IN ('U', 'V') AND LEFT(name, 1) <> '#'"
	return objects + " AND object_id = OBJECT_ID(N" + literal(name) + ")"
}

func (d driver) Columns(ctx context.Context, query string) (columns []connector.SourceColumn, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	var c connector.SourceColumn
	var refusal string
	err = d.With(ctx, func(s *sqlsource.Session) error {
		return s.Each(ctx, "SELECT COALESCE(name, ''), COALESCE(system_type_name, user_type_name, ''), COALESCE(error_message, '')"+
			" FROM sys.dm_exec_describe_first_result_set(N"+literal(parsed.With+parsed.Body)+", NULL, 0) ORDER BY column_ordinal DESC", func() {
			c.Type = typeOf(c.Native)
			columns = append(columns, c)
		}, &c.Name, &c.Native, &refusal)
	})
	if err == nil && refusal != "" {
		return nil, fault.Invalid("", "%s", refusal)
	}
	// The first error is the one that names the cause, so it was read last.
	slices.Reverse(columns)
	return columns, err
}

func (d driver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	query, err := captureSQL(q)
	if err != nil {
		return nil, err
	}
	return d.Stream(ctx, query, q)
}

func captureSQL(q connector.Query) (string, error) {
	parsed, err := language.Parse(q.Text)
	if err != nil {
		return "", err
	}
	asWritten := parsed.With + parsed.Body
	if parsed.OnlyOrdered {
		parsed.Body += " OFFSET 0 ROWS" // A subquery may have ORDER BY only with this, or TOP.
	}
	return dialect().CaptureSQL(q, asWritten, parsed.Define), nil
}

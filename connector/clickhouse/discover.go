package clickhouse

import (
	"context"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// Discover finds no keys: ClickHouse keeps none unique.
func (d *driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	where := " WHERE database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA') AND NOT endsWith(database, '__vintage')"
	if !d.everywhere {
		where += " AND database = currentDatabase()"
	}
	var found sqlsource.Tables
	err := d.source.With(ctx, func(s *sqlsource.Session) error {
		var t connector.SourceTable
		err := s.Each(ctx, "SELECT database, name, comment FROM system.tables"+where+
			" AND NOT is_temporary AND NOT startsWith(name, '.inner') AND NOT startsWith(name, '_tmp_replace_')",
			func() { found.Add(t) }, &t.Schema, &t.Name, &t.Comment)
		if err != nil {
			return err
		}
		var c connector.SourceColumn
		return s.Each(ctx, "SELECT database, table, name, type FROM system.columns"+where+" AND default_kind != 'EPHEMERAL' ORDER BY position", func() {
			table := found.Get(t.TableName)
			c.Type = typeOf(c.Native)
			table.Columns = append(table.Columns, c)
		}, &t.Schema, &t.Name, &c.Name, &c.Native)
	})
	if err != nil {
		return nil, err
	}
	return found.List(), nil
}

package clickhouse

import (
	"context"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// Discover finds no keys: ClickHouse keeps none unique.
func (d *driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	where := " WHERE database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA') AND NOT endsWith(database, '__vintage')"
	if !d.allDatabases {
		where += " AND database = currentDatabase()"
	}
	var found sqlsource.Tables
	var definitions []definition
	err := d.source.With(ctx, func(s *sqlsource.Session) error {
		var t connector.SourceTable
		var def definition
		err := s.Each(ctx, "SELECT database, name, comment, engine, engine_full, create_table_query, as_select FROM system.tables"+where+
			" AND NOT is_temporary AND NOT startsWith(name, '.inner') AND NOT startsWith(name, '_tmp_replace_') ORDER BY database, name",
			func() {
				found.Add(t)
				def.name = t.TableName
				definitions = append(definitions, def)
			}, &t.Schema, &t.Name, &t.Comment, &def.engine, &def.engineFull, &def.create, &def.query)
		if err != nil {
			return err
		}
		var c connector.SourceColumn
		columns := "SELECT database, table, name, type FROM system.columns" + where + " AND default_kind != 'EPHEMERAL' ORDER BY position"
		return s.Each(ctx, columns, func() {
			c.Type = typeOf(c.Native)
			found.AddColumn(t.TableName, c, false)
		}, &t.Schema, &t.Name, &c.Name, &c.Native)
	})
	if err != nil {
		return nil, err
	}
	err = d.trace(ctx, definitions, &found)
	return found.List(), err
}

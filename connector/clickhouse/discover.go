package clickhouse

import (
	"context"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

const userDatabases = "database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA') AND NOT endsWith(database, '__vintage')"

// Discover finds no keys: ClickHouse keeps none unique.
func (d *driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	where := " WHERE " + userDatabases
	if !d.allDatabases {
		where += " AND database = currentDatabase()"
	}
	var found sqlsource.Tables
	var all []definition
	err := d.source.With(ctx, func(s *sqlsource.Session) (err error) {
		if all, err = definitions(ctx, s, where); err != nil {
			return err
		}
		for _, def := range all {
			found.Add(connector.SourceTable{TableName: def.name, Comment: def.comment})
		}
		var table connector.TableName
		var c connector.SourceColumn
		columns := "SELECT database, table, name, type FROM system.columns" + where + " AND default_kind != 'EPHEMERAL' ORDER BY position"
		return s.Each(ctx, columns, func() { found.AddColumn(table, describe(c), false) }, &table.Schema, &table.Name, &c.Name, &c.Native)
	})
	if err != nil {
		return nil, err
	}
	err = d.trace(ctx, all, &found)
	return found.List(), err
}

// definitions lists the tables that pass a WHERE clause, but for those that ClickHouse makes for itself.
func definitions(ctx context.Context, s *sqlsource.Session, where string) (all []definition, err error) {
	var def definition
	err = s.Each(ctx, "SELECT database, name, comment, engine, engine_full, create_table_query, as_select FROM system.tables"+where+
		" AND NOT is_temporary AND NOT startsWith(name, '.inner') AND NOT startsWith(name, '_tmp_replace_') ORDER BY database, name",
		func() { all = append(all, def) },
		&def.name.Schema, &def.name.Name, &def.comment, &def.engine, &def.engineFull, &def.create, &def.query)
	return all, err
}

package mysql

import (
	"cmp"
	"context"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

func (d driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	found := discovery{collations: map[columnName]string{}}
	err := d.With(ctx, func(s *sqlsource.Session) error {
		var chosen bool
		if err := s.Scan(ctx, "SELECT DATABASE() IS NOT NULL", &chosen); err != nil {
			return err
		}
		found.where = " WHERE table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
		if chosen {
			found.where += " AND table_schema = DATABASE()"
		}
		for _, step := range []func(context.Context, *sqlsource.Session) error{found.tables, found.columns, found.keys, found.views} {
			if err := step(ctx, s); err != nil {
				return err
			}
		}
		return nil
	})
	found.MarkOpaque()
	return found.List(), err
}

type discovery struct {
	sqlsource.Tables
	where      string
	collations map[columnName]string
}

type columnName struct {
	table connector.TableName
	name  string
}

func (d *discovery) tables(ctx context.Context, s *sqlsource.Session) error {
	var t connector.SourceTable
	// Any other engine, such as MERGE or FEDERATED, may show the rows of other tables.
	return s.Each(ctx, `SELECT table_schema, table_name, IF(table_type = 'VIEW', '', COALESCE(table_comment, '')),
			UPPER(COALESCE(engine, '')) NOT IN ('INNODB', 'MYISAM', 'ARIA', 'MEMORY', 'CSV', 'ARCHIVE', 'ROCKSDB', 'NDBCLUSTER')
		FROM information_schema.tables`+d.where+` AND table_type IN ('BASE TABLE', 'VIEW', 'SYSTEM VERSIONED')`,
		func() { d.Add(t) }, &t.Schema, &t.Name, &t.Comment, &t.Opaque)
}

// views says what each view reads. One stays opaque if the account may not see its definition, or if
// that could not be a capture, as when it calls a stored function.
func (d *discovery) views(ctx context.Context, s *sqlsource.Session) error {
	var name connector.TableName
	var definition string
	return s.Each(ctx, `SELECT table_schema, table_name, COALESCE(view_definition, '') FROM information_schema.views`+d.where, func() {
		view := d.Get(name)
		parsed, err := language.Parse(definition)
		view.Opaque = err != nil
		for _, read := range parsed.Tables {
			view.Reads = append(view.Reads, connector.TableName{Schema: cmp.Or(read.Schema, name.Schema), Name: read.Name})
		}
	}, &name.Schema, &name.Name, &definition)
}

func (d *discovery) columns(ctx context.Context, s *sqlsource.Session) error {
	var name connector.TableName
	var own, native, collation string
	var inKey bool
	// PRI also marks a unique index with no NULLs, in a table that has no primary key.
	return s.Each(ctx, `SELECT table_schema, table_name, column_name, column_type, COALESCE(collation_name, ''), column_key = 'PRI'
		FROM information_schema.columns`+d.where+` ORDER BY ordinal_position`, func() {
		c := column(own, native)
		if c.Comparison == connector.Collated {
			c.Collation = collation
		}
		d.AddColumn(name, c, inKey)
		d.collations[columnName{name, strings.ToLower(own)}] = collation
	}, &name.Schema, &name.Name, &own, &native, &collation, &inKey)
}

// keys takes every collation for one that can match other bytes: even most binary ones ignore spaces at the end.
func (d *discovery) keys(ctx context.Context, s *sqlsource.Session) error {
	var from, to connector.TableName
	var key, column, references string
	return s.Each(ctx, `SELECT table_schema, table_name, constraint_name, column_name,
			referenced_table_schema, referenced_table_name, referenced_column_name
		FROM information_schema.key_column_usage`+d.where+` AND referenced_table_name IS NOT NULL
		ORDER BY table_schema, table_name, constraint_name, ordinal_position`,
		func() {
			d.AddReference(from, key, column, to, references, d.collations[columnName{to, strings.ToLower(references)}])
		},
		&from.Schema, &from.Name, &key, &column, &to.Schema, &to.Name, &references)
}

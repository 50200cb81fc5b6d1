package sqlite

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

func (d driver) Discover(ctx context.Context) (tables []connector.SourceTable, err error) {
	err = d.With(ctx, func(s *sqlsource.Session) error {
		var names []string
		var name string
		err := s.Each(ctx, `SELECT name FROM pragma_table_list
			WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`,
			func() { names = append(names, name) }, &name)
		if err != nil {
			return err
		}
		for _, name := range names {
			table, err := describe(ctx, s, name)
			if fault.Refused(err) {
				continue // A broken view, or a virtual table whose module is missing.
			}
			if err != nil {
				return err
			}
			tables = append(tables, table)
		}
		return trace(ctx, s, tables)
	})
	return tables, err
}

// findCollations tries each string's collation on constants, since SQLite does not tell it. A UNION compares by that
// of its first column. One that is missing from this program is left unnamed, as nothing can be compared by it.
func findCollations(ctx context.Context, s *sqlsource.Session, table *connector.SourceTable) error {
	for i, c := range table.Columns {
		if c.Comparison != connector.Collated {
			continue
		}
		merges := func(text string) string {
			return "(SELECT count(*) = 1 FROM (SELECT t." + quote(c.Name) + " FROM main." + quote(table.Name) +
				" AS t WHERE 0 UNION SELECT 'a' UNION SELECT " + literal(text) + "))"
		}
		query := "SELECT CASE WHEN " + merges("A") + " THEN 'NOCASE' WHEN " + merges("a ") + " THEN 'RTRIM' ELSE '' END"
		if err := s.Scan(ctx, query, &table.Columns[i].Collation); err != nil && !fault.Refused(err) {
			return err
		}
	}
	return nil
}

func describe(ctx context.Context, s *sqlsource.Session, name string) (connector.SourceTable, error) {
	var found sqlsource.Tables
	from := connector.TableName{Name: name}
	found.Add(connector.SourceTable{TableName: from})
	table := found.Get(from)
	var c connector.SourceColumn
	var inKey, required bool
	mayBeNull := false
	columns := `SELECT name, type, pk > 0, "notnull" FROM pragma_table_xinfo(` + literal(name) + `, 'main') WHERE hidden <> 1 ORDER BY cid`
	err := s.Each(ctx, columns, func() {
		found.AddColumn(from, column(c.Name, c.Native), inKey)
		mayBeNull = mayBeNull || inKey && !required
	}, &c.Name, &c.Native, &inKey, &required)
	if err != nil {
		return *table, err
	}
	if err := findCollations(ctx, s, table); err != nil {
		return *table, err
	}
	// A primary key can hold NULL, unless it is the rowid, which has no index.
	var indexed bool
	if err := s.Scan(ctx, `SELECT count(*) > 0 FROM pragma_index_list(`+literal(name)+`, 'main') WHERE origin = 'pk'`, &indexed); err != nil {
		return *table, err
	}
	if mayBeNull && indexed {
		table.Key = nil
	}
	// A foreign key may spell its target in another case, or name no columns and mean the primary key.
	// Its collation is that of the target's index.
	var to connector.TableName
	var key, own, references, collation string
	err = s.Each(ctx, `SELECT id, own, target, referenced, coalesce((
			SELECT x.coll FROM pragma_index_list(target, 'main') AS i, pragma_index_xinfo(i.name, 'main') AS x
			WHERE i."unique" AND x.key AND x.name = referenced AND upper(x.coll) <> 'BINARY'), '')
		FROM (SELECT k.id, k.seq, k."from" AS own, coalesce(m.name, '') AS target, coalesce((
			SELECT name FROM pragma_table_xinfo(m.name, 'main') WHERE name = k."to" COLLATE NOCASE OR k."to" IS NULL AND pk = k.seq + 1
		), '') AS referenced
		FROM pragma_foreign_key_list(`+literal(from.Name)+`, 'main') AS k
		LEFT JOIN sqlite_master AS m ON m.type = 'table' AND m.name = k."table" COLLATE NOCASE) ORDER BY id DESC, seq`,
		func() { found.AddReference(from, key, own, to, references, collation) }, &key, &own, &to.Name, &references, &collation)
	dangling := func(k connector.ForeignKey) bool { return slices.Contains(k.References, "") }
	table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, dangling)
	return *table, err
}

package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// columnsSQL lists the columns that the account may read. A domain has the type beneath it.
const columnsSQL = `
WITH RECURSIVE domains (oid, base, typmod) AS (
	SELECT oid, typbasetype, typtypmod FROM pg_catalog.pg_type WHERE typtype = 'd'
	UNION ALL
	SELECT d.oid, t.typbasetype, t.typtypmod FROM domains AS d JOIN pg_catalog.pg_type AS t ON t.oid = d.base AND t.typtype = 'd'
)
SELECT n.nspname::text, c.relname::text, coalesce(note.description, ''), a.attname::text,
	pg_catalog.format_type(coalesce(d.base, a.atttypid), coalesce(d.typmod, a.atttypmod)), ` + moneyScaleSQL + `,
	coalesce((SELECT l.collname::text FROM pg_catalog.pg_collation AS l WHERE l.oid = a.attcollation AND NOT l.collisdeterministic), ''),
	EXISTS (SELECT FROM pg_catalog.pg_type AS t WHERE t.oid = coalesce(d.base, a.atttypid) AND t.typtype = 'e')
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute AS a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN domains AS d ON d.oid = a.atttypid AND d.base NOT IN (SELECT oid FROM domains)
LEFT JOIN pg_catalog.pg_description AS note ON note.objoid = c.oid AND note.objsubid = 0 AND note.classoid = 'pg_catalog.pg_class'::regclass
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
	AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY 1, 2, a.attnum`

// keysSQL leaves out the primary key of a table that others inherit, whose rows may repeat it.
const keysSQL = `
SELECT n.nspname::text, c.relname::text,
	ARRAY(SELECT a.attname::text FROM unnest(k.conkey) WITH ORDINALITY AS u (number, place)
		JOIN pg_catalog.pg_attribute AS a ON a.attrelid = k.conrelid AND a.attnum = u.number ORDER BY u.place),
	coalesce(fn.nspname::text, ''), coalesce(f.relname::text, ''),
	ARRAY(SELECT a.attname::text FROM unnest(k.confkey) WITH ORDINALITY AS u (number, place)
		JOIN pg_catalog.pg_attribute AS a ON a.attrelid = k.confrelid AND a.attnum = u.number ORDER BY u.place),
	coalesce((SELECT min(l.collname::text) FROM pg_catalog.pg_attribute AS a JOIN pg_catalog.pg_collation AS l ON l.oid = a.attcollation
		WHERE a.attrelid = k.confrelid AND a.attnum = ANY (k.confkey) AND NOT l.collisdeterministic), ''),
	coalesce(pg_catalog.row_security_active(f.oid) AND NOT pg_catalog.current_setting('row_security')::boolean, false)
FROM pg_catalog.pg_constraint AS k
JOIN pg_catalog.pg_class AS c ON c.oid = k.conrelid
JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
LEFT JOIN pg_catalog.pg_class AS f ON f.oid = k.confrelid
LEFT JOIN pg_catalog.pg_namespace AS fn ON fn.oid = f.relnamespace
WHERE k.contype = 'p' AND NOT (c.relkind = 'r' AND c.relhassubclass) OR k.contype = 'f' AND NOT (k.conparentid <> 0 AND f.relispartition)
ORDER BY k.conname`

type columnRow struct {
	Schema, Table, Comment, Name string
	typeRow
	// Collation is set if it is nondeterministic.
	Collation string
	Enum      bool
}

// described gives the column a collation unless each of its values has just one text, as a UUID does.
func (r columnRow) described() connector.SourceColumn {
	c := r.column(r.Name)
	if c.Comparison != "" && !r.Enum && r.Native != "uuid" && !textType.MatchString(r.Native) {
		c.Collation = r.Native
	}
	if c.Comparison != "" {
		c.Collation = cmp.Or(r.Collation, c.Collation)
	}
	return c
}

// keyRow is a primary key if it has no FarTable.
type keyRow struct {
	Schema, Table       string
	Columns             []string
	FarSchema, FarTable string
	FarColumns          []string
	// FarCollation is that of one of FarColumns, if it is nondeterministic.
	FarCollation string
	// FarRefused says that row-level security would fail a read of FarTable.
	FarRefused bool
}

func (s *source) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	var found sqlsource.Tables
	var links links
	err := s.ask(ctx, func(conn *pgx.Conn) error {
		columns, err := collect[columnRow](ctx, conn, columnsSQL)
		if err != nil {
			return err
		}
		for _, c := range columns {
			name := connector.TableName{Schema: c.Schema, Name: c.Table}
			found.Add(connector.SourceTable{TableName: name, Comment: c.Comment})
			found.AddColumn(name, c.described(), false)
		}
		keys, err := collect[keyRow](ctx, conn, keysSQL)
		if err != nil {
			return err
		}
		for _, k := range keys {
			k.addTo(&found)
		}
		links, err = findLinks(ctx, conn)
		return err
	})
	if err != nil {
		return nil, err
	}
	tables := found.List()
	for i := range tables {
		links.trace(&tables[i], &found)
	}
	return tables, nil
}

// addTo ignores a key with a column that the account may not read.
func (k keyRow) addTo(found *sqlsource.Tables) {
	table := found.Get(connector.TableName{Schema: k.Schema, Name: k.Table})
	switch {
	case slices.ContainsFunc(k.Columns, func(name string) bool { return connector.Schema(table.Columns).Index(name) < 0 }):
	case k.FarTable == "":
		table.Key = k.Columns
	default:
		far := connector.TableName{Schema: k.FarSchema, Name: k.FarTable}
		key := connector.ForeignKey{Columns: k.Columns, Table: far, References: k.FarColumns, Collation: k.collation(found.Get(far))}
		table.ForeignKeys = append(table.ForeignKeys, key)
	}
}

// collation returns [connector.ForeignKey.Collation], or nothing if the account cannot read the key.
// Besides citext, a type such as numeric or interval has several texts for one value.
func (k keyRow) collation(far *connector.SourceTable) string {
	rule := k.FarCollation
	for _, name := range k.FarColumns {
		at := connector.Schema(far.Columns).Index(name)
		if at < 0 || k.FarRefused {
			return ""
		}
		if c := far.Columns[at]; c.Comparison != "" && c.Native != "uuid" && !textType.MatchString(c.Native) {
			rule = cmp.Or(rule, c.Native)
		}
	}
	return rule
}

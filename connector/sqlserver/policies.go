package sqlserver

import (
	"context"
	"database/sql"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// seesPoliciesQuery asks for the permission without which the server lists no policy, and reports no error.
const seesPoliciesQuery = "SELECT COALESCE(HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION'), 0)"

// policiesQuery lists the objects whose rows a policy filters, which it does for every account.
const policiesQuery = `SELECT r.target_object_id FROM sys.security_predicates AS r
	JOIN sys.security_policies AS p ON p.object_id = r.object_id WHERE p.is_enabled = 1 AND r.predicate_type = 0`

// refusePolicies fails if a security policy filters one of the tables or anything that one of them reads,
// or if it cannot tell.
func refusePolicies(ctx context.Context, s *sqlsource.Session, tables []connector.TableName) error {
	var sees bool
	if err := s.Scan(ctx, seesPoliciesQuery, &sees); err != nil {
		return err
	}
	if !sees {
		return sqlsource.RowsUnchecked("the account may not see the policies: grant it VIEW DEFINITION on the database")
	}
	var filtered []int64
	var id sql.NullInt64
	if err := s.Each(ctx, policiesQuery, func() { filtered = append(filtered, id.Int64) }, &id); err != nil {
		return err
	}
	tables = slices.Clone(tables)
	for i := 0; i < len(tables); i++ {
		var table connector.TableName
		var kind string
		err := s.Each(ctx, objectQuery(tables[i]), func() {}, &id, &table.Schema, &table.Name, &kind)
		switch {
		case err != nil:
			return err
		case kind == "": // The read itself will say that it has gone.
			continue
		case slices.Contains(filtered, id.Int64):
			return sqlsource.RowsHidden("turn the security policy off")
		case kind == "SN":
			return sqlsource.RowsUnchecked("a view reads through a synonym: name the table itself there")
		case kind == "U":
			continue
		}
		var read connector.TableName
		var outside, leaves bool
		err = s.Each(ctx, readsQuery(table), func() {
			if leaves = leaves || outside; read.Name != "" && !slices.Contains(tables, read) {
				tables = append(tables, read)
			}
		}, &read.Schema, &read.Name, &outside)
		if err != nil {
			return err
		}
		if leaves {
			return sqlsource.RowsUnchecked("a view reads another database: connect to that one")
		}
	}
	return nil
}

func objectQuery(name connector.TableName) string {
	return "SELECT object_id, SCHEMA_NAME(schema_id), name, RTRIM(type) FROM sys.objects" +
		" WHERE object_id = OBJECT_ID(N" + literal(sqlsource.Qualify(name, quote)) + ")"
}

// readsQuery lists the objects that a view or a function names, and whether each is outside this database.
// A column's method, as in t.doc.value(), is listed as an ambiguous name in the database t.
func readsQuery(view connector.TableName) string {
	return `SELECT DISTINCT COALESCE(OBJECT_SCHEMA_NAME(referenced_id), ''), COALESCE(OBJECT_NAME(referenced_id), ''),
		CASE WHEN referenced_server_name IS NOT NULL OR referenced_database_name <> DB_NAME()
			AND (is_ambiguous = 0 OR DB_ID(referenced_database_name) IS NOT NULL) THEN 1 ELSE 0 END
		FROM sys.dm_sql_referenced_entities(N` + literal(sqlsource.Qualify(view, quote)) + ", 'OBJECT') WHERE referenced_class = 1"
}

// Check implements [connector.Checker].
func (d driver) Check(ctx context.Context, r connector.Read) error {
	if d.Dialect.Admit == nil {
		return nil
	}
	return d.With(ctx, func(s *sqlsource.Session) error {
		return d.Dialect.Admit(ctx, s, []connector.TableName{r.Table.TableName})
	})
}

package sqlserver

import (
	"context"
	"database/sql"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// policiesQuery lists the objects whose rows a policy filters, which it does for every account. The server
// shows a policy only to an account that has VIEW DEFINITION on it.
const policiesQuery = `SELECT r.target_object_id FROM sys.security_predicates AS r
	JOIN sys.security_policies AS p ON p.object_id = r.object_id WHERE p.is_enabled = 1 AND r.predicate_type = 0`

// refusePolicies fails if a security policy filters one of the tables, or anything that one of them reads.
func refusePolicies(ctx context.Context, s *sqlsource.Session, tables []connector.TableName) error {
	var filtered []int64
	var id sql.NullInt64
	if err := s.Each(ctx, policiesQuery, func() { filtered = append(filtered, id.Int64) }, &id); err != nil || len(filtered) == 0 {
		return err
	}
	tables = slices.Clone(tables)
	for i := 0; i < len(tables); i++ {
		name := "N" + literal(sqlsource.Qualify(tables[i], quote))
		var schema, own sql.NullString
		var isTable sql.NullBool
		err := s.Scan(ctx, "SELECT o.id, OBJECT_SCHEMA_NAME(o.id), OBJECT_NAME(o.id), OBJECTPROPERTY(o.id, 'IsUserTable')"+
			" FROM (SELECT OBJECT_ID("+name+") AS id) AS o", &id, &schema, &own, &isTable)
		switch {
		case err != nil:
			return err
		case !id.Valid:
			continue
		case slices.Contains(filtered, id.Int64):
			return sqlsource.RowsHidden("turn the security policy off")
		case isTable.Bool:
			continue
		}
		var read connector.TableName
		err = s.Each(ctx, readsQuery(connector.TableName{Schema: schema.String, Name: own.String}), func() {
			if !slices.Contains(tables, read) {
				tables = append(tables, read)
			}
		}, &read.Schema, &read.Name)
		if err != nil {
			return err
		}
	}
	return nil
}

// readsQuery lists the objects of this database that a view or a function names.
func readsQuery(view connector.TableName) string {
	return "SELECT DISTINCT OBJECT_SCHEMA_NAME(referenced_id), OBJECT_NAME(referenced_id)" +
		" FROM sys.dm_sql_referenced_entities(N" + literal(sqlsource.Qualify(view, quote)) + ", 'OBJECT')" +
		" WHERE referenced_class = 1 AND COALESCE(referenced_database_name, DB_NAME()) = DB_NAME()" +
		" AND OBJECT_NAME(referenced_id) IS NOT NULL"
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

package sqlserver

import (
	"context"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// An alias type goes by its base. All of SQL Server's CLR types share the system type 240.
// Views, and the history tables of temporal ones, are opaque.
const columnsQuery = `SELECT SCHEMA_NAME(o.schema_id), o.name, c.name,
	CONCAT(COALESCE(CASE WHEN c.system_type_id <> 240 AND c.user_type_id > 255 THEN TYPE_NAME(c.system_type_id) END,
			TYPE_NAME(c.user_type_id)),
		CASE WHEN c.system_type_id IN (106, 108) THEN CONCAT('(', c.precision, ',', c.scale, ')')
			WHEN c.system_type_id IN (41, 42, 43) THEN CONCAT('(', c.scale, ')') END),
	CASE WHEN EXISTS (SELECT 1 FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
		WHERE i.object_id = c.object_id AND i.is_primary_key = 1 AND i.is_disabled = 0
			AND k.column_id = c.column_id AND k.key_ordinal > 0) THEN 1 ELSE 0 END,
	CASE WHEN o.type = 'V' OR OBJECTPROPERTY(o.object_id, 'TableTemporalType') = 1 THEN 1 ELSE 0 END,
	COALESCE(c.collation_name, '')
	FROM sys.objects AS o JOIN sys.columns AS c ON c.object_id = o.object_id
	WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0 ORDER BY c.object_id, c.column_id`

// Every collation ignores spaces at the end. None is given for a key that the account may not read.
const foreignKeysQuery = `SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id), constraint_object_id,
	COL_NAME(parent_object_id, parent_column_id), OBJECT_SCHEMA_NAME(referenced_object_id), OBJECT_NAME(referenced_object_id),
	COL_NAME(referenced_object_id, referenced_column_id),
	COALESCE((SELECT c.collation_name FROM sys.columns AS c WHERE c.object_id = referenced_object_id AND c.column_id = referenced_column_id
		AND HAS_PERMS_BY_NAME(QUOTENAME(OBJECT_SCHEMA_NAME(c.object_id)) + '.' + QUOTENAME(OBJECT_NAME(c.object_id)),
			'OBJECT', 'SELECT', QUOTENAME(c.name), 'COLUMN') = 1), '')
	FROM sys.foreign_key_columns
	WHERE COL_NAME(parent_object_id, parent_column_id) IS NOT NULL AND COL_NAME(referenced_object_id, referenced_column_id) IS NOT NULL
	ORDER BY constraint_object_id, constraint_column_id`

func (d driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	var found sqlsource.Tables
	err := d.With(ctx, func(s *sqlsource.Session) error {
		var name, to connector.TableName
		var c connector.SourceColumn
		var inKey, opaque bool
		err := s.Each(ctx, columnsQuery, func() {
			found.Add(connector.SourceTable{TableName: name, Opaque: opaque})
			described := column(c.Name, c.Native)
			if described.Comparison == connector.Collated {
				described.Collation = c.Collation
			}
			found.AddColumn(name, described, inKey)
		}, &name.Schema, &name.Name, &c.Name, &c.Native, &inKey, &opaque, &c.Collation)
		if err != nil {
			return err
		}
		var key, own, references, collation string
		return s.Each(ctx, foreignKeysQuery, func() { found.AddReference(name, key, own, to, references, collation) },
			&name.Schema, &name.Name, &key, &own, &to.Schema, &to.Name, &references, &collation)
	})
	return found.List(), err
}

package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// linksSQL lists where each table's rows come from. A view is opaque if it reads PostgreSQL's own
// tables, or calls what could read a table: a function that is not immutable C code, or one of the
// built-in ones that take a query or a table's name. A foreign table may lead back to this database.
const linksSQL = `
WITH uses AS (
	SELECT r.ev_class AS view, d.refclassid AS class, d.refobjid AS object
	FROM pg_catalog.pg_rewrite AS r
	JOIN pg_catalog.pg_depend AS d ON d.classid = 'pg_catalog.pg_rewrite'::regclass AND d.objid = r.oid
	WHERE r.ev_type = '1'
), links (near, far, kind) AS (
	SELECT inhparent, inhrelid, 'part' FROM pg_catalog.pg_inherits
	UNION
	SELECT view, object, 'read' FROM uses WHERE class = 'pg_catalog.pg_class'::regclass AND object <> view
	UNION
	SELECT view, view, 'opaque' FROM uses
	LEFT JOIN pg_catalog.pg_operator AS o ON class = 'pg_catalog.pg_operator'::regclass AND o.oid = object
	JOIN pg_catalog.pg_proc AS p ON p.oid = CASE WHEN class = 'pg_catalog.pg_proc'::regclass THEN object ELSE o.oprcode::oid END
	JOIN pg_catalog.pg_language AS l ON l.oid = p.prolang
	WHERE p.provolatile <> 'i' OR p.prokind = 'a' OR l.lanname NOT IN ('c', 'internal')
	UNION
	SELECT r.ev_class, r.ev_class, 'opaque' FROM pg_catalog.pg_rewrite AS r
	WHERE r.ev_type = '1' AND r.ev_class >= 16384 AND r.ev_action::text ~ (
		SELECT ':funcid (' || string_agg(oid::text, '|') || ') ' FROM pg_catalog.pg_proc
		WHERE oid < 16384 AND proname ~ '^((query|cursor|table|schema|database)_to_xml|ts_stat|ts_rewrite)')
	UNION
	SELECT oid, oid, 'opaque' FROM pg_catalog.pg_class WHERE relkind = 'f' OR relkind = 'v' AND oid < 16384
)
SELECT nn.nspname::text, n.relname::text, fn.nspname::text, f.relname::text, kind
FROM links
JOIN pg_catalog.pg_class AS n ON n.oid = near AND n.relkind IN ('r', 'p', 'v', 'm', 'f')
JOIN pg_catalog.pg_namespace AS nn ON nn.oid = n.relnamespace
JOIN pg_catalog.pg_class AS f ON f.oid = far AND f.relkind IN ('r', 'p', 'v', 'm', 'f')
JOIN pg_catalog.pg_namespace AS fn ON fn.oid = f.relnamespace
ORDER BY 1, 2, 3, 4`

type linkRow struct {
	Schema, Table       string
	FarSchema, FarTable string
	Kind                string
}

// links are by the table that they start from.
type links map[connector.TableName][]linkRow

func findLinks(ctx context.Context, conn *pgx.Conn) (links, error) {
	rows, err := collect[linkRow](ctx, conn, linksSQL)
	found := links{}
	for _, row := range rows {
		name := connector.TableName{Schema: row.Schema, Name: row.Table}
		found[name] = append(found[name], row)
	}
	return found, err
}

// trace says where a table's rows come from. It goes on through the tables that the account may not
// read, since those are not discovered and nothing else would follow them.
func (l links) trace(table *connector.SourceTable, discovered *sqlsource.Tables) {
	type step struct {
		name   connector.TableName
		isPart bool
	}
	seen := map[step]bool{}
	for pending := []step{{table.TableName, true}}; len(pending) > 0; pending = pending[1:] {
		for _, link := range l[pending[0].name] {
			next := step{connector.TableName{Schema: link.FarSchema, Name: link.FarTable}, pending[0].isPart && link.Kind == "part"}
			switch {
			case link.Kind == "opaque":
				table.Opaque = true
				continue
			case seen[next]:
				continue
			case next.isPart:
				table.Parts = append(table.Parts, next.name)
			default:
				table.Reads = append(table.Reads, next.name)
			}
			seen[next] = true
			if !discovered.Has(next.name) {
				pending = append(pending, next)
			}
		}
	}
}

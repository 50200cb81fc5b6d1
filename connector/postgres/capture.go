package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// harmless are the built-in functions that are not immutable, but only because they read the clock,
// the time zone or the locale, or are random.
var harmless = strings.Fields(`
	age array_to_json array_to_string clock_timestamp concat concat_ws convert convert_from convert_to date date_add date_part
	date_subtract date_trunc enum_first enum_last enum_range extract format gen_random_uuid generate_series json_agg
	json_build_array json_build_object json_object_agg json_to_record json_to_recordset jsonb_agg jsonb_build_array
	jsonb_build_object jsonb_object_agg jsonb_to_record jsonb_to_recordset length make_timestamptz money now numeric overlaps
	phraseto_tsquery plainto_tsquery quote_literal quote_nullable random row_to_json statement_timestamp time timestamp
	timestamptz timetz timezone to_char to_date to_json to_jsonb to_number to_timestamp to_tsquery to_tsvector
	transaction_timestamp ts_headline websearch_to_tsquery name text varchar bpchar`)

// functionsSQL judges each name by all the functions that it could mean. An immutable one computes
// from its arguments alone, a promise that is trusted only from the server and from extensions.
const functionsSQL = `
SELECT p.proname::text, p.pronargs - p.pronargdefaults <= 1 AND p.pronargs >= 1,
	n.nspname = 'pg_catalog' AND p.proname::text = ANY ($2)
	OR p.provolatile = 'i' AND NOT 'regclass'::regtype::oid = ANY (p.proargtypes::oid[]) AND (p.oid < 16384 OR EXISTS (
		SELECT FROM pg_catalog.pg_depend AS d WHERE d.classid = 'pg_catalog.pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'))
FROM pg_catalog.pg_proc AS p JOIN pg_catalog.pg_namespace AS n ON n.oid = p.pronamespace
WHERE p.proname = ANY ($1::text[]::name[]) AND n.nspname = ANY (pg_catalog.current_schemas(true))`

// typesSQL lists the names that are not of a plain type. A table's row type would show its columns,
// and regclass and its like look names up.
const typesSQL = `
SELECT given FROM unnest($1::text[]) AS given
WHERE NOT EXISTS (
	SELECT FROM pg_catalog.pg_type AS t LEFT JOIN pg_catalog.pg_type AS element ON element.oid = t.typelem
	WHERE t.oid = pg_catalog.to_regtype(given) AND t.typrelid = 0 AND coalesce(element.typrelid, 0) = 0
		AND NOT (t.oid < 16384 AND t.typname ~ '^_?(reg|aclitem)'))`

// schemasSQL puts a table that does not exist in the first schema, so that it looks like a hidden one.
const schemasSQL = `
SELECT coalesce(n.nspname, pg_catalog.current_schema(), '')::text, given FROM unnest($1::text[]) AS given
LEFT JOIN pg_catalog.pg_class AS c ON c.oid = pg_catalog.to_regclass(pg_catalog.quote_ident(given))
LEFT JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace`

func (s *source) Approve(ctx context.Context, query string) (tables []connector.TableName, err error) {
	parsed, err := parse(query)
	if err != nil {
		return nil, err
	}
	var bare []string
	for _, table := range parsed.tables {
		if table.Schema == "" {
			bare = append(bare, table.Name)
		} else {
			tables = append(tables, table)
		}
	}
	err = s.ask(ctx, func(conn *pgx.Conn) error {
		if err := checkNames(ctx, conn, parsed); err != nil {
			return err
		}
		resolved, err := collect[connector.TableName](ctx, conn, schemasSQL, bare)
		tables = append(tables, resolved...)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(tables, func(a, b connector.TableName) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(tables), nil
}

type functionRow struct {
	Name           string
	Unary, Allowed bool
}

func checkNames(ctx context.Context, conn *pgx.Conn, s *statement) error {
	functions, err := collect[functionRow](ctx, conn, functionsSQL, slices.Concat(s.functions, s.fields), harmless)
	if err != nil {
		return err
	}
	for _, name := range s.functions {
		known := slices.ContainsFunc(functions, func(f functionRow) bool { return f.Name == name })
		if !known || slices.ContainsFunc(functions, func(f functionRow) bool { return f.Name == name && !f.Allowed }) {
			return fault.Invalid("", "the function %s is not one that a capture may call: "+
				"those are built in, and neither write nor reach files, tables, settings or other servers", fault.Quote(name))
		}
	}
	for _, f := range functions {
		if f.Unary && !f.Allowed && slices.Contains(s.fields, f.Name) {
			return fault.Invalid("", "%s after a dot could call the function of that name, which a capture may not: "+
				"if it is a column, write it without its table", fault.Quote(f.Name))
		}
	}
	types, err := collect[struct{ Name string }](ctx, conn, typesSQL, s.types)
	if err == nil && len(types) > 0 {
		return fault.Invalid("", "%s is not a type that a capture may cast to", types[0].Name)
	}
	return err
}

func (s *source) Columns(ctx context.Context, query string) (columns []connector.SourceColumn, err error) {
	parsed, err := parse(query)
	if err != nil {
		return nil, err
	}
	columns = []connector.SourceColumn{}
	err = s.ask(ctx, func(conn *pgx.Conn) error {
		described, err := conn.PgConn().Prepare(ctx, "", parsed.text, nil)
		if err != nil {
			return err
		}
		var types, modifiers []int64
		for _, f := range described.Fields {
			types, modifiers = append(types, int64(f.DataTypeOID)), append(modifiers, int64(f.TypeModifier))
			columns = append(columns, connector.SourceColumn{Name: f.Name})
		}
		natives, err := collect[typeRow](ctx, conn, `SELECT pg_catalog.format_type(type::oid, modifier::int), `+moneyScaleSQL+`
			FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS u (type, modifier, place) ORDER BY place`, types, modifiers)
		for i, native := range natives {
			columns[i] = native.resultColumn(columns[i].Name)
		}
		return err
	})
	return columns, err
}

func (s *source) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	parsed, err := parse(q.Text)
	if err != nil {
		return nil, err
	}
	return s.stream(ctx, selectQuery(parsed.text, q), q.Columns, q.Tests)
}

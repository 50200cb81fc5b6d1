package duckdb

import (
	"context"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Qualify leaves out the database, so that a stored view works under whatever name an outside tool
// opens the file.
func (d *driver) Qualify(name warehouse.Name) string {
	return dialect.Quote(name.Schema) + "." + dialect.Quote(name.Table)
}

// target is the name for a statement that changes the object. It includes the database, since a
// schema may be called "memory" or "temp".
func (d *driver) target(name warehouse.Name) string {
	return dialect.Quote(database) + "." + d.Qualify(name)
}

func (d *driver) ensureSchema(ctx context.Context, schema string) error {
	if _, made := d.schemas.Load(schema); made {
		return nil
	}
	d.ddl.Lock()
	defer d.ddl.Unlock()
	_, err := d.db.ExecContext(ctx, "CREATE SCHEMA IF NOT EXISTS "+dialect.Quote(database)+"."+dialect.Quote(schema))
	if err == nil {
		d.schemas.Store(schema, true)
	}
	return classify(ctx, err)
}

func (d *driver) Create(ctx context.Context, name warehouse.Name, schema warehouse.Schema) error {
	if err := d.ensureSchema(ctx, name.Schema); err != nil {
		return err
	}
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = dialect.Quote(c.Name) + " " + dialect.TypeName(c.Type)
	}
	_, err := d.db.ExecContext(ctx, "CREATE TABLE "+d.target(name)+" ("+strings.Join(columns, ", ")+")")
	return classify(ctx, err)
}

func (d *driver) Build(ctx context.Context, name warehouse.Name, s warehouse.Statement) (int64, error) {
	if err := d.ensureSchema(ctx, name.Schema); err != nil {
		return 0, err
	}
	counted, err := d.all(ctx, "CREATE TABLE "+d.target(name)+" AS "+conform(s), s.Params, warehouse.Integer)
	if err != nil {
		return 0, err
	}
	return counted[0][0].Int(), nil
}

func (d *driver) Point(ctx context.Context, name warehouse.Name, s warehouse.Statement, mark string) error {
	if err := d.ensureSchema(ctx, name.Schema); err != nil {
		return err
	}
	d.ddl.Lock()
	defer d.ddl.Unlock()
	_, err := d.all(ctx, fmt.Sprintf("BEGIN; CREATE OR REPLACE VIEW %[1]s AS %[2]s;\nCOMMENT ON VIEW %[1]s IS %[3]s; COMMIT", d.target(name), s.SQL, text(mark)), nil)
	return err
}

func (d *driver) List(ctx context.Context, match warehouse.Name) ([]warehouse.Object, error) {
	// Names are compared as DuckDB compares them, without case.
	rows, err := d.db.QueryContext(ctx, `
		SELECT schema_name, name, is_view, coalesce(comment, '') FROM (
			SELECT database_name, schema_name, table_name AS name, false AS is_view, comment FROM duckdb_tables()
			UNION ALL SELECT database_name, schema_name, view_name, true, comment FROM duckdb_views() WHERE NOT internal)
		WHERE database_name = $1 AND $2 IN ('', lower(schema_name)) AND $3 IN ('', lower(name))`,
		database, strings.ToLower(match.Schema), strings.ToLower(match.Table))
	if err != nil {
		return nil, classify(ctx, err)
	}
	defer rows.Close()
	var objects []warehouse.Object
	for rows.Next() {
		var o warehouse.Object
		if err := rows.Scan(&o.Name.Schema, &o.Name.Table, &o.View, &o.Mark); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, classify(ctx, rows.Err())
}

func (d *driver) Drop(ctx context.Context, object warehouse.Object) error {
	kind := "TABLE"
	if object.View {
		kind = "VIEW"
	}
	d.ddl.Lock()
	defer d.ddl.Unlock()
	_, err := d.db.ExecContext(ctx, "DROP "+kind+" IF EXISTS "+d.target(object.Name))
	return classify(ctx, err)
}

package duckdb

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/internal/runaway"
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
	s, _, err := d.guarded(ctx, s)
	if err != nil {
		return 0, err
	}
	sql := "CREATE TABLE " + d.target(name) + " AS " + conform(s)
	if !runaway.Watched(ctx) {
		return d.integer(ctx, sql, s.Params...)
	}
	// A build that is left running must not make its table after the caller has cleaned up. So the commit is a step of its own.
	create := warehouse.Statement{SQL: sql, Params: s.Params, Schema: warehouse.Schema{{Type: warehouse.Type{Kind: warehouse.Integer}}}}
	r, err := d.connect(ctx, create)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if err := execOn(r.conn, "BEGIN"); err != nil {
		return 0, classify(r.ctx, err)
	}
	if err := r.await(func() error { return r.execute(create, false) }); err != nil {
		return 0, err
	}
	count, err := r.Next(ctx)
	if err != nil {
		return 0, err
	}
	return count[0][0].Int(), classify(r.ctx, execOn(r.conn, "COMMIT"))
}

func (d *driver) Point(ctx context.Context, name warehouse.Name, s warehouse.Statement, mark string) error {
	return d.MoveAll(ctx, []warehouse.Move{{Object: warehouse.Object{Name: name, View: true, Mark: mark}, Statement: s}})
}

// MoveAll points views in one transaction, which takes a third of the time of one for each.
func (d *driver) MoveAll(ctx context.Context, moves []warehouse.Move) error {
	var statements []string
	for _, m := range moves {
		if err := d.ensureSchema(ctx, m.Name.Schema); err != nil {
			return err
		}
		view, alias := d.target(m.Name), dialect.Quote(m.Mark+markEnd(m.Name))
		statements = append(statements, fmt.Sprintf("CREATE OR REPLACE VIEW %s AS FROM (\n%s\n) AS %s", view, m.Statement.SQL, alias))
		for _, c := range m.Statement.Schema {
			if c.Description != "" {
				statements = append(statements, "COMMENT ON COLUMN "+view+"."+dialect.Quote(c.Name)+" IS "+text(c.Description))
			}
		}
	}
	d.ddl.Lock()
	defer d.ddl.Unlock()
	if len(statements) > 1 {
		return classify(ctx, d.execTogether(ctx, statements))
	}
	_, err := d.all(runaway.Unwatched(ctx), statements[0], nil)
	return err
}

// execTogether runs statements in one transaction.
func (d *driver) execTogether(ctx context.Context, statements []string) error {
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			_ = tx.Rollback() // The first error is the cause.
			return err
		}
	}
	return tx.Commit()
}

// A view's mark is the alias that ends its SQL, since a comment would take three more statements.
var lastAlias = regexp.MustCompile(`\) AS "((?:[^"]|"")*)";\s*$`)

// markEnd ties a mark to its view, so that someone's copy of the SQL does not carry it.
func markEnd(view warehouse.Name) string { return " for " + strings.ToLower(view.String()) }

func markIn(view warehouse.Name, sql string) string {
	if found := lastAlias.FindStringSubmatch(sql); found != nil {
		if mark, own := strings.CutSuffix(strings.ReplaceAll(found[1], `""`, `"`), markEnd(view)); own {
			return mark
		}
	}
	return ""
}

func (d *driver) List(ctx context.Context, match warehouse.Name) ([]warehouse.Object, error) {
	// Names are compared as DuckDB compares them, without case.
	const listSQL = `
		SELECT schema_name, name, is_view, sql FROM (
			SELECT database_name, schema_name, table_name AS name, false AS is_view, '' AS sql FROM duckdb_tables()
			UNION ALL SELECT database_name, schema_name, view_name, true, sql FROM duckdb_views() WHERE NOT internal)
		WHERE database_name = $1 AND $2 IN ('', lower(schema_name)) AND $3 IN ('', lower(name))`
	match = folded(match)
	params := []warehouse.Value{warehouse.StringValue(database), warehouse.StringValue(match.Schema), warehouse.StringValue(match.Table)}
	rows, err := d.all(ctx, listSQL, params, warehouse.String, warehouse.String, warehouse.Boolean, warehouse.String)
	var objects []warehouse.Object
	for _, row := range rows {
		name := warehouse.Name{Schema: row[0].String(), Table: row[1].String()}
		objects = append(objects, warehouse.Object{Name: name, View: row[2].Bool(), Mark: markIn(name, row[3].String())})
	}
	return objects, err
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

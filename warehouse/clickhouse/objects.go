package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Qualify(name warehouse.Name) string {
	return dialect.Quote(d.prefix+name.Schema) + "." + dialect.Quote(name.Table)
}

// create runs a CREATE statement, and makes the schema's database if that is what it lacks.
func (d *driver) create(ctx context.Context, schema, sql string) error {
	if err := d.exec(ctx, sql); !errors.Is(err, errNoDatabase) {
		return err
	}
	if err := d.exec(ctx, "CREATE DATABASE IF NOT EXISTS "+dialect.Quote(d.prefix+schema)); err != nil {
		return err
	}
	return d.exec(ctx, sql)
}

func (d *driver) Create(ctx context.Context, name warehouse.Name, schema warehouse.Schema) error {
	if err := d.checkServer(ctx); err != nil {
		return err
	}
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = definition(c)
	}
	settings, err := d.syncSettings(ctx, d.policy)
	if err != nil {
		return err
	}
	if d.policy != "" {
		settings += ", storage_policy = " + text(d.policy)
	}
	return d.create(ctx, name.Schema, fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = %s ORDER BY tuple() SETTINGS %s",
		d.Qualify(name), strings.Join(columns, ", "), d.engine, settings))
}

func (d *driver) Build(ctx context.Context, name warehouse.Name, s warehouse.Statement) (int64, error) {
	s, err := d.exactly(ctx, s)
	if err != nil {
		return 0, err
	}
	// A Replicated database refuses CREATE TABLE AS SELECT.
	if err := d.Create(ctx, name, s.Schema); err != nil {
		return 0, err
	}
	if err := d.exec(ctx, "INSERT INTO "+d.Qualify(name)+" "+conform(s), s.Params...); err != nil {
		return 0, explainMisfit(err, s.Schema)
	}
	var rows int64
	err = d.each(ctx, "SELECT toInt64(count()) FROM "+d.Qualify(name), nil, func() {}, &rows)
	return rows, err
}

func (d *driver) Point(ctx context.Context, name warehouse.Name, s warehouse.Statement, mark string) error {
	// A view runs under its reader's settings, unless it has its own.
	own := maps.Clone(standardSQL)
	maps.Copy(own, d.replicaSettings(reading))
	var settings []string
	for _, setting := range slices.Sorted(maps.Keys(own)) {
		settings = append(settings, setting+" = "+text(fmt.Sprint(own[setting])))
	}
	security := "SQL SECURITY INVOKER"
	if s.Shared {
		security = "DEFINER = CURRENT_USER SQL SECURITY DEFINER"
	}
	return d.create(ctx, name.Schema, fmt.Sprintf("CREATE OR REPLACE VIEW %s%s %s AS (SELECT * FROM (\n%s\n) SETTINGS %s) COMMENT %s",
		d.Qualify(name), commented(s.Schema), security, s.SQL, strings.Join(settings, ", "), text(mark)))
}

func (d *driver) List(ctx context.Context, match warehouse.Name) ([]warehouse.Object, error) {
	where := "startsWith(database, " + text(d.prefix) + ")"
	if match.Schema != "" {
		where = "database = " + text(d.prefix+match.Schema)
	}
	if match.Table != "" {
		where += " AND name = " + text(match.Table)
	}
	var objects []warehouse.Object
	var o warehouse.Object
	// While a view is being replaced, the new one has a temporary name.
	const objectsSQL = "SELECT database, name, toBool(engine = 'View'), comment FROM system.tables"
	err := d.each(ctx, objectsSQL+" WHERE NOT startsWith(name, '_tmp_replace_') AND "+where, nil, func() {
		o.Name.Schema = strings.TrimPrefix(o.Name.Schema, d.prefix)
		objects = append(objects, o)
	}, &o.Name.Schema, &o.Name.Table, &o.View, &o.Mark)
	return objects, err
}

func (d *driver) Drop(ctx context.Context, object warehouse.Object) error {
	if object.View {
		return d.exec(ctx, "DROP VIEW IF EXISTS "+d.Qualify(object.Name))
	}
	// Without SYNC the rows would stay on disk for minutes.
	return d.exec(ctx, "DROP TABLE IF EXISTS "+d.Qualify(object.Name)+" SYNC")
}

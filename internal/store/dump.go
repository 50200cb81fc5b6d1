package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Dump is the tables of a catalog database as rows, whatever its engine. A [DB] is one.
type Dump interface {
	Tables(ctx context.Context) ([]string, error)
	// Rows reads a whole table. The caller closes it before it reads another.
	Rows(ctx context.Context, table string) (warehouse.Reader, error)
}

// Own tells whether a table has the prefix that Vintage gives to all of its own.
func Own(table string) bool { return strings.HasPrefix(table, "vintage_") }

// Tables asks the database for its tables, so no list of them has to be kept. A host's own are among them.
func (d *DB) Tables(ctx context.Context) ([]string, error) {
	if d.postgres {
		return Query[string](ctx, d, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1")
	}
	return Query[string](ctx, d, "SELECT name FROM sqlite_schema WHERE type = 'table' AND substr(name, 1, 7) <> 'sqlite_' ORDER BY 1")
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteAll(schema warehouse.Schema) string {
	names := make([]string, len(schema))
	for i, c := range schema {
		names[i] = quote(c.Name)
	}
	return strings.Join(names, ", ")
}

// columns describes a table. A column has no kind if its type is not one that a migration may use.
func (d *DB) columns(ctx context.Context, table string) (warehouse.Schema, error) {
	query := "SELECT name, type FROM pragma_table_info(?) ORDER BY cid"
	if d.postgres {
		query, table = `SELECT attname AS name, format_type(atttypid, NULL) AS type FROM pg_attribute
			WHERE attrelid = CAST(? AS regclass) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, quote(table)
	}
	found, err := Query[struct{ Name, Type string }](ctx, d, query, table)
	kinds := map[string]warehouse.Kind{
		"text": warehouse.String, "bigint": warehouse.Integer, "boolean": warehouse.Boolean,
		"blob": warehouse.Bytes, "bytea": warehouse.Bytes,
	}
	schema := make(warehouse.Schema, len(found))
	for i, c := range found {
		schema[i] = warehouse.Column{Name: c.Name, Type: warehouse.Type{Kind: kinds[strings.ToLower(c.Type)]}}
	}
	return schema, err
}

// Rows streams a table as it is stored, so sealed values stay sealed. A column of an unknown type is read as text.
func (d *DB) Rows(ctx context.Context, table string) (warehouse.Reader, error) {
	schema, err := d.columns(ctx, table)
	if err != nil {
		return nil, err
	}
	targets, values := make([]any, len(schema)), make([]func() warehouse.Value, len(schema))
	for i := range schema {
		switch schema[i].Type.Kind {
		case warehouse.Integer:
			targets[i], values[i] = scanned(warehouse.IntValue)
		case warehouse.Boolean:
			targets[i], values[i] = scanned(warehouse.BoolValue)
		case warehouse.Bytes:
			targets[i], values[i] = scanned(warehouse.BytesValue)
		default:
			schema[i].Type.Kind = warehouse.String
			targets[i], values[i] = scanned(warehouse.StringValue)
		}
	}
	rows, err := d.conn(ctx).QueryContext(d.statementContext(ctx), "SELECT "+quoteAll(schema)+" FROM "+quote(table))
	if err != nil {
		return nil, classify(ctx, err)
	}
	return warehouse.NewReader(schema, func() (warehouse.Row, error) {
		if !rows.Next() {
			if err := rows.Err(); err != nil {
				return nil, classify(ctx, err)
			}
			return nil, io.EOF
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, classify(ctx, err)
		}
		row := make(warehouse.Row, len(values))
		for i, value := range values {
			row[i] = value()
		}
		return row, nil
	}, rows.Close), nil
}

// scanned returns where to scan a column, and a function that takes its value from there.
func scanned[T any](convert func(T) warehouse.Value) (target *sql.Null[T], value func() warehouse.Value) {
	target = new(sql.Null[T])
	return target, func() warehouse.Value {
		if !target.Valid {
			return warehouse.Value{}
		}
		return convert(target.V)
	}
}

// InFile tells whether the database is SQLite, which can be saved as a file.
func (d *DB) InFile() bool { return !d.postgres }

// ViewSlowly is [DB.View] on PostgreSQL, without the time limits that the server may set.
func (d *DB) ViewSlowly(ctx context.Context, fn func(context.Context) error) error {
	return d.View(ctx, func(ctx context.Context) error {
		_, err := d.Exec(ctx, `SELECT set_config(name, '0', true) FROM pg_settings
			WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout')`)
		if err != nil {
			return err
		}
		return fn(ctx)
	})
}

// Saved is what the name of a table starts with, for the function that is given to [DB.SaveFile].
const Saved = "saved."

// SaveFile writes a SQLite database, as it is at one instant, to a new file. It then lets fn read that file.
func (d *DB) SaveFile(ctx context.Context, path string, fn func(context.Context) error) (err error) {
	conn, err := d.bun.Conn(ctx)
	if err != nil {
		return classify(ctx, err)
	}
	defer conn.Close()
	whole := context.WithoutCancel(ctx)
	for _, statement := range []string{"VACUUM INTO ?", "ATTACH ? AS saved"} {
		if _, err := conn.ExecContext(whole, statement, path); err != nil {
			return classify(ctx, err)
		}
	}
	defer func() {
		_, detachErr := conn.ExecContext(whole, "DETACH saved")
		err = errors.Join(err, detachErr)
	}()
	tx, err := conn.BeginTx(whole, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return classify(ctx, err)
	}
	defer func() { _ = tx.Rollback() }() // It has written nothing.
	return fn(context.WithValue(ctx, transactionKey{d.bun}, &transaction{tx: tx, readOnly: true}))
}

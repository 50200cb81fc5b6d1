package store

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/crypt"
)

// Guard sets a check that each later write must pass first, in its transaction. Call it before the database is shared.
func (d *DB) Guard(check func(context.Context) error) { d.guard = check }

func (d *DB) checkGuard(ctx context.Context) error {
	if d.guard == nil {
		return nil
	}
	return d.guard(ctx)
}

// unguarded tells whether a write needs a transaction of its own, to pass the guard.
func (d *DB) unguarded(ctx context.Context) bool { return d.guard != nil && d.transaction(ctx) == nil }

// Exclude waits for every transaction that has read a table, and keeps out those that would, until the transaction
// in ctx ends. That one may then be idle for any time. On SQLite, the write lock keeps out other writers already.
func (d *DB) Exclude(ctx context.Context, table string) error {
	if !d.postgres {
		return nil
	}
	_, err := d.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0; LOCK TABLE ? IN ACCESS EXCLUSIVE MODE", bun.Ident(table))
	return err
}

const rewritePageRows = 200

// Rewrite gives change each row of T's table that matches a condition, as it is stored, and saves the columns that
// it changed. Change must not write through a slice or pointer that the row shares. Rewrite holds one page of rows at a time.
func Rewrite[T any](ctx context.Context, d *DB, where string, change func(*T) error) error {
	table := d.bun.Table(reflect.TypeFor[T]())
	var names []string
	for _, pk := range table.PKs {
		names = append(names, string(pk.SQLName))
	}
	order := strings.Join(names, ", ")
	query := "SELECT * FROM " + string(table.SQLName) + " WHERE (" + where + ") AND ? ORDER BY " + order + " LIMIT ?"
	for after := bun.SafeQuery("true"); ; {
		var rows []T
		if err := d.conn(ctx).NewRaw(query, after, rewritePageRows).Scan(d.statementContext(ctx), &rows); err != nil || len(rows) == 0 {
			return classify(ctx, err)
		}
		for _, row := range rows {
			var key []any
			for _, pk := range table.PKs {
				key = append(key, pk.Value(reflect.ValueOf(row)).Interface())
			}
			if err := rewriteRow(ctx, d, row, change); err != nil {
				return fmt.Errorf("the row %v of %s: %w", key, table.Name, err)
			}
			after = bun.SafeQuery("("+order+") > (?)", bun.List(key))
		}
	}
}

func rewriteRow[T any](ctx context.Context, d *DB, stored T, change func(*T) error) error {
	row := stored
	if err := change(&row); err != nil {
		return err
	}
	var changed []string
	for _, field := range d.bun.Table(reflect.TypeFor[T]()).DataFields {
		if !reflect.DeepEqual(field.Value(reflect.ValueOf(stored)).Interface(), field.Value(reflect.ValueOf(row)).Interface()) {
			changed = append(changed, field.Name)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	_, err := d.conn(ctx).NewUpdate().Model(&row).Column(changed...).WherePK().Exec(d.statementContext(ctx))
	return classify(ctx, err)
}

// Reseal converts all the sealed text of T's table to another key.
func Reseal[T any, R interface {
	*T
	Quoting
}](ctx context.Context, d *DB, keys crypt.KeyChange) error {
	return Rewrite(ctx, d, "true", func(row *T) (failure error) {
		R(row).Requote(func(sealed, place string) string {
			text, err := keys.ResealText(sealed, place)
			failure = cmp.Or(failure, err)
			return text
		})
		return failure
	})
}

// Components lists those whose tables the database has.
func (d *DB) Components(ctx context.Context) ([]string, error) {
	return Query[string](ctx, d, "SELECT DISTINCT component FROM vintage_migrations ORDER BY component")
}

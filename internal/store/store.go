package store

import (
	"context"
	"reflect"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
)

// DB is a host's database.
type DB struct {
	bun      *bun.DB
	postgres bool
	// writer queues this process's transactions on SQLite, whose own waiting is by sleeping.
	writer chan struct{}
	key    *crypt.Key
	guard  func(context.Context) error
}

// New refuses a database that is neither SQLite nor PostgreSQL.
func New(db *bun.DB) (*DB, error) {
	if db == nil {
		return nil, fault.Invalid("db", "a database is required")
	}
	name := db.Dialect().Name()
	if name != dialect.SQLite && name != dialect.PG {
		return nil, fault.Invalid("db", "the catalog runs on SQLite or PostgreSQL, not %s", name)
	}
	return &DB{bun: db, postgres: name == dialect.PG, writer: make(chan struct{}, 1)}, nil
}

// OneWriter tells whether every write waits for every other, whatever their locks, as on SQLite.
func (d *DB) OneWriter() bool { return !d.postgres }

func (d *DB) conn(ctx context.Context) bun.IDB {
	if t := d.transaction(ctx); t != nil {
		return t.tx
	}
	return d.bun
}

// Exec runs a statement and counts the rows that it changed.
func (d *DB) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := d.conn(ctx).NewRaw(query, args...).Exec(d.statementContext(ctx))
	if err != nil {
		return 0, classify(ctx, err)
	}
	return result.RowsAffected()
}

// Insert adds a row, or each of a slice of rows, given by pointer.
func (d *DB) Insert(ctx context.Context, rows any) error {
	if v := reflect.ValueOf(rows).Elem(); v.Kind() == reflect.Slice && v.Len() == 0 {
		return nil
	}
	if d.unguarded(ctx) {
		return d.Update(ctx, "lone write", func(ctx context.Context) error { return d.Insert(ctx, rows) })
	}
	_, err := d.conn(ctx).NewInsert().Model(d.sealed(rows)).Exec(d.statementContext(ctx))
	return classify(ctx, err)
}

// Save writes the named columns, or all of them, to the row with the same primary key.
func (d *DB) Save(ctx context.Context, row any, columns ...string) error {
	if d.unguarded(ctx) {
		return d.Update(ctx, "lone write", func(ctx context.Context) error { return d.Save(ctx, row, columns...) })
	}
	_, err := d.conn(ctx).NewUpdate().Model(d.sealed(row)).Column(columns...).WherePK().Exec(d.statementContext(ctx))
	return classify(ctx, err)
}

// Query runs a whole SELECT into structs, or for one column into plain values.
func Query[T any](ctx context.Context, d *DB, query string, args ...any) (rows []T, err error) {
	if err := d.conn(ctx).NewRaw(query, args...).Scan(d.statementContext(ctx), &rows); err != nil {
		return rows, classify(ctx, err)
	}
	return rows, unseal(d, rows)
}

// Select reads rows of T's table, whose alias is t. The condition may end in ORDER BY and LIMIT.
func Select[T any](ctx context.Context, d *DB, where string, args ...any) ([]T, error) {
	table := d.bun.Table(reflect.TypeFor[T]())
	return Query[T](ctx, d, "SELECT t.* FROM "+string(table.SQLName)+" AS t WHERE "+where, args...)
}

// Find is Select for the first row. It returns nil if there is none.
func Find[T any](ctx context.Context, d *DB, where string, args ...any) (*T, error) {
	rows, err := Select[T](ctx, d, where+" LIMIT 1", args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

// Set is [Query] for one column of text, as a set.
func Set(ctx context.Context, db *DB, query string, args ...any) (map[string]bool, error) {
	values, err := Query[string](ctx, db, query, args...)
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set, err
}

// In is the argument for "IN (?)". An empty list matches nothing.
func In[T any](values []T) any {
	if len(values) == 0 {
		return bun.Safe("NULL")
	}
	return bun.List(values)
}

// Now is an argument that stands for the database's own clock, as an [Instant]. Leases use it, so
// that processes need not agree on the time.
func (d *DB) Now() any {
	if d.postgres {
		return bun.Safe("CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)")
	}
	return bun.Safe("CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER)")
}

// Instant is a stored time, in microseconds since 1970. Zero means none.
type Instant int64

// At converts t.
func At(t time.Time) Instant {
	if t.IsZero() {
		return 0
	}
	return Instant(t.UnixMicro())
}

// Time is in UTC.
func (i Instant) Time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

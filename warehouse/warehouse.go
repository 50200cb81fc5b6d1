package warehouse

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Warehouse stores and queries rows. It is safe for concurrent use.
type Warehouse struct {
	driver Driver
	*shared
}

// shared is common to a warehouse and those made from it by Guarded.
type shared struct {
	// engine is the driver itself, which may have optional methods.
	engine   Driver
	info     Info
	listings listings
	holds    holds
	// counts caches the number of rows of some tables, by name.
	counts sync.Map
	// version caches that of an engine which lives in this process.
	version atomic.Pointer[string]
	// inspections and descriptions cache what the engine has said of users' queries.
	inspections  memo[Inspection]
	descriptions memo[Statement]
	// short has those whose rows were few.
	short memo[struct{}]
}

// New wraps a driver. Hosts call a driver package's Open instead.
func New(driver Driver) *Warehouse {
	return &Warehouse{driver: driver, shared: &shared{engine: driver, info: driver.Info()}}
}

// Driver returns the driver that [New] was given, which may have more methods than [Driver] lists. Calls of
// it bypass the warehouse's checks and caches.
func (w *Warehouse) Driver() Driver { return w.engine }

// Info describes the engine.
func (w *Warehouse) Info() Info { return w.info }

// Dialect is the SQL that the engine speaks.
func (w *Warehouse) Dialect() Dialect { return w.info.Dialect }

// Qualify writes a table's name as SQL, as an outside tool would have to.
func (w *Warehouse) Qualify(name Name) string { return w.driver.Qualify(name) }

// Ping returns [ErrUnavailable] if the engine cannot be reached.
func (w *Warehouse) Ping(ctx context.Context) error {
	if err := w.driver.Ping(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// Version returns the version of the engine, on which a function's result may depend.
func (w *Warehouse) Version(ctx context.Context) (string, error) {
	if known := w.version.Load(); known != nil {
		return *known, nil
	}
	rows, err := w.QueryAll(ctx, Query{SQL: "SELECT version()", Schema: Schema{{Name: "version", Type: Type{Kind: String}}}})
	if err != nil {
		return "", err
	}
	version := rows[0][0].String()
	if w.info.Session != "" {
		w.version.Store(&version)
	}
	return version, nil
}

// Close releases the engine. Close readers first.
func (w *Warehouse) Close() error { return w.driver.Close() }

// Describe returns the columns that q yields. Names that repeat get _2, _3 and so on.
func (w *Warehouse) Describe(ctx context.Context, q Query) (Schema, error) {
	if q.Schema != nil {
		return q.Schema, nil
	}
	s, err := recalled(ctx, w, q, func() (Statement, error) { return w.described(ctx, q) })
	return slices.Clone(s.Schema), err
}

// described is the statement that runs q, with its columns.
func (w *Warehouse) described(ctx context.Context, q Query) (Statement, error) {
	// Describing can change a user's SQL, and on DuckDB any that casts text.
	if q.Schema != nil && !q.approved && (w.Dialect() != DuckDB || !q.mayCastText()) {
		return w.statement(q), nil
	}
	s, schema, err := w.exactly(ctx, q)
	if q.approved && errors.Is(err, ErrInvalid) {
		if roomy, found, again := w.exactly(ctx, makeRoom(q, w.Dialect())); !errors.Is(again, ErrInvalid) {
			s, schema, err = roomy, found, again
		}
	}
	if err != nil {
		return Statement{}, w.explainUnknown(q, err)
	}
	for i, name := range naming.Distinct(schema.Names()) {
		schema[i].Name = name
	}
	if s.Schema == nil {
		s.Schema = schema
	}
	return s, nil
}

// Query runs q until ctx ends or the reader is closed.
func (w *Warehouse) Query(ctx context.Context, q Query) (Reader, error) {
	return w.query(ctx, q, false)
}

func (w *Warehouse) query(ctx context.Context, q Query, short bool) (Reader, error) {
	s, err := w.describedOnce(ctx, q)
	if err != nil {
		return nil, err
	}
	if q.approved && !q.volatile && !short && w.Dialect() == DuckDB {
		return w.queryRepeatable(ctx, s)
	}
	s.Short = short
	return w.driver.Query(ctx, s)
}

// QueryAll runs q and returns all of its rows, which must be few.
func (w *Warehouse) QueryAll(ctx context.Context, q Query) ([]Row, error) {
	rows, err := w.query(ctx, q, true)
	if err != nil {
		return nil, err
	}
	return ReadAll(ctx, rows)
}

// Stored is a table that was just written.
type Stored struct {
	Relation
	Rows int64
}

// Build stores the rows of q in a new table, inside the engine. Its columns are those of q,
// normalized.
func (w *Warehouse) Build(ctx context.Context, name Name, q Query) (Stored, error) {
	s, err := w.described(ctx, q)
	if err != nil {
		return Stored{}, err
	}
	s.Schema = s.Schema.Normalize()
	if err := s.Schema.check(); err != nil {
		return Stored{}, err
	}
	defer w.listings.forget(name.Schema)
	rows, err := w.driver.Build(ctx, name, s)
	if err == nil {
		w.rememberCount(name, rows)
	}
	return Stored{Relation{Schema: s.Schema, Tables: []Name{name}}, rows}, err
}

// List returns the tables and views that match. An empty part of the name matches all.
func (w *Warehouse) List(ctx context.Context, match Name) ([]Object, error) {
	if match == (Name{}) {
		w.listings.bySchema.Clear() // Recovery acts on this list, and must not meet an older one.
	}
	objects, err := w.driver.List(ctx, match)
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Name.String(), b.Name.String()) })
	return objects, err
}

// Drop removes a table, if it exists.
func (w *Warehouse) Drop(ctx context.Context, name Name) error {
	defer w.listings.forget(name.Schema)
	defer w.counts.Delete(name)
	return w.driver.Drop(ctx, Object{Name: name})
}

// The kinds of error that a driver reports, by wrapping one. They are the catalog's errors of the
// same names.
var (
	ErrInvalid     = fault.ErrInvalid
	ErrNotFound    = fault.ErrNotFound
	ErrConflict    = fault.ErrConflict
	ErrTooLarge    = fault.ErrTooLarge
	ErrUnavailable = fault.ErrUnavailable
)

package duckdb

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb/internal/sealed"
)

// table is one of an encrypted warehouse, and what the engines have of it.
type table struct {
	files *sealed.Table
	// mutex is held to change what the engines have, and guards position and shaped. It is a channel,
	// so that a wait for it can be cancelled.
	mutex    chan struct{}
	position sealed.Position
	shaped   bool

	// The warehouse's mutex guards these. A change to loaded needs the table's mutex too.
	loaded   bool
	readers  int
	lastRead int64
}

func newTable(files *sealed.Table) *table { return &table{files: files, mutex: make(chan struct{}, 1)} }

func (t *table) lock(ctx context.Context) error {
	select {
	case t.mutex <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *table) unlock() { <-t.mutex }

var qualifiedName = regexp.MustCompile(`"((?:[^"]|"")+)"\."((?:[^"]|"")+)"`)

// named finds the tables and views that s reads. SQL that binds no relation is searched for the
// names that Qualify writes.
func (e *encrypted) named(s warehouse.Statement) (tables []*table, views []view) {
	names := slices.Clone(s.Reads)
	if len(names) == 0 {
		for _, m := range qualifiedName.FindAllStringSubmatch(s.SQL, -1) {
			names = append(names, warehouse.Name{Schema: strings.ReplaceAll(m[1], `""`, `"`), Table: strings.ReplaceAll(m[2], `""`, `"`)})
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range slices.Clone(names) {
		if v, found := e.views[folded(name)]; found {
			views, names = append(views, v), append(names, v.Reads...)
		}
	}
	for _, name := range names {
		if t := e.tables[folded(name)]; t != nil && t.files.Exists() {
			tables = append(tables, t)
		}
	}
	return tables, views
}

func install(ctx context.Context, engine *driver, views []view) error {
	for _, v := range views {
		if err := engine.Point(ctx, v.Name, v.Statement, v.Mark); err != nil {
			return err
		}
	}
	return nil
}

// run calls work with the tables of s in the engine, where they stay until release. If memory runs
// out, it frees all that it can and tries once more.
func (e *encrypted) run(ctx context.Context, s warehouse.Statement, work func() error) (release func(), err error) {
	tables, views := e.named(s)
	e.count(tables, 1)
	release = sync.OnceFunc(func() { e.count(tables, -1) })
	attempt := func() error {
		for _, t := range tables {
			if err := e.load(ctx, t); err != nil {
				return err
			}
		}
		if err := install(ctx, e.engine, views); err != nil {
			return err
		}
		return work()
	}
	// A time limit is too large as well, and it ends ctx.
	outOfMemory := func() bool { return errors.Is(err, warehouse.ErrTooLarge) && ctx.Err() == nil }
	err = attempt()
	if outOfMemory() {
		if freed := e.evict(ctx, 0); freed {
			err = attempt()
		}
	}
	if outOfMemory() {
		err = fault.TooLarge("the query and the tables that it reads do not fit in the %d MiB of memory that DuckDB has, "+
			"and an encrypted warehouse cannot spill to disk: raise the memory limit, or run less at once", e.limit>>20)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (e *encrypted) count(tables []*table, readers int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clock++
	for _, t := range tables {
		t.readers, t.lastRead = t.readers+readers, e.clock
	}
}

func (e *encrypted) setLoaded(t *table, loaded bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clock++
	t.loaded, t.lastRead = loaded, e.clock
}

// load gives the engine the rows of t that it lacks.
func (e *encrypted) load(ctx context.Context, t *table) error {
	if err := t.lock(ctx); err != nil {
		return err
	}
	defer t.unlock()
	switch {
	case !t.files.Exists():
		return sealed.Missing(t.files.Name)
	case t.loaded && !t.files.Grew(t.position):
		return nil
	case t.loaded:
		// Others may be about to read the table, and would lose it if this stopped halfway.
		ctx = context.WithoutCancel(ctx)
	default:
		e.makeRoom(ctx)
	}
	if err := e.copyRows(ctx, t); err != nil {
		return errors.Join(err, e.unload(ctx, t))
	}
	return nil
}

func (e *encrypted) copyRows(ctx context.Context, t *table) error {
	rows, err := t.files.Read(&t.position)
	if err != nil {
		return err
	}
	defer rows.Close()
	if !t.loaded {
		e.setLoaded(t, true)
		if err := e.engine.Create(ctx, t.files.Name, rows.Schema()); err != nil {
			return err
		}
	}
	return e.engine.Append(ctx, t.files.Name, rows)
}

// unload drops the engine's copy of a table. The caller holds the table's lock.
func (e *encrypted) unload(ctx context.Context, t *table) error {
	wasLoaded := t.loaded
	e.setLoaded(t, false)
	t.position = (sealed.Position{})
	if !wasLoaded {
		return nil
	}
	return e.engine.Drop(context.WithoutCancel(ctx), warehouse.Object{Name: t.files.Name})
}

// makeRoom evicts tables before another is loaded, to leave half of the memory for queries.
func (e *encrypted) makeRoom(ctx context.Context) { e.evict(ctx, e.limit/2) }

// evict unloads the tables that nobody is reading, the longest unread first, until the engine uses
// no more than limit bytes. It tells whether it unloaded any. It reports no failure, since the
// statement that follows will.
func (e *encrypted) evict(ctx context.Context, limit int64) (freed bool) {
	for {
		used, err := e.engine.integer(ctx, "SELECT CAST(sum(memory_usage_bytes) AS BIGINT) FROM duckdb_memory()")
		if ctx.Err() != nil || err == nil && used <= limit {
			return freed
		}
		t := e.takeIdle()
		if t == nil {
			return freed
		}
		if err := e.unload(ctx, t); err == nil {
			freed = true
		}
		t.unlock()
	}
}

// takeIdle locks and returns the loaded table that has been unread the longest, or nil.
func (e *encrypted) takeIdle() (oldest *table) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range e.tables {
		if !t.loaded || t.readers > 0 || oldest != nil && oldest.lastRead <= t.lastRead {
			continue
		}
		select {
		case t.mutex <- struct{}{}:
			if oldest != nil {
				oldest.unlock()
			}
			oldest = t
		default:
		}
	}
	return oldest
}

// shape gives the second engine an empty table like t.
func (e *encrypted) shape(ctx context.Context, t *table) error {
	if err := t.lock(ctx); err != nil {
		return err
	}
	defer t.unlock()
	if t.shaped || !t.files.Exists() {
		return nil
	}
	schema, err := t.files.Schema()
	if err == nil {
		err = e.shapes.Create(context.WithoutCancel(ctx), t.files.Name, schema)
	}
	t.shaped = err == nil
	return err
}

func (e *encrypted) unshape(ctx context.Context, t *table) error {
	if !t.shaped {
		return nil
	}
	t.shaped = false
	return e.shapes.Drop(context.WithoutCancel(ctx), warehouse.Object{Name: t.files.Name})
}

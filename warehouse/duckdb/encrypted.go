package duckdb

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb/internal/sealed"
)

// diskless hides a driver's optional methods, which make the engine read or write files.
type diskless struct{ warehouse.Driver }

// encrypted keeps its tables in a sealed folder, and in the engine those that were read lately.
// Its views last only while it is open: no outside tool could read them, and opening a catalog
// points them again.
type encrypted struct {
	// Driver is the engine, for the methods that involve no table.
	warehouse.Driver
	engine *driver
	// shapes is a second engine, whose tables are empty, so that to describe a query loads nothing.
	shapes *driver
	folder *sealed.Folder
	// path is where the folder belongs. It is beside that until a change of key has been finished.
	path string
	// limit is the engine's memory, in bytes.
	limit int64

	mu     sync.Mutex
	tables map[warehouse.Name]*table // by folded name, as are the views
	views  map[warehouse.Name]view
	clock  int64
}

type view struct {
	warehouse.Object
	warehouse.Statement
}

// folded is the same for the names that DuckDB takes to be the same.
func folded(name warehouse.Name) warehouse.Name {
	return warehouse.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
}

func openEncrypted(ctx context.Context, cfg Config) (warehouse.Driver, error) {
	key := (*crypt.Key)(cfg.Key)
	if err := key.Check(); err != nil {
		return nil, err
	}
	path := cfg.Path
	cfg.Path = ""
	engine, err := open(ctx, cfg)
	if err != nil || path == "" {
		return diskless{engine}, err
	}
	e := &encrypted{Driver: engine, engine: engine, tables: map[warehouse.Name]*table{}, views: map[warehouse.Name]view{}}
	if e.shapes, err = open(ctx, cfg); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	e.path = followLinks(path)
	if sealed.Opens(e.path+crypt.NextSuffix, key) {
		path = e.path + crypt.NextSuffix
	}
	var stored []*sealed.Table
	e.limit, err = engine.integer(ctx, "SELECT CAST(parse_formatted_bytes(current_setting('memory_limit')) AS BIGINT)")
	if err == nil {
		e.folder, stored, err = sealed.Open(path, key)
	}
	if errors.Is(err, sealed.ErrLocked) {
		err = fault.Unavailable("%w", ErrLocked)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the warehouse %s: %w", path, err), engine.Close(), e.shapes.Close())
	}
	if engine.address, err = realPath(path); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	engine.address = strings.TrimSuffix(engine.address, crypt.NextSuffix)
	for _, files := range stored {
		e.tables[folded(files.Name)] = newTable(files)
	}
	return e, nil
}

func (e *encrypted) Close() error {
	return errors.Join(e.engine.Close(), e.shapes.Close(), e.folder.Close())
}

func (e *encrypted) Describe(ctx context.Context, s warehouse.Statement) (warehouse.Schema, error) {
	if err := e.shapeAll(ctx, s); err != nil {
		return nil, err
	}
	return e.shapes.Describe(ctx, s)
}

// shapeAll lets e.shapes resolve all that s names.
func (e *encrypted) shapeAll(ctx context.Context, s warehouse.Statement) error {
	tables, views := e.named(s)
	for _, t := range tables {
		if err := e.shape(ctx, t); err != nil {
			return err
		}
	}
	return install(ctx, e.shapes, views)
}

func (e *encrypted) Query(ctx context.Context, s warehouse.Statement) (rows warehouse.Reader, err error) {
	// A backup reads like this, and so does not need a table to fit in memory.
	if tables, _ := e.named(s); len(tables) == 1 && s.SQL == "SELECT * FROM "+e.Qualify(tables[0].files.Name) && !s.Exact {
		return tables[0].files.Read(&sealed.Position{})
	}
	release, err := e.run(ctx, s, func() (err error) {
		rows, err = e.engine.Query(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	return heldReader{rows, release}, nil
}

// heldReader keeps its query's tables in the engine until it is closed.
type heldReader struct {
	warehouse.Reader
	release func()
}

func (r heldReader) Close() error {
	defer r.release()
	return r.Reader.Close()
}

// add reserves a name while create stores its table.
func (e *encrypted) add(ctx context.Context, name warehouse.Name, create func(*table) error) error {
	t := newTable(e.folder.Table(name))
	t.mutex <- struct{}{}
	defer t.unlock()
	e.mu.Lock()
	_, taken := e.views[folded(name)]
	taken = taken || e.tables[folded(name)] != nil
	if !taken {
		e.tables[folded(name)] = t
	}
	e.mu.Unlock()
	if taken {
		return fault.Invalid("", "the warehouse already has %s", name)
	}
	if err := create(t); err != nil {
		return errors.Join(err, e.forget(ctx, t))
	}
	return nil
}

func (e *encrypted) Create(ctx context.Context, name warehouse.Name, schema warehouse.Schema) error {
	return e.add(ctx, name, func(t *table) error { return t.files.Create(ctx, warehouse.FromRows(schema)) })
}

func (e *encrypted) Build(ctx context.Context, name warehouse.Name, s warehouse.Statement) (count int64, err error) {
	err = e.add(ctx, name, func(t *table) error {
		release, err := e.run(ctx, s, func() (err error) {
			e.makeRoom(ctx)
			count, err = e.engine.Build(ctx, name, s)
			return err
		})
		// A build that was cancelled may yet have made its table.
		e.setLoaded(t, true)
		if err != nil {
			return err
		}
		release()
		rows, err := e.engine.Query(ctx, warehouse.Statement{SQL: "FROM " + e.engine.target(name), Schema: s.Schema, Exact: true})
		if err != nil {
			return err
		}
		if err := errors.Join(t.files.Create(ctx, rows), rows.Close()); err != nil {
			return err
		}
		t.position, err = t.files.End()
		return err
	})
	return count, err
}

func (e *encrypted) find(name warehouse.Name) *table {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tables[folded(name)]
}

// Append writes only to the files. The engine catches up when the table is next read.
func (e *encrypted) Append(ctx context.Context, name warehouse.Name, rows warehouse.Reader) error {
	t := e.find(name)
	if t == nil {
		return sealed.Missing(name)
	}
	return t.files.Append(ctx, rows)
}

func (e *encrypted) Point(_ context.Context, name warehouse.Name, s warehouse.Statement, mark string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.tables[folded(name)] != nil {
		return fault.Invalid("", "the warehouse already has a table %s", name)
	}
	e.views[folded(name)] = view{warehouse.Object{Name: name, View: true, Mark: mark}, s}
	return nil
}

func (e *encrypted) List(_ context.Context, match warehouse.Name) (objects []warehouse.Object, _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	match = folded(match)
	matches := func(name warehouse.Name) bool {
		return (match.Schema == "" || match.Schema == name.Schema) && (match.Table == "" || match.Table == name.Table)
	}
	for name, t := range e.tables {
		if matches(name) && t.files.Exists() {
			objects = append(objects, warehouse.Object{Name: t.files.Name})
		}
	}
	for name, v := range e.views {
		if matches(name) {
			objects = append(objects, v.Object)
		}
	}
	return objects, nil
}

func (e *encrypted) Drop(ctx context.Context, object warehouse.Object) error {
	if object.View {
		e.mu.Lock()
		delete(e.views, folded(object.Name))
		e.mu.Unlock()
		return errors.Join(e.engine.Drop(ctx, object), e.shapes.Drop(ctx, object))
	}
	t := e.find(object.Name)
	if t == nil {
		return nil
	}
	if err := t.lock(ctx); err != nil {
		return err
	}
	defer t.unlock()
	return e.forget(ctx, t)
}

// forget removes a table from the engines and the folder. The caller holds the table's lock.
func (e *encrypted) forget(ctx context.Context, t *table) error {
	if err := errors.Join(e.unload(ctx, t), e.unshape(ctx, t), t.files.Drop()); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if name := folded(t.files.Name); e.tables[name] == t {
		delete(e.tables, name)
	}
	return nil
}

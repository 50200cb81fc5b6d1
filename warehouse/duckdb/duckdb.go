// Package duckdb is the embedded warehouse: DuckDB, in a file or in memory, with nothing to
// install. It needs cgo.
//
// The engine is locked down as it opens: it loads no extension, reaches no network and no file but
// its own, works in UTC, and no SQL can change those settings.
//
// Opening needs the system's temporary folder, where it makes and deletes an empty database file.
// One process at a time can open a file. Results stream, so one need not fit in memory.
package duckdb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	engine "github.com/duckdb/duckdb-go/v2"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb/internal/sealed"
)

const dialect = warehouse.DuckDB

// Config is an in-memory warehouse when zero.
type Config struct {
	// Path is the database file, made if it is missing. Work that exceeds the memory limit spills
	// to a folder beside it, or for an in-memory warehouse to a temporary one.
	Path string
	// MemoryLimit is in bytes. Zero leaves DuckDB's default, 80% of the machine's memory.
	MemoryLimit int64
	// Threads is one for each core when zero.
	Threads int
	// Key encrypts the warehouse, and only the catalog's RotateKey changes it. Path is then a folder of encrypted
	// files and nothing spills, so a query and the tables that it reads must fit in MemoryLimit.
	Key *warehouse.Key
}

// ErrLocked is the cause when another process has the file open. It is also
// [warehouse.ErrUnavailable].
var ErrLocked = errors.New("another process has it open")

// database is the name under which the file is attached. No space can have it, so DuckDB never
// has to choose between it and a schema.
const database = "vintage.store"

type driver struct {
	db      *sql.DB
	queries *queryPool
	session string
	address string
	scratch string
	key     *warehouse.Key
	// placeholder is the folder of the file that the engine started on.
	placeholder string
	memory      memory
	macros      macros
	guards      guardMemo

	// ddl orders changes to schemas and views, which conflict when they run together.
	ddl sync.Mutex
	// schemas has the names of those known to exist.
	schemas sync.Map
}

// Open returns a warehouse, which the caller closes.
func Open(ctx context.Context, cfg Config) (*warehouse.Warehouse, error) {
	var d warehouse.Driver
	var err error
	switch {
	case cfg.Key != nil:
		d, err = openEncrypted(ctx, cfg)
	case cfg.Path != "" && sealed.At(cfg.Path):
		err = fault.Conflict("cannot open the warehouse %s: it is encrypted: give its key", cfg.Path)
	case cfg.Path != "":
		d, err = openFile(ctx, cfg)
	default:
		d, err = open(ctx, cfg)
	}
	if err != nil {
		return nil, err
	}
	return warehouse.New(d), nil
}

func open(ctx context.Context, cfg Config) (*driver, error) {
	if cfg.MemoryLimit < 0 || cfg.Threads < 0 {
		return nil, fault.Invalid("", "DuckDB's memory limit and threads cannot be negative")
	}
	d := &driver{session: naming.NewID(), key: cfg.Key, memory: memory{ceilings: map[*int64]bool{}}}
	attached := false
	err := d.start(func(conn sqldriver.ExecerContext) (err error) {
		if attached {
			_, err = conn.ExecContext(context.WithoutCancel(ctx), useDatabase, nil)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("start DuckDB: %w", err)
	}
	d.db.SetMaxIdleConns(0) // A connection made before the file is attached must not be reused.
	if err = d.attach(ctx, cfg.Path); err == nil {
		err = d.lockDown(ctx, cfg)
	}
	if err == nil {
		err = d.prepareMacros(ctx)
	}
	if err == nil {
		err = d.registerSizes()
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	attached = true
	d.db.SetMaxIdleConns(maxIdleConns)
	return d, nil
}

// start opens an engine, with a pool for statements and one for queries. duckdb-go lets two pools
// share an engine only through its instance cache, which needs a file's path. So the engine starts
// on an empty database file, which holds nothing and is deleted at once.
func (d *driver) start(onConnect func(sqldriver.ExecerContext) error) (err error) {
	if d.placeholder, err = os.MkdirTemp("", "vintage-duckdb-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.placeholder)
	path := filepath.Join(d.placeholder, "memory.db")
	options := url.Values{"duckdb_api": {"go"}, "autoinstall_known_extensions": {"false"}, "autoload_known_extensions": {"false"}}
	connector, err := engine.NewConnector(path+"?"+options.Encode(), onConnect)
	if err != nil {
		return err
	}
	if d.queries, err = openQueryPool(path, options); err != nil {
		return errors.Join(err, connector.Close())
	}
	d.db = sql.OpenDB(connector)
	return nil
}

func (d *driver) attach(ctx context.Context, path string) (err error) {
	as := " AS " + dialect.Quote(database) + " (TYPE duckdb)"
	if path == "" {
		// With no scratch folder the engine cannot spill.
		if d.key == nil {
			d.scratch, err = os.MkdirTemp("", "vintage-duckdb-")
		}
		if err == nil {
			_, err = d.db.ExecContext(ctx, "ATTACH ':memory:'"+as)
		}
		return err
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	if strings.Contains(path, "?") {
		return fault.Invalid("path", "DuckDB would misread the ? in %s: choose another path", path)
	}
	if _, err = d.db.ExecContext(ctx, "ATTACH "+text(path)+as); err != nil {
		for _, sign := range []string{"Could not set lock", "already open", "already attached"} {
			if strings.Contains(err.Error(), sign) {
				return fault.Unavailable("cannot open the warehouse %s: %w", path, ErrLocked)
			}
		}
		return fmt.Errorf("open the warehouse %s: %w", path, err)
	}
	d.scratch = path + ".tmp"
	if d.address, err = realPath(path); err != nil {
		return err
	}
	// Holding the file proves that whatever is there was left by a dead process.
	return os.RemoveAll(d.scratch)
}

// realPath is the same however a file that exists is reached.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (d *driver) lockDown(ctx context.Context, cfg Config) error {
	settings := []string{"TimeZone = 'UTC'", "Calendar = 'gregorian'", "temp_directory = " + text(d.scratch)}
	// Together these make a division by zero NULL.
	settings = append(settings, "ieee_floating_point_ops = false", "error_on_division_by_zero = false")
	if d.scratch != "" {
		settings = append(settings, "allowed_directories = ["+text(d.staging())+"]")
	}
	if cfg.MemoryLimit > 0 {
		settings = append(settings, fmt.Sprintf("memory_limit = '%dB'", cfg.MemoryLimit))
	}
	if cfg.Threads > 0 {
		settings = append(settings, fmt.Sprintf("threads = %d", cfg.Threads))
	}
	for _, setting := range append(settings, "enable_external_access = false", "lock_configuration = true") {
		if _, err := d.db.ExecContext(ctx, "SET GLOBAL "+setting); err != nil {
			return fmt.Errorf("set DuckDB's %s: %w", setting, err)
		}
	}
	return nil
}

func text(s string) string { return dialect.Literal(warehouse.StringValue(s)) }

func (d *driver) Info() warehouse.Info {
	return warehouse.Info{Dialect: dialect, Address: d.address, Session: d.session, Encrypted: d.key != nil}
}

func (d *driver) Ping(ctx context.Context) error {
	if _, err := d.db.ExecContext(ctx, "SELECT 1"); err != nil {
		return fault.Unavailable("DuckDB is not answering: %w", err)
	}
	return nil
}

func (d *driver) Close() error {
	d.queries.close()
	err := d.db.Close()
	_ = os.RemoveAll(d.placeholder) // Windows could not delete it while it was open.
	if d.scratch != "" {
		err = errors.Join(err, os.RemoveAll(d.scratch))
	}
	return err
}

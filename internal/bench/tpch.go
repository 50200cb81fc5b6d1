package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// tpchTables have the keys that a join can rely on. That of lineitem is left undeclared, so that a
// model's key has to be checked against its rows.
var tpchTables = []struct {
	name string
	key  []string
}{
	{"region", []string{"r_regionkey"}}, {"nation", []string{"n_nationkey"}}, {"supplier", []string{"s_suppkey"}},
	{"customer", []string{"c_custkey"}}, {"part", []string{"p_partkey"}}, {"partsupp", nil},
	{"orders", []string{"o_orderkey"}}, {"lineitem", nil},
}

// tpch is the TPC-H tables in a catalog, and in a bare DuckDB with the same column types. The bare
// one also has them as generated, with narrower numbers, in the schema "generated".
type tpch struct {
	cat  *catalog.Catalog
	bare *sql.DB
}

// tpch opens copies of stores that are made once for all benchmarks.
func (l *lab) tpch(ctx context.Context) (tpch, error) {
	made := filepath.Join(l.data, fmt.Sprint("tpch-", l.scale))
	if _, err := os.Stat(made); err != nil {
		maker := &lab{scale: l.scale, root: made + ".partial"}
		if err := errors.Join(os.RemoveAll(maker.root), os.MkdirAll(maker.root, 0o700), makeTPCH(ctx, maker), maker.close()); err != nil {
			return tpch{}, err
		}
		if err := os.Rename(maker.root, made); err != nil {
			return tpch{}, err
		}
	}
	dir := l.path("tpch")
	if err := os.CopyFS(dir, os.DirFS(made)); err != nil {
		return tpch{}, err
	}
	if err := syncFiles(dir); err != nil {
		return tpch{}, err
	}
	return l.openTPCH(ctx, dir)
}

// syncFiles keeps the first timed commit from paying for a copy.
func syncFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	return repeat(len(entries), func(i int) error {
		file, err := os.OpenFile(filepath.Join(dir, entries[i].Name()), os.O_RDWR, 0)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

func (l *lab) openTPCH(ctx context.Context, dir string) (t tpch, err error) {
	if t.bare, err = l.duckDBAt(filepath.Join(dir, "bare.duckdb")); err != nil {
		return t, err
	}
	wh, err := duckdb.Open(ctx, duckdb.Config{Path: filepath.Join(dir, "warehouse.duckdb")})
	if err == nil {
		t.cat, err = l.catalogAt(ctx, filepath.Join(dir, "catalog.sqlite"), wh)
	}
	return t, err
}

func makeTPCH(ctx context.Context, l *lab) error {
	// Both files start from the generated tables, since a catalog's DuckDB can read no other file.
	path := filepath.Join(l.root, "bare.duckdb")
	db, err := l.duckDBAt(path)
	if err != nil {
		return err
	}
	generate := fmt.Sprintf("CALL dbgen(sf = %g, schema = 'generated')", l.scale)
	if err := errors.Join(execAll(ctx, db, "CREATE SCHEMA generated", generate), l.close()); err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(l.root, "warehouse.duckdb"), content, 0o600); err != nil {
		return err
	}
	t, err := l.openTPCH(ctx, l.root)
	if err != nil {
		return err
	}
	return repeat(len(tpchTables), func(i int) error { return t.add(ctx, tpchTables[i].name, tpchTables[i].key) })
}

func (t tpch) add(ctx context.Context, name string, key []string) error {
	if err := makeTable(ctx, t.cat, name, "SELECT * FROM generated."+name, key...); err != nil {
		return err
	}
	table, err := t.cat.Table(ctx, member, catalog.Ref{Name: name})
	if err != nil {
		return err
	}
	create := "CREATE TABLE " + name + " (" + columnsSQL(warehouse.DuckDB, table.Columns) + ")"
	return execAll(ctx, t.bare, create, "INSERT INTO "+name+" SELECT * FROM generated."+name)
}

// columnsSQL declares the columns with the types that a warehouse gives them.
func columnsSQL(d warehouse.Dialect, schema warehouse.Schema) string {
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = c.Name + " " + d.TypeName(c.Type)
	}
	return strings.Join(columns, ", ")
}

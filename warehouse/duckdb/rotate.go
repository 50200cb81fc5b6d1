package duckdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb/internal/sealed"
)

// PrepareKey refuses a file that has objects of someone else's, since no other tool could open them afterwards.
func (d *reattaching) PrepareKey(ctx context.Context, key *warehouse.Key, schema string) error {
	objects, err := d.List(ctx, warehouse.Name{})
	if err != nil {
		return err
	}
	var foreign []string
	for _, o := range objects {
		if _, ours := o.ViewMark(); o.View && !ours || !o.View && o.Name.Schema != schema {
			foreign = append(foreign, o.Name.String())
		}
	}
	if len(foreign) > 0 {
		return fault.Conflict("the warehouse has tables or views that Vintage did not make, and an encrypted one cannot keep them: "+
			"move these to another file first: %s", strings.Join(foreign, ", "))
	}
	return copyUnder(ctx, warehouse.New(d), followLinks(d.path), key)
}

func (e *encrypted) PrepareKey(ctx context.Context, key *warehouse.Key, _ string) error {
	if e.folder.Path() == e.path+crypt.NextSuffix {
		return fault.Conflict("the warehouse's last change of key has not been finished")
	}
	return copyUnder(ctx, warehouse.New(e), e.path, key)
}

// FinishKey puts the copy in the place of the original.
func (e *encrypted) FinishKey(context.Context, string) error {
	if e.folder.Path() != e.path+crypt.NextSuffix {
		return nil
	}
	for _, suffix := range []string{".wal", ".tmp", ""} {
		if err := os.RemoveAll(e.path + suffix); err != nil {
			return err
		}
	}
	return e.folder.Move(e.path)
}

// copyUnder writes the copy under another name, so that no key opens a part of one.
func copyUnder(ctx context.Context, from *warehouse.Warehouse, path string, key *warehouse.Key) error {
	next, partial := path+crypt.NextSuffix, path+crypt.NextSuffix+".partial"
	if err := errors.Join(os.RemoveAll(next), os.RemoveAll(partial)); err != nil {
		return err
	}
	to, err := Open(ctx, Config{Path: partial, Key: key})
	if err != nil {
		return err
	}
	if err := errors.Join(copyTables(ctx, from, to), to.Close()); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return sealed.Rename(partial, next)
}

func copyTables(ctx context.Context, from, to *warehouse.Warehouse) error {
	objects, err := from.List(ctx, warehouse.Name{})
	if err != nil {
		return err
	}
	for _, o := range objects {
		if o.View {
			continue
		}
		if err := copyTable(ctx, from, to, o.Name); err != nil {
			return fmt.Errorf("copy %s under the new key: %w", o.Name, err)
		}
	}
	return nil
}

// copyTable reads the copy back, since the original will be deleted.
func copyTable(ctx context.Context, from, to *warehouse.Warehouse, name warehouse.Name) error {
	all := warehouse.Query{SQL: "SELECT * FROM " + from.Qualify(name)}
	rows, err := from.Query(ctx, all)
	if err != nil {
		return err
	}
	var original string
	rows = warehouse.Digesting(rows, func(digest string, _ int64) error {
		original = digest
		return nil
	})
	_, err = to.Load(ctx, name, rows)
	if err := errors.Join(err, rows.Close()); err != nil {
		return err
	}
	if rows, err = to.Query(ctx, all); err != nil {
		return err
	}
	copied, err := warehouse.Digest(ctx, rows)
	if err == nil && copied != original {
		return errors.New("the copy has other rows than the original")
	}
	return err
}

// followLinks returns what path links to, even if that is missing, so that a copy replaces the file and not the link.
func followLinks(path string) string {
	path = filepath.Clean(path)
	for range 40 { // As many as Linux follows.
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, err := realPath(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return path
}

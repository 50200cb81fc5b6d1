package core

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/backupfile"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/tempdir"
	"github.com/vintage-data/vintage/warehouse"
)

// AllowBackup checks that who may make a backup of this store, and records that they do.
func (p *Parts) AllowBackup(ctx context.Context, who access.Principal) error {
	if !who.AdminOfInstance() {
		return cmp.Or(who.CheckScope(), fault.Forbidden("only an administrator of the instance makes a backup"))
	}
	if err := p.Meta.Warehouse.Ping(ctx); err != nil {
		return err
	}
	return p.Meta.DB.Update(ctx, "backup", func(ctx context.Context) error { return p.Meta.Audit(ctx, who, "", "instance.backup", "", "") })
}

// WriteBackup writes a snapshot of the store. Its lease keeps every process from dropping a table meanwhile.
func (p *Parts) WriteBackup(ctx context.Context, w io.Writer) error {
	var held *lease.Lease
	err := p.Meta.Lock(ctx, meta.BackupSpace, func(ctx context.Context) (err error) {
		held, err = p.Leases.New(ctx, lease.Request{Space: meta.BackupSpace})
		return err
	})
	if err != nil {
		return err
	}
	held.Start(ctx)
	defer func() {
		held.Close()
		if _, err := p.Versions.RepairWarehouse(ctx); err != nil && ctx.Err() == nil {
			p.Meta.Logger.WarnContext(ctx, "some tables were not dropped; the next sweep tries again", "error", err)
		}
	}()

	file, err := backupfile.NewWriter(w, p.Meta.Config.Key, p.Meta.Warehouse.Info())
	if err != nil {
		return err
	}
	claimed, err := p.copyDatabase(held.Context(), file)
	if err == nil {
		err = p.copyWarehouse(held.Context(), file, claimed)
	}
	if err == nil {
		// Had the lease ended at any time, a table could have gone unseen.
		err = p.Meta.Lock(ctx, meta.BackupSpace, held.Alive)
	}
	if err != nil {
		return cmp.Or(context.Cause(held.Context()), err)
	}
	return file.Finish()
}

// claims are the warehouse tables that a snapshot of the catalog needs. Each has the names of columns that are known
// to hold bytes.
type claims map[string][]string

// copyDatabase adds the catalog database as it is at one instant. Sealed values stay sealed.
func (p *Parts) copyDatabase(ctx context.Context, file *backupfile.Writer) (claimed claims, _ error) {
	db := p.Meta.DB
	if !db.InFile() {
		err := db.ViewSlowly(ctx, func(ctx context.Context) (err error) {
			if claimed, err = readClaims(ctx, db, ""); err != nil {
				return err
			}
			return file.AddDump(ctx, db)
		})
		return claimed, err
	}
	// The file has a host's own tables too.
	dir, err := tempdir.New("")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	path := filepath.Join(dir.Path, "catalog.sqlite")
	err = db.SaveFile(ctx, path, func(ctx context.Context) (err error) {
		claimed, err = readClaims(ctx, db, store.Saved)
		return err
	})
	if err != nil {
		return nil, err
	}
	snapshot, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return claimed, file.AddDatabase(snapshot)
}

// readClaims reads the tables whose names have the prefix.
func readClaims(ctx context.Context, db *store.DB, prefix string) (claims, error) {
	names, err := store.Query[string](ctx, db, "SELECT name FROM "+prefix+"vintage_segments")
	if err != nil {
		return nil, err
	}
	claimed := claims{}
	for _, name := range names {
		claimed[name] = nil
	}
	return claimed, claimed.findBytes(ctx, db, prefix)
}

// findBytes notes the columns of bytes in all that storage format 1 could write: versions and previews.
// ClickHouse knows those of later tables itself.
func (c claims) findBytes(ctx context.Context, db *store.DB, prefix string) error {
	type described struct {
		Columns  warehouse.Schema
		Segments meta.Layout
		Table    string
	}
	const hasBytes = ` LIKE '%"bytes"%'`
	found, err := store.Query[described](ctx, db, "SELECT columns, segments FROM "+prefix+"vintage_versions WHERE columns"+hasBytes)
	if err != nil {
		return err
	}
	previews, err := store.Query[string](ctx, db, "SELECT preview FROM "+prefix+"vintage_drafts WHERE preview"+hasBytes)
	if err != nil {
		return err
	}
	for _, text := range previews {
		var preview described
		if err := json.Unmarshal([]byte(text), &preview); err != nil {
			return err
		}
		found = append(found, preview)
	}
	for _, d := range found {
		for _, table := range append(d.Segments.Names(), d.Table) {
			known, claimed := c[table]
			for _, column := range d.Columns {
				if claimed && column.Type.Kind == warehouse.Bytes && !slices.Contains(known, column.Name) {
					c[table] = append(c[table], column.Name)
				}
			}
		}
	}
	return nil
}

// copyWarehouse adds the claimed tables, and the markers of checkpoints. What is wrong with a store already is no
// reason to refuse it a backup.
func (p *Parts) copyWarehouse(ctx context.Context, file *backupfile.Writer, claimed claims) error {
	objects, err := p.Meta.Warehouse.List(ctx, warehouse.Name{Schema: pairing.StorageSchema})
	if err != nil {
		return err
	}
	for _, o := range objects {
		var rows warehouse.Reader
		owner, _ := pairing.Owner(o.Name.Table)
		if bytes, needed := claimed[o.Name.Table]; needed {
			rows, err = readStored(ctx, p.Meta.Warehouse, o.Name, bytes...)
		} else if owner == p.Meta.ID && pairing.IsMarker(o.Name.Table) {
			rows = pairing.MarkerRows()
		} else {
			continue
		}
		if err != nil {
			return err
		}
		if err := file.AddTable(ctx, o.Name.Table, rows); err != nil {
			return err
		}
		delete(claimed, o.Name.Table)
	}
	if len(claimed) > 0 {
		p.Meta.Logger.WarnContext(ctx, "the warehouse lacks the rows of some versions, and so does this backup: run vintage doctor")
	}
	return nil
}

package release

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/release/internal/ahead"
	"github.com/vintage-data/vintage/warehouse"
)

// The engine writes a large table's Parquet file several times as fast as its rows can be checked
// against their digest. So they are checked once, and the file's SHA-256 is kept beside the digest:
// a later file with that hash has those rows. A file with any other is checked again.

// engineRows is the number of rows from which the engine writes the file.
const engineRows = 100_000

func suitsEngine(wh *warehouse.Warehouse, v catalog.Version) bool {
	return v.Rows >= engineRows && wh.Dialect() == warehouse.DuckDB && !wh.Info().Encrypted
}

// writeByEngine adds a member's Parquet file, or returns [errors.ErrUnsupported] having added nothing.
func (e *Export) writeByEngine(ctx context.Context, sink datapackage.Sink, resource *datapackage.Resource, s version.Status) error {
	// A public download starts at once, and its ETag promises bytes that no setting changes.
	if e.format != Parquet || e.public || !suitsEngine(e.r.wh, s.Version) {
		return errors.ErrUnsupported
	}
	lease, err := e.hold(ctx, s.Table)
	if err != nil {
		return err
	}
	defer lease.Close()
	q, _, err := e.r.inOrder(lease, s.Version)
	if err != nil {
		return err
	}
	return e.r.copyChecked(lease, s, q, sink, resource)
}

// digestWithFile records a version's digest together with its file's hash, where that needs no sort.
func (r *Releases) digestWithFile(lease *origin.Lease, s version.Status) error {
	if !suitsEngine(r.wh, s.Version) {
		return errors.ErrUnsupported
	}
	q, sorts, err := r.inOrder(lease, s.Version)
	if err != nil || sorts {
		return cmp.Or(err, errors.ErrUnsupported)
	}
	return r.copyChecked(lease, s, q, discardSink{}, &datapackage.Resource{})
}

type discardSink struct{}

func (discardSink) Create(string) (io.Writer, error) { return io.Discard, nil }

// copyChecked writes q, which reads the lease's table, to a file. It then fails unless the rows have their digest.
func (r *Releases) copyChecked(
	lease *origin.Lease, s version.Status, q warehouse.Query, sink datapackage.Sink, resource *datapackage.Resource,
) error {
	ctx, relation := lease.Context(), lease.Sources[0].Relation
	if blank, err := r.hasBlanks(ctx, relation, s.Version.Key); err != nil || blank {
		return cmp.Or(err, errors.ErrUnsupported)
	}
	const where = " WHERE table_id = ? AND version = ?"
	known, err := store.Query[string](ctx, r.db,
		"SELECT parquet_hash FROM vintage_digests"+where+" AND parquet_hash <> ''", s.Table.ID, s.Version.Number)
	if err != nil {
		return err
	}
	checkRows, stop := r.checkOnce(ctx, s, relation, len(known) == 0)
	defer stop()
	file, err := r.wh.Parquet(ctx, q)
	if err != nil {
		return err
	}
	if err := cmp.Or(resource.AddParquet(ctx, sink, file), file.Close()); err != nil || slices.Contains(known, resource.Hash) {
		return err
	}
	if err := checkRows(); err != nil {
		return err
	}
	return r.core.Meta.Lock(ctx, s.Table.Space, func(ctx context.Context) error {
		_, err := r.db.Exec(ctx, "UPDATE vintage_digests SET parquet_hash = ?"+where, resource.Hash, s.Table.ID, s.Version.Number)
		return err
	})
}

// checkOnce returns a check that rows have their digest. With early it begins at once, beside the caller's work.
func (r *Releases) checkOnce(
	ctx context.Context, s version.Status, relation warehouse.Relation, early bool,
) (check func() error, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	check = sync.OnceValue(func() error { return fault.Catch(func() error { return r.checkRows(ctx, s, relation) }) })
	var checking sync.WaitGroup
	if early {
		checking.Go(func() { _ = check() }) // The caller gets the same answer.
	}
	return check, func() {
		cancel()
		checking.Wait()
	}
}

func (r *Releases) checkRows(ctx context.Context, s version.Status, relation warehouse.Relation) error {
	rows, err := r.wh.Query(ctx, r.wh.Scan(relation))
	if err != nil {
		return err
	}
	digest, count, err := digestOf(ctx, ahead.Read(ctx, rows), nil)
	if err != nil {
		return err
	}
	return r.confirm(ctx, s, digest, count)
}

// hasBlanks looks for a key with a blank part, or else for a row that is blank throughout. The
// descriptor must tell of those, which it learns only from rows that pass through Go.
func (r *Releases) hasBlanks(ctx context.Context, relation warehouse.Relation, key []string) (bool, error) {
	names, joiner := key, " OR "
	if len(key) == 0 {
		names, joiner = relation.Schema.Names(), " AND "
	}
	tests := make([]string, len(names))
	for i, name := range names {
		column := "t." + r.wh.Dialect().Quote(name)
		tests[i] = column + " IS NULL"
		if kind := relation.Schema[relation.Schema.Index(name)].Type.Kind; kind == warehouse.String || kind == warehouse.Bytes {
			tests[i] = "(" + tests[i] + " OR " + column + " = '')"
		}
	}
	q := r.wh.Scan(relation)
	q.SQL, q.Schema = "SELECT 1 FROM t WHERE "+strings.Join(tests, joiner)+" LIMIT 1", foundColumn
	found, err := r.wh.QueryAll(ctx, q)
	return len(found) > 0, err
}

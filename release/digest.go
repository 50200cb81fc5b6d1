package release

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/release/internal/ahead"
	"github.com/vintage-data/vintage/warehouse"
)

// recorded returns a version's digest, which is empty until it has been computed.
func (r *Releases) recorded(ctx context.Context, s version.Status) (string, error) {
	return r.digestOfVersion(ctx, s.Table.ID, s.Version.Number)
}

func (r *Releases) digestOfVersion(ctx context.Context, tableID string, version int) (string, error) {
	found, err := store.Query[string](ctx, r.db, "SELECT digest FROM vintage_digests WHERE table_id = ? AND version = ?", tableID, version)
	if err != nil || len(found) == 0 {
		return "", err
	}
	return found[0], nil
}

// record stores a digest unless the version has one already, and returns the stored one. It
// refuses rows that are not as many as were written.
func (r *Releases) record(ctx context.Context, s version.Status, digest string, rows int64) (string, error) {
	if rows != s.Version.Rows {
		return "", fault.Conflict("%s was changed outside Vintage: it has %d rows, and had %d", s.Table.Name, rows, s.Version.Rows)
	}
	err := r.core.Meta.Lock(ctx, s.Table.Space, func(ctx context.Context) error {
		_, err := r.db.Exec(ctx, "INSERT INTO vintage_digests (table_id, version, space, digest) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
			s.Table.ID, s.Version.Number, s.Table.Space, digest)
		return err
	})
	if err != nil {
		return "", err
	}
	return r.recorded(ctx, s)
}

// confirm records a digest if the version has none, and fails if it has another.
func (r *Releases) confirm(ctx context.Context, s version.Status, found string, rows int64) error {
	digest, err := r.record(ctx, s, found, rows)
	if err == nil && found != digest {
		return fault.Conflict("%s was changed outside Vintage: its rows no longer have the digest %s", s.Table.Name, digest)
	}
	return err
}

// compute reads all the rows of a lease's one table, and closes the lease.
func (r *Releases) compute(ctx context.Context, lease *origin.Lease) (digest string, count int64, err error) {
	rows, err := lease.Query(r.wh.Scan(lease.Sources[0].Relation))
	if err != nil {
		return "", 0, err
	}
	return digestOf(ctx, ahead.Read(ctx, rows), nil)
}

// digestOf reads and closes rows. It calls check, unless that is nil, on each value.
func digestOf(ctx context.Context, rows warehouse.Reader, check func(warehouse.Value) error) (digest string, count int64, _ error) {
	rows = warehouse.Digesting(rows, func(sum string, n int64) error {
		digest, count = sum, n
		return nil
	})
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return "", 0, err
		}
		for i := 0; check != nil && i < len(row); i++ {
			if err := check(row[i]); err != nil {
				return "", 0, err
			}
		}
	}
	return digest, count, nil
}

// ensureDigest computes a pinned version's digest, unless that is done or its rows are erased.
func (r *Releases) ensureDigest(ctx context.Context, row *releaseRow, s version.Status) error {
	// Callers that want the same version wait for one another, so that its rows are read once.
	key, done := s.Table.ID+"@"+strconv.Itoa(s.Version.Number), make(chan struct{})
	for {
		other, busy := r.computing.LoadOrStore(key, done)
		if !busy {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	defer close(done)
	defer r.computing.Delete(key)

	if digest, err := r.recorded(ctx, s); err != nil || digest != "" || erased(s) {
		return err
	}
	lease, err := r.core.Versions.HoldUnchecked(ctx, row.Space, r.pinned(row.ID, s.Table.Name))
	if err != nil {
		return err
	}
	// The digest matters more than the file, which may fail for want of room.
	if r.digestWithFile(lease, s) == nil {
		lease.Close()
		return nil
	}
	digest, rows, err := r.compute(ctx, lease)
	if err == nil {
		_, err = r.record(ctx, s, digest, rows)
	}
	return err
}

// ensureDigests computes the missing digests of a release. It continues after a member fails, to protect the others.
func (r *Releases) ensureDigests(ctx context.Context, row *releaseRow) error {
	pinned, err := r.pins(ctx, inspector(), row)
	for _, s := range pinned {
		err = errors.Join(err, r.ensureDigest(ctx, row, s))
	}
	return err
}

// RecordDigests computes those of a release's digests that are not yet recorded, and returns the
// release. A change to the rows can be noticed only from then on.
func (r *Releases) RecordDigests(ctx context.Context, who access.Principal, release catalog.Ref) (Release, error) {
	row, err := r.named(ctx, who, release, access.Read)
	if err != nil {
		return Release{}, err
	}
	if err := r.ensureDigests(ctx, row); err != nil {
		return Release{}, err
	}
	return r.show(ctx, who, row)
}

// digestNew computes missing digests in the background. It retries only temporary errors.
func (r *Releases) digestNew(ctx context.Context) error {
	rows, failures := store.Select[releaseRow](ctx, r.db, "NOT digested ORDER BY id")
	for _, row := range rows {
		err := r.ensureDigests(ctx, &row)
		if !temporary(ctx, err) {
			row.Digested = true
			err = errors.Join(err, r.core.Meta.Lock(ctx, row.Space, func(ctx context.Context) error { return r.db.Save(ctx, &row, "digested") }))
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s/%s: %w", row.Space, row.name(), err))
		}
	}
	return failures
}

// temporary reports whether err may go away, and so says nothing about the rows.
func temporary(ctx context.Context, err error) bool {
	_, disk := errors.AsType[*fs.PathError](err)
	return err != nil && (ctx.Err() != nil || disk || errors.Is(err, catalog.ErrUnavailable))
}

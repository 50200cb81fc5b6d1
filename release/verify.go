package release

import (
	"context"
	"errors"
	"io/fs"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/warehouse"
)

// Verdict is what verifying one table found.
type Verdict string

// The verdicts.
const (
	// OK is rows that have the digest that was recorded earlier.
	OK Verdict = "ok"
	// Recorded is a table that had no digest until now, so that only its row count was checked.
	Recorded Verdict = "recorded"
	// Erased is a table whose rows an administrator removed.
	Erased Verdict = "erased"
	// Failed is rows that differ, or are damaged or gone.
	Failed Verdict = "failed"
)

// Check is the result of verifying one table.
type Check struct {
	Table   string  `json:"table"`
	Verdict Verdict `json:"verdict"`
	// Digest is the recorded one.
	Digest string `json:"digest,omitempty"`
	// Problem says why it failed.
	Problem string `json:"problem,omitempty"`
}

// conclude sets the verdict from the digest that was found, or from the error that reading the rows gave.
func (c Check) conclude(ctx context.Context, found string, err error) (Check, error) {
	switch {
	case temporary(ctx, err) || errors.Is(err, catalog.ErrForbidden):
		return Check{}, err
	case err != nil:
		c.Verdict, c.Problem = Failed, err.Error()
	case found != c.Digest:
		c.Verdict, c.Problem = Failed, "the rows now have the digest "+found
	}
	return c, nil
}

// Verify reads every row of a release from the warehouse, and compares each table's digest with the
// recorded one. A table that fails is a [Check], and no error. The caller must be able to read all.
func (r *Releases) Verify(ctx context.Context, who access.Principal, release catalog.Ref) ([]Check, error) {
	who = authz.Reading(who)
	row, err := r.readable(ctx, who, release)
	if err != nil {
		return nil, err
	}
	checks := make([]Check, len(row.members))
	for i, s := range row.members {
		if checks[i], err = r.verify(ctx, who, row, s); err != nil {
			return nil, err
		}
	}
	return checks, nil
}

func (r *Releases) verify(ctx context.Context, who access.Principal, row *releaseRow, s version.Status) (Check, error) {
	digest, err := r.recorded(ctx, s)
	if err != nil || erased(s) {
		return Check{Table: s.Table.Name, Verdict: Erased, Digest: digest}, err
	}
	check := Check{Table: s.Table.Name, Verdict: OK, Digest: digest}
	lease, err := r.core.Versions.Hold(ctx, who, row.Space, r.pinned(row.ID, s.Table.Name))
	if errors.Is(err, fault.ErrDamaged) {
		return check.conclude(ctx, "", err)
	}
	if err != nil {
		return Check{}, err
	}
	found, rows, err := r.compute(ctx, lease)
	if err == nil && digest == "" {
		check.Verdict = Recorded
		check.Digest, err = r.record(ctx, s, found, rows)
	}
	return check.conclude(ctx, found, err)
}

// VerifyPackage is [Releases.Verify] for an export, such as an [os.DirFS] or a zip's Reader. It
// needs no catalog, and compares with the digests in the package's own descriptor.
func VerifyPackage(ctx context.Context, files fs.FS) ([]Check, error) {
	p, err := datapackage.Open(files)
	if err != nil {
		return nil, err
	}
	return verifyPackage(ctx, p, nil)
}

func verifyPackage(ctx context.Context, p *datapackage.Package, each func(warehouse.Value) error) ([]Check, error) {
	var checks []Check
	for _, resource := range p.Resources {
		var found string
		var count int64
		rows, err := p.Rows(resource)
		if err == nil {
			found, count, err = digestOf(ctx, rows, each)
		}
		if err == nil && found == resource.Digest && count != resource.Rows {
			err = fault.Invalid("", "it has %d rows, and the descriptor says %d", count, resource.Rows)
		}
		check, err := Check{Table: resource.Name, Verdict: OK, Digest: resource.Digest}.conclude(ctx, found, err)
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	for _, gone := range p.Erased {
		checks = append(checks, Check{Table: gone.Name, Verdict: Erased, Digest: gone.Digest})
	}
	return checks, nil
}

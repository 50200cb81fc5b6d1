package release

import (
	"context"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
)

// Erase removes for good the rows that a release has pinned for one table. Every release that pins
// that version then says so, and keeps its schema, row count and digest. It is for the space's
// administrators. The last of the Warnings that it returns says where such rows can still be.
func (r *Releases) Erase(ctx context.Context, who access.Principal, release catalog.Ref, table string) (Release, error) {
	row, err := r.open(ctx, who, release, access.Read)
	if err != nil {
		return Release{}, err
	}
	if !who.AdminOf(row.Space) {
		return Release{}, fault.Forbidden("only an administrator of the space erases rows")
	}
	s := statusOf(row.members, table)
	if s == nil {
		return Release{}, fault.NotFound("%s has no table %s", row.name(), fault.Quote(table))
	}
	// Rows that are too damaged to have a digest must still be erasable.
	if err := r.ensureDigest(ctx, row, *s); temporary(ctx, err) {
		return Release{}, err
	}
	if err := r.core.Versions.Erase(ctx, who, s.Table.ID, s.Version.Number); err != nil {
		return Release{}, err
	}
	row.Warnings = append(row.Warnings, leftByErasure(*s))
	return r.show(ctx, who, row)
}

// leftByErasure warns that erasing one version does not erase every copy of its rows.
func leftByErasure(s version.Status) string {
	if s.Version.Position > 0 {
		return fmt.Sprintf("version %d of %s can no longer be read, but no record was removed: a managed table keeps its whole history, "+
			"which the table, its other versions and their releases still show", s.Version.Number, s.Table.Name)
	}
	return fmt.Sprintf("only version %d of %s is erased: rows that are also in another version, as they are if the table accumulates, "+
		"or in a table built from it, stay in storage and can still be read there", s.Version.Number, s.Table.Name)
}

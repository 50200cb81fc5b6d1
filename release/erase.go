package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Copies says which of the other versions that hold a version's rows are erased with it. Those are the versions of
// its table that have one of its keys or rows, and all that was built from them. The zero value refuses if there are any.
type Copies string

// The choices.
const (
	// AllCopies are erased, current versions too.
	AllCopies Copies = "all"
	// PastCopies leaves the table's current version, and what was built from that. It suits a table that has been corrected.
	PastCopies Copies = "past"
	// NoCopies erases only the one version.
	NoCopies Copies = "none"
)

// EraseOptions says how far an erasure goes.
type EraseOptions struct {
	Copies Copies
}

// Erase removes for good the rows that a release has pinned for one table. Every release that pins an erased
// version then says so, and keeps its schema, row count and digest. It is for the space's administrators.
// The last of the Warnings that it returns says where such rows still are. A managed table's rows cannot be erased.
func (r *Releases) Erase(
	ctx context.Context, who access.Principal, release catalog.Ref, table string, opts EraseOptions,
) (Release, error) {
	if !slices.Contains([]Copies{"", AllCopies, PastCopies, NoCopies}, opts.Copies) {
		return Release{}, fault.Invalid("copies", "must be all, past or none")
	}
	row, err := r.open(ctx, who, release, access.Read)
	if err != nil {
		return Release{}, err
	}
	if !who.AdminOf(row.Space) {
		return Release{}, fault.Forbidden("only an administrator of the space erases rows")
	}
	s := statusOf(row.members, table)
	switch {
	case s == nil:
		return Release{}, fault.NotFound("%s has no table %s", row.name(), fault.Quote(table))
	case erased(*s) && (opts.Copies == AllCopies || opts.Copies == PastCopies):
		return Release{}, fault.Conflict("these rows of %s are erased already, so their copies cannot be found from them", s.Table.Name)
	case erased(*s):
		return r.show(ctx, who, row)
	case s.Version.Position > 0:
		return Release{}, version.KeepsHistory(s.Row)
	}
	copies, err := r.core.Versions.Copies(ctx, s.Row, s.Stored)
	if err != nil {
		return Release{}, err
	}
	going, left := []version.Copy{{Table: s.Row, Version: s.Stored}}, []version.Copy(nil)
	for _, c := range copies {
		if opts.Copies == AllCopies || opts.Copies == PastCopies && !c.Present {
			going = append(going, c)
		} else {
			left = append(left, c)
		}
	}
	holders, err := r.describeCopies(ctx, left)
	switch {
	case err != nil:
		return Release{}, err
	case len(left) > 0 && opts.Copies == "":
		return Release{}, fault.Conflict("these rows of %s, or values computed from them, are also in %s. Set copies to all to erase those "+
			"too, to past to leave the table's current version and what was built from it, or to none to leave them all", s.Table.Name, holders)
	case len(left) > 0:
		holders += ", and in "
	}
	if err := r.eraseAll(ctx, who, row.Space, going); err != nil {
		return Release{}, err
	}
	gone, err := r.describeCopies(ctx, going)
	if err != nil {
		return Release{}, err
	}
	row.Warnings = append(row.Warnings, fmt.Sprintf("erased %s. Such rows can still be in %searlier exports and backups", gone, holders))
	return r.show(ctx, who, row)
}

// eraseAll erases the versions in one transaction, once the releases that pin them have their digests.
func (r *Releases) eraseAll(ctx context.Context, who access.Principal, space string, copies []version.Copy) error {
	for _, c := range copies {
		if err := r.digestIfPinned(ctx, c.Version); err != nil {
			return err
		}
	}
	return r.core.Meta.Lock(ctx, space, func(ctx context.Context) error {
		for _, c := range copies {
			if err := r.core.Versions.Erase(ctx, who, c.Table.ID, c.Version.Number); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Releases) digestIfPinned(ctx context.Context, v *meta.Version) error {
	row, err := store.Find[releaseRow](ctx, r.db,
		"id = (SELECT min(holder) FROM vintage_pins WHERE table_id = ? AND version = ? AND holder IN (SELECT id FROM vintage_releases))",
		v.TableID, v.Number)
	if err != nil || row == nil {
		return err
	}
	pinned, err := r.core.Versions.InspectVersions(ctx, inspector(), row.Space, []meta.Pin{{TableID: v.TableID, Version: v.Number}})
	if err != nil {
		return err
	}
	// Rows that are too damaged to have a digest must still be erasable.
	if err := r.ensureDigest(ctx, row, pinned[0]); temporary(ctx, err) {
		return err
	}
	return nil
}

// describeCopies names each version, and says whether it is current and which releases pin it.
func (r *Releases) describeCopies(ctx context.Context, copies []version.Copy) (string, error) {
	names := make([]string, len(copies))
	for i, c := range copies {
		uses, err := r.core.Versions.HolderNames(ctx, c.Version)
		if err != nil {
			return "", err
		}
		if c.Version.Number == c.Table.Version {
			uses = append(uses, "current")
		}
		if names[i] = fmt.Sprintf("version %d of %s", c.Version.Number, c.Table.Name); len(uses) > 0 {
			names[i] += " (" + strings.Join(uses, ", ") + ")"
		}
	}
	return strings.Join(names, ", "), nil
}

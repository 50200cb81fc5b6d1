package release

import (
	"cmp"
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
// its table that have one of its keys or rows, and all that was built from them. The zero value erases none. It refuses
// if there are any, except for a current version in which the rows have been corrected, and what was built from that.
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

// Erasure is the result of [Releases.EraseVersion].
type Erasure struct {
	// Warnings say what was erased, and where such rows can still be.
	Warnings []string `json:"warnings"`
}

// Erase removes for good the rows that a release has pinned for one table. Every release that pins an erased
// version then says so, and keeps its schema, row count and digest. It is for the space's administrators.
// The last of the Warnings that it returns says where such rows still are. A managed table's rows cannot be erased.
func (r *Releases) Erase(
	ctx context.Context, who access.Principal, release catalog.Ref, table string, opts EraseOptions,
) (Release, error) {
	row, err := r.open(ctx, who, release, access.Read)
	if err != nil {
		return Release{}, err
	}
	s := statusOf(row.members, table)
	if s == nil {
		return Release{}, fault.NotFound("%s has no table %s", row.name(), fault.Quote(table))
	}
	warning, err := r.erase(ctx, who, s.Row, s.Stored, opts.Copies)
	if err != nil {
		return Release{}, err
	}
	row.Warnings = append(row.Warnings, warning)
	return r.show(ctx, who, row)
}

// EraseVersion is [Releases.Erase] for any version of a table, whether or not a release pins it.
func (r *Releases) EraseVersion(
	ctx context.Context, who access.Principal, table catalog.Ref, number int, opts EraseOptions,
) (Erasure, error) {
	t, _, err := r.core.Access.FindTable(ctx, who, table, access.Read)
	if err != nil {
		return Erasure{}, err
	}
	v, err := r.core.Meta.Version(ctx, t, number)
	if err != nil {
		return Erasure{}, err
	}
	warning, err := r.erase(ctx, who, t, v, opts.Copies)
	if err != nil {
		return Erasure{}, err
	}
	return Erasure{Warnings: []string{warning}}, nil
}

// erase erases v and the chosen copies, and says what is left. If v is erased already, it goes on with what was built from it.
func (r *Releases) erase(ctx context.Context, who access.Principal, t *meta.Table, v *meta.Version, choice Copies) (string, error) {
	switch {
	case !slices.Contains([]Copies{"", AllCopies, PastCopies, NoCopies}, choice):
		return "", fault.Invalid("copies", "must be all, past or none")
	case !who.AdminOf(t.Space):
		return "", fault.Forbidden("only an administrator of the space erases rows")
	case v.Position > 0 && v.State == catalog.Kept:
		return "", version.KeepsHistory(t)
	}
	copies, err := r.core.Versions.Copies(ctx, t, v)
	if err != nil {
		return "", err
	}
	going, left := []version.Copy{{Table: t, Version: v}}, []version.Copy(nil)
	for _, c := range copies {
		if !c.Possible && (choice == AllCopies || choice == PastCopies && !c.Present) {
			going = append(going, c)
		} else {
			left = append(left, c)
		}
	}
	if choice == "" && len(left) > 0 && v.State == catalog.Kept {
		if err := r.refuseCopies(ctx, t, v, left); err != nil {
			return "", err
		}
	}
	warning, err := r.describeErasure(ctx, going, left)
	if err != nil {
		return "", err
	}
	return warning, r.eraseAll(ctx, who, t.Space, going)
}

// refuseCopies asks for a choice, unless the table has been corrected and only its present rows are left.
func (r *Releases) refuseCopies(ctx context.Context, t *meta.Table, v *meta.Version, left []version.Copy) error {
	if !slices.ContainsFunc(left, func(c version.Copy) bool { return !c.Present }) {
		if corrected, err := r.core.Versions.Corrected(ctx, t, v); corrected || err != nil {
			return err
		}
	}
	holders, err := r.describeCopies(ctx, left)
	return cmp.Or(err, fault.Conflict("these rows of %s, or values computed from them, are also in %s. Pass copies=all to erase those too, "+
		"copies=past to leave the table's current version and what was built from it, or copies=none to erase only this version "+
		"(in Go, EraseOptions.Copies)", t.Name, holders))
}

// describeErasure says what goes, of which the first was asked for, and where such rows can still be.
func (r *Releases) describeErasure(ctx context.Context, going, left []version.Copy) (string, error) {
	gone, err := r.describeCopies(ctx, going)
	if err != nil {
		return "", err
	}
	holders, err := r.describeCopies(ctx, left)
	if holders != "" {
		holders += ", and in "
	}
	text := fmt.Sprintf("erased %s. Such rows can still be in %searlier exports and backups", gone, holders)
	t, v := going[0].Table, going[0].Version
	if t.Shape.Buildable {
		text += fmt.Sprintf(". What %s is built from keeps its rows, and a build brings back any that it still has", t.Name)
	}
	if slices.ContainsFunc(left, func(c version.Copy) bool { return c.Possible }) {
		text += fmt.Sprintf(". Version %d was erased before, so the other versions of %s could not be compared with it, and were left: "+
			"erase one that has the rows with POST /v1/spaces/%s/tables/%[2]s/versions/NUMBER/erase (in Go, EraseVersion)",
			v.Number, t.Name, t.Space)
	}
	return text, err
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

package release

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

var (
	labelPattern  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	numberPattern = regexp.MustCompile(`^\d+$`)
)

func checkLabel(label string) error {
	switch {
	case label == "":
		return nil
	case !labelPattern.MatchString(label):
		return fault.Invalid("label", "use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit")
	case numberPattern.MatchString(label) || strings.EqualFold(label, latest):
		return fault.Invalid("label", "cannot be a number or %q, since those name releases too", latest)
	}
	return nil
}

// Create makes the next release of a dataset, with an optional label. It takes edit access, and is
// refused if it would pin just what the latest release does.
//
// It reads no row, so it records no digest. A runner does that soon after, and a host that has none
// calls [Releases.RecordDigests].
func (r *Releases) Create(ctx context.Context, who access.Principal, dataset catalog.Ref, label string) (release Release, err error) {
	if err := checkLabel(label); err != nil {
		return Release{}, err
	}
	if err := r.checkUndamaged(ctx, who, dataset); err != nil {
		return Release{}, err
	}
	err = r.withDataset(ctx, who, dataset, access.Edit, func(ctx context.Context, d *datasetRow) error {
		members, err := r.releasable(ctx, who, d)
		if err != nil {
			return err
		}
		if err := r.checkNew(ctx, who, d, label, members); err != nil {
			return err
		}
		row := &releaseRow{
			ID: naming.NewID(), Space: d.Space, DatasetID: d.ID, Dataset: d.resource.Name, Number: d.Latest + 1, Label: label,
			Metadata: d.Metadata, Author: who.ID, CreatedAt: r.core.Meta.Stamp(),
		}
		if err := r.pin(ctx, row, members); err != nil {
			return err
		}
		d.Latest = row.Number
		if err := r.db.Save(ctx, d, "latest"); err != nil {
			return err
		}
		if release, err = r.show(ctx, who, row); err != nil {
			return err
		}
		return r.core.Meta.Audit(ctx, who, d.Space, "dataset.release", row.name(), label)
	})
	return release, err
}

// checkUndamaged refuses a dataset with a damaged member. It holds no lock while it waits for the warehouse.
func (r *Releases) checkUndamaged(ctx context.Context, who access.Principal, dataset catalog.Ref) error {
	var members []version.Status
	err := r.withDataset(ctx, who, dataset, access.Edit, func(ctx context.Context, d *datasetRow) (err error) {
		members, err = r.releasable(ctx, who, d)
		return err
	})
	if err != nil {
		return err
	}
	damaged, err := r.core.Versions.DamagedTables(ctx, tableIDs(members))
	for _, s := range members {
		if damaged[s.Table.ID] {
			return fault.Damaged("the rows of %s are damaged: import or build it again first", s.Table.Name)
		}
	}
	return err
}

// releasable returns the members to pin, or says what is wrong with each that cannot be.
func (r *Releases) releasable(ctx context.Context, who access.Principal, d *datasetRow) ([]version.Status, error) {
	members, err := r.currentMembers(ctx, who, d)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return nil, fault.Conflict("%s has no table to release: add one first", d.resource.Name)
	}
	var reasons []string
	refuse := fault.Conflict
	for _, s := range members {
		switch c := candidateOf(s); {
		case c.Obstacle == Restricted || c.Obstacle == Unreadable:
			reasons, refuse = append(reasons, c.Reason), fault.Forbidden
		case c.Obstacle != "":
			reasons = append(reasons, c.Reason)
		case s.Version.Number == 0:
			reasons = append(reasons, c.Table+" has never been built: build it first")
		case erased(s):
			reasons = append(reasons, "the rows of "+c.Table+" have been erased: give it new ones first")
		}
	}
	if len(reasons) > 0 {
		return nil, refuse("%s", strings.Join(reasons, "\n"))
	}
	return members, nil
}

// checkNew refuses a label that is taken, and a release that would repeat the latest.
func (r *Releases) checkNew(ctx context.Context, who access.Principal, d *datasetRow, label string, members []version.Status) error {
	taken, err := store.Find[releaseRow](ctx, r.db, "dataset_id = ? AND label = ? AND label <> ''", d.ID, label)
	if taken != nil {
		message := "release " + strconv.Itoa(taken.Number) + " already has the label " + label
		return &catalog.ConflictError{Field: "label", Message: message, Current: taken.public()}
	}
	if err != nil || d.Latest == 0 {
		return err
	}
	last, err := r.releaseOf(ctx, d, latest)
	if err != nil {
		return err
	}
	pinned, err := r.pins(ctx, who, last)
	if err != nil || slices.ContainsFunc(drift(pinned, members), func(d Drift) bool { return d.Change != Unchanged }) {
		return err
	}
	if redescribed(pinned, members) {
		return nil
	}
	message := "nothing has changed since " + last.name() + ": it has the same members, at the same versions"
	return &catalog.ConflictError{Message: message, Current: last.public()}
}

// pin pins the members and stores the release, with a warning for each that is out of date.
func (r *Releases) pin(ctx context.Context, row *releaseRow, members []version.Status) error {
	known := map[string]bool{}
	for _, s := range members {
		stale, err := r.stale(ctx, row.Space, s.Table.ID, known)
		if err != nil {
			return err
		}
		if stale {
			row.Warnings = append(row.Warnings, s.Table.Name+" was out of date: an input or a definition had moved since it was built")
		}
	}
	if err := r.core.Versions.Pin(ctx, row.Space, row.ID, tableIDs(members)); err != nil {
		return err
	}
	return r.db.Insert(ctx, row)
}

// stale reports whether a table, or any that it was built from, has an input that has changed since.
func (r *Releases) stale(ctx context.Context, space, id string, known map[string]bool) (bool, error) {
	if stale, seen := known[id]; seen {
		return stale, nil
	}
	statuses, err := r.core.Versions.Inspect(ctx, inspector(), space, []string{id})
	if err != nil {
		return false, err
	}
	known[id] = statuses[0].Stale && statuses[0].Table.State != catalog.Deleted
	for _, input := range statuses[0].Version.Inputs {
		if known[id] || input.Version == 0 {
			continue
		}
		known[id], err = r.stale(ctx, space, input.ID, known)
		if err != nil {
			return false, err
		}
	}
	return known[id], nil
}

func tableIDs(members []version.Status) (ids []string) {
	for _, s := range members {
		ids = append(ids, s.Table.ID)
	}
	return ids
}

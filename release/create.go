package release

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/run"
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
		return fault.Invalid("label", "use up to 64 ASCII letters, digits, dots, dashes and underscores, starting with a letter or digit")
	case numberPattern.MatchString(label) || strings.EqualFold(label, latest):
		return fault.Invalid("label", "cannot be a number or %q, since those name releases too", latest)
	}
	return nil
}

// CreateOptions says how a release is made.
type CreateOptions struct {
	// Label is an optional name for it, besides its number.
	Label string
	// Build first brings the members, and all that they read, up to date from one snapshot of their inputs,
	// and releases the result whatever is written meanwhile. It takes the access that building them does.
	Build bool
	// Force releases members that were built from different versions of the same table. The release keeps a warning.
	Force bool
}

// Create is [Releases.CreateWith] with only a label, which may be empty.
func (r *Releases) Create(ctx context.Context, who access.Principal, dataset catalog.Ref, label string) (Release, error) {
	return r.CreateWith(ctx, who, dataset, CreateOptions{Label: label})
}

// CreateWith makes the next release of a dataset. It takes edit access. It is refused if its members and
// metadata would be those of the latest release, or if the members were built from different versions of the same table.
//
// It records no digest. A runner does that soon after, and a host that has none calls [Releases.RecordDigests].
func (r *Releases) CreateWith(ctx context.Context, who access.Principal, dataset catalog.Ref, opts CreateOptions) (Release, error) {
	if err := checkLabel(opts.Label); err != nil {
		return Release{}, err
	}
	if opts.Build {
		return r.buildAndCreate(ctx, who, dataset, opts)
	}
	return r.create(ctx, who, dataset, opts, nil)
}

// create releases the members as a snapshot has them, or for nil at their current versions.
func (r *Releases) create(
	ctx context.Context, who access.Principal, dataset catalog.Ref, opts CreateOptions, snapshot *run.Snapshot,
) (release Release, err error) {
	if err := r.checkUndamaged(ctx, who, dataset, snapshot); err != nil {
		return Release{}, err
	}
	err = r.withDataset(ctx, who, dataset, access.Edit, func(ctx context.Context, d *datasetRow) error {
		members, err := r.releasable(ctx, who, d, snapshot)
		if err != nil {
			return err
		}
		if err := r.checkLabelFree(ctx, d, opts.Label); err != nil {
			return err
		}
		row := &releaseRow{
			ID: naming.NewID(), Space: d.Space, DatasetID: d.ID, Dataset: d.resource.Name, Number: d.Latest + 1, Label: opts.Label,
			Metadata: d.Metadata, Author: who.ID, CreatedAt: r.core.Meta.Stamp(),
		}
		if row.Warnings, err = r.checkAgreement(ctx, who, d.Space, members, opts); err != nil {
			return err
		}
		if err := r.checkNew(ctx, who, d, members); err != nil {
			return err
		}
		if err := r.pin(ctx, row, members, snapshot); err != nil {
			return err
		}
		d.Latest = row.Number
		if err := r.db.Save(ctx, d, "latest"); err != nil {
			return err
		}
		if release, err = r.show(ctx, who, row); err != nil {
			return err
		}
		err = r.core.Meta.Watcher.Announce(ctx, catalog.AlertMessage{
			Type: "release.created", Text: who.ID + " released " + row.Dataset + "@" + row.version(),
			Data: catalog.AlertData{Space: d.Space, Dataset: row.Dataset, Release: row.Number, Label: row.Label},
		})
		if err != nil {
			return err
		}
		return r.core.Meta.Audit(ctx, who, d.Space, "dataset.release", row.name(), opts.Label)
	})
	return release, err
}

// checkUndamaged refuses a dataset with a damaged member. It holds no lock while it waits for the warehouse.
func (r *Releases) checkUndamaged(ctx context.Context, who access.Principal, dataset catalog.Ref, snapshot *run.Snapshot) error {
	var versions []meta.Version
	names := map[string]string{}
	err := r.withDataset(ctx, who, dataset, access.Edit, func(ctx context.Context, d *datasetRow) error {
		members, err := r.releasable(ctx, who, d, snapshot)
		for _, s := range members {
			versions, names[s.Table.ID] = append(versions, *s.Stored), s.Table.Name
		}
		return err
	})
	if err != nil {
		return err
	}
	damaged, err := r.core.Versions.KnownDamaged(ctx, versions)
	if len(damaged) > 0 {
		return fault.Damaged("the rows of %s are damaged: import or build it again first", names[damaged[0].TableID])
	}
	return err
}

// releasable returns the members to pin: as a snapshot has them, or for nil at their current versions.
func (r *Releases) releasable(ctx context.Context, who access.Principal, d *datasetRow, snapshot *run.Snapshot) ([]version.Status, error) {
	members, err := r.someMembers(ctx, who, d)
	if err == nil && snapshot != nil {
		members, err = r.membersIn(ctx, who, d, members, snapshot)
	}
	if err == nil {
		err = checkMembers(members)
	}
	if err != nil {
		return nil, err
	}
	return members, nil
}

// someMembers is currentMembers, and refuses a dataset that has none.
func (r *Releases) someMembers(ctx context.Context, who access.Principal, d *datasetRow) ([]version.Status, error) {
	members, err := r.currentMembers(ctx, who, d)
	if err == nil && len(members) == 0 {
		err = fault.Conflict("%s has no table to release: add one first", d.resource.Name)
	}
	return members, err
}

// checkMembers says what is wrong with each member that cannot be pinned.
func checkMembers(members []version.Status) error {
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
		return refuse("%s", strings.Join(reasons, "\n"))
	}
	return nil
}

func (r *Releases) checkLabelFree(ctx context.Context, d *datasetRow, label string) error {
	taken, err := store.Find[releaseRow](ctx, r.db, "dataset_id = ? AND label = ? AND label <> ''", d.ID, label)
	if taken != nil {
		message := "release " + strconv.Itoa(taken.Number) + " already has the label " + label
		return &catalog.ConflictError{Field: "label", Message: message, Current: taken.public()}
	}
	return err
}

// checkNew refuses a release that would repeat the latest.
func (r *Releases) checkNew(ctx context.Context, who access.Principal, d *datasetRow, members []version.Status) error {
	if d.Latest == 0 {
		return nil
	}
	last, err := r.releaseOf(ctx, d, latest)
	if err != nil {
		return err
	}
	pinned, err := r.pins(ctx, who, last)
	if err != nil || slices.ContainsFunc(drift(pinned, members), func(d Drift) bool { return d.Change != Unchanged }) {
		return err
	}
	if redescribed(pinned, members) || !d.Metadata.equal(last.Metadata) {
		return nil
	}
	message := "nothing has changed since " + last.name() + ": it has the same metadata, and the same members at the same versions"
	return &catalog.ConflictError{Message: message, Current: last.public()}
}

// pin pins the members and stores the release, with a warning for each that is out of date.
func (r *Releases) pin(ctx context.Context, row *releaseRow, members []version.Status, snapshot *run.Snapshot) error {
	scope := r.core.Names.Saved()
	if snapshot != nil {
		scope = snapshot.Scope
	}
	stale, err := r.core.Names.OutOfDate(ctx, scope, row.Space, tableNames(members))
	if err != nil {
		return err
	}
	for _, name := range stale {
		row.Warnings = append(row.Warnings, name+" was out of date: an input or a definition had moved since it was built")
	}
	if err := r.core.Versions.Pin(ctx, row.Space, row.ID, pinsOf(members)); err != nil {
		return err
	}
	return r.db.Insert(ctx, row)
}

func pinsOf(members []version.Status) (pins []meta.Pin) {
	for _, s := range members {
		pins = append(pins, meta.Pin{TableID: s.Table.ID, Version: s.Version.Number})
	}
	return pins
}

func tableNames(members []version.Status) (names []string) {
	for _, s := range members {
		names = append(names, s.Table.Name)
	}
	return names
}

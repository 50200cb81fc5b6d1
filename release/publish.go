package release

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// publicationRow holds all that a notice needs, since it outlives even its space.
type publicationRow struct {
	bun.BaseModel `bun:"vintage_publications"`
	// ID is that of the release.
	ID          string `bun:",pk"`
	Space       string
	Dataset     string
	Version     string
	Metadata    Metadata
	ReleasedAt  store.Instant
	PublishedAt store.Instant
	WithdrawnAt store.Instant
	Notice      string
	// Search has the words by which the public catalog finds it.
	Search string
}

func (r *Releases) publication(ctx context.Context, id string) (*publicationRow, error) {
	return store.Find[publicationRow](ctx, r.db, "id = ?", naming.Storable(id))
}

func (r *Releases) addPublishing(ctx context.Context, release *Release) error {
	p, err := r.publication(ctx, release.ID)
	if p == nil {
		return err
	}
	release.PublishedAt, release.WithdrawnAt = p.PublishedAt.Time(), p.WithdrawnAt.Time()
	if p.WithdrawnAt == 0 {
		release.Suspended, err = r.suspended(ctx, p)
	}
	return err
}

// Publish makes one release readable by anyone, and first records its digests. It takes manage
// access to the dataset and to every member, none of which may be restricted.
//
// It needs a description, a license and a creator. One that the release lacks is taken from the
// dataset as it is now. Publishing again ends a withdrawal, and changes nothing else.
// It warns of each member that has rows of a table that has since been narrowed or recalled.
func (r *Releases) Publish(ctx context.Context, who access.Principal, release catalog.Ref) (Publication, error) {
	row, _, err := r.publishable(ctx, who, release)
	if err != nil {
		return Publication{}, err
	}
	if err := r.ensureDigests(ctx, row); err != nil {
		return Publication{}, err
	}
	warnings, err := r.warnOfNarrowed(ctx, row)
	if err != nil {
		return Publication{}, err
	}
	// Reading took time, in which a member may have been restricted, or latest may have moved.
	err = r.core.Meta.Lock(ctx, row.Space, func(ctx context.Context) error {
		_, p, err := r.publishable(ctx, who, catalog.Ref{Space: row.Space, Name: row.name()})
		if err != nil {
			return err
		}
		p.Search = p.words(row.members)
		switch {
		case p.PublishedAt == 0:
			p.PublishedAt = r.core.Meta.Stamp()
			err = r.db.Insert(ctx, p)
		case p.WithdrawnAt == 0:
			return nil
		default:
			p.WithdrawnAt, p.Notice = 0, ""
			err = r.db.Save(ctx, p)
		}
		if err != nil {
			return err
		}
		return r.core.Meta.Audit(ctx, who, row.Space, "dataset.publish", row.name(), "")
	})
	if err != nil {
		return Publication{}, err
	}
	published, err := r.Publication(ctx, row.ID)
	published.Warnings = warnings
	return published, err
}

func (r *Releases) warnOfNarrowed(ctx context.Context, row *releaseRow) (warnings []string, _ error) {
	for _, s := range row.members {
		wide, err := r.core.Names.TooWide(ctx, s.Row, s.Stored)
		if err != nil {
			return nil, err
		}
		if (wide || s.Row.State == catalog.Hidden) && !erased(s) {
			warnings = append(warnings, s.Table.Name+" has rows of a table that has since been narrowed, hidden or recalled, "+
				"and anyone can now read them: withdraw the release if that is not meant")
		}
	}
	return warnings, nil
}

// publishable returns a release with its publication, which is unsaved if it has no PublishedAt.
func (r *Releases) publishable(ctx context.Context, who access.Principal, ref catalog.Ref) (*releaseRow, *publicationRow, error) {
	row, err := r.open(ctx, who, ref, access.Manage)
	if err != nil {
		return nil, nil, err
	}
	var reasons []string
	for _, s := range row.members {
		if !manages(s) {
			reasons = append(reasons, "you need manage access to "+s.Table.Name+" to publish it: ask its owner, "+s.Table.Owner)
		} else if s.Restricted || !s.Readable {
			reasons = append(reasons, candidateOf(s).Reason)
		}
	}
	if len(reasons) > 0 {
		return nil, nil, fault.Forbidden("%s", strings.Join(reasons, "\n"))
	}
	p, err := r.publication(ctx, row.ID)
	if err != nil || p != nil {
		return row, p, err
	}
	p = &publicationRow{ID: row.ID, Space: row.Space, Dataset: row.Dataset, Version: row.version(), ReleasedAt: row.CreatedAt}
	p.Metadata, err = publicMetadata(row.Metadata, row.parent.Metadata)
	return row, p, err
}

func manages(s version.Status) bool { return s.Table.Access == access.Manage }

// publicMetadata completes a release's metadata from the dataset's.
func publicMetadata(m, now Metadata) (Metadata, error) {
	m.Maintenance, m.Labels = "", nil
	m.Description = cmp.Or(strings.TrimSpace(m.Description), strings.TrimSpace(now.Description))
	if m.License == nil {
		m.License, m.Attribution = now.License, cmp.Or(m.Attribution, now.Attribution)
	}
	if len(m.Creators) == 0 {
		m.Creators = now.Creators
	}
	var faults fault.List
	if m.Description == "" {
		faults.Add("description", "publishing needs a description: give the dataset one")
	}
	if m.License == nil {
		faults.Add("license", "publishing needs a license: give the dataset one")
	}
	if len(m.Creators) == 0 {
		faults.Add("creators", "publishing needs a creator: give the dataset one")
	}
	return m, faults.Err()
}

// Withdraw ends public reading of a release. Its address then shows the citation and the notice,
// which is public. It takes manage access to the dataset, or to any member.
func (r *Releases) Withdraw(ctx context.Context, who access.Principal, release catalog.Ref, notice string) (Publication, error) {
	if err := naming.CheckText("notice", notice, maxProseBytes); err != nil {
		return Publication{}, err
	}
	var withdrawn Publication
	err := r.core.Meta.Lock(ctx, release.Space, func(ctx context.Context) error {
		row, err := r.open(ctx, who, release, access.Read)
		if err != nil {
			return err
		}
		if dataset := row.parent.resource; dataset.Access != access.Manage && !slices.ContainsFunc(row.members, manages) {
			return fault.Forbidden("you need manage access to the dataset or to a member: ask %s", dataset.Owner)
		}
		p, err := r.publication(ctx, row.ID)
		if err != nil {
			return err
		}
		if p == nil {
			return fault.Conflict("%s is not published", row.name())
		}
		p.WithdrawnAt, p.Notice = cmp.Or(p.WithdrawnAt, r.core.Meta.Stamp()), cmp.Or(notice, p.Notice, "Its publisher has withdrawn it.")
		if err := r.db.Save(ctx, p); err != nil {
			return err
		}
		withdrawn = p.public()
		return r.core.Meta.Audit(ctx, who, row.Space, "dataset.withdraw", row.name(), notice)
	})
	return withdrawn, err
}

// unpublish withdraws those of the releases that are published. Publishing one again is a decision to show its rows anyway.
func (r *Releases) unpublish(ctx context.Context, who access.Principal, ids []string) error {
	published, err := store.Select[publicationRow](ctx, r.db, "withdrawn_at = 0 AND id IN (?)", store.In(ids))
	for _, p := range published {
		p.WithdrawnAt, p.Notice = r.core.Meta.Stamp(), "Access to some of its data has been restricted."
		if err := r.db.Save(ctx, &p); err != nil {
			return err
		}
		const reason = "a table that its rows came from was narrowed or recalled"
		if err := r.core.Meta.Audit(ctx, who, p.Space, "dataset.withdraw", p.Dataset+"@"+p.Version, reason); err != nil {
			return err
		}
	}
	return err
}

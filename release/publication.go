package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// PublicationState says whether a published release can be read.
type PublicationState string

// The states.
const (
	Published PublicationState = "published"
	// Suspended lasts while a member is restricted.
	Suspended PublicationState = "suspended"
	Withdrawn PublicationState = "withdrawn"
)

// Publication is all that anyone may know of a published release. Unless it can be read, it has
// only what its citation needs, and a notice.
type Publication struct {
	// ID is the release's, and never changes.
	ID      string           `json:"id"`
	State   PublicationState `json:"state"`
	Dataset string           `json:"dataset"`
	// Version is the release's label, or else its number.
	Version     string        `json:"version"`
	Metadata    Metadata      `json:"metadata"`
	Tables      []PublicTable `json:"tables,omitempty"`
	Notice      string        `json:"notice,omitempty"`
	ReleasedAt  time.Time     `json:"released_at"`
	PublishedAt time.Time     `json:"published_at"`
	WithdrawnAt time.Time     `json:"withdrawn_at,omitzero"`
	// Warnings are for the publisher: only [Releases.Publish] returns any.
	Warnings []string `json:"warnings,omitempty"`
}

// PublicTable is a member of a published release.
type PublicTable struct {
	Name        string                       `json:"name"`
	Description string                       `json:"description,omitempty"`
	Columns     warehouse.Schema             `json:"columns"`
	Measures    []catalog.MeasureDescription `json:"measures,omitempty"`
	Key         []string                     `json:"key,omitempty"`
	Rows        int64                        `json:"rows"`
	Digest      string                       `json:"digest,omitempty"`
	Erased      bool                         `json:"erased,omitempty"`
}

// Title is the dataset's label, or else its name.
func (p Publication) Title() string { return cmp.Or(p.Metadata.Label, p.Dataset) }

// Citation is how to cite the release, which the public finds at address.
func (p Publication) Citation(address string) string {
	names := make([]string, len(p.Metadata.Creators))
	for i, c := range p.Metadata.Creators {
		names[i] = c.Name
	}
	creators := strings.Join(names, "; ")
	return fmt.Sprintf("%s (%d). %s (version %s) [Data set]. %s", creators, p.PublishedAt.Year(), p.Title(), p.Version, address)
}

// public is the publication as if it were withdrawn. Only [Releases.disclose] and [Releases.listed] show more.
func (p *publicationRow) public() Publication {
	return Publication{
		ID: p.ID, State: Withdrawn, Dataset: p.Dataset, Version: p.Version, Notice: p.Notice,
		Metadata:   Metadata{Label: p.Metadata.Label, Creators: p.Metadata.Creators},
		ReleasedAt: p.ReleasedAt.Time(), PublishedAt: p.PublishedAt.Time(), WithdrawnAt: p.WithdrawnAt.Time(),
	}
}

// disclose decides what the public sees of a release, and every public read of its tables calls it. It returns the
// members only if they can be read.
func (r *Releases) disclose(ctx context.Context, row *publicationRow) (Publication, []version.Status, error) {
	p := row.public()
	if row.WithdrawnAt != 0 {
		return p, nil, nil
	}
	pinned, err := r.core.Versions.InspectPins(ctx, inspector(), row.Space, row.ID)
	if err != nil {
		return Publication{}, nil, err
	}
	if anyRestricted(pinned) {
		p.State, p.Notice = Suspended, "Access to some of its data has been restricted."
		return p, nil, nil
	}
	p.State, p.Metadata = Published, row.Metadata
	for _, s := range pinned {
		digest, err := r.recorded(ctx, s)
		if err != nil {
			return Publication{}, nil, err
		}
		v := s.Version
		p.Tables = append(p.Tables, PublicTable{s.Table.Name, s.Description, v.Columns, s.Measures, v.Key, v.Rows, digest, erased(s)})
	}
	return p, pinned, nil
}

func anyRestricted(pinned []version.Status) bool {
	return slices.ContainsFunc(pinned, func(s version.Status) bool { return s.Restricted })
}

// suspended tells whether a member is restricted. It reads no member in a space that has no restricted table.
func (r *Releases) suspended(ctx context.Context, row *publicationRow) (bool, error) {
	restrictions, err := r.core.Access.Restrictions(ctx, inspector(), row.Space)
	if err != nil || !restrictions.Any() {
		return false, err
	}
	pinned, err := r.core.Versions.InspectPins(ctx, inspector(), row.Space, row.ID)
	return anyRestricted(pinned), err
}

func errNotPublished() error { return fault.NotFound("nothing is published at this address") }

func (r *Releases) discloseID(ctx context.Context, id string) (Publication, []version.Status, error) {
	row, err := r.publication(ctx, id)
	if err != nil {
		return Publication{}, nil, err
	}
	if row == nil {
		return Publication{}, nil, errNotPublished()
	}
	return r.disclose(ctx, row)
}

// Publication returns, to anyone, a release that has ever been published.
func (r *Releases) Publication(ctx context.Context, id string) (Publication, error) {
	p, _, err := r.discloseID(ctx, id)
	return p, err
}

// Publications lists, to anyone, the releases of every space that can be read now, oldest first.
// A page may be short and not be the last.
func (r *Releases) Publications(ctx context.Context, page catalog.Paging) (catalog.Page[Publication], error) {
	window, err := paging.Open(page, "")
	if err != nil {
		return catalog.Page[Publication]{}, err
	}
	rows, err := store.Select[publicationRow](ctx, r.db, "withdrawn_at = 0 AND id > ? ORDER BY id LIMIT ?", window.After, window.Fetch())
	if err != nil {
		return catalog.Page[Publication]{}, err
	}
	found := paging.Fill(window, rows, publicationID, (*publicationRow).public)
	for i := range found.Items {
		if found.Items[i], _, err = r.disclose(ctx, &rows[i]); err != nil {
			return catalog.Page[Publication]{}, err
		}
	}
	return onlyPublished(found), nil
}

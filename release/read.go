package release

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Query runs q over the members of a release, such as "sales@2026-q1", as they were pinned. It can
// name no other table.
func (r *Releases) Query(ctx context.Context, who access.Principal, release string, q catalog.Query) (warehouse.Reader, error) {
	who = authz.Reading(who)
	row, err := r.named(ctx, who, catalog.Ref{Space: q.Space, Name: release}, access.Read)
	if err != nil {
		return nil, err
	}
	return r.core.Versions.Query(ctx, who, q, r.core.Names.Pinned(row.ID))
}

// Read is [catalog.Catalog.Read] for a member of a release, such as "sales@2026-q1", as it was pinned.
func (r *Releases) Read(ctx context.Context, who access.Principal, release string, table catalog.Ref) (warehouse.Reader, error) {
	who = authz.Reading(who)
	row, err := r.named(ctx, who, catalog.Ref{Space: table.Space, Name: release}, access.Read)
	if err != nil {
		return nil, err
	}
	return r.core.Versions.Read(ctx, who, table.Space, r.pinned(row.ID, table.Name))
}

// Rows is [catalog.Catalog.Rows] for a member of a release, as it was pinned.
func (r *Releases) Rows(
	ctx context.Context, who access.Principal, release string, table catalog.Ref, page catalog.Paging,
) (catalog.RowPage, error) {
	who = authz.Reading(who)
	row, err := r.named(ctx, who, catalog.Ref{Space: table.Space, Name: release}, access.Read)
	if err != nil {
		return catalog.RowPage{}, err
	}
	return r.core.Versions.Rows(ctx, who, table.Space, r.pinned(row.ID, table.Name), page)
}

// holderOf returns the id under which a release holds its pins.
func (r *Releases) holderOf(ctx context.Context, who access.Principal, release catalog.Ref) (string, error) {
	row, err := r.named(ctx, who, release, access.Read)
	if err != nil {
		return "", err
	}
	return row.ID, nil
}

// pinned asks for the version of a table that a release has pinned.
func (r *Releases) pinned(releaseID, table string) version.Want {
	return version.Want{Table: table, In: r.core.Names.Pinned(releaseID)}
}

// readable opens a release, if who may read the rows of all its members.
func (r *Releases) readable(ctx context.Context, who access.Principal, ref catalog.Ref) (*releaseRow, error) {
	row, err := r.open(ctx, who, ref, access.Read)
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, s := range row.members {
		switch t := s.Table; {
		case s.Readable:
		case s.Restricted && !t.Restricted:
			reasons = append(reasons, candidateOf(s).Reason)
		default:
			reasons = append(reasons, authz.UnreadablePin(t.ID, t.Name, t.Owner, t.Restricted, t.State == catalog.Deleted))
		}
	}
	if len(reasons) > 0 {
		return nil, fault.Forbidden("%s", strings.Join(reasons, "\n"))
	}
	return row, nil
}

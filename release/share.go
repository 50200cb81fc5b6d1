package release

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

// ShareTables lets all who can now read a dataset read those of its members that the caller owns,
// and returns their names. It lowers no grant, and leaves out a table that is restricted or built
// from one. It takes manage access to the dataset.
func (r *Releases) ShareTables(ctx context.Context, who access.Principal, dataset catalog.Ref) ([]string, error) {
	shared := []string{}
	err := r.withDataset(ctx, who, dataset, access.Manage, func(ctx context.Context, d *datasetRow) error {
		sharing, err := r.cat.Sharing(ctx, who, KindDataset, dataset)
		if err != nil {
			return err
		}
		standings, err := r.ext.Inspect(ctx, who, d.Space, d.Members)
		if err != nil {
			return err
		}
		readers := append(sharing.Grants, access.Grant{User: sharing.Owner})
		for _, s := range standings {
			if s.Table.Owner != who.ID || judge(s).Obstacle != "" {
				continue
			}
			if err := r.shareTable(ctx, who, s.Table.Ref(), readers); err != nil {
				return err
			}
			shared = append(shared, s.Table.Name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return shared, nil
}

func (r *Releases) shareTable(ctx context.Context, who access.Principal, table catalog.Ref, readers []access.Grant) error {
	sharing, err := r.cat.Sharing(ctx, who, catalog.KindTable, table)
	if err != nil {
		return err
	}
	for _, reader := range readers {
		has := func(g access.Grant) bool {
			return g.User == reader.User && g.Group == reader.Group && g.Space == reader.Space
		}
		if reader.User == sharing.Owner || slices.ContainsFunc(sharing.Grants, has) {
			continue
		}
		reader.Level = access.Read
		// A user or group that has since gone is invalid, and reads nothing.
		if err := r.cat.Grant(ctx, who, catalog.KindTable, table, reader); err != nil && !errors.Is(err, catalog.ErrInvalid) {
			return err
		}
	}
	return nil
}

package release

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
)

// removal lets a project's pruning delete a dataset that has no release, and keeps the members of the others.
func (r *Releases) removal() *section.Removal {
	return &section.Removal{
		Find: func(ctx context.Context, scope *section.Scope, name string) (string, access.Level, error) {
			ref := catalog.Ref{Space: scope.Space, Name: name}
			d, err := r.find(ctx, scope.Who, ref, access.Read)
			if err == nil {
				return d.ID, d.resource.Access, nil
			}
			if !errors.Is(err, catalog.ErrNotFound) {
				return "", access.None, err
			}
			unseen, err := r.core.Access.Resource(ctx, inspector(), KindDataset, ref, access.Read)
			if errors.Is(err, catalog.ErrNotFound) {
				err = nil
			}
			return unseen.ID, access.None, err
		},
		Delete: func(ctx context.Context, scope *section.Scope, name string) error {
			return r.DeleteDataset(ctx, scope.Who, catalog.Ref{Space: scope.Space, Name: name})
		},
		Using: r.datasetsUsing,
	}
}

// datasetsUsing describes those that have a table as a member.
func (r *Releases) datasetsUsing(ctx context.Context, scope *section.Scope, tableID string) (users []string, _ error) {
	seen, err := r.datasetsWith(ctx, scope.Who, scope.Space, []string{tableID})
	if err != nil {
		return nil, err
	}
	for _, name := range seen {
		users = append(users, "the dataset "+name)
	}
	all, err := r.datasetsWith(ctx, inspector(), scope.Space, []string{tableID})
	if len(all) > len(seen) {
		users = append(users, "a dataset that you cannot see")
	}
	return users, err
}

// exportDatasets returns the definitions of those that the caller can see.
func (r *Releases) exportDatasets(ctx context.Context, scope *section.Scope) (definitions []Definition, _ error) {
	datasets, err := section.All(func(page catalog.Paging) (catalog.Page[Dataset], error) {
		return r.Datasets(ctx, scope.Who, scope.Space, "", page)
	})
	if err != nil {
		return nil, err
	}
	for _, listed := range datasets {
		ref := catalog.Ref{Space: scope.Space, Name: listed.Name}
		dataset, err := r.Dataset(ctx, scope.Who, ref)
		if err != nil {
			return nil, err
		}
		shared, err := r.sharedWithSpace(ctx, ref)
		if err != nil {
			return nil, err
		}
		definition := Definition{Name: dataset.Name, Private: !shared, Metadata: dataset.Metadata}
		for _, member := range dataset.Members {
			definition.Members = append(definition.Members, member.Table)
		}
		definitions = append(definitions, definition)
	}
	return definitions, nil
}

package release

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/store"
)

// datasetsWith names the datasets that who can see, and that have one of the tables as a member.
func (r *Releases) datasetsWith(ctx context.Context, who access.Principal, space string, tableIDs []string) (names []string, _ error) {
	datasets, err := store.Query[struct {
		Name    string
		Members []string
	}](ctx, r.db, `SELECT x.name, d.members FROM vintage_datasets AS d JOIN vintage_resources AS x ON x.id = d.id
		WHERE d.space = ? AND ? ORDER BY x.name`, space, authz.Granted(who, space, "x", access.Read))
	for _, d := range datasets {
		if slices.ContainsFunc(d.Members, func(id string) bool { return slices.Contains(tableIDs, id) }) {
			names = append(names, d.Name)
		}
	}
	return names, err
}

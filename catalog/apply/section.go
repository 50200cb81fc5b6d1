package apply

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/section"
)

// Section is one key at the top of a file. Hosts get sections from the packages that they open.
type Section = section.Section

type groupDefinition struct {
	Name string `json:"name"`
}

// GroupSection is the section "groups", which makes groups in the built-in accounts.
func GroupSection(accounts *access.Accounts) Section {
	return section.Custom("groups", section.Groups, func(_ context.Context, who access.Principal, _ section.Scope, def groupDefinition) (section.Step, error) {
		return func(ctx context.Context) (section.Outcome, error) {
			group, made, err := accounts.EnsureGroup(ctx, who, def.Name)
			if made {
				return section.Outcome{Name: group.Name, Change: catalog.Created}, err
			}
			return section.Outcome{Name: group.Name, Change: catalog.Unchanged}, err
		}, nil
	})
}

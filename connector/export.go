package connector

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
)

// exportConnections returns those that are linked to the space, each with its exposed tables by name. It
// leaves out the credentials, which a file that has none keeps.
func (c *Connections) exportConnections(ctx context.Context, scope *section.Scope) (entries []connectionEntry, _ error) {
	linked, err := section.All(func(page catalog.Paging) (catalog.Page[Connection], error) {
		return c.Linked(ctx, scope.Who, scope.Space, page)
	})
	if err != nil || len(linked) == 0 {
		return nil, err
	}
	if !scope.Who.AdminOfInstance() {
		scope.Omitted = append(scope.Omitted, "connections and their exposed tables are left out, since only an administrator applies them")
		return nil, nil
	}
	scope.Omitted = append(scope.Omitted, "each connection's url and secret are left out: to use one in another store, add url: ${NAME}")
	for _, saved := range linked {
		entry := connectionEntry{Definition: Definition{
			Name: saved.Name, Kind: saved.Kind, Description: saved.Description, Database: saved.Database, Options: saved.Options,
			Spaces: []string{scope.Space},
		}}
		tables, err := c.exposedTables(ctx, saved.ConnectionID, scope.Space)
		if err != nil {
			return nil, err
		}
		for _, t := range tables {
			if t.table.State == catalog.Active {
				exposure := t.def.Exposure
				exposure.As = t.def.Name
				entry.Expose = append(entry.Expose, exposure)
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

// mayEvaluate checks the views that the sources are, or read through. A view gives today's rows, so
// it lends its readers only the access that its owner has today, as a schedule does.
func (c *Catalog) mayEvaluate(ctx context.Context, who access.Principal, sources []*source) error {
	seen := map[*source]bool{}
	for _, s := range sources {
		for pending := []*source{s}; len(pending) > 0; pending = pending[1:] {
			view := pending[0]
			if seen[view] || len(view.inputs) == 0 {
				continue
			}
			seen[view], pending = true, append(pending, view.inputs...)
			allowed, err := c.lent(ctx, who, view)
			if err != nil {
				return err
			}
			if !allowed {
				return fault.Forbidden("%s reads a table to which neither you nor the owner of the view over it has access: ask an administrator to grant that, or to transfer the view", s.row.Name)
			}
		}
	}
	return nil
}

// lent tells whether who, or else the view's owner, can read each of its inputs. A restricted one
// is left to its wall, which asks about the reader alone.
func (c *Catalog) lent(ctx context.Context, who access.Principal, view *source) (bool, error) {
	var inputs []resourceRow
	for _, input := range view.inputs {
		if !input.row.Restricted {
			inputs = append(inputs, input.row.resource())
		}
	}
	levels, err := c.levels(ctx, who, inputs)
	inputs = slices.DeleteFunc(inputs, func(r resourceRow) bool { return levels[r.ID] != access.None })
	if err != nil || len(inputs) == 0 {
		return err == nil, err
	}
	owner, err := c.actor(ctx, view.row.Space, view.row.Owner)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	levels, err = c.levels(ctx, owner, inputs)
	return len(levels) == len(inputs), err
}

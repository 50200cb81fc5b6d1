package connector

import (
	"context"
	"fmt"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/section"
)

// applied is a connection in a definition file.
type applied struct {
	Definition
	// Expose goes to the space that the file is applied to.
	Expose []Exposure `json:"expose,omitempty"`
}

// Sections are "connections" and "captures". A file adds links and exposes tables, and never takes
// either away.
func (c *Connections) Sections() []apply.Section {
	return []apply.Section{
		section.Custom("connections", section.Connections, c.prepareApplied),
		section.OfTables("captures", Capture.Definition),
	}
}

func (c *Connections) prepareApplied(ctx context.Context, who access.Principal, scope section.Scope, def applied) (section.Step, error) {
	s, err := c.prepare(ctx, who, def.Definition)
	if err != nil {
		return nil, err
	}
	s.unlink = nil
	if s.offline != nil && len(def.Expose) > 0 && s.row.DiscoveredAt == 0 {
		return nil, fault.Unavailable("%s is offline, so its tables cannot be discovered and exposed: %v", s.row.Name, s.offline)
	}
	return func(ctx context.Context) (result section.Outcome, err error) {
		result.Name = s.row.Name
		if s.offline != nil {
			result.Warnings = []string{fmt.Sprintf("it is offline: %v", s.offline)}
		}
		if result.Change, err = s.commit(ctx); err != nil || len(def.Expose) == 0 {
			return result, err
		}
		if _, err := c.linked(ctx, scope.Space, s.row.Name); fault.Refused(err) {
			return result, fault.Invalid("spaces", "must list %s, to expose tables there", scope.Space)
		}
		saved, err := c.expose(ctx, who, scope.Space, s.row.Name, def.Expose, scope.Force)
		for _, table := range saved {
			if table.Change != catalog.Unchanged && result.Change == catalog.Unchanged {
				result.Change = catalog.Updated
			}
			result.Warnings = append(result.Warnings, table.Warnings...)
		}
		return result, err
	}, nil
}

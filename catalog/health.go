package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// Health is what is wrong with a table. Its zero value means that nothing is.
	Health = catalogtype.Health
	// HealthState says in what way a table is not healthy.
	HealthState = catalogtype.HealthState
	// TableHealth is a table that is not healthy.
	TableHealth = catalogtype.TableHealth
	// Status is what needs attention in a space.
	Status = catalogtype.Status
	// Metrics are counts for a host's monitoring.
	Metrics = catalogtype.Metrics
)

// The ways in which a table is not healthy, which [catalogtype.HealthState] describes.
const (
	HealthDamaged = catalogtype.HealthDamaged
	HealthBroken  = catalogtype.HealthBroken
	HealthFailed  = catalogtype.HealthFailed
	HealthBlocked = catalogtype.HealthBlocked
	HealthStale   = catalogtype.HealthStale
)

// Status lists the tables of a space that the caller can see and that are not healthy, each with its first
// cause. It counts their rows in the warehouse to find damage. [Catalog.Table] and [Catalog.Tables] give the
// same health without the warehouse, so they show damage once this or a runner has found it.
func (c *Catalog) Status(ctx context.Context, who access.Principal, space string) (Status, error) {
	return c.parts().Alerts.Status(ctx, authz.Reading(who), space)
}

// Metrics returns counts over the whole catalog, and checks no access. The counts of runs are valid even if it
// returns an error.
func (c *Catalog) Metrics(ctx context.Context) (Metrics, error) { return c.parts().Metrics(ctx) }

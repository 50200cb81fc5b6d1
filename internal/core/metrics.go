package core

import (
	"context"

	"github.com/vintage-data/vintage/catalog/catalogtype"
)

// Metrics gives the counts of runs even with an error, since those need no database.
func (p *Parts) Metrics(ctx context.Context) (metrics catalogtype.Metrics, err error) {
	metrics.Runs = p.Leases.EndedRuns()
	metrics.RunawayQueries, _ = p.Meta.Runaways.Running()
	if metrics.Unhealthy, err = p.Health.Counts(ctx); err != nil {
		return metrics, err
	}
	metrics.Undelivered, err = p.Alerts.Undelivered(ctx)
	return metrics, err
}

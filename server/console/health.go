package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
)

const (
	// homeTables is how many tables the home page names before it refers to the page of health.
	homeTables = 5
	// homeWait keeps a slow warehouse from holding up the home page.
	homeWait = 3 * time.Second
)

// attention is a space's status, for the template "attention".
type attention struct {
	*visit
	catalog.Status
	// Unhealthy counts the tables, of which Status may have only the first.
	Unhealthy int
	// Unknown is set if the status could not be had.
	Unknown bool
}

// urgency puts first the tables that have a first cause, since mending those mends the rest, and faults before age.
func urgency(health catalog.Health) (rank int) {
	if health.Upstream != "" {
		rank += 2
	}
	if health.State == catalog.HealthStale {
		rank++
	}
	return rank
}

func (v *visit) attention(ctx context.Context) (attention, error) {
	if err := v.request.AcquireSlot(ctx); err != nil {
		return attention{}, err
	}
	status, err := v.c.Catalog.Status(ctx, v.Who, v.Space)
	slices.SortStableFunc(status.Tables, func(a, b catalog.TableHealth) int { return urgency(a.Health) - urgency(b.Health) })
	return attention{visit: v, Status: status, Unhealthy: len(status.Tables)}, err
}

// briefAttention is for the home page, which is drawn whatever becomes of the status.
func (v *visit) briefAttention() attention {
	ctx, cancel := context.WithTimeout(v.ctx, homeWait)
	defer cancel()
	a, err := v.attention(ctx)
	if err != nil {
		v.request.Log().WarnContext(v.ctx, "the home page has no status", "error", err)
		return attention{visit: v, Unknown: true}
	}
	a.Tables = a.Tables[:min(len(a.Tables), homeTables)]
	return a
}

func (c *console) showHealth(v *visit) error {
	a, err := v.attention(v.ctx)
	if err != nil {
		return err
	}
	return v.show("health", a)
}

// pageAdvice takes the place of the doctor's where that names the fields of a definition file.
var pageAdvice = map[connector.State]string{
	connector.NotLinked:      "tick this space in the connection's settings",
	connector.NothingExposed: "open the connection's tables, and expose those that this space should see",
	connector.NotExposed:     "open the connection's tables, show all, and expose it",
}

// WhatToDo is the finding's advice, in the words of these pages.
func (d diagnosed) WhatToDo() string { return cmp.Or(pageAdvice[d.State], d.Advice) }

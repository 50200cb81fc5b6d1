package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// Plan is a set of unsaved definitions, built beside the current tables, with a report of what they change.
	Plan = catalogtype.Plan
	// PlanRequest asks for a plan of some drafts and definitions.
	PlanRequest = catalogtype.PlanRequest
	// PlanState is how far a plan has got.
	PlanState = catalogtype.PlanState
	// PlanTable is what a plan does to one table.
	PlanTable = catalogtype.PlanTable
	// Effect is how a table or a row differs.
	Effect = catalogtype.Effect
	// RowSample is a row that differs.
	RowSample = catalogtype.RowSample
	// Total is a measure over a whole table, or the sum of a column, before and after a change.
	Total = catalogtype.Total
	// FailedTest is a unit test that fails in a plan.
	FailedTest = catalogtype.FailedTest
)

// The states of a plan, which [catalogtype.PlanState] describes.
const (
	PlanUnfinished = catalogtype.PlanUnfinished
	PlanReady      = catalogtype.PlanReady
	PlanFailed     = catalogtype.PlanFailed
	PlanPromoted   = catalogtype.PlanPromoted
	PlanUndone     = catalogtype.PlanUndone
)

// The ways in which a table or a row can differ.
const (
	EffectAdded     = catalogtype.EffectAdded
	EffectRemoved   = catalogtype.EffectRemoved
	EffectChanged   = catalogtype.EffectChanged
	EffectUnchanged = catalogtype.EffectUnchanged
)

// CreatePlan builds some drafts and definitions, and what is downstream of them, from the current versions of the rest.
// Nothing current changes. A build or check that fails is no error: the plan is then [PlanFailed], and says why.
//
// A plan holds its versions for 7 days, or until it is promoted or discarded. Package apply makes one of a project.
func (c *Catalog) CreatePlan(ctx context.Context, who access.Principal, req PlanRequest) (Plan, error) {
	return c.parts().Plans.MakeOfDrafts(ctx, authz.Drafting(who), req)
}

// Plan returns a plan's report. Any member of the space who has its id may ask, and sees what their own access allows.
func (c *Catalog) Plan(ctx context.Context, who access.Principal, space, id string) (Plan, error) {
	return c.parts().Plans.Report(ctx, authz.Reading(who), space, id)
}

// Plans lists the plans that the caller made or promoted, or for an administrator everyone's, newest first.
func (c *Catalog) Plans(ctx context.Context, who access.Principal, space string, page Paging) (Page[Plan], error) {
	return c.parts().Plans.List(ctx, authz.Reading(who), space, page)
}

// DiscardPlan drops a plan and its rows. It is for the plan's author, and for administrators.
func (c *Catalog) DiscardPlan(ctx context.Context, who access.Principal, space, id string) error {
	return c.parts().Plans.Discard(ctx, who, space, id)
}

// Promote makes a plan's definitions and versions current in one transaction, and builds nothing. It takes the access
// that saving and building them would. If a definition or an input has moved since, it is [ErrConflict].
//
// The plan of a project is promoted by package apply's Applier, which takes any plan.
func (c *Catalog) Promote(ctx context.Context, who access.Principal, space, id string) (Plan, error) {
	return c.parts().Plans.Promote(ctx, who, space, id, nil)
}

// UndoPromotion takes a promoted plan's tables back to their earlier definitions and versions in one transaction, and
// puts its new tables in the trash. It is [ErrConflict] if one has changed since, or its old version is no longer kept.
func (c *Catalog) UndoPromotion(ctx context.Context, who access.Principal, space, id string) (Plan, error) {
	return c.parts().Plans.Undo(ctx, who, space, id)
}

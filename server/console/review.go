package console

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

func (c *console) reviewRoutes() {
	applier := c.Applier()
	c.page(inSpace+"review", c.listPlans, nil)
	c.page(inSpace+"review/drafts/{draft}", c.showDraftReview, actions{"plan": c.planDraft})
	c.page(inSpace+"review/{plan}", c.showPlan, actions{
		"promote": func(v *visit) error {
			_, err := applier.Promote(v.ctx, v.Who, v.Space, v.path("plan"))
			return v.done(err, v.Here(), "Promoted. Its definitions and rows are now the current ones.")
		},
		"again": func(v *visit) error { return v.plan(catalog.PlanRequest{Again: v.path("plan")}) },
		"undo": func(v *visit) error {
			_, err := c.Catalog.UndoPromotion(v.ctx, v.Who, v.Space, v.path("plan"))
			return v.done(err, v.Here(), "The tables are back at their earlier definitions and versions.")
		},
		"discard": func(v *visit) error {
			return v.done(c.Catalog.DiscardPlan(v.ctx, v.Who, v.Space, v.path("plan")), v.Link("review"), "The plan is discarded.")
		},
	})
}

func planIsOpen(p catalog.Plan) bool {
	return p.State != catalog.PlanPromoted && p.State != catalog.PlanUndone
}

func (c *console) listPlans(v *visit) error {
	plans, err := c.Catalog.Plans(v.ctx, v.Who, v.Space, v.paging())
	if err != nil {
		return err
	}
	drafts, err := c.Catalog.Drafts(v.ctx, v.Who, v.Space, catalog.Paging{Limit: pageSize})
	if err != nil {
		return err
	}
	return v.show("review", struct {
		*visit
		Open, Ended []catalog.Plan
		Drafts      catalog.Page[catalog.Draft]
		NextCursor  string
	}{
		v, slices.DeleteFunc(slices.Clone(plans.Items), func(p catalog.Plan) bool { return !planIsOpen(p) }),
		slices.DeleteFunc(plans.Items, planIsOpen), drafts, plans.NextCursor,
	})
}

// planPage is a plan's report.
type planPage struct {
	*visit
	Plan   catalog.Plan
	Open   bool
	Tables []plannedTable
}

type plannedTable struct {
	catalog.PlanTable
	Changes []fieldChange
	Sample  changeGrid
	// Unshown counts the rows that differ and are not in the sample.
	Unshown int64
	// Saved has no ID if the plan adds the table.
	Saved catalog.Table
	// Draft is the id of the viewer's latest draft of it, if they have one. Private is what they asked of its box.
	Draft, Private string
}

func (c *console) showPlan(v *visit) (err error) {
	if err := v.request.AcquireSlot(v.ctx); err != nil {
		return err
	}
	page := planPage{visit: v}
	if page.Plan, err = c.Catalog.Plan(v.ctx, v.Who, v.Space, v.path("plan")); err != nil {
		return err
	}
	drafts, err := v.ownDrafts()
	if err != nil {
		return err
	}
	page.Open = planIsOpen(page.Plan)
	// Some of what makes a plan out of date shows only as it is promoted.
	if conflict, ok := errors.AsType[*catalog.ConflictError](v.refusal); ok && v.did == "promote" {
		if moved, ok := conflict.Current.([]string); ok {
			page.Plan.Conflicts, v.faults = moved, []catalog.Fault{{Message: "Nothing was promoted."}}
		}
	}
	for _, t := range page.Plan.Tables {
		table, err := v.plannedTable(t)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(drafts, func(d catalog.Draft) bool { return d.Name == t.Table }); at >= 0 && c.Models != nil {
			table.Draft = drafts[at].ID
		}
		if private, asked := page.Plan.Private[t.Table]; asked {
			table.Private = strconv.FormatBool(private)
		}
		page.Tables = append(page.Tables, table)
	}
	return v.show("plan", page)
}

func (v *visit) plannedTable(t catalog.PlanTable) (table plannedTable, err error) {
	table = plannedTable{PlanTable: t, Changes: fieldChanges(t.Definition)}
	if table.Saved, err = v.c.Catalog.Table(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: t.Table}); err != nil && !fault.Refused(err) {
		return table, err
	}
	if len(t.Samples) == 0 {
		return table, nil
	}
	table.Unshown = t.Added + t.Removed + t.Changed
	rows := make([]release.RowDiff, len(t.Samples))
	for i, s := range t.Samples {
		rows[i] = release.RowDiff{Change: release.Change(s.Change), Count: s.Count, Key: s.Key, From: s.From, To: s.To}
		table.Unshown -= s.Count
	}
	var columns warehouse.Schema
	columns, err = v.c.Catalog.DescribeQuery(v.ctx, v.Who, catalog.Query{Space: v.Space, SQL: table.Select(), Plan: v.path("plan")})
	if err != nil && !fault.Refused(err) {
		return table, err
	}
	table.Sample = layOutChanges(rows, append(columns, table.Saved.Columns...))
	return table, nil
}

// Select is the query of all its rows.
func (t plannedTable) Select() string { return `SELECT * FROM "` + t.Table + `"` }

// Readable tells whether the plan has rows of it that the viewer can read.
func (t plannedTable) Readable() bool {
	return t.NotCompared == "" && t.Change != catalog.EffectRemoved
}

// mayEditAll tells whether the viewer could change each saved table that the plan does.
func (p planPage) mayEditAll() bool {
	return p.CanWrite() && !slices.ContainsFunc(p.Tables, func(t plannedTable) bool {
		return t.Saved.ID != "" && !t.Saved.Access.Includes(access.Edit) && (len(t.Definition) > 0 || t.Change == catalog.EffectRemoved)
	})
}

// Ready tells whether nothing but access keeps the plan from being promoted.
func (p planPage) Ready() bool {
	return p.Plan.State == catalog.PlanReady && len(p.Plan.Conflicts) == 0
}

// CanPromote is false for someone who sees none of another's plan.
func (p planPage) CanPromote() bool {
	return p.Ready() && p.mayEditAll() && (len(p.Tables) > 0 || p.Plan.Author == p.Who.ID || p.Admin())
}

// CanRepeat is for the author of a plan of drafts that cannot be promoted as it is.
func (p planPage) CanRepeat() bool {
	return p.Plan.Repeatable && p.CanDraft() && (!p.Ready() || p.Refused())
}

// CanUndo is for whoever promoted the plan, and those who may edit all of its tables.
func (p planPage) CanUndo() bool {
	editsAll := len(p.Tables) > 0 && !slices.ContainsFunc(p.Tables, func(t plannedTable) bool {
		return t.Saved.ID != "" && !t.Saved.Access.Includes(access.Edit)
	})
	return p.Plan.State == catalog.PlanPromoted && p.CanWrite() && (editsAll || p.Plan.PromotedBy == p.Who.ID)
}

// CanDiscard is for the author, and administrators.
func (p planPage) CanDiscard() bool {
	return p.Open && p.CanDraft() && (p.Plan.Author == p.Who.ID || p.Admin())
}

// CanExplore tells whether a table of the plan has measures to ask for.
func (p planPage) CanExplore(t plannedTable) bool {
	gains := slices.ContainsFunc(t.Definition, func(d catalog.Difference) bool { return d.Field == "measures" && d.To != nil })
	return p.c.Models != nil && t.Origin == "model" && (gains || len(t.Saved.Measures) > 0)
}

// draftReview is a draft beside the revision that it changes.
type draftReview struct {
	*visit
	Draft   catalog.Draft
	Changes []fieldChange
	// Saved has no ID if the draft is of a new table.
	Saved catalog.Table
	// Plans are the open ones that define the same table.
	Plans    []catalog.Plan
	Editable bool
}

func (c *console) showDraftReview(v *visit) (err error) {
	page := draftReview{visit: v, Editable: c.Models != nil && v.CanDraft()}
	if page.Draft, err = c.Catalog.Draft(v.ctx, v.Who, v.Space, v.path("draft")); err != nil {
		return err
	}
	before := catalog.Revision{Body: json.RawMessage("{}")}
	if ref := (catalog.Ref{Space: v.Space, Name: page.Draft.Name}); page.Draft.Base > 0 {
		if page.Saved, err = c.Catalog.Table(v.ctx, v.Who, ref); err == nil {
			before, err = c.Catalog.Revision(v.ctx, v.Who, ref, page.Draft.Base)
		}
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	if before.Body == nil {
		before.Body = json.RawMessage("{}")
	}
	// Saving fills in a dialect that the draft leaves out.
	page.Changes = fieldChanges(slices.DeleteFunc(define.Differences(before.Body, page.Draft.Body), func(d catalog.Difference) bool {
		return d.Field == "dialect" && d.To == nil
	}))
	plans, err := c.Catalog.Plans(v.ctx, v.Who, v.Space, catalog.Paging{Limit: pageSize})
	if err != nil {
		return err
	}
	page.Plans = slices.DeleteFunc(plans.Items, func(p catalog.Plan) bool {
		return !planIsOpen(p) || !slices.Contains(p.Defines, page.Draft.Name) || p.CreatedAt.Before(page.Draft.UpdatedAt)
	})
	return v.show("draft-review", page)
}

// planDraft plans a copy of the draft if it is someone else's, which then stays theirs.
func (c *console) planDraft(v *visit) error {
	draft, err := c.Catalog.Draft(v.ctx, v.Who, v.Space, v.path("draft"))
	if err != nil {
		return err
	}
	if draft.Owner == v.Who.ID {
		return v.plan(catalog.PlanRequest{Drafts: []string{draft.ID}})
	}
	draft.Revision = 0
	return v.plan(catalog.PlanRequest{Definitions: []catalog.Definition{draft.Definition}})
}

// plan builds a plan, and goes to its page.
func (v *visit) plan(request catalog.PlanRequest) error {
	address, err := v.makePlan(request)
	if err != nil {
		return err
	}
	return v.goTo(address)
}

func (v *visit) makePlan(request catalog.PlanRequest) (address string, _ error) {
	if err := v.request.AcquireSlot(v.ctx); err != nil {
		return "", err
	}
	request.Space, request.Force = v.Space, v.checked("force")
	plan, err := v.c.Catalog.CreatePlan(v.ctx, v.Who, request)
	return v.Link("review", plan.ID), err
}

package plan

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/store"
)

// Report returns a plan as who may see it. Nothing that it says of rows is stored, so it follows each change of access.
func (m *Manager) Report(ctx context.Context, who access.Principal, space, id string) (catalogtype.Plan, error) {
	p, err := m.find(ctx, who, space, id)
	if err != nil {
		return catalogtype.Plan{}, err
	}
	return m.report(ctx, who, p)
}

// reporter shows one plan to one caller.
type reporter struct {
	*Manager
	who     access.Principal
	plan    *plan
	before  *resolve.Fixed
	after   *resolve.Planned
	control *authz.Control
	// levels are the caller's on the plan's tables and on what they read, by id.
	levels map[string]access.Level
	stale  map[string]bool
}

// report reads no rows of a plan that is not open, so it may then be called under the space's lock.
func (m *Manager) report(ctx context.Context, who access.Principal, p *plan) (shown catalogtype.Plan, err error) {
	if p.State == catalogtype.PlanUnfinished {
		return p.public(), nil
	}
	r := &reporter{Manager: m, who: who, plan: p, control: m.access, stale: p.staleTables()}
	if r.before, r.after = m.scopes(p); p.open() {
		r.control = m.access.In(r.after)
	}
	if err := r.findLevels(ctx); err != nil {
		return shown, err
	}
	shown = p.public()
	var changing []string
	for _, t := range p.tables {
		if r.levels[t.Row.ID] == access.None || t.Status == unaffected && t.Revision == nil && t.Row.State == t.From {
			continue
		}
		table, err := r.table(ctx, t)
		if err != nil {
			return catalogtype.Plan{}, err
		}
		if shown.Tables = append(shown.Tables, table); table.Change != catalogtype.EffectUnchanged {
			changing = append(changing, t.Row.ID)
		}
	}
	r.addNotes(&shown)
	if who.ID == p.Author {
		req, err := p.draftsRequest()
		if err != nil {
			return catalogtype.Plan{}, err
		}
		shown.Repeatable, shown.Private = req.Definitions != nil, req.Private
	}
	if shown.Datasets, err = m.origins.DatasetsWith(ctx, who, p.Space, changing); err != nil {
		return catalogtype.Plan{}, err
	}
	if shown.Consumers, err = m.definitions.ConsumersOf(ctx, changing); err == nil && p.open() {
		shown.Conflicts, err = m.moved(ctx, who, p)
	}
	return shown, err
}

func (r *reporter) findLevels(ctx context.Context) error {
	var ids []string
	var resources []meta.Resource
	for _, t := range r.plan.tables {
		ids = append(append(ids, t.Row.ID), t.Inputs...)
		if t.Before == nil && r.plan.open() {
			resources = append(resources, t.Row.Resource())
		}
	}
	saved, err := store.Query[meta.Resource](ctx, r.db,
		"SELECT id, space, owner, restricted FROM vintage_tables WHERE id IN (?) AND state IN ('active', 'trashed')", store.In(ids))
	if err != nil {
		return err
	}
	r.levels, err = r.control.Levels(ctx, r.who, append(resources, saved...))
	return err
}

// addNotes shows what came from the author's files: all of it to them, and to others only which tests fail.
func (r *reporter) addNotes(shown *catalogtype.Plan) {
	if r.who.ID == r.plan.Author || r.who.AdminOf(r.plan.Space) {
		shown.Notes, shown.FailedTests = r.plan.Notes, r.plan.FailedTests
		return
	}
	for _, test := range r.plan.FailedTests {
		if slices.ContainsFunc(shown.Tables, func(t catalogtype.PlanTable) bool { return t.Table == test.Table }) {
			shown.FailedTests = append(shown.FailedTests, catalogtype.FailedTest{Name: test.Name, Table: test.Table})
		}
	}
}

// reasons say why a table of some status has no rows to compare.
var reasons = map[status]string{
	failed:     "it failed",
	blocked:    "it was not built, since a table that it reads failed",
	disabled:   "it was not built, since it is disabled: it keeps its rows",
	passedOver: "it was not built, since the plan's author may not build it or a table that it reads: build it after promoting",
	untried:    "a plan cannot try a change to what is read from a source or kept as records, nor what reads it: build it after promoting",
}

func (r *reporter) table(ctx context.Context, t *table) (shown catalogtype.PlanTable, err error) {
	shown = catalogtype.PlanTable{
		Table: t.Row.Name, Origin: t.Row.Origin, Change: catalogtype.EffectChanged, Unshared: t.WasShared && !t.Shared,
		Unbuilt: t.leftOut() && t.Row.Shape.Buildable,
	}
	switch {
	case t.Row.State != catalogtype.Active:
		shown.Change = catalogtype.EffectRemoved
	case t.From != catalogtype.Active:
		shown.Change = catalogtype.EffectAdded
	}
	if !r.plan.open() {
		return notCompared(shown, "the plan has been "+string(r.plan.State)), nil
	}
	if t.Before != nil && shown.Change == catalogtype.EffectChanged {
		shown.Columns = run.ColumnChanges(t.Before.Columns, t.Row.Columns)
	}
	if shown.Definition, err = r.definition(ctx, t); err != nil {
		return shown, err
	}
	if shown.Error, shown.Warnings, err = r.messages(ctx, t); err != nil {
		return shown, err
	}
	if reason := reasons[t.Status]; reason != "" {
		return notCompared(shown, reason), nil
	}
	return r.compareRows(ctx, t, shown)
}

func notCompared(t catalogtype.PlanTable, reason string) catalogtype.PlanTable {
	t.NotCompared, t.Added, t.Removed, t.Changed = reason, catalogtype.Withheld, catalogtype.Withheld, catalogtype.Withheld
	return t
}

// definition follows the rule for revisions: a mere reader sees none that names a table which they cannot see.
func (r *reporter) definition(ctx context.Context, t *table) ([]catalogtype.Difference, error) {
	if t.Revision == nil {
		return nil, nil
	}
	old := &meta.Revision{Definition: "{}"}
	if t.Before != nil {
		var err error
		if old, err = r.meta.Revision(ctx, t.Before, t.Before.Revision); err != nil {
			return nil, err
		}
	}
	if !r.levels[t.Row.ID].Includes(access.Edit) {
		named := slices.Concat(old.Inputs, old.Refers, t.Revision.Inputs, t.Revision.Refers)
		visible, err := r.access.Visible(ctx, r.who, r.plan.Space, named)
		if err != nil || slices.ContainsFunc(named, func(id string) bool { return !visible[id] && r.levels[id] == access.None }) {
			return nil, err
		}
	}
	found := define.Differences(json.RawMessage(old.Definition), json.RawMessage(t.Revision.Definition))
	// What an import remembers of earlier files is nobody's edit.
	found = slices.DeleteFunc(found, func(d catalogtype.Difference) bool { return strings.HasPrefix(d.Field, "file_seen") })
	return found, r.restoreVariables(ctx, t, found)
}

// messages follows the rule for runs: an error or a warning can quote any input, so it takes access to all of them.
func (r *reporter) messages(ctx context.Context, t *table) (failure string, warnings []string, _ error) {
	if t.Error == "" && len(t.Outcome.Warnings) == 0 {
		return "", nil, nil
	}
	w, err := r.control.Restrictions(ctx, r.who, r.plan.Space)
	if err != nil {
		return "", nil, err
	}
	allowed, err := w.ForMessages().Allows(ctx, t.Row.ID, t.Outcome.Provenance)
	if allowed && !slices.ContainsFunc(t.Inputs, func(id string) bool { return r.levels[id] == access.None }) {
		return t.Error, t.Outcome.Warnings, nil
	}
	if t.Error != "" {
		failure = run.Withheld
	}
	return failure, slices.Repeat([]string{run.Withheld}, min(1, len(t.Outcome.Warnings))), err
}

package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

type planRow struct {
	bun.BaseModel `bun:"vintage_plans"`
	// ID also holds the versions that the plan reads.
	ID         string `bun:",pk"`
	Space      string
	Author     string
	State      catalogtype.PlanState
	Detail     string
	Promoter   string
	CreatedAt  store.Instant
	PromotedAt store.Instant
	ExpiresAt  store.Instant
}

// Requote marks the detail, which may quote rows, for the store to encrypt.
func (r *planRow) Requote(change func(text, place string) string) {
	r.Detail = change(r.Detail, "plan "+r.ID)
}

// open tells whether the plan has rows of its own, which can be read.
func (r *planRow) open() bool {
	return r.State != catalogtype.PlanPromoted && r.State != catalogtype.PlanUndone
}

type tableRow struct {
	bun.BaseModel `bun:"vintage_plan_tables"`
	PlanID        string `bun:",pk"`
	TableID       string `bun:",pk"`
	// NewName is set for a table that only the plan has.
	NewName string
	// Fingerprint is set for rows that a later plan may reuse.
	Fingerprint string
	// Sources are the ids of the table and of all that its rows came from.
	Sources []string
	Detail  string
}

// Requote marks the detail, which may quote rows, for the store to encrypt.
func (r *tableRow) Requote(change func(text, place string) string) {
	r.Detail = change(r.Detail, "plan "+r.PlanID+" "+r.TableID)
}

// segmentRow says that a plan needs a warehouse table. Plans share the tables that they reuse.
type segmentRow struct {
	bun.BaseModel `bun:"vintage_plan_segments"`
	PlanID        string `bun:",pk"`
	Name          string `bun:",pk"`
}

// segmentOwner claims the warehouse tables of all plans.
const segmentOwner = "plans"

// plan is a plan with all that is stored of it.
type plan struct {
	planRow
	detail
	// tables are in dependency order.
	tables []*table
}

type detail struct {
	// Kind and Request are what a [Replay] needs to save the definitions again.
	Kind    string
	Request json.RawMessage
	Summary
	FailedTests []catalogtype.FailedTest
	// Inputs are the tables that it reads and does not change, as it found them.
	Inputs  []input
	Records []recordChange
	// MovedFrom is the engine that it was built on, if it has SQL for that one and the store has since been moved.
	MovedFrom warehouse.Dialect `json:",omitempty"`
}

// input is a table that a plan reads.
type input struct {
	ID, Name     string
	State        catalogtype.TableState
	RowsRevision int
	Current      meta.Current
}

// status is what became of one of a plan's tables.
type status string

const (
	waiting status = "waiting"
	// built has an outcome, or is a view that can be read.
	built status = "built"
	// unaffected has the same definition and inputs, as far as its rows go.
	unaffected status = "unaffected"
	failed     status = "failed"
	// blocked reads a table that failed.
	blocked status = "blocked"
	// disabled keeps its rows, as it would in a build.
	disabled status = "disabled"
	// passedOver is one that the author may not build, or reads such a table.
	passedOver status = "passed over"
	// kept gets its rows from outside, and has a change that alters none. Its readers are built from its current rows.
	kept status = "kept"
	// untried gets its rows from outside, or reads such a table that the plan changes.
	untried status = "untried"
)

// table is one that a plan changes, or that is downstream of one.
type table struct {
	resolve.PlannedTable
	Position int
	// Before is the saved row as the plan found it, and nil for a new table. WasShared goes with it.
	Before    *meta.Table
	WasShared bool
	// Reshaped says that its rows may differ even if no input's do.
	Reshaped bool
	// Stale says that a build would not have been skipped even without the plan.
	Stale bool
	// Loaded is set if its rows come from a file of the plan.
	Loaded      bool
	Status      status
	Outcome     run.Outcome
	Error       string
	Fingerprint string
	Reused      bool
	// Promoted is how the promotion left it.
	Promoted stamp
}

// current is what the table had when the plan began.
func (t *table) current() meta.Current {
	if t.Before == nil {
		return meta.Current{}
	}
	return t.Before.Current
}

// adopted tells whether promoting records a run of the table.
func (t *table) adopted() bool { return t.Status == built && !t.Row.Shape.Live }

// differs tells whether its readers get other rows in the plan, or the same from another definition.
func (t *table) differs() bool {
	return t.Status == kept || t.Status == built && (t.Row.Shape.Live || t.Version != nil)
}

// leftOut tells whether the plan did not try to give it rows.
func (t *table) leftOut() bool {
	return t.Status == disabled || t.Status == passedOver || t.Status == untried
}

// settle gives the table the rows that go with a status.
func (t *table) settle(s status) {
	t.Status, t.Version, t.Row.Current = s, nil, t.current()
	switch {
	case s == built && t.Outcome.Version != nil:
		t.Version, t.Row.Version, t.Row.RowCount = t.Outcome.Version, meta.Planned, t.Outcome.Version.RowCount
	case s != built && s != unaffected && s != disabled && s != kept:
		// Its present rows must not pass for the plan's.
		t.Row.Current = meta.Current{LastVersion: meta.Planned}
	}
}

func (p *plan) table(id string) *table {
	if at := slices.IndexFunc(p.tables, func(t *table) bool { return t.Row.ID == id }); at >= 0 {
		return p.tables[at]
	}
	return nil
}

func (p *plan) tableIDs() (ids []string) {
	for _, t := range p.tables {
		ids = append(ids, t.Row.ID)
	}
	return ids
}

// find returns a plan to any member of its space who has its id. What they see of it depends on their own access.
func (m *Manager) find(ctx context.Context, who access.Principal, space, id string) (*plan, error) {
	space, err := m.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	row, err := store.Find[planRow](ctx, m.db, "space = ? AND id = ? AND (expires_at > ? OR state = ?)",
		space, naming.Storable(id), m.meta.Stamp(), catalogtype.PlanPromoted)
	if err != nil || row == nil {
		return nil, cmp.Or(err, noPlan(id))
	}
	return m.read(ctx, row)
}

func noPlan(id string) error {
	return fault.NotFound("there is no plan %s: it may have been discarded or have expired, so plan again", fault.Quote(id))
}

func (m *Manager) read(ctx context.Context, row *planRow) (*plan, error) {
	p := &plan{planRow: *row}
	rows, err := store.Select[tableRow](ctx, m.db, "plan_id = ?", row.ID)
	if err := cmp.Or(err, json.Unmarshal([]byte(row.Detail), &p.detail)); err != nil {
		return nil, err
	}
	p.tables = make([]*table, len(rows))
	for i := range rows {
		if err := json.Unmarshal([]byte(rows[i].Detail), &p.tables[i]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(p.tables, func(a, b *table) int { return a.Position - b.Position })
	return p, nil
}

func (m *Manager) savePlan(ctx context.Context, p *plan) error {
	encoded, err := json.Marshal(p.detail)
	p.Detail = string(encoded)
	return cmp.Or(err, m.db.Save(ctx, &p.planRow))
}

// saveTables adds or replaces some of a plan's tables. It needs the space's lock.
func (m *Manager) saveTables(ctx context.Context, p *plan, tables ...*table) error {
	for _, t := range tables {
		encoded, err := json.Marshal(t)
		if err != nil {
			return err
		}
		row := &tableRow{PlanID: p.ID, TableID: t.Row.ID, Fingerprint: t.Fingerprint, Sources: []string{t.Row.ID}, Detail: string(encoded)}
		if t.Before == nil {
			row.NewName = t.Row.Name
		}
		for id := range t.Outcome.Provenance {
			row.Sources = append(row.Sources, id)
		}
		if _, err := m.db.Exec(ctx, "DELETE FROM vintage_plan_tables WHERE plan_id = ? AND table_id = ?", p.ID, t.Row.ID); err != nil {
			return err
		}
		if err := m.db.Insert(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

// scopes returns the tables as the plan found them, and as it has them.
func (m *Manager) scopes(p *plan) (before *resolve.Fixed, after *resolve.Planned) {
	before, after = m.names.Fixed(), m.names.Planned()
	for _, in := range p.Inputs {
		before.Fix(in.ID, in.Current)
		after.Fix(in.ID, in.Current)
	}
	for _, t := range p.tables {
		before.Fix(t.Row.ID, t.current())
		after.Set(t.PlannedTable)
	}
	return before, after
}

package resolve

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/warehouse"
)

// Planned is the scope of a plan: a [Fixed] scope in which some tables also have a definition or a version that
// is not saved. Their owners, restrictions and deletion are as they stand. It is safe for concurrent use.
type Planned struct {
	*Fixed
	mu     sync.Mutex
	tables map[string]PlannedTable
}

// PlannedTable is a table as a plan has it.
type PlannedTable struct {
	// Row has [meta.Planned] for each number that is not saved.
	Row meta.Table
	// From is the state in which the plan found it, and is empty for a table that only the plan has.
	From catalogtype.TableState
	// Shared says that the whole space could read it, once the plan's definitions were saved.
	Shared bool
	// Touched says that the plan may give it other rows, by its own definition or file or by one upstream.
	Touched bool
	// Inputs are the ids of the tables that it reads.
	Inputs []string
	// Columns, if set, are those with which its current version is read: a table of records has NULL in a new one.
	Columns warehouse.Schema
	// Revision and Version are nil unless the plan has its own.
	Revision *meta.Revision
	Version  *meta.Version
}

// Planned returns such a scope, with no table planned yet.
func (n *Names) Planned() *Planned {
	return &Planned{Fixed: n.Fixed(), tables: map[string]PlannedTable{}}
}

// Set adds or replaces a table.
func (p *Planned) Set(t PlannedTable) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tables[t.Row.ID] = t
}

// Table returns a table by its id, if the plan has its own.
func (p *Planned) Table(id string) (PlannedTable, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t, planned := p.tables[id]
	return t, planned
}

// Lookup implements [Scope].
func (p *Planned) Lookup(ctx context.Context, space, name string) (*meta.Table, int, error) {
	t, err := p.TableNamed(ctx, space, name)
	if err != nil {
		return nil, 0, err
	}
	p.mu.Lock()
	candidates := slices.Collect(maps.Values(p.tables))
	p.mu.Unlock()
	// A saved table comes last, since it may have taken the name of a planned one since.
	if t != nil && !slices.ContainsFunc(candidates, func(c PlannedTable) bool { return c.Row.ID == t.ID || c.Row.Name == t.Name }) {
		candidates = append(candidates, PlannedTable{Row: *t})
	}
	at := meta.FindAmong(candidates, func(c PlannedTable) *meta.Table { return &c.Row }, name)
	if at < 0 {
		return nil, 0, meta.NoTable(name)
	}
	if t, err = p.row(ctx, candidates[at].Row.ID); err == nil && !t.Findable() {
		err = meta.NoTable(name)
	}
	return t, 0, err
}

// InputsOf implements [Scope].
func (p *Planned) InputsOf(ctx context.Context, tableID string) (inputs []meta.Table, err error) {
	planned, own := p.Table(tableID)
	if !own {
		inputs, err = p.saved.InputsOf(ctx, tableID)
		for i := 0; err == nil && i < len(inputs); i++ {
			err = p.overlay(ctx, &inputs[i])
		}
		return inputs, err
	}
	for _, id := range planned.Inputs {
		input, err := p.row(ctx, id)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, *input)
	}
	slices.SortFunc(inputs, func(a, b meta.Table) int { return strings.Compare(a.Name, b.Name) })
	return inputs, nil
}

// Version implements [Scope].
func (p *Planned) Version(ctx context.Context, t *meta.Table, number int) (*meta.Version, error) {
	planned, _ := p.Table(t.ID)
	if planned.Version != nil && number == meta.Planned {
		return planned.Version, nil
	}
	v, err := p.saved.Version(ctx, t, number)
	if err == nil && planned.Columns != nil && number == planned.Row.Version {
		v.Columns = planned.Columns
	}
	return v, err
}

// Revision implements [Scope].
func (p *Planned) Revision(ctx context.Context, t *meta.Table, number int) (*meta.Revision, error) {
	if planned, _ := p.Table(t.ID); planned.Revision != nil && number == meta.Planned {
		return planned.Revision, nil
	}
	return p.saved.Revision(ctx, t, number)
}

func (p *Planned) row(ctx context.Context, id string) (*meta.Table, error) {
	if planned, own := p.Table(id); own && planned.From == "" {
		return &planned.Row, nil
	}
	t, err := p.TableByID(ctx, id)
	if err != nil {
		return nil, err
	}
	return t, p.overlay(ctx, t)
}

// overlay changes a row that was just read to what the plan has.
func (p *Planned) overlay(ctx context.Context, t *meta.Table) error {
	planned, own := p.Table(t.ID)
	if !own {
		return p.move(ctx, t)
	}
	t.Definition, t.Current, t.Enabled = planned.Row.Definition, planned.Row.Current, planned.Row.Enabled
	if t.State == planned.From {
		t.State = planned.Row.State
	}
	return nil
}

package define

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// DescribeAhead describes definitions before they are saved, with no lock, so that the engine's answers about their SQL
// are waiting in ctx, which comes from recall.With. Loaded has the columns that imports will have given to some tables
// by then, by name.
//
// It decides nothing, and so reports nothing. Saving describes each definition again, and asks the engine only about
// those whose SQL or inputs' columns turn out to differ.
func (e *Editor) DescribeAhead(
	ctx context.Context, who access.Principal, space string, defs []catalogtype.Definition, loaded map[string]warehouse.Schema,
) {
	if e.db.InTransaction(ctx) || len(defs) > maxDefinitions {
		return
	}
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return
	}
	f := &forecast{Editor: e, who: who, space: space, waiting: map[string]catalogtype.Definition{}, tables: map[string]*meta.Table{}}
	for name, columns := range loaded {
		f.expect(name, "", meta.Shape{Columns: columns})
	}
	var names []string
	for _, def := range defs {
		if h, err := e.readHeaderIn(ctx, space, def); err == nil {
			names, f.waiting[h.Name] = append(names, h.Name), def
		}
	}
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		f.table(ctx, names[i])
	}
}

// forecast is the tables that a set of definitions is expected to make.
type forecast struct {
	*Editor
	who     access.Principal
	space   string
	waiting map[string]catalogtype.Definition
	tables  map[string]*meta.Table
}

func (f *forecast) expect(name, originName string, shape meta.Shape) {
	f.tables[name] = &meta.Table{ID: name, Space: f.space, Name: name, Origin: originName, State: catalogtype.Active, Enabled: true}
	f.tables[name].SetShape(shape)
}

// table describes the definition that has a name, once. It returns nil if there is none, or its columns are not known.
func (f *forecast) table(ctx context.Context, name string) *meta.Table {
	def, waiting := f.waiting[name]
	if !waiting {
		return f.tables[name]
	}
	delete(f.waiting, name)
	p, _, err := f.propose(ctx, f.who, f.space, def, name)
	if err != nil {
		return nil
	}
	saved := p.lookup
	p.lookup = func(ctx context.Context, input string) (*meta.Table, error) {
		if t := f.table(ctx, naming.Name(input)); t != nil {
			return t, nil
		}
		return saved(ctx, input)
	}
	p.Graph = forecastGraph{p}
	if shape, err := f.describe(ctx, def.Origin, p); err == nil && shape.Columns != nil {
		f.expect(name, def.Origin, shape)
	}
	return f.tables[name]
}

// forecastGraph leaves out what only the rules between tables need, since no column depends on that.
type forecastGraph struct{ *proposal }

func (forecastGraph) Upstream(context.Context, string) ([]origin.Relative, error) { return nil, nil }
func (forecastGraph) Referrers(context.Context) ([]origin.Referrer, error)        { return nil, nil }

func (forecastGraph) Referred(_ context.Context, name string) (origin.Referred, error) {
	return origin.Referred{Table: catalogtype.Table{Name: name}, Downstream: true, Pending: true}, nil
}

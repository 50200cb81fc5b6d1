package model_test

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// shop is a catalog with package model open. It acts as Member.
type shop struct {
	*catalogtest.Env
	t      *testing.T
	models *model.Models
}

func openShop(t *testing.T, env *catalogtest.Env) shop {
	models, err := model.Open(t.Context(), env.Catalog)
	require.NoError(t, err)
	return shop{env, t, models}
}

func eachShop(t *testing.T, test func(*testing.T, shop)) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) { test(t, openShop(t, env)) })
}

// loadOrders gives two orders of 50, of which the first has two lines, and a third with none.
func (s shop) loadOrders() {
	s.LoadText("orders", "id integer; customer integer; amount decimal(38,2); status string", "1|7|50.00|paid", "2|9|50.00|paid", "3|7|20.00|NULL")
	s.LoadText("lines", "id integer; order_id integer; quantity integer; kind string", "10|1|2|bread", "11|1|3|cake", "12|2|4|bread")
}

func (s shop) loadKeyed(table string, key []string, columns string, rows ...string) {
	s.t.Helper()
	_, err := s.Load(s.t.Context(), s.Member, named(table), catalogtest.Rows(s.t, columns, rows...), catalog.LoadOptions{Key: key})
	require.NoError(s.t, err)
}

func named(table string) catalog.Ref { return catalog.Ref{Name: table} }

// fromYAML reads a definition as a file would have it.
func fromYAML[T any](s shop, text string) (definition T) {
	s.t.Helper()
	var fields any
	require.NoError(s.t, yaml.Unmarshal([]byte("{"+text+"}"), &fields))
	body, err := json.Marshal(fields)
	require.NoError(s.t, err)
	require.NoError(s.t, origin.Decode(body, &definition))
	return definition
}

func (s shop) model(text string) model.Model     { return fromYAML[model.Model](s, text) }
func (s shop) rollup(text string) model.Rollup   { return fromYAML[model.Rollup](s, text) }
func (s shop) view(text string) model.View       { return fromYAML[model.View](s, text) }
func (s shop) derived(text string) model.Derived { return fromYAML[model.Derived](s, text) }

func (s shop) save(definitions ...model.Definition) catalog.Saved {
	s.t.Helper()
	saved, err := s.models.SaveAll(s.t.Context(), s.Member, "", definitions, catalog.SaveOptions{})
	require.NoError(s.t, err)
	return saved[len(saved)-1]
}

// refused returns the faults of a definition that must not save, by field.
func (s shop) refused(definition model.Definition) map[string]string {
	s.t.Helper()
	_, err := s.models.Save(s.t.Context(), s.Member, "", definition, catalog.SaveOptions{})
	return s.faults(err)
}

func (s shop) faults(err error) map[string]string {
	s.t.Helper()
	var invalid *catalog.InvalidError
	require.ErrorAs(s.t, err, &invalid)
	faults := map[string]string{}
	for _, f := range invalid.Faults {
		faults[f.Field] += f.Message
	}
	return faults
}

func (s shop) build(table string) (catalog.Run, error) {
	return s.models.Build(s.t.Context(), s.Member, named(table))
}

// made saves and builds definitions, and returns the rows of the last.
func (s shop) made(definitions ...model.Definition) []string {
	s.t.Helper()
	table := s.save(definitions...).Table.Name
	_, err := s.build(table)
	require.NoError(s.t, err)
	return s.rows(table)
}

// failed saves a definition whose build must fail, and returns why.
func (s shop) failed(definition model.Definition) string {
	s.t.Helper()
	run, err := s.build(s.save(definition).Table.Name)
	require.ErrorIs(s.t, err, catalog.ErrInvalid)
	require.Equal(s.t, catalog.Failed, run.State)
	return run.Error
}

// rows returns a table's rows as text, sorted.
func (s shop) rows(table string) []string {
	s.t.Helper()
	return slices.Sorted(slices.Values(s.QueryText(`SELECT * FROM "` + table + `"`)))
}

// feed is an origin of live tables that stages only the columns that are asked for, and notes what
// that was. It applies no filter, which a source is free not to.
type feed struct {
	t     *testing.T
	mu    sync.Mutex
	asked map[string]origin.Use
}

type feedTable struct {
	Name        string                 `json:"name"`
	Columns     string                 `json:"columns"`
	Rows        []string               `json:"rows"`
	Key         []string               `json:"key"`
	ForeignKeys []warehouse.ForeignKey `json:"foreign_keys"`
	Private     bool                   `json:"private"`
}

func (f feedTable) Definition() (catalog.Definition, error) { return catalog.Define("feed", f) }

func (s shop) openFeed() *feed {
	f := &feed{t: s.t, asked: map[string]origin.Use{}}
	require.NoError(s.t, enginetest.Parts(s.Catalog).Origins.Register(s.t.Context(), origin.Module{Name: "feed", Origins: map[string]origin.Origin{"feed": f}}))
	return f
}

func (f *feed) Describe(_ context.Context, p *origin.Proposal) (origin.Shape, error) {
	var table feedTable
	err := origin.Decode(p.Definition, &table)
	return origin.Shape{Columns: catalogtest.Rows(f.t, table.Columns).Schema(), Key: table.Key, ForeignKeys: table.ForeignKeys, Live: true, Volatile: true}, err
}

func (f *feed) Bind(ctx context.Context, lease *origin.Lease, sources []*origin.Source) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range sources {
		var table feedTable
		if err := origin.Decode(s.Definition, &table); err != nil {
			return err
		}
		stored, err := lease.Load(ctx, catalogtest.Rows(f.t, table.Columns, table.Rows...))
		if err != nil {
			return err
		}
		s.Relation = stored.Relation
		s.Relation.Schema = slices.DeleteFunc(stored.Schema, func(c warehouse.Column) bool { return s.Columns != nil && !slices.Contains(s.Columns, c.Name) })
		f.asked[table.Name] = origin.Use{Columns: s.Relation.Schema.Names(), Filters: s.Filters}
	}
	return nil
}

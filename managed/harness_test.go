package managed_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	stops = catalog.Ref{Name: "stops"}
	// With no directory, a group's id is its name.
	operator = access.Principal{ID: "operator", Spaces: []string{"default"}, Groups: []string{"ops"}}
	surveyor = access.Principal{ID: "surveyor", Spaces: []string{"default"}, Groups: []string{"field"}}
)

func stopsDeclaration() managed.Declaration {
	return managed.Declaration{Name: "Stops", Writers: []string{"ops", "field"}, Columns: []managed.Column{
		{Name: "stop_id", Label: "Stop", Type: "string", Key: true},
		{Name: "benches", Type: "integer"},
		{Name: "shelter", Type: "enum", Values: []string{"open", "heated"}},
	}}
}

type fixture struct {
	*catalogtest.Env
	t *testing.T
	m *managed.Tables
}

func newFixture(t *testing.T, env *catalogtest.Env) *fixture {
	t.Helper()
	m, err := managed.Open(t.Context(), env.Catalog)
	require.NoError(t, err)
	return &fixture{env, t, m}
}

// each runs test on both pairings of stores, with the table stops declared.
func each(t *testing.T, test func(*testing.T, *fixture)) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		f := newFixture(t, env)
		f.declare(stopsDeclaration())
		test(t, f)
	})
}

// inMemory is each for rules that no engine has a part in.
func inMemory(t *testing.T) *fixture {
	f := newFixture(t, catalogtest.New(t))
	f.declare(stopsDeclaration())
	return f
}

// another opens the same stores again, as a second process would.
func (f *fixture) another() *fixture { return newFixture(f.t, catalogtest.Open(f.t, f.Config)) }

func (f *fixture) declare(d managed.Declaration) managed.Table {
	f.t.Helper()
	table, err := f.m.Change(f.t.Context(), f.Admin, "", d, 0, catalog.SaveOptions{})
	require.NoError(f.t, err)
	require.Equal(f.t, managed.Ready, table.State, table.Error)
	return table
}

func (f *fixture) add(values managed.Values) managed.Record {
	f.t.Helper()
	record, err := f.m.Add(f.t.Context(), operator, stops, managed.Addition{Values: values})
	require.NoError(f.t, err)
	return record
}

func (f *fixture) edit(r managed.Record, values managed.Values) managed.Record {
	f.t.Helper()
	record, err := f.m.Edit(f.t.Context(), operator, stops, r.ID, managed.Edit{BaseRevision: r.Revision, Values: values, Merge: true})
	require.NoError(f.t, err)
	return record
}

func (f *fixture) retract(r managed.Record) managed.Record {
	f.t.Helper()
	record, err := f.m.Retract(f.t.Context(), operator, stops, r.ID, managed.Retraction{BaseRevision: r.Revision})
	require.NoError(f.t, err)
	return record
}

func (f *fixture) state() managed.Table {
	f.t.Helper()
	table, err := f.m.Table(f.t.Context(), f.Admin, stops)
	require.NoError(f.t, err)
	return table
}

func (f *fixture) rows() []string {
	f.t.Helper()
	return f.QueryText("SELECT * FROM stops ORDER BY stop_id")
}

// outside reads the stable name, as a tool that knows nothing of the catalog does.
func (f *fixture) outside() []string {
	f.t.Helper()
	wh := f.Config.Warehouse
	rows, err := wh.Query(f.t.Context(), warehouse.Query{SQL: "SELECT * FROM " + wh.Qualify(warehouse.Name{Schema: "default", Table: "stops"}) + " ORDER BY stop_id"})
	require.NoError(f.t, err)
	return catalogtest.Text(f.t, rows)
}

func (f *fixture) storage() []warehouse.Object {
	f.t.Helper()
	return enginetest.Objects(f.t, f.Config.Warehouse, pairing.StorageSchema)
}

// chore does the named background work once.
func (f *fixture) chore(name string) error {
	for _, chore := range enginetest.Parts(f.Catalog).Origins.Tasks() {
		if chore.Name == name {
			return chore.Do(f.t.Context())
		}
	}
	return errors.New("there is no chore " + name)
}

func text(cells managed.Cells) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cell.Value.String()
	}
	return strings.Join(texts, "|")
}

// fields lists those that an invalid error blames.
func fields(t *testing.T, err error) (names []string) {
	t.Helper()
	invalid, ok := errors.AsType[*catalog.InvalidError](err)
	require.True(t, ok, "not an invalid error: %v", err)
	for _, f := range invalid.Faults {
		names = append(names, f.Field)
	}
	return names
}

func conflict(t *testing.T, err error) *catalog.ConflictError {
	t.Helper()
	found, ok := errors.AsType[*catalog.ConflictError](err)
	require.True(t, ok, "not a conflict: %v", err)
	return found
}

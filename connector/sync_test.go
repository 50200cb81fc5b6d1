package connector_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

// memory is a service with one table of text, whose columns have ids. It pushes nothing down, and
// puts its secret in its errors.
type memory struct {
	secret string
	table  connector.SourceTable
	rows   []map[string]string
	broken bool
}

func (m *memory) kind() connector.Kind {
	return connector.Kind{Name: "memory", Lands: true, Options: []string{"base"}, Open: func(s connector.Settings) (connector.Driver, error) {
		m.secret = s.Secret
		return m, nil
	}}
}

// has sets the table's name, and its columns as pairs of id and name.
func (m *memory) has(name string, columns ...string) {
	m.table = connector.SourceTable{TableName: connector.TableName{Name: name}, ID: "tbl1"}
	for pair := range slices.Chunk(columns, 2) {
		m.table.Columns = append(m.table.Columns, connector.SourceColumn{ID: pair[0], Name: pair[1], Type: warehouse.Type{Kind: warehouse.String}})
	}
}

func (m *memory) Close() error { return nil }

func (m *memory) Ping(context.Context) error {
	if m.broken {
		return errors.New("the token " + m.secret + " has expired")
	}
	return nil
}

func (m *memory) Discover(context.Context) ([]connector.SourceTable, error) {
	return []connector.SourceTable{m.table}, nil
}

func (m *memory) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	schema := connector.Schema(r.Columns)
	rows := make([]warehouse.Row, len(m.rows))
	for i, c := range r.Columns {
		schema[i].Type = warehouse.Type{Kind: warehouse.String}
		for n, cells := range m.rows {
			if rows[n] = append(rows[n], warehouse.StringValue(cells[c.ID])); cells[c.ID] == "" {
				r.Warn(c.Name, "a cell is blank")
			}
		}
	}
	return warehouse.FromRows(schema, rows...), m.Ping(ctx)
}

func (f *fixture) exposeService(e connector.Exposure) {
	f.t.Helper()
	f.connect(connector.Definition{Name: "api", Kind: "memory", Secret: "hunter2", Spaces: []string{"default"}})
	_, err := f.tryExpose("api", e)
	require.NoError(f.t, err)
}

func TestASyncFollowsItsSourceAndKeepsItsNames(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.service.has("Stops", "f1", "Stop Name", "f2", "Zone")
		f.service.rows = []map[string]string{{"f1": "Quay", "f2": "1", "f3": "new"}, {"f1": "Mill", "f2": "2"}, {"f1": "Fort", "f2": "3"}}
		f.exposeService(connector.Exposure{Table: "Stops", Schedule: "0 * * * *", Types: map[string]warehouse.Type{"Zone": {Kind: warehouse.Integer}}})
		assert.Equal(t, []string{"stop_name", "zone"}, f.table("stops").Columns.Names(), "it is typed before its first sync")
		assert.Equal(t, connector.OriginLanded, f.table("stops").Origin)
		f.build("stops")
		assert.Equal(t, []string{"6"}, f.QueryText("SELECT sum(zone) FROM stops"))
		assert.False(t, f.build("stops").Changed)

		f.service.has("Halts", "f1", "Title", "f2", "Fare zone", "f3", "Stop Name")
		run := f.build("stops")
		assert.Equal(t, []string{"column Stop Name: a cell is blank (2 values)"}, run.Warnings)
		assert.Equal(t, []string{"stop_name", "zone", "stop_name_2"}, f.table("stops").Columns.Names())
		assert.Equal(t, []string{"Quay|1|new"}, f.QueryText("SELECT * FROM stops WHERE zone = 1"))
		assert.Equal(t, 1, f.table("stops").Revision)

		f.service.rows = f.service.rows[:1]
		f.build("stops")
		f.service.broken = true
		run, err := f.tryBuild("stops")
		require.ErrorIs(t, err, catalog.ErrUnavailable)
		assert.Contains(t, run.Error, "the token [hidden] has expired")
		assert.Equal(t, []string{"Quay"}, f.QueryText("SELECT stop_name FROM stops"))
	})
}

func TestSchedulesRunSyncsAndCapturesAsTheirOwners(t *testing.T) {
	f := embedded(t)
	f.service.has("Stops", "f1", "Name")
	f.service.rows = []map[string]string{{"f1": "Quay"}}
	f.exposeService(connector.Exposure{Table: "Stops", Schedule: "0 * * * *"})
	f.capture(connector.Capture{Name: "ticks", Query: "SELECT 1 AS n", Mode: connector.Append, Schedule: "0 * * * *"})
	for range 2 {
		f.Clock.Advance(time.Hour)
		require.NoError(t, enginetest.Parts(f.Catalog).Runs.EnqueueDue(t.Context()))
		due, err := enginetest.Parts(f.Catalog).Runs.Ready(t.Context())
		require.NoError(t, err)
		for _, run := range due {
			require.NoError(t, enginetest.Parts(f.Catalog).Runs.Resume(t.Context(), run))
		}
	}
	assert.Equal(t, []string{"Quay|2"}, f.QueryText("SELECT name, (SELECT count(*) FROM ticks) FROM stops"))
}

func TestASyncIsNarrowedAndCappedWhateverItsDriverDoes(t *testing.T) {
	f := embedded(t)
	f.service.has("Stops", "f1", "Name", "f2", "Owner")
	f.service.rows = []map[string]string{{"f1": "Quay", "f2": "us"}, {"f1": "Mill", "f2": "them"}}
	f.exposeService(connector.Exposure{Table: "Stops", Columns: []string{"Name"}, Filters: []warehouse.Filter{{Column: "Owner", Op: "=", Value: "us"}}, MaxRows: 1})
	f.build("stops")
	f.service.rows[1]["f2"] = "us"
	_, err := f.tryBuild("stops")
	require.ErrorIs(t, err, catalog.ErrTooLarge)
	assert.Equal(t, []string{"Quay"}, f.QueryText("SELECT * FROM stops"))
}

func TestATableThatTakesAnothersPlaceIsHiddenUntilExposed(t *testing.T) {
	f := embedded(t)
	f.service.has("Stops", "f1", "Name")
	f.exposeService(connector.Exposure{Table: "Stops"})
	require.NoError(t, f.Grant(t.Context(), f.Admin, catalog.KindTable, catalog.Ref{Name: "stops"}, access.Grant{User: "member", Level: access.Edit}))
	f.service.table.ID = "tbl2"
	_, err := f.tryBuild("stops")
	require.ErrorContains(t, err, "gone from its source")
	label := "Ours"
	_, err = f.Amend(t.Context(), f.Member, catalog.Ref{Name: "stops"}, catalog.Amendment{Label: &label})
	require.ErrorContains(t, err, "gone from its source")
	f.exposeService(connector.Exposure{Table: "Stops"})
	assert.Equal(t, catalog.Succeeded, f.build("stops").State)
}

func TestLoadedAndSyncedTablesDoNotReplaceEachOther(t *testing.T) {
	f := embedded(t)
	f.LoadText("notes", "id integer", "1")
	f.LoadText("notes", "id integer", "2")
	f.service.has("Notes", "f1", "Text")
	f.exposeService(connector.Exposure{Table: "Notes", As: "synced"})
	_, err := f.tryExpose("api", connector.Exposure{Table: "Notes", As: "notes"})
	assert.ErrorContains(t, err, "the name notes is taken")
	_, err = f.Save(t.Context(), f.Admin, "", catalog.Definition{Origin: connector.OriginLanded, Body: []byte(`{"name":"synced"}`)}, catalog.SaveOptions{})
	assert.ErrorIs(t, err, catalog.ErrInvalid)
	assert.Equal(t, []string{"2"}, f.QueryText("SELECT id FROM notes"))
}

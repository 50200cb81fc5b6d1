package console_test

import (
	"database/sql"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/airtable"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/coda"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/notion"
	"github.com/vintage-data/vintage/connector/postgres"
	"github.com/vintage-data/vintage/connector/powerbi"
	"github.com/vintage-data/vintage/connector/sqlserver"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

const ops = space + "connections/ops"

// opsFile is a SQLite database with the tables incidents, of two tenants, and stops.
func opsFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "unshown.db")
	db := must(sql.Open("sqlite", path))
	defer db.Close()
	must(db.ExecContext(t.Context(), `CREATE TABLE incidents (id INTEGER PRIMARY KEY, tenant TEXT, note TEXT);
		INSERT INTO incidents VALUES (1, 'north', 'Late'), (2, 'south', 'Flat tyre'); CREATE TABLE stops (id INTEGER PRIMARY KEY)`))
	return path
}

func TestAnAdministratorConnectsAndExposes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.browse("admin").click("Connections").sees("No connections yet").click("Add a connection").look("connection-kinds").click("SQLite")
	b.fill("Name", "ops", "Description", "Incidents on the network", "URL", "sqlite:"+filepath.Join(t.TempDir(), "gone.db")).look("connection-add")
	b.click("Save").sees("Offline").click("Diagnosis").sees("Stuck at Connect", "What to do").look("diagnosis").click("Connections").sees("Offline").look("connections")
	b.click("ops").click("Settings").holds("URL", "").look("connection-settings").fill("URL", "sqlite:"+opsFile(t)).click("Save")
	b.sees("Online", "Every table is hidden").lacks("stops").look("connection-hidden")

	b.click("Show all").clickIn("incidents", "Settings").fill("Reuse a read for", "soon", "Columns", "id, note").click("Add a filter")
	b.fill("Column of filter 1", "tennant", "Value of filter 1", "north").click("Expose").beside("Reuse a read for", "not a duration")
	b.fill("Reuse a read for", "5m").click("Expose").beside("Column of filter 1", "tennant").look("exposure")
	b.fill("Column of filter 1", "tenant").click("Expose").sees("Exposed incidents Narrowed 5m").lacks("stops").click("Show all").look("connection")

	must(s.config.Models.Save(t.Context(), s.Member, "", model.View{
		Name: "late", Sources: []model.Source{{Table: "incidents"}}, Columns: []model.Column{{Name: "id"}},
	}, catalog.SaveOptions{}))
	b.reload().clickIn("incidents", "Hide").sees("These depend on it: the table late.").click("Hide").sees("incidents is hidden").clickIn("incidents", "Expose").sees("Narrowed 5m")
	require.Equal(t, []string{"1|Late"}, s.QueryText("SELECT * FROM incidents"), "hiding and exposing again does not widen it")
	b.click("Expose all").click("Expose all").sees("2 tables exposed in this space, and 0 hidden", "Narrowed 5m")
	b.click("Connections").click("Diagnose").fill("Name", "stops").click("Diagnose").sees("Table stops", "✓ Use").look("diagnosis-any")
}

func TestOnlyAnAdministratorReachesAConnection(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		const add = space + "connections/add-new?kind=sqlite"
		path := opsFile(t)
		s.post("admin", add+"&do=save", "name", "ops", "url", path, "secret", "sesame", "description", markup).is(422, "has no password", "type it again").lacks("unshown", "sesame")
		s.post("admin", add+"&do=save", "name", "ops", "url", path, "description", markup, "spaces", "default").is(303)
		s.post("admin", add+"&do=save", "name", "Ops", "url", path).is(422, "already")
		s.post("admin", ops+"/settings?do=save", "kind", "sqlite", "description", markup, "spaces", "default").is(303)
		for _, page := range []string{"", "?show=all", "/settings", "/diagnosis"} {
			s.get("admin", ops+page).is(200, "Online").lacks("unshown")
			s.get("member", ops+page).is(403).lacks("incidents")
		}
		s.get("member", space+"connections").is(200, "SQLite").lacks(ops, "Add a connection", "Online")
		s.get("member", add).is(403)
		s.get("member", space+"connections/diagnose-any").is(403).lacks("incidents")
		s.post("member", add+"&do=save", "name", "mine", "url", path).is(403)
		for _, action := range []string{"?do=expose-all", "?do=discover", "?do=hide", "/table?source=stops&do=save", "/settings?do=save", "/settings?do=delete"} {
			s.post("member", ops+action).is(403)
		}
		s.get("admin", ops).is(200, "0 tables exposed")

		s.post("admin", ops+"?do=expose", "table", "source=stops").is(303)
		s.post("admin", ops+"/settings?do=delete").is(409, "still used by default/stops")
		s.post("admin", ops+"/settings?do=save", "kind", "sqlite").is(303)
		s.get("admin", ops).is(200, "not linked to this space", "0 tables exposed")
		s.post("admin", ops+"/settings?do=delete").is(303)
	})
}

func TestSavingSyncSettingsKeepsTheRest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ctx, folder := t.Context(), s.folder
	require.NoError(t, os.WriteFile(filepath.Join(folder, "takings.csv"), []byte("day,total\n03/04/2026,5\n"), 0o600))
	must(s.config.Connections.Save(ctx, s.Admin, connector.Definition{Name: "ops", Kind: "file", URL: folder, Spaces: []string{"default"}}))
	want := connector.Exposure{
		Table: "takings", As: "Daily takings", Description: markup, Keywords: []string{"money"}, Private: true, MaxRows: 9,
		File: &warehouse.FileOptions{Nulls: []string{"none, so far"}, HeaderRow: 1, Trim: true},
	}
	must(s.config.Connections.Expose(ctx, s.Admin, "", "ops", []connector.Exposure{want}, catalog.SaveOptions{}))
	s.work()

	b := s.browseAt("admin", ops).sees("When asked").clickIn("takings", "Settings").fill("Schedule", "often", "Date order", "Day, month, year")
	b.click("Save").beside("Schedule", "often").look("exposure-sync").fill("Schedule", "0 6 * * *", "Stale after", "26h").ticked("Keep it from the rest of the space", true).click("Save").sees("0 6 * * *").look("connection-sync")
	b.click("Sync now").sees("made version 1")

	want.Schedule, want.File.DateOrder, want.Revision = "0 6 * * *", "dmy", 2
	want.FreshWithin = catalog.Duration(26 * time.Hour)
	want.TableID = must(s.config.Catalog.Table(ctx, s.Admin, catalog.Ref{Name: "daily_takings"})).ID
	require.Equal(t, []connector.Exposure{want}, must(s.config.Connections.Exposures(ctx, s.Admin, "", "ops", "takings")))
	s.get("admin", space+"tables/daily_takings/rows").is(200, "2026-04-03")
	s.get("member", space+"tables/daily_takings").is(404)
}

func TestAStaleFormDropsNobodysChange(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ctx, connections := t.Context(), s.config.Connections
	def := connector.Definition{Name: "ops", Kind: "sqlite", URL: opsFile(t), Spaces: []string{"default"}}
	must(connections.Save(ctx, s.Admin, def))
	narrow := func(columns ...string) {
		north := []warehouse.Filter{{Column: "tenant", Op: "=", Value: "north"}}
		tables := []connector.Exposure{{Table: "incidents", Columns: columns, Filters: north}}
		must(connections.Expose(ctx, s.Admin, "", "ops", tables, catalog.SaveOptions{}))
	}

	b := s.browseAt("admin", ops+"/settings").fill("Description", "Mine")
	def.Description = "Theirs"
	must(connections.Save(ctx, s.Admin, def))
	b.click("Save").sees(changedMeanwhile, "Description You changed this too", "Theirs").holds("Description", "Mine")
	require.Equal(t, "Theirs", must(connections.Connection(ctx, s.Admin, "ops")).Description)

	b.open(ops + "/table?source=incidents")
	narrow("id", "note")
	b.click("Expose").sees(changedMeanwhile).fill("Most rows", "9")
	narrow("id")
	b.click("Save").sees(changedMeanwhile).holds("Columns", "id").click("Save").sees("The space sees it")
	require.Equal(t, []string{"1"}, s.QueryText("SELECT * FROM incidents"))
	s.post("admin", ops+"/table?source=incidents&do=save").is(303)
	require.Equal(t, []string{"1"}, s.QueryText("SELECT * FROM incidents"))

	b.open(ops + "/table?source=incidents")
	must(connections.Hide(ctx, s.Admin, "", "ops", "incidents"))
	b.click("Save").sees(changedMeanwhile, "Exposed as incidents not set")
	b.open(ops).click("Expose all").click("Expose all").sees("Expose all left out incidents: it is hidden")

	b.open(ops+"/table?source=incidents").fill("Columns", "").click("Expose")
	require.Equal(t, []string{"1|north|Late"}, s.QueryText("SELECT * FROM incidents"))
}

func TestExposingAllLeavesOutANameThatIsTaken(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s *site) {
		must(s.config.Connections.Save(t.Context(), s.Admin, connector.Definition{Name: "ops", Kind: "sqlite", URL: opsFile(t), Spaces: []string{"default"}}))
		s.hand("incidents", "n integer", "7")
		s.follow("admin", s.post("admin", ops+"?do=expose-all")).is(200, "sees it as stops", "left out incidents: another table has its name")
		require.Equal(t, []string{"7"}, s.QueryText("SELECT * FROM incidents"))
	})
}

// Each source is a server of the test's own that refuses everyone, so this covers the forms and not the drivers.
func TestEachKindOfConnectionHasAFormThatReachesItsSource(t *testing.T) {
	t.Parallel()
	kinds := []connector.Kind{
		postgres.Kind(), mysql.Kind(), clickhouse.Kind(), sqlserver.Kind(), airtable.Kind(), coda.Kind(), notion.Kind(), powerbi.Kind(),
	}
	s := newSite(t)
	s.config.Connections = must(connector.Open(t.Context(), s.Catalog, connector.Config{
		Kinds: append(kinds, file.Kind(s.folder)), SecretsKey: connector.KeyFile(filepath.Join(t.TempDir(), "key")),
	}))
	t.Cleanup(func() { require.NoError(t, s.config.Connections.Close()) })
	s.url = s.serve(s.config)
	var reached atomic.Int32
	source := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	source.Config.ReadTimeout = 100 * time.Millisecond
	source.Config.ConnState = func(net.Conn, http.ConnState) { reached.Add(1) }
	source.Start()
	t.Cleanup(source.Close)

	b := s.window("admin")
	for _, kind := range kinds {
		address, options := source.URL, map[string]string{}
		if kind.Name == "powerbi" {
			address += "?login=" + source.URL
		} else if !kind.Lands {
			address = kind.Name + "://reader@" + source.Listener.Addr().String() + "/shop"
		}
		b.open(space+"connections/add-new?kind="+kind.Name).fill("Name", kind.Name, "URL", address, "Secret", "sesame")
		for _, option := range kind.Options {
			if option != connector.OptionRowSecurity {
				options[option] = "true"
				b.fill(option, "true")
			}
		}
		before := reached.Load()
		b.click("Save").sees("Its tables start hidden", "Offline").lacks("sesame")
		require.Greater(t, reached.Load(), before, kind.Name)
		listed := must(s.config.Connections.Connections(t.Context(), s.Admin, catalog.Paging{})).Items
		saved := listed[slices.IndexFunc(listed, func(c connector.Connection) bool { return c.Name == kind.Name })]
		require.Equal(t, kind.Name, saved.Kind)
		require.True(t, maps.Equal(options, saved.Options), saved.Options)
	}
	b.open(space+"connections/add-new?kind=file").fill("Name", "drop", "URL", s.folder).click("Save").sees("Folder Online")
}

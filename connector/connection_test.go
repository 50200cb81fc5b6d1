package connector_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/store"
)

func TestCredentialsAreEncryptedAndNeverShown(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		def := connector.Definition{Name: "db", Kind: "postgres", URL: strings.Replace(f.line.URL, "@", ":hunter2@", 1)}
		assert.True(t, f.connect(def).Status.Online)
		f.service.broken = true
		api := f.connect(connector.Definition{Name: "api", Kind: "memory", Secret: "hunter2"})
		assert.Equal(t, &connector.Status{Cause: "connection api: the token [hidden] has expired"}, api.Status)

		f.line.Cut()
		db, err := f.connections.Connection(ctx, f.Admin, "db")
		require.NoError(t, err)
		assert.Contains(t, db.Status.Cause, "PostgreSQL cannot be reached")
		findings, err := f.connections.Doctor(ctx, f.Admin, "", "")
		require.NoError(t, err)
		stored, err := store.Query[string](ctx, enginetest.Parts(f.Catalog).Meta.DB, "SELECT sealed FROM vintage_connections UNION ALL SELECT detail FROM vintage_audit")
		require.NoError(t, err)
		all, err := json.Marshal([]any{db, findings, stored, fmt.Sprint(def)})
		require.NoError(t, err)
		assert.NotContains(t, string(all), "hunter2")
		f.line.Restore()
		assert.True(t, f.connect(connector.Definition{Name: "db", Kind: "postgres", Description: "keeps its URL"}).Status.Online)

		f.config.SecretsKey = connector.KeyFile(filepath.Join(t.TempDir(), "another"))
		f.reopen()
		db, err = f.connections.Connection(ctx, f.Admin, "db")
		require.NoError(t, err)
		assert.Contains(t, db.Status.Cause, "another secrets key")
		assert.True(t, f.connect(def).Status.Online)
	})
}

func TestAKeyFileIsMadeOnceAndIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "key")
	first, err := connector.KeyFile(path)()
	require.NoError(t, err)
	second, err := connector.KeyFile(path)()
	require.NoError(t, err)
	assert.Equal(t, first, second)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestBadConnectionsAreRefused(t *testing.T) {
	f := embedded(t)
	for want, def := range map[string]connector.Definition{
		"name: a name is required":      {Kind: "warehouse"},
		"memory, postgres, warehouse":   {Name: "x", Kind: "oracle"},
		"a kind never changes":          {Name: "db", Kind: "warehouse"},
		"url: must be like":             {Name: "x", Kind: "postgres"},
		"options.bass":                  {Name: "x", Kind: "memory", Options: map[string]string{"bass": "1"}},
		"spaces[0]":                     {Name: "x", Kind: "warehouse", Spaces: []string{"nowhere"}},
		"no pool called":                {Name: "x", Kind: "postgres", Database: "other"},
		"there can be no url or secret": {Name: "x", Kind: "postgres", Database: "app", Secret: "s"},
	} {
		_, err := f.connections.Save(t.Context(), f.Admin, def)
		assert.ErrorIs(t, err, catalog.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAHostsPoolNeedsNoKeyAndStaysOpen(t *testing.T) {
	f := embedded(t)
	f.config.SecretsKey = nil
	f.reopen()
	f.do("CREATE TABLE users AS SELECT 1 AS id")
	f.connect(connector.Definition{Name: "app", Kind: "postgres", Database: "app", Spaces: []string{"default"}})
	_, err := f.tryExpose("app", connector.Exposure{Table: "users"})
	require.NoError(t, err)
	assert.Equal(t, []string{"1"}, f.QueryText("SELECT id FROM users"))
	require.NoError(t, f.connections.Close())
	assert.NoError(t, f.source.PingContext(t.Context()))
}

func TestUnlinkingHidesAndDeletingWaitsForThat(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		f.do("CREATE TABLE a AS SELECT 1 AS id")
		_, err := f.CreateSpace(ctx, f.Admin, "other")
		require.NoError(t, err)
		_, err = f.connections.Expose(ctx, f.Admin, "other", "db", []connector.Exposure{{Table: "a"}}, catalog.SaveOptions{})
		require.ErrorContains(t, err, "linked")
		f.connect(connector.Definition{Name: "db", Kind: "postgres", Spaces: []string{"default", "other"}})
		_, err = f.connections.Expose(ctx, f.Admin, "other", "db", []connector.Exposure{{Table: "a"}}, catalog.SaveOptions{})
		require.NoError(t, err)
		assert.ErrorIs(t, f.refused("SELECT * FROM a"), catalog.ErrNotFound, "it is exposed in another space")
		f.exposeAll()
		require.ErrorContains(t, f.connections.Delete(ctx, f.Admin, "db"), "default/a, other/a")

		require.NoError(t, f.DeleteSpace(ctx, f.Admin, "other"))
		f.connect(connector.Definition{Name: "db", Kind: "postgres", Spaces: []string{}})
		assert.ErrorIs(t, f.refused("SELECT * FROM a"), catalog.ErrNotFound)
		assert.ErrorContains(t, f.tryCapture(connector.Capture{Name: "c", Query: "SELECT 1"}), "linked")
		require.NoError(t, f.connections.Delete(ctx, f.Admin, "db"))
		f.LoadText("a", "id integer", "7")
	})
}

func TestApplyIsAllOrNothingAndRepeats(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE incidents (id bigint PRIMARY KEY, minutes int); INSERT INTO incidents VALUES (1, 5)")
		const file = `
connections:
  - {name: ops, kind: postgres, url: "${DB_URL}", spaces: [default], expose: [{table: public.incidents, as: delays, cache: 0s}]}
captures:
  - {name: counts, connection: ops, query: SELECT count(*) AS n FROM public.incidents, mode: append, keep_rows: 90d, schedule: "*/15 * * * *"}
derived:
  - {name: latest, sql: SELECT max(%s) AS n FROM counts}`
		_, err := f.apply(fmt.Sprintf(file, "missing"))
		require.ErrorIs(t, err, catalog.ErrInvalid)
		_, err = f.connections.Connection(t.Context(), f.Admin, "ops")
		require.ErrorIs(t, err, catalog.ErrNotFound)

		for _, want := range []catalog.Change{catalog.Created, catalog.Unchanged} {
			results := f.define(fmt.Sprintf(file, "n"))
			require.Len(t, results, 3)
			for _, result := range results {
				assert.Equal(t, want, result.Change, result.Name)
			}
		}
		f.build("latest")
		assert.Equal(t, []string{"1"}, f.QueryText("SELECT n FROM latest"))
		_, err = f.apply(strings.Replace(fmt.Sprintf(file, "n"), "table: public.incidents", "table: incidentz", 1))
		assert.ErrorContains(t, err, "f.yaml:3")
		assert.ErrorContains(t, err, "public.incidents")
	})
}

func TestTheDoctorNamesEachStage(t *testing.T) {
	f := embedded(t)
	says := func(name string, want ...string) {
		t.Helper()
		findings, err := f.connections.Doctor(t.Context(), f.Admin, "", name)
		require.NoError(t, err)
		var got []string
		for _, finding := range findings {
			assert.Equal(t, finding.State == connector.OK, finding.Advice == "")
			got = append(got, fmt.Sprint(finding.Name, " ", finding.Stage, " ", finding.State))
		}
		assert.Equal(t, want, got)
	}
	f.line.Cut()
	says("db", "db 1 offline")
	f.line.Restore()
	f.connect(connector.Definition{Name: "db", Kind: "postgres", Spaces: []string{}})
	says("", "db 1 not_linked")
	f.connect(connector.Definition{Name: "db", Kind: "postgres", Spaces: []string{"default"}})
	says("db", "db 2 empty")
	f.do("CREATE TABLE a (id int, n int)")
	says("db", "db 3 nothing_exposed")
	says("a", "public.a 3 hidden")
	f.exposeAll()
	f.capture(connector.Capture{Name: "c", Query: "SELECT id FROM a"})
	says("a", "a 4 ok")
	says("c", "c 4 not_built")

	f.do("ALTER TABLE a DROP COLUMN n")
	assert.ErrorContains(t, f.refused("SELECT * FROM a"), "changed shape")
	says("db", "db 4 ok", "a 3 changed_shape")
	assert.Equal(t, catalog.Updated, f.exposeAll()[0].Change)
	says("db", "db 4 ok")
	f.do("ALTER TABLE a RENAME TO b")
	assert.ErrorIs(t, f.refused("SELECT * FROM a"), catalog.ErrConflict)
	says("c", "c 4 unusable", "a 2 gone")
	f.expose(connector.Exposure{Table: "b", As: "a"})
	says("a", "a 4 ok")
	_, err := f.connections.Doctor(t.Context(), f.Admin, "", "nothing")
	assert.ErrorIs(t, err, catalog.ErrNotFound)
}

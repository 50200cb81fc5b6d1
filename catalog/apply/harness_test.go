package apply_test

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// fixture is a catalog with every section, the tables a and b, and the space dev.
type fixture struct {
	*catalogtest.Env
	t           *testing.T
	applier     *apply.Applier
	accounts    *access.Accounts
	connections *connector.Connections
	models      *model.Models
	releases    *release.Releases
	// env has the variables of every apply.
	env map[string]string
}

// each runs test on both pairings of stores.
func each(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		f := &fixture{Env: env, t: t, env: map[string]string{}}
		f.open()
		f.LoadText("a", "n integer; m integer", "1|10", "2|20")
		f.LoadText("b", "n integer", "3")
		f.must(f.CreateSpace(t.Context(), f.Admin, "dev"))
		test(t, f)
	})
}

// open opens the packages, with a new secrets key.
func (f *fixture) open() {
	ctx := f.t.Context()
	var err error
	f.accounts, err = access.OpenAccounts(ctx, f.Config.DB)
	require.NoError(f.t, err)
	f.models, err = model.Open(ctx, f.Catalog)
	require.NoError(f.t, err)
	f.releases, err = release.Open(ctx, f.Catalog)
	require.NoError(f.t, err)
	tables, err := managed.Open(ctx, f.Catalog)
	require.NoError(f.t, err)
	connections, err := connector.Open(ctx, f.Catalog, connector.Config{
		Kinds:      []connector.Kind{sqlite.Kind(), kindWithSecret(), kindThatLands()},
		SecretsKey: connector.KeyFile(filepath.Join(f.t.TempDir(), "key")),
	})
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, connections.Close()) })
	f.connections = connections
	sections := slices.Concat(f.models.Sections(), f.releases.Sections(), tables.Sections(), connections.Sections())
	f.applier = apply.New(f.Catalog, append(sections, apply.GroupSection(f.accounts))...)
}

// kindWithSecret is SQLite, but takes a secret as a server would.
func kindWithSecret() connector.Kind {
	kind := sqlite.Kind()
	kind.Name, kind.Options = "guarded", []string{"token"}
	kind.Open = func(settings connector.Settings) (connector.Driver, error) {
		settings.Secret = ""
		return sqlite.Kind().Open(settings)
	}
	return kind
}

// kindThatLands is SQLite, but its exposed tables are copies, and so have versions.
func kindThatLands() connector.Kind {
	kind := sqlite.Kind()
	kind.Name, kind.Lands = "copied", true
	return kind
}

func (f *fixture) must(_ any, err error) {
	f.t.Helper()
	require.NoError(f.t, err)
}

type option func(*access.Principal, *apply.Request)

func overwrite(_ *access.Principal, r *apply.Request)    { r.Overwrite = true }
func dryRun(_ *access.Principal, r *apply.Request)       { r.DryRun = true }
func changeShared(_ *access.Principal, r *apply.Request) { r.ChangeShared = true }
func force(_ *access.Principal, r *apply.Request)        { r.Force = true }
func inDev(_ *access.Principal, r *apply.Request)        { r.Space = "dev" }

func as(who access.Principal) option {
	return func(caller *access.Principal, _ *apply.Request) { *caller = who }
}

// try applies one file, by default as the administrator. It returns a line for each definition that
// changed, and one for each difference.
func (f *fixture) try(text string, options ...option) (lines []string, err error) {
	who, request := f.Admin, apply.Request{Files: []apply.File{{Name: "f.yaml", Content: text}}, Env: f.env}
	for _, option := range options {
		option(&who, &request)
	}
	results, err := f.applier.Apply(f.t.Context(), who, request)
	for _, result := range results {
		if result.Change != catalog.Unchanged {
			lines = append(lines, string(result.Change)+" "+result.Name)
		}
		for _, d := range result.Drift {
			lines = append(lines, "drift "+result.Name+": "+d.String())
		}
		for _, d := range result.Replaced {
			lines = append(lines, "replaced "+result.Name+": "+d.String())
		}
	}
	return lines, err
}

func (f *fixture) apply(text string, options ...option) []string {
	f.t.Helper()
	lines, err := f.try(text, options...)
	require.NoError(f.t, err)
	return lines
}

// conflict returns the message of an apply that must be refused as a conflict.
func (f *fixture) conflict(text string, options ...option) string {
	f.t.Helper()
	_, err := f.try(text, options...)
	require.ErrorIs(f.t, err, catalog.ErrConflict)
	return err.Error()
}

func ref(name string) catalog.Ref { return catalog.Ref{Name: name} }

func (f *fixture) table(name string) catalog.Table {
	f.t.Helper()
	table, err := f.Table(f.t.Context(), f.Admin, ref(name))
	require.NoError(f.t, err)
	return table
}

func (f *fixture) sees(who access.Principal, name string) bool {
	_, err := f.Table(f.t.Context(), who, ref(name))
	return err == nil
}

func (f *fixture) describe(name, description string) {
	f.t.Helper()
	f.must(f.Amend(f.t.Context(), f.Admin, ref(name), catalog.Amendment{Description: &description}))
}

// forget leaves the catalog as one is that has been upgraded from storage format 1.
func (f *fixture) forget() {
	f.t.Helper()
	f.must(f.Config.DB.ExecContext(f.t.Context(), "DROP TABLE vintage_applied"))
	f.must(f.Config.DB.ExecContext(f.t.Context(), "DROP TABLE vintage_applied_claims"))
	f.must(f.Config.DB.ExecContext(f.t.Context(), "DELETE FROM vintage_migrations WHERE component = 'apply'"))
	f.must(catalog.Open(f.t.Context(), f.Config))
}

// source makes a SQLite file whose table orders has the given first id, and sets a variable to its path.
func (f *fixture) source(variable string, id int) *sql.DB {
	f.env[variable] = filepath.Join(f.t.TempDir(), "hunter2.sqlite")
	db, err := sql.Open("sqlite", f.env[variable])
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, db.Close()) })
	f.must(db.ExecContext(f.t.Context(), `CREATE TABLE orders (id INTEGER, tenant TEXT); CREATE TABLE staff (id INTEGER);
		INSERT INTO orders VALUES (?1, 'north'), (?1 + 1, 'south')`, id))
	return db
}

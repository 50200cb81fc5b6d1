package release_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// shop is a catalog with models and releases open. Its helpers act as Member, on the dataset "shop".
type shop struct {
	*catalogtest.Env
	t      *testing.T
	r      *release.Releases
	models *model.Models
}

func open(t *testing.T, env *catalogtest.Env) *shop {
	t.Helper()
	return &shop{env, t, must(release.Open(t.Context(), env.Catalog))(t), must(model.Open(t.Context(), env.Catalog))(t)}
}

func embedded(t *testing.T) *shop { return open(t, catalogtest.New(t)) }

func each(t *testing.T, test func(*testing.T, *shop)) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) { test(t, open(t, env)) })
}

// must is used as must(call())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// refused is used as refused(call())(t, kind, text).
func refused[T any](_ T, err error) func(testing.TB, error, ...string) {
	return func(t testing.TB, kind error, texts ...string) {
		t.Helper()
		require.ErrorIs(t, err, kind)
		for _, text := range texts {
			require.ErrorContains(t, err, text)
		}
	}
}

func ref(name string) catalog.Ref { return catalog.Ref{Name: name} }

func described() release.Metadata {
	return release.Metadata{
		Label: "Shop", Description: "What the shop sold.", Keywords: []string{"sales"}, License: &release.License{ID: "CC-BY-4.0"},
		Attribution: "The shop", Creators: []release.Creator{{Name: "Finance", URL: "https://example.org/finance"}},
		Links: []release.Link{{Title: "Method", URL: "https://example.org/method"}}, Maintenance: "Ask the night shift.", Labels: map[string]string{"cost": "c7"},
	}
}

func (s *shop) save(def release.Definition) (release.Dataset, error) {
	saved, err := s.r.SaveDataset(s.t.Context(), s.Member, "", def)
	return saved.Dataset, err
}

func (s *shop) dataset(members ...string) release.Dataset {
	s.t.Helper()
	return must(s.save(release.Definition{Name: "shop", Members: members, Metadata: described()}))(s.t)
}

func (s *shop) create(label string) (release.Release, error) {
	return s.r.Create(s.t.Context(), s.Member, ref("shop"), label)
}

func (s *shop) release(label string) release.Release {
	s.t.Helper()
	return must(s.create(label))(s.t)
}

func (s *shop) load(table string, opts catalog.LoadOptions, columns string, rows ...string) {
	s.t.Helper()
	must(s.Load(s.t.Context(), s.Member, ref(table), catalogtest.Rows(s.t, columns, rows...), opts))(s.t)
}

func keyed(columns ...string) catalog.LoadOptions { return catalog.LoadOptions{Key: columns} }

func (s *shop) query(who access.Principal, at, sql string) (warehouse.Reader, error) {
	return s.r.Query(s.t.Context(), who, at, catalog.Query{SQL: sql})
}

func (s *shop) read(at, sql string) []string {
	s.t.Helper()
	return catalogtest.Text(s.t, must(s.query(s.Member, at, sql))(s.t))
}

func (s *shop) build() {
	s.t.Helper()
	for _, run := range must(runner.New(s.Catalog, runner.Config{}).Build(s.t.Context(), s.Member, runner.Request{}))(s.t) {
		require.Empty(s.t, run.Error, run.Table)
	}
}

func (s *shop) restrict(table string, restricted bool) {
	s.t.Helper()
	must(s.Restrict(s.t.Context(), s.Member, ref(table), restricted))(s.t)
}

// verdicts verifies a release, and gives "TABLE VERDICT" for each member.
func (s *shop) verdicts(at string) []string {
	s.t.Helper()
	return verdicts(must(s.r.Verify(s.t.Context(), s.Member, ref(at)))(s.t))
}

func verdicts(checks []release.Check) (lines []string) {
	for _, c := range checks {
		lines = append(lines, fmt.Sprint(c.Table, " ", c.Verdict))
	}
	return lines
}

// digests records a release's digests, and gives them by table.
func (s *shop) digests(at string) map[string]string {
	s.t.Helper()
	digests := map[string]string{}
	for _, pin := range must(s.r.RecordDigests(s.t.Context(), s.Member, ref(at)))(s.t).Members {
		require.NotEmpty(s.t, pin.Digest)
		digests[pin.Table] = pin.Digest
	}
	return digests
}

// export returns the folder that it wrote.
func (s *shop) export(at string, format release.Format) string {
	s.t.Helper()
	dir := filepath.Join(s.t.TempDir(), "export")
	require.NoError(s.t, must(s.r.Export(s.t.Context(), s.Member, ref(at), format))(s.t).WriteFolder(s.t.Context(), dir))
	return dir
}

// tamper puts other rows in the warehouse table that holds a table's current version.
func (s *shop) tamper(table, columns string, rows ...string) {
	s.t.Helper()
	ctx, wh := s.t.Context(), s.Config.Warehouse
	// It is looked up in the catalog, since a version that has lost rows cannot be held.
	name := warehouse.Name{Schema: pairing.StorageSchema}
	require.NoError(s.t, s.Config.DB.QueryRowContext(ctx, `SELECT s.name FROM vintage_segments AS s
		JOIN vintage_tables AS t ON t.id = s.owner WHERE t.name = ? ORDER BY s.name DESC LIMIT 1`, table).Scan(&name.Table))
	require.NoError(s.t, wh.Drop(ctx, name))
	if columns != "" {
		must(wh.Load(ctx, name, catalogtest.Rows(s.t, columns, rows...)))(s.t)
	}
}

func (s *shop) apply(yaml string) {
	s.t.Helper()
	applier := apply.New(s.Catalog, append(s.models.Sections(), s.r.Sections()...)...)
	must(applier.Apply(s.t.Context(), s.Member, apply.Request{Files: []apply.File{{Name: "shop.yaml", Content: yaml}}}))(s.t)
}

// everyType has the values that formats and engines most often lose.
func (s *shop) everyType(table string) {
	s.t.Helper()
	s.LoadText(table, "b boolean; i integer; d decimal(38,2); f float; s string; y bytes; day date; at timestamp",
		"true|9007199254740995|123456789012345678901234567890123456.78|0.1|say \"hi\", twice\r\n =1+1|AP8=|1955-04-02|2026-03-31T09:30:00.00012Z",
		"false|-9223372036854775808|-0.10|-0|||2299-12-31|1969-12-31T23:59:59Z",
		"false|-9223372036854775808|-0.10|0|||2299-12-31|1969-12-31T23:59:59Z",
		"NULL|0|0.00|NaN| é\\N |NULL|NULL|NULL",
		"NULL|0|0.00|NaN| é\\N |NULL|NULL|NULL",
		"NULL|1|NULL|-Infinity|NULL|NULL|NULL|NULL",
		"NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL")
}

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestTheExampleProjectWorksThroughAServer(t *testing.T) {
	t.Parallel()
	eachWarehouse(t, tryExampleProject)
}

func tryExampleProject(local *shell) {
	t := local.t
	project := enginetest.Shared(t, "examples/project")
	token := strings.TrimSpace(local.ok("user", "add", "ana"))
	s := local.remote(local.serve(), token)
	require.Contains(t, s.ok("apply", project), "created    files/lines\n")
	require.NotContains(t, s.ok("apply", project), "updated")
	s.ok("build")
	require.Equal(t, "revenue,delivery,orders\n31.00,9.00,3\n",
		s.ok("measure", "sales", "revenue", "delivery", "orders", "--format", "csv"))
	require.Equal(t, []string{"Leeds,21.00"}, s.csv("SELECT * FROM best_town"))
	require.Regexp(t, "fresh_within +26h", s.ok("table", "show", "sales"))
}

func TestInitMakesAProjectThatAppliesBuildsAndPrunes(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	dir := filepath.Join(s.dir, "shop")
	s.ok("init", dir)
	require.Contains(t, s.refused("init", dir), "already has")
	s.ok("test", dir)
	require.NoDirExists(t, filepath.Join(s.dir, "data"))
	s.ok("apply", dir)
	s.ok("build")
	require.Equal(t, []string{"Derby,14.25"}, s.csv("SELECT * FROM best_town"))

	out := filepath.Join(s.dir, "out")
	s.ok("definitions", out)
	for line := range strings.Lines(s.ok("apply", out)) {
		require.True(t, strings.HasPrefix(line, "unchanged"), line)
	}

	s.file("shop/models/extra.sql", "SELECT town FROM sales")
	s.ok("apply", dir)
	require.NotContains(t, s.ok("apply", filepath.Join(dir, "project.yaml"), "--prune"), "trashed")
	require.NoError(t, os.Remove(filepath.Join(dir, "models", "extra.sql")))
	require.NoError(t, os.Rename(dir, dir+"2"))
	require.Contains(t, s.ok("apply", dir+"2", "--prune"), "trashed    derived/extra\n")

	s.ok("release", "shop", "--label", "first")
	require.Regexp(t, `shop +1 +admin`, s.ok("dataset", "list"))
	require.Regexp(t, `shop@1 +first`, s.ok("dataset", "releases", "shop"))
	s.ok("apply", s.file("c.yaml", "connections: [{name: here, kind: warehouse, spaces: [default]}]"))
	require.Regexp(t, `here +warehouse +default`, s.ok("connection", "list"))
	require.Regexp(t, `(?s)upstream +orders.*this +sales.*downstream +best_town +derived +sales_by_town`, s.ok("table", "lineage", "sales"))
	require.Regexp(t, `upstream +orders +amount`, s.ok("table", "lineage", "sales", "amount"))
	require.Equal(t, "sales_by_town is in the trash, and is read by best_town\n", s.ok("table", "trash", "sales_by_town"))
	require.Contains(t, s.refused("table", "delete", "sales_by_town"), "still used by the table best_town")
	s.ok("table", "delete", "extra")
	s.refused("table", "show", "extra")
}

func TestAFailedBuildLeadsWithItsCause(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("import", "t", s.file("t.csv", "n\n1\n1\n"))
	s.ok("apply", s.file("z.sql", "/* key: [n] */ SELECT n FROM t"), s.file("a.sql", "SELECT n FROM z"), s.file("b.sql", "SELECT n FROM a"))
	require.Regexp(t, `^vintage: z: .*key.*\nnot built either: a, b\n$`, s.refused("build"))
}

func TestTheSchemaAcceptsTheExamplesAndRejectsMistakes(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	text := s.ok("schema")
	require.JSONEq(t, text, s.remote(s.serve(), "").ok("schema"))
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	validate := func(content string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(content), &value))
		return schema.Validate(value)
	}
	require.NoError(t, validate(`models: [{name: m, published: "${ON:-true}"}]`))
	for content, message := range map[string]string{
		"modles: []": "modles", "models: [{name: m, columns: [{name: n, exp: n}]}]": "exp", "files: [{name: f, keys: [id]}]": "keys",
		"models: [{name: m, published: maybe}]": "published", "derived: [{sql: SELECT 1}]": "name",
		"tests: [{name: t, expected: []}]": "expected",
	} {
		require.ErrorContains(t, validate(content), message)
	}
	for _, dir := range []string{"starter", "sample", enginetest.Shared(t, "examples")} {
		project, err := apply.Reader{}.Paths(dir)
		require.NoError(t, err)
		for _, file := range project.Files {
			if !strings.HasSuffix(file.Name, ".sql") {
				require.NoError(t, validate(file.Content), file.Name)
			}
		}
	}
}

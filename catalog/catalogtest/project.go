package catalogtest

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/model/unittest"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

// RunTests runs the unit tests of the project in some folders and files, as vintage test does, each as a subtest.
// A project with no tests is a failure here.
//
//	func TestShop(t *testing.T) { catalogtest.RunTests(t, "shop") }
func RunTests(t *testing.T, paths ...string) {
	t.Helper()
	project, err := apply.Reader{Env: os.LookupEnv}.Paths(paths...)
	require.NoError(t, err)
	RunProjectTests(t, project)
}

// RunProjectTests is [RunTests] for a project that has been read, as from an embedded folder.
func RunProjectTests(t *testing.T, project apply.Project) {
	t.Helper()
	results, err := unittest.Run(t.Context(), project, Scratch)
	require.NoError(t, err)
	require.NotEmpty(t, results, "the project has no tests")
	for _, result := range results {
		t.Run(result.Table+"/"+result.Name, func(t *testing.T) {
			if !result.Passed {
				t.Error("\n" + result.Details())
			}
		})
	}
}

// Scratch is a [unittest.Scratch] in memory.
func Scratch(ctx context.Context) (cfg catalog.Config, err error) {
	if cfg.DB, err = catalogdb.Memory(); err != nil {
		return cfg, err
	}
	if cfg.Warehouse, err = duckdb.Open(ctx, duckdb.Config{}); err != nil {
		return cfg, errors.Join(err, cfg.DB.Close())
	}
	return cfg, nil
}

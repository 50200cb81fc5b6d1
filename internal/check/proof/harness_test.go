package proof

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// long tells whether to try every case, and not only a sample.
func long() bool { return os.Getenv("VINTAGE_TEST_LONG") != "" }

// setting reads a number from the environment.
func setting(t *testing.T, variable, byDefault string) uint64 {
	return must(strconv.ParseUint(cmp.Or(os.Getenv(variable), byDefault), 10, 64))(t)
}

func seeded(t *testing.T) *rand.Rand {
	return rand.New(rand.NewPCG(setting(t, "VINTAGE_TEST_SEED", "1"), 0))
}

// must returns the value of a call that has to succeed: must(l.Table(...))(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func errOf2[A, B any](_ A, _ B, err error) error { return err }

func ref(name string) catalog.Ref { return catalog.Ref{Name: name} }

// library is a catalog with the packages that are built on it.
type library struct {
	*catalogtest.Env
	t        testing.TB
	ctx      context.Context
	models   *model.Models
	managed  *managed.Tables
	releases *release.Releases
}

func open(t testing.TB, cfg catalog.Config) *library {
	l := &library{Env: catalogtest.Open(t, cfg), t: t, ctx: t.Context()}
	l.models = must(model.Open(l.ctx, l.Catalog))(t)
	l.managed = must(managed.Open(l.ctx, l.Catalog))(t)
	l.releases = must(release.Open(l.ctx, l.Catalog))(t)
	return l
}

package model_test

import (
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
)

func TestAModelFollowsADecimalThatWidens(t *testing.T) {
	t.Parallel()
	type price struct {
		ID  int
		Net decimal.Decimal
	}
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		ctx := t.Context()
		load := func(rows ...price) {
			_, err := connector.LoadStructs(ctx, env.Catalog, env.Admin, catalog.Ref{Name: "prices"}, rows, catalog.LoadOptions{})
			require.NoError(t, err)
		}
		load()
		models := must(model.Open(ctx, env.Catalog))
		must(models.SaveAll(ctx, env.Admin, catalog.DefaultSpace, []model.Definition{
			model.Model{
				Name: "sales", Grain: "one row per price", Published: true, Sources: []model.Source{{Table: "prices"}},
				Columns: []model.Column{{Name: "id", Key: true}, {Name: "net"}},
			},
			model.Rollup{Name: "totals", Model: "sales", Measures: []model.Column{{Name: "net", Aggregate: model.Sum}}},
		}, catalog.SaveOptions{}))
		must(models.Build(ctx, env.Admin, catalog.Ref{Name: "totals"}))

		load(price{1, decimal.New(999, -2)}, price{2, decimal.New(1, 0)})
		require.Empty(t, env.QueryText("SELECT net FROM sales"), "its last version can still be read")
		must(models.Build(ctx, env.Admin, catalog.Ref{Name: "totals"}))
		require.Equal(t, []string{"10.99"}, env.QueryText("SELECT net FROM totals"))
	})
}

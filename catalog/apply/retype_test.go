package apply_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

func TestAnUnchangedReaderInTheSameApplyAllowsARetypedColumn(t *testing.T) {
	sales := func(expr string) string {
		return fmt.Sprintf(`
models:
  - name: sales
    grain: one row per n
    published: true
    sources: [{alias: a, table: a}]
    columns: [{name: n, key: true}, {name: amount, expr: "%s"}]
`, expr)
	}
	const rollup = "rollups: [{name: total, model: sales, dimensions: [{name: n}], measures: [{name: amount, aggregate: sum}]}]\n"
	each(t, func(t *testing.T, f *fixture) {
		f.apply(sales("a.m * 1.000") + rollup)
		f.must(f.models.Build(t.Context(), f.Admin, ref("total")))
		require.Contains(t, f.conflict(sales("a.m * 1.0")), "total uses the retyped column amount")
		_, err := f.try(sales("'ten'") + rollup)
		require.ErrorIs(t, err, catalog.ErrInvalid)

		require.Equal(t, []string{"updated sales"}, f.apply(sales("a.m * 1.0")+rollup))
		f.must(f.models.Build(t.Context(), f.Admin, ref("total")))
		total := f.table("total")
		require.Equal(t, 2, total.Version)
		require.EqualValues(t, 1, total.Columns[1].Type.Scale)
	})
}

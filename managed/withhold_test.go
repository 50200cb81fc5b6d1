package managed_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
)

func TestAnAdministratorLearnsNothingOfRestrictedRecords(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, other := t.Context(), access.Principal{ID: "other", Admin: true}
		f.add(managed.Values{"stop_id": "marked"})
		_, err := f.Restrict(ctx, f.Admin, stops, true)
		require.NoError(t, err)

		table, err := f.m.Retry(ctx, other, stops)
		require.NoError(t, err)
		require.EqualValues(t, catalog.Withheld, table.Records)
		encoded, err := json.Marshal(table)
		require.NoError(t, err)
		require.NotRegexp(t, `"records"|"unshipped"`, string(encoded))
		versions, err := f.Versions(ctx, other, stops, catalog.Paging{})
		require.NoError(t, err)
		require.Zero(t, versions.Items[0].Position)

		changed := stopsDeclaration()
		changed.Description = "What is at each stop."
		_, err = f.m.Change(ctx, other, "", changed, 0, catalog.SaveOptions{})
		require.NoError(t, err)
		changed.Columns[0].Type = "integer"
		_, err = f.m.Change(ctx, other, "", changed, 0, catalog.SaveOptions{DryRun: true})
		require.ErrorIs(t, err, catalog.ErrForbidden)
		require.NotContains(t, err.Error(), "marked")
	})
}

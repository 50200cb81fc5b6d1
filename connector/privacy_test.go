package connector_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
)

func TestACaptureOfAPrivateTableIsNotShared(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, log := t.Context(), catalog.Ref{Name: "log"}
		f.do("CREATE TABLE pay (n int); INSERT INTO pay VALUES (4711); CREATE TABLE open (n int); INSERT INTO open VALUES (1)")
		f.exposeAll()
		f.capture(connector.Capture{Name: "log", Query: "SELECT n FROM pay", Mode: connector.Append})
		f.build("log")
		f.capture(connector.Capture{Name: "log", Query: "SELECT n FROM open", Mode: connector.Append})
		f.build("log")
		f.capture(connector.Capture{Name: "copy", Query: "SELECT n FROM open"})

		require.Equal(t, []string{"log"}, f.expose(connector.Exposure{Table: "pay", Private: true})[0].Unshared, "it has kept the old rows")
		_, err := f.Read(ctx, f.Colleague, log, 0)
		require.ErrorIs(t, err, catalog.ErrNotFound)
		overPay := connector.Capture{Name: "copy", Connection: "db", Query: "SELECT n FROM pay"}
		saved, err := f.connections.SaveCapture(ctx, f.Admin, "", overPay, catalog.SaveOptions{})
		require.NoError(t, err)
		require.Equal(t, []string{"copy"}, saved.Unshared)

		require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, log, access.Grant{Space: true, Level: access.Read}))
		require.Empty(t, f.build("log").Unshared)
		page, err := f.Rows(ctx, f.Colleague, log, 0, catalog.Paging{})
		require.NoError(t, err)
		require.Len(t, page.Items, 3)
	})
}

package sqlsource_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

func TestRowsStillCloseAfterAPanicInDecodingThem(t *testing.T) {
	source := sqlsource.Source{DB: sourcetest.Pool(t, "sqlite", ":memory:"), Dialect: sqlsource.Dialect{
		Begin:  func(context.Context, *sqlsource.Session, sqlsource.Purpose) error { return nil },
		Decode: func(any, connector.SourceColumn, connector.Warn) (warehouse.Value, error) { panic("a fault") },
	}}
	rows, err := source.Stream(t.Context(), "SELECT 1", connector.Query{Columns: []connector.SourceColumn{{Name: "n"}}})
	require.NoError(t, err)
	require.Panics(t, func() { _, _ = rows.Next(t.Context()) })
	require.NoError(t, rows.Close())
	require.Zero(t, source.DB.Stats().InUse)
}

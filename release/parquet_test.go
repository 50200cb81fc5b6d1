package release_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// large releases a table of some SQL over 100,000 numbers n and the rows of every_type.
func (s *shop) large(sql string, key ...string) warehouse.Query {
	ctx := s.t.Context()
	s.everyType("every_type")
	source := must(enginetest.Parts(s.Catalog).Versions.HoldUnchecked(ctx, "", version.Want{Table: "every_type"}))(s.t)
	s.t.Cleanup(source.Close)
	q := s.Config.Warehouse.Scan(source.Sources[0].Relation)
	q.SQL, q.Schema = "SELECT "+sql+" FROM range(100000) AS r(n) POSITIONAL JOIN t", nil
	must(enginetest.Parts(s.Catalog).Runs.Load(ctx, origin.Attempt{Who: s.Member}, connector.OriginLanded, "large", keyed(key...), func(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
		stored, err := job.Build(ctx, q)
		out = origin.Rows(stored)
		return out, err
	}))(s.t)
	s.dataset("large")
	s.release("r1")
	return q
}

func byEngine(t *testing.T, dir string) bool {
	return bytes.Contains(must(os.ReadFile(filepath.Join(dir, "large.parquet")))(t), []byte("DuckDB version"))
}

func TestTheEnginesParquetFileHasTheDigestOrIsRefused(t *testing.T) {
	s := embedded(t)
	ctx, wh := t.Context(), s.Config.Warehouse
	q := s.large("n, t.*, CASE n WHEN 0 THEN TIMESTAMP '0001-01-01' WHEN 1 THEN TIMESTAMP '9999-12-31 23:59:59.999999' END AS extreme", "n")
	s.digests("shop@r1")
	var kept string
	require.NoError(t, s.Config.DB.QueryRowContext(ctx, "SELECT parquet_hash FROM vintage_digests").Scan(&kept))

	dir := s.export("shop@r1", release.Parquet)
	require.True(t, byEngine(t, dir))
	require.Equal(t, kept, readDescriptor(t, dir).Resources[0].Hash, "the export had no need to check the rows again")
	require.Equal(t, []string{"large ok"}, verifyFolder(t, dir))

	lease := must(enginetest.Parts(s.Catalog).Versions.HoldUnchecked(ctx, "", version.Want{Table: "large"}))(t)
	defer lease.Close()
	q.SQL = "SELECT * REPLACE (CASE WHEN d = 0 THEN CAST(-0.01 AS DECIMAL(38, 2)) ELSE d END AS d) FROM (" + q.SQL + ")"
	require.NoError(t, wh.Drop(ctx, lease.Sources[0].Relation.Tables[0]))
	must(wh.Build(ctx, lease.Sources[0].Relation.Tables[0], q))(t)
	dir = filepath.Join(t.TempDir(), "out")
	export := must(s.r.Export(ctx, s.Member, ref("shop@r1"), release.Parquet))(t)
	require.ErrorContains(t, export.WriteFolder(ctx, dir), "large was changed outside Vintage")
	require.NoDirExists(t, dir)
}

func TestALargeTableIsSortedAndItsBlanksAreTold(t *testing.T) {
	s := embedded(t)
	s.large("-n AS n")
	dir := s.export("shop@r1", release.Parquet)
	require.True(t, byEngine(t, dir))
	file := must(os.ReadFile(filepath.Join(dir, "large.parquet")))(t)
	rows := must(tabular.ReadExactParquet(bytes.NewReader(file), int64(len(file)), readDescriptor(t, dir).Resources[0].Schema.Columns()))(t)
	defer rows.Close()
	require.Equal(t, warehouse.IntValue(-99999), must(rows.Next(t.Context()))(t)[0][0])

	s = embedded(t)
	s.large("CASE n WHEN 0 THEN '' ELSE CAST(n AS VARCHAR) END AS id", "id")
	require.Equal(t, [][]string{{"id"}}, readDescriptor(t, s.export("shop@r1", release.Parquet)).Resources[0].Schema.UniqueKeys)
}

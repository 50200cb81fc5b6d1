package catalog_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// watchedSource is a live origin with no rows, which records what it was last asked for.
type watchedSource struct{ asked string }

func (*watchedSource) Describe(context.Context, *origin.Proposal) (origin.Shape, error) {
	return origin.Shape{Live: true, Columns: warehouse.Schema{
		{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: "s", Type: warehouse.Type{Kind: warehouse.String}},
		{Name: "f", Type: warehouse.Type{Kind: warehouse.Float}},
	}}, nil
}

func (w *watchedSource) Bind(_ context.Context, _ *origin.Lease, sources []*origin.Source) error {
	s := sources[0]
	if w.asked = fmt.Sprint(s.Columns, s.Filters, s.Limit); s.Columns == nil {
		w.asked = "everything"
	}
	s.Relation.Schema = s.Table.Columns
	return nil
}

func TestPlainQueriesAskALiveSourceForLess(t *testing.T) {
	f, source := open(t, catalog.Config{}), &watchedSource{}
	require.NoError(t, enginetest.Parts(f.Catalog).Origins.Register(f.ctx, origin.Module{Name: "watched", Origins: map[string]origin.Origin{"watched": source}}))
	must(f.Save(f.ctx, f.Member, "", catalog.Definition{Origin: "watched", Body: []byte(`{"name":"t"}`)}, catalog.SaveOptions{}))(t)
	for sql, want := range map[string]string{
		"select * from t limit 5;":                          "[f n s] [] 5",
		"SELECT S FROM t WHERE n >= -3 AND f > 1 LIMIT 5":   "[f n s] [{n >= -3}] 0",
		"SELECT n FROM t WHERE s = 'a AND n = 1'":           "[n s] [{s = a AND n = 1}] 0",
		"SELECT count(*) FROM t LIMIT 1":                    "[] [] 0",
		"SELECT n FROM t WHERE n = 1 OR n = 2":              "everything",
		"SELECT n FROM t WHERE s = 'it''s'":                 "everything",
		"SELECT n FROM t ORDER BY n LIMIT 1":                "everything",
		"SELECT DISTINCT n FROM t LIMIT 1":                  "everything",
		"SELECT t FROM t":                                   "everything",
		"SELECT n FROM t WHERE n = 1 UNION SELECT n FROM t": "everything",
	} {
		require.NoError(t, f.try(f.Member, sql), sql)
		require.Equal(t, want, source.asked, sql)
	}
}

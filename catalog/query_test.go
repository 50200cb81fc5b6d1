package catalog_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// asOf is a scope of the saved tables, in which one has an earlier version for its current one.
type asOf struct {
	resolve.Scope
	table   string
	version int
}

func (s asOf) InputsOf(ctx context.Context, id string) ([]meta.Table, error) {
	inputs, err := s.Scope.InputsOf(ctx, id)
	for i := range inputs {
		if inputs[i].Name == s.table {
			inputs[i].Version = s.version
		}
	}
	return inputs, err
}

func TestAQueryResolvesEveryNameInItsScope(t *testing.T) {
	each(t, func(f *fixture) {
		t, parts := f.t, enginetest.Parts(f.Catalog)
		f.LoadText("t", "n integer", "1")
		f.LoadText("t", "n integer", "2")
		f.define(f.Member, model.View{Name: "v", Sources: []model.Source{{Table: "t"}}, Columns: []model.Column{{Name: "n"}}})
		earlier, q := asOf{parts.Names.Saved(), "t", 1}, catalog.Query{SQL: "SELECT n FROM v"}
		require.Equal(t, []string{"2"}, f.QueryText(q.SQL))
		require.Equal(t, []string{"1"}, catalogtest.Text(t, must(parts.Versions.Query(f.ctx, f.Member, q, earlier))(t)))

		must(f.Restrict(f.ctx, f.Member, ref("t"), true))(t)
		require.ErrorIs(t, drain(parts.Versions.Query(f.ctx, f.Colleague, q, earlier)), catalog.ErrForbidden)
	})
}

func TestStructsGoInAndOut(t *testing.T) {
	type order struct {
		OrderID int64
		Total   decimal.Decimal
		Note    *string
		Day     time.Time `vintage:",date"`
	}
	orders := []order{
		{9007199254740995, decimal.RequireFromString("0.99"), new(`it's "?" \`), time.Date(1955, 4, 2, 0, 0, 0, 0, time.UTC)},
		{2, decimal.RequireFromString("10.50"), nil, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)},
	}
	each(t, func(f *fixture) {
		catalogtest.Load(f.Env, "orders", orders)
		require.Equal(f.t, orders, catalogtest.Select[order](f.Env, "SELECT * FROM orders ORDER BY total"))
		require.Equal(f.t, []int64{9007199254740995}, catalogtest.Select[int64](f.Env,
			"SELECT order_id FROM orders WHERE note = ? AND total = ? AND day < ?", orders[0].Note, orders[0].Total, orders[1].Day))
	})
}

func TestQueriesReachOnlyTheSpacesTables(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		f.derive("unbuilt", "SELECT n FROM t")
		must(f.CreateSpace(f.ctx, f.Admin, "other"))(t)
		must(f.Load(f.ctx, f.Admin, catalog.Ref{Space: "other", Name: "theirs"}, catalogtest.Rows(t, "n integer", "2"), catalog.LoadOptions{}))(t)
		physical := f.objects(pairing.StorageSchema)[0]

		for sql, kind := range map[string]error{
			"SELECT * FROM theirs":               catalog.ErrNotFound,
			"SELECT * FROM other.theirs":         catalog.ErrInvalid,
			"SELECT * FROM " + physical:          catalog.ErrNotFound,
			"SELECT * FROM _vintage." + physical: catalog.ErrInvalid,
			`SELECT * FROM "t.csv"`:              catalog.ErrInvalid,
			"SELECT * FROM duckdb_tables":        catalog.ErrNotFound,
			"SELECT * FROM unbuilt":              catalog.ErrConflict,
			"DELETE FROM t":                      catalog.ErrInvalid,
		} {
			require.ErrorIs(t, f.try(f.Admin, sql), kind, sql)
		}
		var leases int
		require.NoError(t, f.Config.DB.QueryRowContext(f.ctx, "SELECT count(*) FROM vintage_leases").Scan(&leases))
		require.Zero(t, leases)
	})
}

func TestQueriesStop(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		endless := "SELECT sum(n % 7) FROM range(10000000000000) t(n)"
		if f.Config.Warehouse.Dialect() == warehouse.ClickHouse {
			endless = "SELECT sum(number % 7) FROM numbers(10000000000000)"
		}
		err := drain(f.Query(f.ctx, f.Member, catalog.Query{SQL: endless, Timeout: 200 * time.Millisecond}))
		require.ErrorIs(t, err, catalog.ErrTooLarge)
		require.ErrorContains(t, err, "time limit of 200ms")

		ctx, cancel := context.WithCancel(f.ctx)
		defer time.AfterFunc(200*time.Millisecond, cancel).Stop()
		require.ErrorIs(t, drain(f.Query(ctx, f.Member, catalog.Query{SQL: endless})), context.Canceled)
	})
}

func TestDeletingASpaceFailsItsReads(t *testing.T) {
	eachWith(t, catalog.Config{}, func(f *fixture) {
		must(f.CreateSpace(f.ctx, f.Admin, "brief"))(f.t)
		must(f.Load(f.ctx, f.Admin, catalog.Ref{Space: "brief", Name: "t"}, catalogtest.Rows(f.t, "n integer", "1"), catalog.LoadOptions{}))(f.t)
		lease := must(enginetest.Parts(f.Catalog).Versions.Hold(f.ctx, f.Admin, "brief", version.Want{Table: "t"}))(f.t)
		rows := must(lease.Query(f.Config.Warehouse.Scan(lease.Sources[0].Relation)))(f.t)
		require.NoError(f.t, f.DeleteSpace(f.ctx, f.Admin, "brief"))
		<-lease.Context().Done()
		require.ErrorIs(f.t, drain(rows, nil), catalog.ErrUnavailable)
	})
}

func TestPagesOfRowsStayOnOneVersion(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer; s string", "3|c", "1|a", "NULL|z", "2|b", "2|b")
		var seen []string
		for page := (catalog.Paging{Limit: 2}); ; {
			got := must(f.Rows(f.ctx, f.Member, ref("t"), 0, page))(t)
			seen = append(seen, fmt.Sprint(got.Items))
			f.LoadText("t", "n integer; s string", "0|new")
			if page.Cursor = got.NextCursor; page.Cursor == "" {
				break
			}
		}
		require.Equal(t, []string{"[[1 a] [2 b]]", "[[2 b] [3 c]]", "[[NULL z]]"}, seen)
		for _, bad := range []catalog.Paging{{Cursor: "?"}, {Cursor: "IngiCg"}, {Limit: -1}, {Limit: 1001}} {
			require.ErrorIs(t, errOf(f.Rows(f.ctx, f.Member, ref("t"), 0, bad)), catalog.ErrInvalid)
		}
		old := must(f.Query(f.ctx, f.Member, catalog.Query{SQL: "SELECT count(*) FROM t", Versions: map[string]int{"t": 1}}))(t)
		require.Equal(t, []string{"5"}, catalogtest.Text(t, old))
	})
}

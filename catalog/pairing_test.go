package catalog_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/warehouse"
)

// halves is a store whose catalog and warehouse a test copies and swaps.
type halves struct {
	*fixture
	engines enginetest.Pairing
}

func eachPairOfEngines(t *testing.T, test func(halves)) {
	for _, p := range []enginetest.Pairing{{}, {Postgres: true}, {ClickHouse: true}, {Postgres: true, ClickHouse: true}} {
		t.Run(p.String(), func(t *testing.T) {
			h := halves{open(t, p.Config(t, catalog.Config{})), p}
			h.LoadText("first", "n integer", "1")
			test(h)
		})
	}
}

// copyOfCatalog returns another database with the same rows.
func (h halves) copyOfCatalog() *bun.DB {
	db := open(h.t, enginetest.Pairing{Postgres: h.engines.Postgres}.Config(h.t, catalog.Config{})).Config.DB
	copyRows(h.t, h.Config.DB, db)
	return db
}

func catalogRows(t *testing.T, db *bun.DB) map[string][]map[string]any {
	list := "SELECT name FROM sqlite_schema WHERE type = 'table'"
	if db.Dialect().Name() == dialect.PG {
		list = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
	}
	var tables []string
	require.NoError(t, db.NewRaw(list).Scan(t.Context(), &tables))
	all := map[string][]map[string]any{}
	for _, table := range tables {
		var rows []map[string]any
		require.NoError(t, db.NewRaw("SELECT * FROM "+table+" ORDER BY 1").Scan(t.Context(), &rows))
		all[table] = rows
	}
	return all
}

func copyRows(t *testing.T, from, to *bun.DB) {
	for table, rows := range catalogRows(t, from) {
		must(to.ExecContext(t.Context(), "DELETE FROM "+table))(t)
		for _, row := range rows {
			must(to.NewInsert().Model(&row).TableExpr(table).Exec(t.Context()))(t)
		}
	}
}

func (h halves) emptyWarehouse() *warehouse.Warehouse {
	return enginetest.Warehouse(h.t, h.engines.ClickHouse)
}

func (h halves) copyOfWarehouse() *warehouse.Warehouse { return h.copyWarehouseTo(h.emptyWarehouse()) }

func (h halves) copyWarehouseTo(to *warehouse.Warehouse) *warehouse.Warehouse {
	from := h.Config.Warehouse
	for _, o := range must(from.List(h.ctx, warehouse.Name{Schema: pairing.StorageSchema}))(h.t) {
		rows := must(from.Query(h.ctx, warehouse.Query{SQL: "SELECT * FROM " + from.Qualify(o.Name)}))(h.t)
		must(to.Load(h.ctx, o.Name, rows))(h.t)
		require.NoError(h.t, rows.Close())
	}
	return to
}

// refuses requires that opening fails with the words, and changes neither half.
func (h halves) refuses(cfg catalog.Config, words ...string) {
	h.t.Helper()
	rows, objects := catalogRows(h.t, cfg.DB), must(cfg.Warehouse.List(h.ctx, warehouse.Name{}))(h.t)
	for _, err := range []error{catalog.Check(h.ctx, cfg), errOf(catalog.Open(h.ctx, cfg))} {
		require.ErrorIs(h.t, err, catalog.ErrConflict)
		for _, part := range words {
			require.ErrorContains(h.t, err, part)
		}
	}
	require.Equal(h.t, rows, catalogRows(h.t, cfg.DB))
	require.Equal(h.t, objects, must(cfg.Warehouse.List(h.ctx, warehouse.Name{}))(h.t))
}

func (h halves) rewind(cfg catalog.Config) catalog.Loss {
	h.t.Helper()
	loss := must(catalog.PreviewRewind(h.ctx, cfg))(h.t)
	require.NoError(h.t, catalog.Rewind(h.ctx, h.Admin, cfg, loss.Code))
	return loss
}

func TestAnOlderCatalogIsRefused(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		for name, work := range map[string]func(){
			"an import":  func() { h.LoadText("second", "n integer", "2") },
			"a release":  func() { h.release("all", "first") },
			"an opening": func() { h.another() },
			"a change that needs no warehouse": func() {
				h.derive("idea", "SELECT 1 AS n")
				require.NoError(h.t, h.runner.Drain(h.ctx))
			},
		} {
			h.t.Log("after", name)
			older := h.copyOfCatalog()
			work()
			newer := h.copyOfCatalog()
			copyRows(h.t, older, h.Config.DB)
			h.refuses(h.Config, "the catalog is older than its warehouse", "vintage rewind")
			copyRows(h.t, newer, h.Config.DB)
		}
		again := h.another()
		require.Equal(h.t, []string{"2"}, again.QueryText("SELECT n FROM second"))
		require.Equal(h.t, []string{"1"}, again.released("all@1", "SELECT n FROM first"))
	})
}

// The copy knows the run's lease, and so would take its table for garbage.
func TestACatalogCopiedDuringARunIsRefused(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		h.define(h.Member, scripted{Name: "m"})
		build := h.pause("m", false, 7)
		older := h.copyOfCatalog()
		build.resume()
		must(build.result())(h.t)
		copyRows(h.t, older, h.Config.DB)
		h.exec("UPDATE vintage_leases SET expires_at = 1")
		h.refuses(h.Config, "the catalog is older")
		require.Len(h.t, h.rewind(h.Config).Dropped, 1)
	})
}

func TestACopiedCatalogIsRefusedUnlessItsWarehouseIsCopiedToo(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		copied := catalog.Config{DB: h.copyOfCatalog(), Warehouse: h.Config.Warehouse}
		h.refuses(copied, "the catalog is a copy")
		if h.engines.ClickHouse {
			both := catalog.Config{DB: h.copyOfCatalog(), Warehouse: h.copyOfWarehouse()}
			require.Equal(h.t, []string{"1"}, open(h.t, both).QueryText("SELECT n FROM first"))
			h.refuses(catalog.Config{DB: h.Config.DB, Warehouse: both.Warehouse}, "older than its warehouse, or a copy")
		}
		require.Empty(h.t, h.rewind(copied).Dropped)
		require.Equal(h.t, []string{"1"}, open(h.t, copied).QueryText("SELECT n FROM first"))
		h.refuses(h.Config, "older than its warehouse, or a copy")
	})
}

func TestAMissingOrForeignHalfIsRefused(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		t, own := h.t, h.Config.Warehouse.Info().Address
		h.refuses(catalog.Config{DB: h.Config.DB, Warehouse: h.emptyWarehouse()}, "the warehouse is missing", own)
		otherEngine := enginetest.Warehouse(t, !h.engines.ClickHouse)
		h.refuses(catalog.Config{DB: h.Config.DB, Warehouse: otherEngine}, "the wrong one", own)

		noCatalog := h.engines.Config(t, catalog.Config{})
		noCatalog.Warehouse = h.Config.Warehouse
		h.refuses(noCatalog, "the catalog is missing", own)
		foreign := catalog.Config{DB: h.Config.DB, Warehouse: open(t, h.engines.Config(t, catalog.Config{})).Config.Warehouse}
		h.refuses(foreign, "another catalog's", own)
		for _, cfg := range []catalog.Config{noCatalog, foreign} {
			require.ErrorIs(t, errOf(catalog.PreviewRewind(h.ctx, cfg)), catalog.ErrConflict)
		}
	})
}

func TestAnOlderWarehouseIsRefusedUntilItIsAccepted(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		older := catalog.Config{DB: h.Config.DB, Warehouse: h.copyOfWarehouse()}
		h.LoadText("second", "n integer", "2")
		h.refuses(older, "the warehouse is older than its catalog")
		require.Equal(h.t, []string{"default.second"}, h.rewind(older).Damaged)
		f := open(h.t, older)
		require.Equal(h.t, []string{"1"}, f.QueryText("SELECT n FROM first"))
		require.ErrorContains(h.t, f.try(f.Member, "SELECT n FROM second"), "damaged")
	})
}

func TestRewindingListsWhatItDrops(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		t := h.t
		require.Zero(t, must(catalog.PreviewRewind(h.ctx, h.Config))(t))
		require.ErrorIs(t, catalog.Rewind(h.ctx, h.Admin, h.Config, ""), catalog.ErrConflict)

		older := h.copyOfCatalog()
		h.LoadText("second", "a integer; b string", "2|x", "3|y")
		copyRows(t, older, h.Config.DB)
		loss := must(catalog.PreviewRewind(h.ctx, h.Config))(t)
		require.Equal(t, []string{"default.second"}, loss.Forgotten)
		require.Len(t, loss.Dropped, 1)
		require.Equal(t, []any{int64(2), []string{"a", "b"}}, []any{loss.Dropped[0].Rows, loss.Dropped[0].Columns})
		require.ErrorIs(t, catalog.Rewind(h.ctx, h.Admin, h.Config, "unseen"), catalog.ErrConflict)
		require.ErrorIs(t, catalog.Rewind(h.ctx, h.Member, h.Config, loss.Code), catalog.ErrForbidden)
		h.refuses(h.Config, "older")

		require.NoError(t, catalog.Rewind(h.ctx, h.Admin, h.Config, loss.Code))
		f := h.another()
		require.Equal(t, []string{"first"}, f.objects("default"))
		require.Len(t, f.objects(pairing.StorageSchema), 1)
		f.LoadText("second", "n integer", "9")
		require.Equal(t, []string{"9"}, f.outside("second"))
	})
}

func TestASweepDropsNothingThatTheCatalogHasNeverHeardOf(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		older := h.copyOfCatalog()
		h.LoadText("second", "n integer", "2")
		copyRows(h.t, older, h.Config.DB) // It is put back under a process that is running.
		require.ErrorContains(h.t, errOf(h.Sweep(h.ctx, h.Admin)), "the catalog is older")
		require.ErrorIs(h.t, h.Ping(h.ctx), catalog.ErrConflict)
		require.ErrorIs(h.t, errOf(h.Load(h.ctx, h.Member, ref("third"), catalogtest.Rows(h.t, "n integer"), catalog.LoadOptions{})), catalog.ErrConflict)
		require.Len(h.t, h.objects(pairing.StorageSchema), 2)
		require.Equal(h.t, []string{"2"}, h.outside("second"))
	})
}

func TestAWarehouseThatWasDownAtOpeningIsCheckedBeforeItsFirstUse(t *testing.T) {
	address := enginetest.ClickHouseURL(t)
	h := halves{fixture: open(t, catalog.Config{DB: enginetest.SQLite(t), Warehouse: clickhousetest.Open(t, address)})}
	h.LoadText("first", "n integer", "1")
	older := h.copyOfCatalog()
	h.LoadText("second", "n integer", "2")
	copyRows(t, older, h.Config.DB)

	network := proxy.New(t, address)
	network.Cut()
	f := open(t, catalog.Config{DB: h.Config.DB, Warehouse: clickhousetest.Open(t, network.URL)})
	network.Restore()
	require.ErrorContains(t, f.try(f.Member, "SELECT n FROM first"), "the catalog is older")
	require.ErrorContains(t, errOf(f.Sweep(f.ctx, f.Admin)), "the catalog is older")
	require.Equal(t, []string{"2"}, h.outside("second"))
}

func TestProcessesThatMakeCheckpointsTogetherAreNeverRefused(t *testing.T) {
	cfg := enginetest.Pairing{Postgres: true, ClickHouse: true}.Config(t, catalog.Config{})
	failures := make(chan error)
	for i := range 4 {
		go func() {
			var err error
			for round := 0; round < 5 && err == nil; round++ {
				err = openLoadAndSweep(t.Context(), cfg, fmt.Sprint("t", i), round)
			}
			failures <- err
		}()
	}
	for range 4 {
		require.NoError(t, <-failures)
	}
	open(t, cfg)
	require.Len(t, must(cfg.Warehouse.List(t.Context(), warehouse.Name{Schema: pairing.StorageSchema}))(t), 4*5+1, "one marker is left")
}

func openLoadAndSweep(ctx context.Context, cfg catalog.Config, table string, n int) error {
	cat, err := catalog.Open(ctx, cfg)
	if err != nil {
		return err
	}
	admin := access.Principal{ID: "admin", Admin: true}
	if _, err := connector.LoadStructs(ctx, cat, admin, ref(table), []struct{ N int }{{n}}, catalog.LoadOptions{}); err != nil {
		return err
	}
	return errOf(cat.Sweep(ctx, admin))
}

// asFormatOne takes away all that tells of checkpoints.
func (h halves) asFormatOne() {
	for _, table := range []string{"vintage_pairing", "vintage_checkpoints", "vintage_garbage"} {
		h.exec("DROP TABLE " + table)
	}
	h.exec("DELETE FROM vintage_migrations WHERE component = 'pairing'")
	for _, o := range must(h.Config.Warehouse.List(h.ctx, warehouse.Name{Schema: pairing.StorageSchema}))(h.t) {
		if pairing.IsMarker(o.Name.Table) {
			require.NoError(h.t, h.Config.Warehouse.Drop(h.ctx, o.Name))
		}
	}
}

func TestTheFirstOpeningOfFormatOneDropsNothingUnaccounted(t *testing.T) {
	eachPairOfEngines(t, func(h halves) {
		t, wh := h.t, h.Config.Warehouse
		older := h.copyOfWarehouse()
		h.LoadText("second", "n integer", "2")
		h.asFormatOne()
		h.refuses(catalog.Config{DB: h.Config.DB, Warehouse: older}, "the warehouse is older")
		h.refuses(catalog.Config{DB: h.Config.DB, Warehouse: h.emptyWarehouse()}, "the warehouse is missing")

		id, _ := pairing.Owner(h.objects(pairing.StorageSchema)[0])
		writtenAt := func(at time.Time) warehouse.Name {
			lease := fmt.Sprintf("%016x%s", at.UnixNano(), strings.Repeat("0", 16))
			name := warehouse.Name{Schema: pairing.StorageSchema, Table: pairing.TableName(id, lease, 0)}
			must(wh.Load(h.ctx, name, catalogtest.Rows(t, "n integer", "9")))(t)
			return name
		}
		earlier, later := writtenAt(h.Clock.Now().Add(-time.Hour)), writtenAt(h.Clock.Now().Add(time.Second))
		h.refuses(h.Config, "the catalog is older")

		require.NoError(t, wh.Drop(h.ctx, later))
		must(h.another().another().Sweep(h.ctx, h.Admin))(t)
		require.Contains(t, h.objects(pairing.StorageSchema), earlier.Table)
		require.Equal(t, earlier.Table, h.rewind(h.Config).Dropped[0].Name)
		require.Len(t, h.objects(pairing.StorageSchema), 2)
	})
}

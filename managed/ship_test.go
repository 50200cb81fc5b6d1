package managed_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

func TestQueriesSeeEachRecordsLastRevision(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		require.Empty(t, f.rows())
		require.Empty(t, f.outside())
		a := f.add(managed.Values{"stop_id": "a", "benches": 2, "shelter": "open"})
		b := f.add(managed.Values{"stop_id": "b"})
		require.Equal(t, []string{"a|2|open", "b|NULL|NULL"}, f.rows())

		f.edit(a, managed.Values{"benches": nil})
		f.retract(b)
		require.Equal(t, []string{"a|NULL|open"}, f.rows())
		require.Equal(t, []string{"a|NULL|open"}, f.outside())
		require.Empty(t, f.QueryText("SELECT * FROM stops WHERE benches = 2"), "a filter must not bring back an old revision")

		d := stopsDeclaration()
		d.Columns = append(d.Columns, managed.Column{Name: "checked", Type: "date"})
		f.declare(d)
		f.add(managed.Values{"stop_id": "b", "checked": "2026-03-01"})
		require.Equal(t, []string{"a|NULL|open|NULL", "b|NULL|NULL|2026-03-01"}, f.rows())
		require.Equal(t, f.rows(), f.outside())
	})
}

// rewriteCopy replaces the one table in the warehouse with a query, in which %s is its name.
func (f *fixture) rewriteCopy(sql string) {
	f.t.Helper()
	ctx, wh, name := f.t.Context(), f.Config.Warehouse, f.storage()[0].Name
	reader, err := wh.Query(ctx, warehouse.Query{SQL: fmt.Sprintf(sql, wh.Qualify(name))})
	require.NoError(f.t, err)
	rows, err := warehouse.ReadAll(ctx, reader)
	require.NoError(f.t, err)
	require.NoError(f.t, wh.Drop(ctx, name))
	_, err = wh.Load(ctx, name, warehouse.FromRows(reader.Schema(), rows...))
	require.NoError(f.t, err)
}

func TestDamagedCopyIsMendedBeforeItIsRead(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		a, b := f.add(managed.Values{"stop_id": "a"}), f.add(managed.Values{"stop_id": "b"})
		f.retract(b)
		f.edit(a, managed.Values{"benches": 4})
		want := []string{"a|4|NULL"}
		require.Equal(t, want, f.rows())
		for damage, sql := range map[string]string{
			"shipped twice":          "SELECT * FROM %[1]s UNION ALL SELECT * FROM %[1]s",
			"restored from a backup": "SELECT * FROM %s WHERE _position <= 2",
			"with a gap":             "SELECT * FROM %s WHERE _position <> 3",
			"emptied":                "SELECT * FROM %s WHERE false",
		} {
			f.rewriteCopy(sql)
			require.Equal(t, want, f.rows(), damage)
			require.Equal(t, want, f.outside(), damage)
		}

		require.NoError(t, f.Config.Warehouse.Drop(t.Context(), f.storage()[0].Name))
		require.Equal(t, want, f.rows())
		require.Equal(t, want, f.outside())

		require.NoError(t, f.Config.Warehouse.Drop(t.Context(), f.storage()[0].Name))
		_, err := f.Sweep(t.Context(), f.Admin)
		require.NoError(t, err)
		require.NoError(t, f.chore("check record logs"))
		require.Equal(t, want, f.outside())
		require.Len(t, f.storage(), 1)
	})
}

func TestCopyFollowsACatalogRestoredFromABackup(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		exec := func(sql string) {
			for _, table := range []string{"managed_tables", "managed_log", "managed_heads", "tables", "versions"} {
				_, err := f.Config.DB.ExecContext(t.Context(), fmt.Sprintf(sql, table))
				require.NoError(t, err)
			}
		}
		loseAWrite := func() {
			exec("CREATE TABLE backup_%[1]s AS SELECT * FROM vintage_%[1]s")
			f.add(managed.Values{"stop_id": "lost"})
			require.Contains(t, f.rows(), "lost|NULL|NULL")
			exec("DELETE FROM vintage_%s")
			exec("INSERT INTO vintage_%[1]s SELECT * FROM backup_%[1]s")
			exec("DROP TABLE backup_%s")
		}
		loseAWrite()
		f.add(managed.Values{"stop_id": "a"})
		require.Equal(t, []string{"a|NULL|NULL"}, f.rows())

		loseAWrite()
		require.NoError(t, f.chore("check record logs"))
		require.Equal(t, []string{"a|NULL|NULL"}, f.outside())
		require.Len(t, f.storage(), 1)
	})
}

func TestNewWarehouseIsFilledFromTheLog(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		f := newFixture(t, catalogtest.Open(t, p.Config(t, catalog.Config{})))
		f.declare(stopsDeclaration())
		f.add(managed.Values{"stop_id": "a", "benches": 1})
		require.Len(t, f.rows(), 1)

		f.Config.Warehouse = enginetest.Warehouse(t, p.ClickHouse)
		loss, err := catalog.PreviewRewind(t.Context(), f.Config)
		require.NoError(t, err)
		require.NoError(t, catalog.Rewind(t.Context(), f.Admin, f.Config, loss.Code))
		f = f.another()
		require.Equal(t, []string{"a|1|NULL"}, f.rows())
		require.Equal(t, f.rows(), f.outside())
	})
}

func TestProcessesShipAtOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const processes, writes = 3, 5
		all := []*fixture{f, f.another(), f.another()}
		require.NoError(t, f.Config.Warehouse.Drop(t.Context(), f.storage()[0].Name))
		var work errgroup.Group
		for i, p := range all {
			work.Go(func() error {
				for n := int64(1); n <= writes; n++ {
					values := managed.Values{"stop_id": fmt.Sprint(i, "-", n), "benches": i}
					if _, err := p.m.Add(t.Context(), operator, stops, managed.Addition{Values: values}); err != nil {
						return err
					}
					counts, err := catalog.Select[int64](t.Context(), p.Catalog, operator, catalog.Query{SQL: "SELECT count(*) FROM stops WHERE benches = " + strconv.Itoa(i)})
					if err != nil {
						return err
					}
					assert.Equal(t, []int64{n}, counts)
				}
				return nil
			})
		}
		require.NoError(t, work.Wait())
		require.Len(t, f.outside(), processes*writes)
		require.Len(t, f.storage(), 1)
	})
}

func TestRunnerShipsForOutsideTools(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.add(managed.Values{"stop_id": "a"})
		require.Empty(t, f.outside(), "a write does not wait for the warehouse")
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { runner.New(f.Catalog, runner.Config{}).Run(ctx) })
		f.add(managed.Values{"stop_id": "b"})
		for deadline := time.Now().Add(time.Minute); f.state().Unshipped > 0; time.Sleep(10 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "nothing was shipped")
		}
		require.Len(t, f.outside(), 2)
	})
}

func TestWritesGoOnWhileTheWarehouseIsDown(t *testing.T) {
	link := proxy.New(t, clickhousetest.URL(t))
	f := newFixture(t, catalogtest.Open(t, catalog.Config{Warehouse: clickhousetest.Open(t, link.URL)}))
	link.Cut()
	table, err := f.m.Declare(t.Context(), f.Admin, "", stopsDeclaration(), catalog.SaveOptions{})
	require.NoError(t, err)
	require.Equal(t, managed.Failed, table.State)
	require.Contains(t, table.Error, "ClickHouse is not answering")

	for outage := 1; outage <= 2; outage++ {
		link.Cut()
		for n := range 20 {
			f.add(managed.Values{"stop_id": fmt.Sprint(outage, "-", n)})
		}
		require.ErrorIs(t, f.chore("ship records"), catalog.ErrUnavailable)
		_, err = f.Query(t.Context(), f.Member, catalog.Query{SQL: "SELECT * FROM stops"})
		require.ErrorIs(t, err, catalog.ErrUnavailable)
		require.EqualValues(t, 20, f.state().Unshipped)

		link.Restore()
		require.NoError(t, f.chore("ship records"))
		require.Equal(t, managed.Ready, f.state().State)
		require.Len(t, f.outside(), 20*outage)
	}

	// Each insert takes the next block number, which merges keep as the end of a part's range.
	var inserts int
	require.NoError(t, clickhousetest.Connect(t).QueryRowContext(t.Context(),
		"SELECT max(max_block_number) FROM system.parts WHERE table = ?", f.storage()[0].Name.Table).Scan(&inserts))
	require.Equal(t, 2, inserts)
}

func TestACopyThatClickHouseHasLostDoesNotReadAsEmpty(t *testing.T) {
	f := newFixture(t, catalogtest.Open(t, enginetest.Pairing{ClickHouse: true}.Config(t, catalog.Config{})))
	f.declare(stopsDeclaration())
	f.add(managed.Values{"stop_id": "a", "benches": 1})
	require.Len(t, f.rows(), 1)

	wh := f.Config.Warehouse
	_, err := clickhousetest.Connect(t).ExecContext(t.Context(), "TRUNCATE TABLE "+wh.Qualify(f.storage()[0].Name))
	require.NoError(t, err)
	_, err = wh.QueryAll(t.Context(), warehouse.Query{SQL: "SELECT count(*) FROM " + wh.Qualify(warehouse.Name{Schema: "default", Table: "stops"})})
	require.ErrorContains(t, err, "does not have the records")
	require.Len(t, f.rows(), 1)
	require.Equal(t, f.rows(), f.outside())
}

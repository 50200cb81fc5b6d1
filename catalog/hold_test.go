package catalog_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

// dashboard is a second process that only reads, and whose statements to the catalog database are watched.
type dashboard struct {
	*fixture
	// midway, if set, runs once, after the next version has been looked up.
	midway atomic.Pointer[func()]
}

func (*dashboard) BeforeQuery(ctx context.Context, _ *bun.QueryEvent) context.Context { return ctx }

func (d *dashboard) AfterQuery(_ context.Context, event *bun.QueryEvent) {
	if strings.Contains(event.Query, "vintage_versions") {
		if do := d.midway.Swap(nil); do != nil {
			(*do)()
		}
	}
}

// withDashboard gives leases so long a life that no hold ends by the clock.
func withDashboard(t *testing.T, test func(*fixture, *dashboard)) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		cfg := p.Config(t, catalog.Config{LeaseTime: time.Hour})
		if cfg.DB.Dialect().Name() == dialect.SQLite {
			cfg.DB = must(catalogdb.SQLite(filepath.Join(t.TempDir(), "catalog.sqlite")))(t) // It needs several connections.
			t.Cleanup(func() { require.NoError(t, cfg.DB.Close()) })
		}
		f, d := open(t, cfg), &dashboard{}
		cfg = f.Config
		cfg.DB = cfg.DB.WithQueryHook(d)
		d.fixture = open(t, cfg)
		d.Clock = f.Clock
		test(f, d)
	})
}

func (f *fixture) leaseCount() (count int) {
	require.NoError(f.t, f.Config.DB.QueryRowContext(f.ctx, "SELECT count(*) FROM vintage_leases").Scan(&count))
	return count
}

func (f *fixture) hold(table string) *origin.Lease {
	held := must(enginetest.Parts(f.Catalog).Versions.Hold(f.ctx, f.Member, "", version.Want{Table: table}))(f.t)
	f.t.Cleanup(held.Close)
	return held
}

func (f *fixture) sweepNextMonth() {
	f.Clock.Advance(30 * 24 * time.Hour)
	f.sweep()
}

func TestReadsDoNotWaitForAWriter(t *testing.T) {
	withDashboard(t, func(f *fixture, d *dashboard) {
		t := f.t
		const sql = "SELECT n FROM t"
		f.LoadText("t", "n integer", "1")

		require.NoError(t, enginetest.Parts(f.Catalog).Meta.Lock(f.ctx, "", func(context.Context) error {
			require.Equal(t, []string{"1"}, f.QueryText(sql))
			require.Equal(t, []string{"1"}, d.QueryText(sql))
			// Nor does one that writes a table, as a live read does.
			held := d.hold("t")
			defer held.Close()
			return errOf(held.Build(held.Context(), d.Config.Warehouse.Scan(held.Sources[0].Relation)))
		}))
		require.Zero(t, f.leaseCount())

		must(f.Revoke(f.ctx, f.Member, catalog.KindTable, ref("t"), access.Grant{Space: true}))(t)
		require.ErrorIs(t, d.try(d.Colleague, sql), catalog.ErrNotFound)
		f.LoadText("t", "n decimal(38,2)", "2.50")
		require.Equal(t, []string{"2.50"}, d.QueryText(sql))
	})
}

func TestATableThatAReadWritesLastsAsLongAsTheRead(t *testing.T) {
	withDashboard(t, func(f *fixture, d *dashboard) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		held := d.hold("t")
		written := must(held.Build(held.Context(), d.Config.Warehouse.Scan(held.Sources[0].Relation)))(t).Tables[0].Table
		f.sweep()
		require.Contains(t, f.objects(pairing.StorageSchema), written)
		held.Close()
		require.NotContains(t, f.objects(pairing.StorageSchema), written)

		// This is what a process that was killed during such a read leaves.
		must(f.Config.Warehouse.Load(f.ctx, pairing.StorageName(written), catalogtest.Rows(t, "n integer", "1")))(t)
		f.sweep()
		require.NotContains(t, f.objects(pairing.StorageSchema), written)
	})
}

func TestAReadStartsAgainIfWhatItFoundIsSwept(t *testing.T) {
	withDashboard(t, func(f *fixture, d *dashboard) {
		replace := func(n string) {
			f.LoadText("a", "n integer", n)
			f.LoadText("b", "n integer", n)
			f.sweepNextMonth()
		}
		replace("1")
		d.midway.Store(new(func() { replace("2") }))
		require.Equal(f.t, []string{"2|2"}, d.QueryText("SELECT a.n AS x, b.n AS y FROM a, b"))
		require.Empty(f.t, must(f.Status(f.ctx, f.Admin, ""))(f.t).Tables, "nothing is taken for damaged")
	})
}

func TestSweptSegmentsStayOnlyForTheirReaders(t *testing.T) {
	withDashboard(t, func(f *fixture, d *dashboard) {
		t := f.t
		f.startPeople()
		f.merge("0|withheld")
		first, second := d.hold("people"), d.hold("people")
		first.Close()
		f.sweepNextMonth()
		d.sweep()
		require.NotZero(t, f.stored("secret"))
		later := d.hold("people")
		require.Len(t, catalogtest.Text(t, must(second.Query(d.Config.Warehouse.Scan(second.Sources[0].Relation)))(t)), 200)

		// The last reader has dropped them, and the later read has the new segments.
		require.Zero(t, f.stored("secret"))
		require.Len(t, catalogtest.Text(t, must(later.Query(d.Config.Warehouse.Scan(later.Sources[0].Relation)))(t)), 200)
	})
}

// On SQLite a read's first renewal records it, and on PostgreSQL its start does.
func TestAnotherProcessSparesWhatAReadHolds(t *testing.T) {
	for _, catalogOn := range []enginetest.Pairing{{}, {Postgres: true}} {
		address := enginetest.ClickHouseURL(t)
		cfg := catalogOn.Config(t, catalog.Config{})
		process := func() *fixture {
			cfg.Warehouse = clickhousetest.Open(t, address)
			return open(t, cfg)
		}
		reader, sweeper := process(), process()
		sweeper.LoadText("t", "n integer", "1")
		held := reader.hold("t")
		reader.eventually(func() bool { return reader.leaseCount() == 1 })
		sweeper.LoadText("t", "n integer", "2")
		sweeper.sweepNextMonth()
		rows := must(held.Query(reader.Config.Warehouse.Scan(held.Sources[0].Relation)))(t)
		require.Equal(t, []string{"1"}, catalogtest.Text(t, rows))
		sweeper.sweep()
		require.NotContains(t, sweeper.objects(pairing.StorageSchema), held.Sources[0].Stored.Segments[0].Name)

		// A read that was taken for dead fails.
		held = reader.hold("t")
		reader.eventually(func() bool { return reader.leaseCount() == 1 })
		sweeper.exec("DELETE FROM vintage_leases")
		<-held.Context().Done()
		require.ErrorIs(t, context.Cause(held.Context()), catalog.ErrUnavailable)
	}
}

func TestARepeatedQueryIsTypedByItsParameters(t *testing.T) {
	each(t, func(f *fixture) {
		for _, value := range []any{1, "one", 2.5, 1} {
			require.Equal(f.t, []string{fmt.Sprint(value)}, f.QueryText("SELECT ? AS v", value))
		}
	})
}

package catalog_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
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
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

// dashboard is a second process that only reads, and whose statements to the catalog database are watched.
type dashboard struct {
	*fixture
	// writes counts the statements that write or lock.
	writes atomic.Int64
	// midway, if set, runs once, after the next version has been looked up.
	midway atomic.Pointer[func()]
}

func (*dashboard) BeforeQuery(ctx context.Context, _ *bun.QueryEvent) context.Context { return ctx }

func (d *dashboard) AfterQuery(_ context.Context, event *bun.QueryEvent) {
	verb, _, _ := strings.Cut(event.Query, " ")
	if verb == "INSERT" || verb == "UPDATE" || verb == "DELETE" || strings.Contains(event.Query, "pg_advisory") {
		d.writes.Add(1)
	}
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

// warm asks until the hold is shared.
func (d *dashboard) warm(sql string) []string {
	d.QueryText(sql)
	defer d.writes.Store(0)
	return d.QueryText(sql)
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

func TestRepeatedReadsWriteNothingAndSeeEachChange(t *testing.T) {
	withDashboard(t, func(f *fixture, d *dashboard) {
		t := f.t
		const sql = "SELECT n FROM t"
		f.LoadText("t", "n integer", "1")
		d.QueryText(sql)
		require.Zero(t, f.leaseCount(), "a lone read leaves nothing")
		d.warm(sql)

		// The space's lock is taken, and the reads do not wait for it.
		require.NoError(t, enginetest.Parts(f.Catalog).Meta.Lock(f.ctx, "", func(context.Context) error {
			var readers sync.WaitGroup
			failures := make([]error, 8)
			for i := range failures {
				readers.Go(func() { failures[i] = d.try(d.Colleague, sql) })
			}
			readers.Wait()
			require.Equal(t, make([]error, 8), failures)
			return nil
		}))
		require.Zero(t, d.writes.Load())

		must(f.Revoke(f.ctx, f.Member, catalog.KindTable, ref("t"), access.Grant{Space: true}))(t)
		require.ErrorIs(t, d.try(d.Colleague, sql), catalog.ErrNotFound)
		f.LoadText("t", "n decimal(38,2)", "2.50")
		require.Equal(t, []string{"2.50"}, d.QueryText(sql))

		// A read that writes a table is recorded first, so that a sweep leaves the table alone until the read ends.
		d.warm(sql)
		held := d.hold("t")
		written := must(held.Build(held.Context(), d.Config.Warehouse.Scan(held.Sources[0].Relation)))(t).Tables[0].Table
		f.sweep()
		require.Contains(t, f.objects(pairing.StorageSchema), written)
		held.Close()
		require.NotContains(t, f.objects(pairing.StorageSchema), written)
	})
}

func TestAReadThatSharesAHoldSeesOneInstantAndKeepsItsRows(t *testing.T) {
	withDashboard(t, func(f *fixture, d *dashboard) {
		t := f.t
		const sql = "SELECT a.n AS x, b.n AS y FROM a, b"
		replace := func(n string) func() {
			return func() {
				f.LoadText("a", "n integer", n)
				f.LoadText("b", "n integer", n)
				f.sweepNextMonth()
			}
		}
		replace("1")()
		d.warm(sql)
		d.midway.Store(new(replace("2")))
		require.Equal(t, []string{"1|1"}, d.QueryText(sql))
		require.Zero(t, d.writes.Load())

		// Nothing holds the versions that this read finds first, and they are gone before it can.
		d.midway.Store(new(replace("3")))
		require.Equal(t, []string{"3|3"}, d.QueryText(sql))

		// Nor is a hold joined once another process may take it for dead.
		d.warm(sql)
		f.exec("UPDATE vintage_leases SET expires_at = 1")
		d.midway.Store(new(replace("4")))
		require.Equal(t, []string{"4|4"}, d.QueryText(sql))
		require.Len(t, f.versions("a"), 1)
	})
}

func TestASharedHoldKeepsCompactedSegmentsOnlyForItsReaders(t *testing.T) {
	withDashboard(t, func(f *fixture, d *dashboard) {
		t := f.t
		f.startPeople()
		f.merge("0|withheld")
		d.warm("SELECT count(*) FROM people")
		first, second := d.hold("people"), d.hold("people")
		require.Zero(t, d.writes.Load())
		first.Close()
		f.sweepNextMonth()
		d.sweep()
		require.NotZero(t, f.stored("secret"))
		later := d.hold("people")
		require.Len(t, catalogtest.Text(t, must(second.Query(d.Config.Warehouse.Scan(second.Sources[0].Relation)))(t)), 200)

		// The hold is idle now, and the later read has the new segments.
		d.sweep()
		require.Zero(t, f.stored("secret"))
		require.Len(t, catalogtest.Text(t, must(later.Query(d.Config.Warehouse.Scan(later.Sources[0].Relation)))(t)), 200)
	})
}

func TestASharedHoldEndsSoon(t *testing.T) {
	f := open(t, enginetest.Pairing{}.Config(t, catalog.Config{LeaseTime: 600 * time.Millisecond}))
	f.LoadText("t", "n integer", "1")

	// Reads that overlap without a pause do not keep one hold for ever.
	held, seen := f.hold("t"), map[string]bool{}
	f.eventually(func() bool {
		next := f.hold("t")
		held.Close()
		held = next
		var ids []string
		require.NoError(t, f.Config.DB.NewRaw("SELECT id FROM vintage_leases").Scan(f.ctx, &ids))
		if len(ids) == 1 {
			seen[fmt.Sprint(ids)] = true
		}
		return len(seen) > 1
	})
	held.Close()

	f.QueryText("SELECT n FROM t")
	f.eventually(func() bool {
		require.NoError(t, enginetest.Parts(f.Catalog).Leases.EndSpent(f.ctx))
		return f.leaseCount() == 0
	})
}

func TestARepeatedQueryIsTypedByItsParameters(t *testing.T) {
	each(t, func(f *fixture) {
		for _, value := range []any{1, "one", 2.5, 1} {
			require.Equal(f.t, []string{fmt.Sprint(value)}, f.QueryText("SELECT ? AS v", value))
		}
	})
}

package catalog_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/warehouse"
)

var errHalfway = errors.New("it broke halfway")

func failHalfway(context.Context, *origin.Job) error { return errHalfway }

func TestLoadsMakeVersions(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		first := f.LoadText("My Orders", "ID integer; note string", "1|a", "2|NULL")
		require.Equal(t, catalog.Run{State: catalog.Succeeded, Version: 1, Changed: true, Rows: 2},
			catalog.Run{State: first.State, Version: first.Version, Changed: first.Changed, Rows: first.Rows})
		table := f.table("my_orders")
		require.Equal(t, []string{"My Orders", "ID", "default.my_orders"}, []string{table.Label, table.Columns[0].Label, table.StableName})

		again := f.LoadText("my_orders", "id integer; note string", "2|NULL", "1|a")
		require.False(t, again.Changed, "the same rows make no version")
		require.Equal(t, 2, f.LoadText("my_orders", "id integer; note string", "1|a", "2|").Version)

		require.Equal(t, []string{"1|a", "2|"}, f.outside("my_orders"))
		require.ElementsMatch(t, []string{"1|a", "2|NULL"}, catalogtest.Text(t, must(f.Read(f.ctx, f.Member, ref("my_orders"), 1))(t)))
		require.Len(t, f.objects(pairing.StorageSchema), 2)
		require.Equal(t, 1, f.table("my_orders").Revision)
	})
}

func TestFailedLoadChangesNothing(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		broken := func() warehouse.Reader {
			return warehouse.NewReader(catalogtest.Rows(t, "n integer").Schema(), func() (warehouse.Row, error) { return nil, io.ErrUnexpectedEOF }, nil)
		}
		require.ErrorIs(t, errOf(f.Load(f.ctx, f.Member, ref("t"), broken(), catalog.LoadOptions{})), io.ErrUnexpectedEOF)
		require.ErrorIs(t, errOf(f.Table(f.ctx, f.Admin, ref("t"))), catalog.ErrNotFound)
		require.Empty(t, f.runs(""))

		must(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "n integer", "1", "2"), catalog.LoadOptions{Key: []string{"N"}}))(t)
		run, err := f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "n integer", "1", "1", "2"), catalog.LoadOptions{})
		require.ErrorContains(t, err, "1 on 2 rows", "the key is remembered")
		require.Equal(t, catalog.Failed, run.State)
		require.Equal(t, []string{"1", "2"}, f.outside("t"))
		require.Len(t, f.objects(pairing.StorageSchema), 1)
	})
}

func TestReadersSeeOnlyWholeVersions(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.define(f.Member, scripted{Name: "m"})
		f.script.set(nil, 1, 2, 3)
		f.build("m")

		seen, stop := map[int]bool{}, make(chan struct{})
		var reader errgroup.Group
		reader.Go(func() error {
			for last := false; !last; {
				select {
				case <-stop:
					last = true
				default:
				}
				counts, err := catalog.Select[int](f.ctx, f.Catalog, f.Member, catalog.Query{SQL: "SELECT count(*) FROM m"})
				if err != nil {
					return err
				}
				seen[counts[0]] = true
			}
			return nil
		})
		f.script.set(nil, 1, 2, 3, 4)
		f.build("m")
		f.script.set(failHalfway, 1, 2)
		require.ErrorIs(t, errOf(f.models.Build(f.ctx, f.Member, ref("m"))), errHalfway)
		close(stop)
		require.NoError(t, reader.Wait())

		delete(seen, 3)
		require.Equal(t, map[int]bool{4: true}, seen)
		require.Len(t, f.outside("m"), 4)
		require.Equal(t, errHalfway.Error(), f.runs("m")[0].Error)
		require.Len(t, f.objects(pairing.StorageSchema), 2)
	})
}

func TestCancelFromAnotherProcess(t *testing.T) {
	each(t, func(f *fixture) {
		t, other := f.t, f.another()
		f.define(f.Member, scripted{Name: "m"})
		f.script.set(nil, 1)
		f.build("m")

		build := f.pause("m", false, 5, 6)
		id := f.runs("m")[0].ID
		f.eventually(func() bool { return must(other.Run(f.ctx, f.Member, "", id))(t).Rows == 2 })
		require.Equal(t, catalog.Canceled, must(other.CancelRun(f.ctx, f.Member, "", id))(t).State)
		run, err := build.result()
		require.ErrorContains(t, err, "cancelled by member")
		require.Equal(t, catalog.Canceled, run.State)
		require.Equal(t, []string{"1"}, f.outside("m"))
		require.Len(t, f.objects(pairing.StorageSchema), 1)
		require.ErrorIs(t, errOf(f.CancelRun(f.ctx, f.Member, "", id)), catalog.ErrConflict)

		pending := must(f.runner.Start(f.ctx, f.Member, runner.Request{}))(t)[0]
		must(f.CancelRun(f.ctx, f.Member, "", pending.ID))(t)
		require.NoError(t, f.runner.Drain(f.ctx))
		require.Equal(t, []string{"m canceled", "m canceled", "m succeeded"}, states(f.runs("m")))
	})
}

func TestRecoveryLeavesLiveWorkAlone(t *testing.T) {
	eachWith(t, catalog.Config{LeaseTime: time.Hour}, func(f *fixture) {
		t := f.t
		f.define(f.Member, scripted{Name: "m"})
		build := f.pause("m", false, 7)

		other := f.another()
		require.Zero(t, must(other.Sweep(f.ctx, f.Admin))(t))
		other.script.set(nil, 8)
		second := make(chan error)
		go func() { second <- errOf(other.models.Build(f.ctx, f.Member, ref("m"))) }()

		build.resume()
		require.Equal(t, 1, must(build.result())(t).Version)
		require.NoError(t, <-second)
		require.Equal(t, []string{"8"}, f.outside("m"), "the second run waited for the first")
	})
}

func TestRunThatWakesLateCannotCommit(t *testing.T) {
	eachWith(t, catalog.Config{LeaseTime: time.Hour}, func(f *fixture) {
		t := f.t
		f.define(f.Member, scripted{Name: "m"})
		build := f.pause("m", true, 7)

		// The first process renews its lease each second, so this may take more than one try.
		var other *fixture
		f.eventually(func() bool {
			f.exec("UPDATE vintage_leases SET expires_at = 1")
			other = f.another()
			return f.runs("m")[0].State == catalog.Failed
		})
		require.Empty(t, f.objects(pairing.StorageSchema), "recovery dropped the fenced run's table")
		other.script.set(nil, 8)
		other.build("m")

		build.resume()
		require.ErrorIs(t, errOf(build.result()), catalog.ErrUnavailable)
		require.Equal(t, []string{"8"}, f.outside("m"))
		require.Equal(t, []int{1}, f.versions("m"))
		require.Contains(t, f.runs("m")[1].Error, "interrupted")
	})
}

func TestCommitChecksTheLease(t *testing.T) {
	each(t, func(f *fixture) {
		f.define(f.Member, scripted{Name: "m"})
		build := f.pause("m", false, 7)
		f.exec("UPDATE vintage_leases SET id = 'another'")
		build.resume()
		require.ErrorIs(f.t, errOf(build.result()), catalog.ErrUnavailable)
		require.Empty(f.t, f.versions("m"))
	})
}

// inParts is an origin that writes each of the script's rows as a segment of its own.
type inParts struct {
	*script
	spoil func(*origin.Output)
}

func (p *inParts) Build(ctx context.Context, job *origin.Job) (out origin.Output, _ error) {
	for _, n := range p.rows {
		segment, err := job.Load(ctx, warehouse.FromRows(job.Table.Columns, warehouse.Row{warehouse.IntValue(int64(n))}))
		if err != nil {
			return out, err
		}
		out.Segments = append(out.Segments, segment)
	}
	p.spoil(&out)
	return out, nil
}

func TestABuildCanBeSeveralSegments(t *testing.T) {
	each(t, func(f *fixture) {
		t, parts := f.t, &inParts{f.script, func(*origin.Output) {}}
		module := origin.Module{Name: "test", Origins: map[string]origin.Origin{"scripted": parts}}
		require.NoError(t, enginetest.Parts(f.Catalog).Origins.Register(f.ctx, module))
		f.define(f.Member, scripted{Name: "m"})
		f.script.set(nil, 1, 2, 3)
		f.build("m")
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.Equal(t, []string{"1", "2", "3"}, f.outside("m"))
		require.EqualValues(t, 3, f.table("m").Rows)
		require.Len(t, f.objects(pairing.StorageSchema), 3)

		f.script.set(nil, 3, 1, 2)
		f.build("m")
		require.Equal(t, []int{1}, f.versions("m"), "the same rows in other segments are no new version")

		f.script.set(nil, 4, 5)
		for fault, spoil := range map[string]func(*origin.Output){
			"none":      func(out *origin.Output) { out.Segments = nil },
			"one twice": func(out *origin.Output) { out.Segments[1] = out.Segments[0] },
			"another's": func(out *origin.Output) { out.Segments[1].Tables[0].Table = "other" },
		} {
			parts.spoil = spoil
			require.ErrorContains(t, errOf(f.models.Build(f.ctx, f.Member, ref("m"))), "must be distinct tables", fault)
		}
		require.Equal(t, []string{"6"}, f.QueryText("SELECT sum(n) FROM m"))
		require.Len(t, f.objects(pairing.StorageSchema), 3)
	})
}

func TestOpeningRepairsTheWarehouse(t *testing.T) {
	each(t, func(f *fixture) {
		t, wh := f.t, f.Config.Warehouse
		f.LoadText("t", "n integer", "1")
		kept := f.objects(pairing.StorageSchema)[0]
		view := must(wh.List(f.ctx, warehouse.Name{Schema: "default", Table: "t"}))(t)[0]
		mark, _ := view.ViewMark()

		// What a process leaves if it dies after a write, and around a commit.
		f.exec("INSERT INTO vintage_leases VALUES ('dead', 'default', '', '', 1, '', '')")
		orphan := must(wh.Load(f.ctx, warehouse.Name{Schema: pairing.StorageSchema, Table: "t" + mark.Owner + "_dead_0"}, catalogtest.Rows(t, "n integer", "9")))(t)
		for _, name := range []string{"t", "retired"} {
			require.NoError(t, wh.Point(f.ctx, warehouse.Name{Schema: "default", Table: name}, orphan.Relation, warehouse.Mark{Owner: mark.Owner, Detail: "stale"}))
		}
		for _, stranger := range []warehouse.Name{{Schema: pairing.StorageSchema, Table: "zebra"}, {Schema: "default", Table: "theirs"}} {
			must(wh.Load(f.ctx, stranger, catalogtest.Rows(t, "n integer", "5")))(t)
		}

		f.another()
		require.Equal(t, []string{"1"}, f.outside("t"))
		require.Equal(t, []string{"t", "theirs"}, f.objects("default"))
		require.Equal(t, []string{kept, "zebra"}, f.objects(pairing.StorageSchema))

		run := f.LoadText("theirs", "n integer", "6")
		require.Contains(t, run.Warnings[0], "did not make")
		require.Equal(t, []string{"5"}, f.outside("theirs"))
		require.Equal(t, []string{"6"}, f.QueryText("SELECT n FROM theirs"))
	})
}

func TestAppendingSharesSegments(t *testing.T) {
	f := open(t, catalog.Config{})
	f.define(f.Member, scripted{Name: "log", Append: true})
	const runs = 40
	for i := range runs {
		f.script.set(nil, i+1)
		f.build("log")
	}
	require.Len(t, f.objects(pairing.StorageSchema), runs, "each run kept one table")
	f.Clock.Advance(30 * 24 * time.Hour)
	require.Equal(t, runs-1, must(f.Sweep(f.ctx, f.Admin))(t).Versions)
	require.Less(t, len(f.objects(pairing.StorageSchema)), runs/2, "old segments were merged")
	require.Equal(t, []string{"40|820"}, f.QueryText("SELECT count(*), sum(n) FROM log"))
	require.ErrorIs(t, errOf(f.RestoreVersion(f.ctx, f.Member, ref("log"), runs, catalog.SaveOptions{})), catalog.ErrConflict)
}

func TestProcessesMigrateTogether(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		cfg := p.Config(t, catalog.Config{})
		require.NoError(t, cfg.DB.PingContext(t.Context()))
		var opening errgroup.Group
		for range 6 {
			opening.Go(func() error { return errOf(catalog.Open(t.Context(), cfg)) })
		}
		require.NoError(t, opening.Wait())
		f := open(t, cfg)
		require.Len(t, must(f.Spaces(f.ctx, f.Admin, catalog.Paging{}))(t).Items, 1)

		f.exec("INSERT INTO vintage_migrations VALUES ('catalog', 99)")
		require.ErrorContains(t, errOf(catalog.Open(t.Context(), cfg)), "newer Vintage")
	})
}

func TestABuildThatPanicsFailsItsRunAlone(t *testing.T) {
	each(t, func(f *fixture) {
		f.define(f.Member, scripted{Name: "m"})
		f.script.set(func(context.Context, *origin.Job) error { panic("odd") }, 1)
		require.ErrorContains(f.t, errOf(f.models.Build(f.ctx, f.Member, ref("m"))), "the log says where")
		require.Empty(f.t, f.objects(pairing.StorageSchema))
		f.script.set(nil, 2)
		require.Equal(f.t, []string{"m succeeded"}, f.build("m"))
	})
}

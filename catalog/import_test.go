package catalog_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

// background is a runner that is going, and makes one import at a time.
type background struct {
	*fixture
	stop func()
}

func (f *fixture) runInBackground() background {
	f.runner = runner.New(f.Catalog, runner.Config{Parallel: 1})
	ctx, cancel := context.WithCancel(f.ctx)
	var running sync.WaitGroup
	running.Go(func() { f.runner.Run(ctx) })
	b := background{f, func() { cancel(); running.Wait() }}
	f.t.Cleanup(b.stop)
	f.eventually(func() (going bool) {
		must(f.runner.StartImport(ctx, f.Member, func(ctx context.Context) error {
			going = load.StarterOf(ctx).Detachable()
			return nil
		}))(f.t)
		return going
	})
	return b
}

func (b background) start(work func(context.Context) error) []catalog.Run {
	b.t.Helper()
	return must(b.runner.StartImport(b.ctx, b.Member, work))(b.t)
}

func (b background) startFile(table, content string, opts file.Options) []catalog.Run {
	b.t.Helper()
	return b.start(func(ctx context.Context) error {
		return errOf(file.ImportAll(ctx, b.Catalog, b.Member, ref(table), strings.NewReader(content), opts))
	})
}

// startAndPause starts an import, and returns when it is about to load one table. It goes on when
// resume is called or the runner stops, and resume returns the import's error.
func (b background) startAndPause(table, content, pauseAt string) (runs []catalog.Run, resume func() error) {
	paused, resumed, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	runs = b.start(func(ctx context.Context) error {
		_, err := file.ImportAll(ctx, b.Catalog, b.Member, ref(table), strings.NewReader(content), file.Options{Progress: func(p file.Progress) {
			if p.Table == pauseAt && p.Rows == 0 && p.Total > 0 {
				close(paused)
				select {
				case <-resumed:
				case <-ctx.Done():
				}
			}
		}})
		ended <- err
		return err
	})
	<-paused
	return runs, func() error { close(resumed); return <-ended }
}

// block takes the runner's only slot until it stops.
func (b background) block() { b.startAndPause("blocker", "n\n1\n", "blocker") }

// now returns each run's table, state and error.
func (f *fixture) now(runs ...catalog.Run) (lines []string) {
	for _, run := range runs {
		run = must(f.Run(f.ctx, f.Member, run.Space, run.ID))(f.t)
		lines = append(lines, strings.TrimSpace(run.Table+" "+string(run.State)+" "+run.Error))
	}
	return lines
}

// importRows counts what the catalog database holds of imports that have not ended.
func (f *fixture) importRows() (count int) {
	query := "SELECT (SELECT count(*) FROM vintage_imports) + (SELECT count(*) FROM vintage_spool)"
	require.NoError(f.t, f.Config.DB.QueryRowContext(f.ctx, query).Scan(&count))
	return count
}

// takeOver opens the stores as a second process that finds the run's own to be dead.
func (f *fixture) takeOver(run catalog.Run) (survivor *fixture) {
	f.eventually(func() bool {
		f.exec("UPDATE vintage_leases SET expires_at = 1")
		survivor = f.another()
		return must(survivor.Run(f.ctx, f.Member, "", run.ID))(f.t).State != catalog.Running
	})
	return survivor
}

func threeTables(t *testing.T) string {
	var zipped strings.Builder
	zipper := zip.NewWriter(&zipped)
	files := fstest.MapFS{"a.csv": {Data: []byte("x\n1\n")}, "b.csv": {Data: []byte("y\n2\n")}, "c.csv": {Data: []byte("y\n3\n")}}
	require.NoError(t, errors.Join(zipper.AddFS(files), zipper.Close()))
	return zipped.String()
}

func TestTheNextRunnerFinishesStartedImportsAsTheyWereAsked(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "7")
		must(f.releases.SaveDataset(f.ctx, f.Member, "", release.Definition{Name: "d", Members: []string{"t"}}))(t)
		must(f.releases.Create(f.ctx, f.Member, ref("d"), "r"))(t)
		var export bytes.Buffer
		require.NoError(t, must(f.releases.Export(f.ctx, f.Member, ref("d@r"), release.CSV))(t).WriteZip(f.ctx, &export))
		unzipped := must(zip.NewReader(bytes.NewReader(export.Bytes()), int64(export.Len())))(t)
		remembered := file.Options{Read: warehouse.FileOptions{Nulls: []string{"NA"}}}
		must(file.Import(f.ctx, f.Catalog, f.Member, ref("codes"), strings.NewReader("code\nDE\n"), remembered))(t)

		b := f.runInBackground()
		b.block()
		long := "n,text\n" + strings.Repeat("007,"+strings.Repeat("x", 1000)+"\n", 2500) // It has three chunks.
		runs := b.startFile("My Long", long, file.Options{
			Read:        warehouse.FileOptions{Types: map[string]warehouse.Type{"n": {Kind: warehouse.Integer}}},
			LoadOptions: catalog.LoadOptions{Private: true, Retention: catalog.Duration(time.Hour)},
		})
		runs = append(runs, b.startFile("codes", "code\nNA\n", file.Options{Read: warehouse.FileOptions{Nulls: []string{}}})...)
		type row struct {
			Text  *string
			Float float64
		}
		for _, work := range []func(context.Context) error{
			func(ctx context.Context) error {
				return errOf(f.releases.ImportZip(ctx, f.Member, "", &export, release.ImportOptions{Prefix: "zip_"}))
			},
			func(ctx context.Context) error {
				return errOf(f.releases.ImportPackage(ctx, f.Member, "", unzipped, release.ImportOptions{Prefix: "folder_"}))
			},
			func(ctx context.Context) error {
				return errOf(f.releases.ImportPackage(ctx, f.Member, "", fstest.MapFS{
					"datapackage.json": {Data: []byte(`{"resources": [{"path": "data/theirs.csv", "schema": "s.json"}, {"path": "a.pdf"}]}`)},
					"s.json":           {Data: []byte(`{"fields": [{"name": "n", "type": "integer"}]}`)},
					"data/theirs.csv":  {Data: []byte("n\n007\n")},
				}, release.ImportOptions{}))
			},
			func(ctx context.Context) error {
				rows := []row{{nil, 0.1}, {new(""), 1e300}, {new("a,\"\r\n"), 3}}
				return errOf(connector.LoadStructs(ctx, f.Catalog, f.Member, ref("rows"), rows, catalog.LoadOptions{}))
			},
		} {
			runs = append(runs, b.start(work)...)
		}
		b.stop()
		require.Equal(t, []string{"my_long pending", "codes pending", "zip_t pending", "folder_t pending", "theirs pending", "rows pending"},
			f.now(runs...))
		require.ErrorIs(t, errOf(f.Run(f.ctx, f.Colleague, "", runs[0].ID)), catalog.ErrNotFound)

		f.Clock.Advance(48 * time.Hour)
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.NoError(t, f.another().runner.Drain(f.ctx))
		require.Equal(t, []string{
			"my_long succeeded", "codes succeeded", "zip_t succeeded", "folder_t succeeded", "theirs succeeded", "rows succeeded",
		}, f.now(runs...))
		require.Equal(t, []string{"7"}, f.QueryText("SELECT n FROM theirs"))
		require.Equal(t, []string{"17500|NA|7|7|1"},
			f.QueryText("SELECT (SELECT sum(n) FROM my_long), code, z.n, f.n, b.n FROM codes, zip_t AS z, folder_t AS f, blocker AS b"))
		rows := must(warehouse.ReadAll(f.ctx, must(f.Query(f.ctx, f.Member, catalog.Query{SQL: `SELECT * FROM "rows" ORDER BY "float"`}))(t)))(t)
		require.Equal(t, []any{true, "a,\"\r\n", false, 1e300},
			[]any{rows[0][0].IsNull(), rows[1][0].String(), rows[2][0].IsNull(), rows[2][1].Float()})
		require.Equal(t, []any{"My Long", catalog.Duration(time.Hour)}, []any{f.table("my_long").Label, f.table("my_long").Retention})
		require.ErrorIs(t, errOf(f.Table(f.ctx, f.Colleague, ref("my_long"))), catalog.ErrNotFound)
		require.Zero(t, f.importRows())
	})
}

func TestAnotherProcessMakesOnlyTheTablesThatAreLeft(t *testing.T) {
	eachWith(t, catalog.Config{LeaseTime: time.Hour}, func(f *fixture) {
		b := f.runInBackground()
		runs, resume := b.startAndPause("z", threeTables(f.t), "z_b")
		f.LoadText("z_a", "x integer", "100")
		survivor := f.takeOver(runs[1])
		f.eventually(func() bool { return survivor.runner.Drain(f.ctx) == nil && f.importRows() == 0 })
		f.LoadText("z_b", "y integer", "200")

		require.Error(f.t, resume(), "the first process wakes late")
		require.Equal(f.t, []string{"z_a succeeded", "z_b succeeded", "z_c succeeded"}, f.now(runs...))
		require.Equal(f.t, []string{"100|200|3"}, f.QueryText("SELECT a.x, b.y, c.y FROM z_a AS a, z_b AS b, z_c AS c"))
	})
}

func TestALoadFirstFinishesTheImportsThatNobodyIsMaking(t *testing.T) {
	each(t, func(f *fixture) {
		b := f.runInBackground()
		b.block()
		runs := append(b.startFile("t", "n\n1\n", file.Options{}), b.startFile("t", "n\n2\n", file.Options{})...)
		b.stop()
		load := func(cat *catalog.Catalog) error {
			return errOf(connector.Load(f.ctx, cat, f.Member, ref("t"), catalogtest.Rows(f.t, "n integer", "3"), catalog.LoadOptions{}))
		}
		withoutRunner := must(catalog.Open(f.ctx, f.Config))(f.t)
		f.exec("UPDATE vintage_imports SET kind = 'of a package that is not open'")
		require.ErrorContains(f.t, load(withoutRunner), "cancel the run "+runs[0].ID)
		f.exec("UPDATE vintage_imports SET kind = 'file'")
		require.NoError(f.t, load(withoutRunner))
		for i, run := range runs {
			require.Equal(f.t, i+1, must(f.Run(f.ctx, f.Member, "", run.ID))(f.t).Version)
		}
		require.Equal(f.t, []string{"3"}, f.QueryText("SELECT n FROM t"))
	})
}

func TestALoadWaitsForTheImportOfAnotherProcess(t *testing.T) {
	each(t, func(f *fixture) {
		_, resume := f.runInBackground().startAndPause("z", threeTables(f.t), "z_b")
		other, later := f.another(), make(chan error, 1)
		go func() {
			later <- errOf(other.Load(f.ctx, f.Member, ref("z_c"), catalogtest.Rows(f.t, "y integer", "9"), catalog.LoadOptions{}))
		}()
		other.LoadText("elsewhere", "n integer", "1")
		require.Never(f.t, func() bool { return len(later) > 0 }, 200*time.Millisecond, 10*time.Millisecond)
		require.NoError(f.t, errors.Join(resume(), <-later))
		require.Equal(f.t, []string{"9"}, f.QueryText("SELECT y FROM z_c"))
	})
}

func TestCancellingOneRunOfAnImportEndsThoseThatAreLeft(t *testing.T) {
	each(t, func(f *fixture) {
		b := f.runInBackground()
		for table, cancelled := range map[string]int{"going": 1, "pending": 2} {
			runs, resume := b.startAndPause(table, threeTables(f.t), table+"_b")
			must(f.another().CancelRun(f.ctx, f.Member, "", runs[cancelled].ID))(f.t)
			require.ErrorContains(f.t, resume(), "cancelled by member")
			require.Equal(f.t, []string{table + "_a succeeded", table + "_b canceled cancelled by member",
				table + "_c canceled cancelled by member"}, f.now(runs...))
			require.ErrorIs(f.t, errOf(f.Table(f.ctx, f.Admin, ref(table+"_b"))), catalog.ErrNotFound)
		}
		runs, _ := b.startAndPause("z", threeTables(f.t), "z_b")
		b.stop()
		must(f.CancelRun(f.ctx, f.Member, "", runs[2].ID))(f.t)
		require.Equal(f.t, []string{"z_b canceled cancelled by member"}, f.now(runs[1]))
		require.Zero(f.t, f.importRows())
	})
}

func TestAnImportIsCheckedAgainstWhatHoldsWhenItRuns(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		for _, table := range []string{"revoked", "remade"} {
			must(f.Load(f.ctx, f.Colleague, ref(table), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Private: true}))(t)
			require.NoError(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref(table), access.Grant{User: f.Member.ID, Level: access.Edit}))
		}
		b := f.runInBackground()
		b.block()
		runs := append(b.startFile("revoked", "n\n2\n", file.Options{}), b.startFile("remade", "n\n2\n", file.Options{})...)
		b.stop()
		require.NoError(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("revoked"), access.Grant{User: f.Member.ID, Level: access.Read}))
		require.NoError(t, f.Delete(f.ctx, f.Colleague, ref("remade")))

		require.NoError(t, f.runner.Drain(f.ctx))
		ended := f.now(runs...)
		require.Regexp(t, "^revoked failed .*edit access", ended[0])
		require.Contains(t, ended[1], "remade failed remade was deleted while this import waited")
		require.Equal(t, []string{"1"}, f.QueryText("SELECT n FROM revoked"))
		require.ErrorIs(t, errOf(f.Table(f.ctx, f.Admin, ref("remade"))), catalog.ErrNotFound)
		require.Zero(t, f.importRows())
	})
}

// startTracked starts an import into t whose attempts all call prepare, and stops the runner before the first.
func (f *fixture) startTracked(prepare func(context.Context) (origin.Prepared, error)) catalog.Run {
	f.LoadText("t", "n integer", "1")
	parts := enginetest.Parts(f.Catalog)
	track := func(ctx context.Context, attempt origin.Attempt) error {
		return parts.Runs.Track(ctx, attempt, "t", prepare)
	}
	require.NoError(f.t, parts.Origins.Register(f.ctx, origin.Module{Name: "tracked", Importers: map[string]origin.Importer{"tracked": track}}))
	b := f.runInBackground()
	defer b.stop()
	b.block()
	return b.start(func(ctx context.Context) error {
		return parts.Imports.Import(ctx, f.Member, load.Import{Tables: []string{"t"}, Kind: "tracked", Make: track,
			Save: func(io.Writer) error { return nil }})
	})[0]
}

func TestAnImportWhoseProcessDiesEachTimeIsGivenUp(t *testing.T) {
	eachWith(t, catalog.Config{LeaseTime: time.Hour}, func(f *fixture) {
		var run catalog.Run
		attempts, commits := 0, 0
		run = f.startTracked(func(context.Context) (origin.Prepared, error) {
			attempts++
			f.takeOver(run)
			return origin.Prepared{Commit: func(context.Context) error { commits++; return nil }}, nil
		})
		f.eventually(func() bool { return f.runner.Drain(f.ctx) == nil })
		require.Equal(f.t, []int{5, 0}, []int{attempts, commits})
		require.Contains(f.t, f.now(run)[0], "t failed the import was given up after 5 attempts")
		require.Zero(f.t, f.importRows())
	})
}

func TestAStopUsesUpNoAttempt(t *testing.T) {
	each(t, func(f *fixture) {
		stop, commits := func() {}, 0
		run := f.startTracked(func(ctx context.Context) (origin.Prepared, error) {
			if stop != nil {
				stop()
				<-ctx.Done()
			}
			return origin.Prepared{Commit: func(context.Context) error { commits++; return nil }}, ctx.Err()
		})
		for range 6 {
			ctx, cancel := context.WithCancel(f.ctx)
			stop = cancel
			require.Error(f.t, f.runner.Drain(ctx))
		}
		stop = nil
		require.NoError(f.t, errors.Join(f.runner.Drain(f.ctx), f.runner.Drain(f.ctx)))
		require.Equal(f.t, []any{1, []string{"t succeeded"}}, []any{commits, f.now(run)})
	})
}

func TestATrackedImportThatWasCancelledDoesNotCommit(t *testing.T) {
	each(t, func(f *fixture) {
		f.LoadText("t", "n integer", "1")
		committed := false
		err := enginetest.Parts(f.Catalog).Runs.Track(f.ctx, origin.Attempt{Who: f.Member}, "t", func(context.Context) (origin.Prepared, error) {
			must(f.another().CancelRun(f.ctx, f.Member, "", f.runs("t")[0].ID))(f.t)
			return origin.Prepared{Commit: func(context.Context) error { committed = true; return nil }}, nil
		})
		require.ErrorContains(f.t, err, "cancelled by member")
		require.False(f.t, committed)
	})
}

func TestAFileThatWasNeverAcceptedIsRemoved(t *testing.T) {
	eachWith(t, catalog.Config{LeaseTime: time.Hour}, func(f *fixture) {
		b := f.runInBackground()
		start := func(midway func() error) error {
			return errOf(b.runner.StartImport(f.ctx, f.Member, func(ctx context.Context) error {
				return enginetest.Parts(f.Catalog).Imports.Import(ctx, f.Member, load.Import{Tables: []string{"t"}, Kind: "k", Save: func(w io.Writer) error {
					must(w.Write(make([]byte, 18<<20)))(f.t)
					must(f.another().Sweep(f.ctx, f.Admin))(f.t)
					require.Equal(f.t, 18, f.importRows(), "a file that is being saved stays")
					return midway()
				}})
			}))
		}
		require.ErrorContains(f.t, start(func() error { return errors.New("cut short") }), "cut short")
		require.Zero(f.t, f.importRows())

		require.ErrorIs(f.t, start(func() error {
			f.eventually(func() bool { // Its process seems to have died.
				f.exec("UPDATE vintage_leases SET expires_at = 1")
				return f.another().importRows() == 0
			})
			return nil
		}), catalog.ErrUnavailable)
	})
}

func TestOnRunCanLoadATableDuringAStartedImport(t *testing.T) {
	var onRun func(context.Context, catalog.Run)
	eachWith(t, catalog.Config{OnRun: func(ctx context.Context, run catalog.Run) { onRun(ctx, run) }}, func(f *fixture) {
		onRun = func(ctx context.Context, run catalog.Run) {
			if run.Table == "z_a" {
				must(f.Load(ctx, f.Member, ref("seen"), catalogtest.Rows(f.t, "name string", run.Table), catalog.LoadOptions{}))(f.t)
			}
		}
		_, resume := f.runInBackground().startAndPause("z", threeTables(f.t), "z_b")
		require.NoError(f.t, resume())
		require.Equal(f.t, []string{"z_a"}, f.QueryText("SELECT name FROM seen"))
	})
}

package server_test

import (
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server"
)

// runInBackground keeps the runner going, and returns once it takes over imports.
func (a *api) runInBackground() (stop func()) {
	ctx, cancel := context.WithCancel(a.t.Context())
	var running sync.WaitGroup
	running.Go(func() { a.config.Runner.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	a.t.Cleanup(stop)
	for going := false; !going; {
		_, _ = a.config.Runner.StartImport(ctx, a.Admin, func(ctx context.Context) error {
			going = load.StarterOf(ctx).Detachable()
			return nil
		})
	}
	return stop
}

func (a *api) start(user, path, body string) []catalog.Run {
	return as[struct{ Runs []catalog.Run }](a.call(user, "POST "+path, body).is(http.StatusAccepted)).Runs
}

// startLoad starts an import of one row as member, which calls during when it has its table.
func (a *api) startLoad(table string, during func(context.Context)) ([]catalog.Run, error) {
	return a.config.Runner.StartImport(a.t.Context(), a.Member, func(ctx context.Context) error {
		var once sync.Once
		opts := file.Options{Progress: func(file.Progress) { once.Do(func() { during(ctx) }) }}
		_, err := file.Import(ctx, a.Catalog, a.Member, catalog.Ref{Name: table}, strings.NewReader("n\n1\n"), opts)
		return err
	})
}

func (a *api) await(run catalog.Run, user string) catalog.Run {
	for ; !run.State.Ended(); time.Sleep(10 * time.Millisecond) {
		run = as[catalog.Run](a.call(user, "GET "+space+"/runs/"+run.ID, "").is(http.StatusOK))
	}
	return run
}

func (a *api) awaitRunning(run catalog.Run, user string) {
	for ; run.State == catalog.Pending; time.Sleep(time.Millisecond) {
		run = as[catalog.Run](a.call(user, "GET "+space+"/runs/"+run.ID, "").is(http.StatusOK))
	}
	require.Equal(a.t, catalog.Running, run.State)
}

// longFile unpacks to far more than can be read before the next call.
func longFile(t *testing.T) string {
	pack := func(text string) string {
		var packed strings.Builder
		zipper := gzip.NewWriter(&packed)
		_, err := zipper.Write([]byte(text))
		require.NoError(t, errors.Join(err, zipper.Close()))
		return packed.String()
	}
	return pack("n\n") + strings.Repeat(pack(strings.Repeat("1\n", 100_000)), 50)
}

// zipOf takes each entry's name, and then its content.
func zipOf(t *testing.T, entries ...string) string {
	var file strings.Builder
	zipper := zip.NewWriter(&file)
	for i := 0; i < len(entries); i += 2 {
		w, err := zipper.Create(entries[i])
		require.NoError(t, err)
		_, err = io.WriteString(w, entries[i+1])
		require.NoError(t, err)
	}
	require.NoError(t, zipper.Close())
	return file.String()
}

func TestAnImportCanBeWatchedAndCancelled(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		start := func(table, content string) catalog.Run { return a.start("member", tables+table+"/import", content)[0] }
		require.Equal(t, catalog.Succeeded, start("t", "n\n1\n").State, "with no runner, it ends before the reply")

		stop := a.runInBackground()
		require.EqualValues(t, 2, a.await(start("t", "n\n1\n2\n"), "member").Rows)

		failed := a.await(start("never", "n\n1,2\n"), "member")
		require.Contains(t, failed.Error, "line 2: has 2 fields")
		a.call("colleague", "GET "+space+"/runs/"+failed.ID, "").is(http.StatusNotFound)
		a.call("member", "GET "+tables+"never", "").is(http.StatusNotFound)

		run := start("t", longFile(t))
		require.Equal(t, catalog.Pending, run.State)
		a.awaitRunning(run, "member")
		a.call("member", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)

		run = start("t", longFile(t))
		stop()
		a.call("member", "GET "+space+"/runs/"+run.ID, "").is(http.StatusOK, `"state":"pending"`)
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))

		a.Clock.Advance(25 * time.Hour)
		a.call("admin", "POST /v1/sweep", "").is(http.StatusOK)
		a.call("member", "GET "+space+"/runs/"+failed.ID, "").is(http.StatusNotFound)
	})
}

func TestAPendingImportIsListedToItsActorAndToAdministrators(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		a.LoadText("other", "n integer", "1")
		stop := a.runInBackground()
		run := a.start("member", tables+"t/import", longFile(t))[0]
		stop()
		for _, list := range []string{space + "/runs", tables + "t/runs"} {
			a.call("member", "GET "+list, "").is(http.StatusOK, run.ID, `"state":"pending"`)
			a.call("admin", "GET "+list, "").is(http.StatusOK, run.ID)
			a.call("colleague", "GET "+list, "").is(http.StatusOK).lacks(run.ID)
		}
		a.call("member", "GET "+tables+"other/runs", "").is(http.StatusOK).lacks(run.ID)
		a.call("colleague", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusNotFound)
		a.call("admin", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)
	})
}

func TestAStartedImportFinishesInTheGraceAfterAStop(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.config.Runner = runner.New(a.Catalog, runner.Config{ImportGrace: time.Hour})
		stop := a.runInBackground()
		runs, err := a.startLoad("t", func(ctx context.Context) {
			for load.StarterOf(ctx).Detachable() { // Until the runner has been stopped.
				time.Sleep(time.Millisecond)
			}
		})
		require.NoError(t, err)
		stop()
		a.call("member", "GET "+space+"/runs/"+runs[0].ID, "").is(http.StatusOK, `"state":"succeeded"`)
	})
}

func TestAnImportOfSeveralTablesAnswersWithARunForEach(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		outcomes := func(path, body string) (lines []string) {
			for _, run := range a.start("member", path, body) {
				run = a.await(run, "member")
				lines = append(lines, strings.TrimSpace(run.Table+" "+string(run.State)+" "+run.Error))
			}
			return lines
		}
		require.Equal(t, []string{"z_a succeeded", "z_b succeeded"}, outcomes(tables+"z/import", zipOf(t, "a.csv", "n\n1\n", "b.csv", "n\n2\n")))

		faulty := outcomes(tables+"z/import", zipOf(t, "a.csv", "n\n3\n", "b.csv", "n\n1,2\n"))
		require.Len(t, faulty, 2)
		for _, line := range faulty {
			require.Contains(t, line, "failed b.csv: line 2: has 2 fields")
		}
		require.Equal(t, []string{"1|2"}, a.QueryText("SELECT z_a.n, z_b.n FROM z_a, z_b"))

		a.call("member", "PUT "+space+"/datasets/d", `{"name":"d","members":["z_a","z_b"]}`)
		a.call("member", "POST "+space+"/datasets/d/releases", `{"label":"r"}`).is(http.StatusCreated)
		export := a.call("member", "GET "+space+"/datasets/d/releases/r/export", "").is(http.StatusOK).body
		require.Equal(t, []string{"copy_z_a succeeded", "copy_z_b succeeded"}, outcomes(space+"/import-package?prefix=copy_", export))
		require.Equal(t, []string{"1|2"}, a.QueryText("SELECT a.n, b.n FROM copy_z_a AS a, copy_z_b AS b"))
		a.call("member", "POST "+space+"/import-package", export[:len(export)/2]).is(http.StatusUnprocessableEntity, "not a whole zip")
	})
}

func TestAnImportOfRecordsIsARunThatItsWriterCanCancel(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		a.addUser(access.User{Name: "clerk", Spaces: []string{"default"}, Groups: []string{"ops"}})
		a.call("admin", "POST "+space+"/managed", `{"name":"t","writers":["ops"],"columns":[{"name":"n","type":"integer"}]}`).is(http.StatusCreated)
		start := func(content string) catalog.Run { return a.start("clerk", tables+"t/import", content)[0] }

		run := a.await(start("n\n1\n2\n"), "clerk")
		require.Equal(t, []any{catalog.Succeeded, int64(2), true}, []any{run.State, run.Rows, run.Changed})
		require.Contains(t, a.await(start("n\n3\nmany\n"), "clerk").Error, "line 3, column n")

		run = start(longFile(t))
		a.awaitRunning(run, "clerk")
		a.call("colleague", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusForbidden)
		a.call("clerk", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)
		a.call("admin", "GET "+tables+"t/runs", "").is(http.StatusOK, "succeeded", "failed", "canceled")
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))
	})
}

func TestAnImportOfRecordsRunsWithTheRightsThatItsActorHasThen(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		stop := a.runInBackground()
		for _, name := range []string{"stays", "moves", "leaves"} {
			a.addUser(access.User{Name: name, Spaces: []string{"default"}, Groups: []string{"ops"}})
		}
		a.call("admin", "POST "+space+"/managed", `{"name":"t","writers":["ops"],"columns":[{"name":"n","type":"integer"}]}`).is(http.StatusCreated)
		for _, table := range []string{"w", "x", "y", "z"} { // They take every slot.
			runs, err := a.startLoad(table, func(ctx context.Context) { <-ctx.Done() })
			require.NoError(t, err)
			a.awaitRunning(runs[0], "member")
		}
		stays, moves := a.start("stays", tables+"t/import", "n\n1\n")[0], a.start("moves", tables+"t/import", "n\n2\n")[0]
		leaves := a.start("leaves", tables+"t/import", "n\n3\n")[0]
		stop()
		a.call("admin", "PUT /v1/users/moves", `{"name":"moves","spaces":["default"],"groups":[]}`).is(http.StatusOK)
		a.call("admin", "PUT /v1/users/leaves", `{"name":"leaves","spaces":[],"groups":["ops"]}`).is(http.StatusOK)
		require.NoError(t, a.config.Runner.Drain(t.Context()))

		a.call("admin", "PUT /v1/users/leaves", `{"name":"leaves","spaces":["default"]}`).is(http.StatusOK)
		require.Equal(t, catalog.Succeeded, a.await(stays, "stays").State)
		require.Equal(t, catalog.Failed, a.await(moves, "moves").State)
		require.Contains(t, a.await(leaves, "leaves").Error, "no longer a member")
		require.Equal(t, []string{"1"}, a.QueryText("SELECT n FROM t"))
	})
}

func TestAStartedImportThatPanicsFailsItsRunAlone(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		_, err := a.config.Runner.StartImport(t.Context(), a.Member, func(context.Context) error { panic("early") })
		require.ErrorContains(t, err, "the log says where")

		runs, err := a.startLoad("t", func(context.Context) { panic("late") })
		require.NoError(t, err)
		require.Equal(t, catalog.Failed, a.await(runs[0], "member").State)
		a.call("admin", "POST "+tables+"t/import?wait=true", "n\n1\n").is(http.StatusOK, `"rows":1`)
	})
}

func TestWithNoRunnerABuildEndsBeforeItsReply(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Runner = nil })
	a.LoadText("t", "n integer", "1")
	_, err := a.config.Models.Save(t.Context(), a.Member, "", model.Derived{Name: "d", SQL: "SELECT n FROM t"}, catalog.SaveOptions{})
	require.NoError(t, err)
	require.Equal(t, catalog.Succeeded, a.start("member", space+"/build", `{"tables":["d"]}`)[0].State)
}

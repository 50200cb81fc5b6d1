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
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// runInBackground keeps the runner going, and returns once it takes over imports.
func (a *api) runInBackground() (stop func()) {
	ctx, cancel := context.WithCancel(a.t.Context())
	var running sync.WaitGroup
	running.Go(func() { a.config.Runner.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	a.t.Cleanup(stop)
	// Only a runner that is going lets work leave its caller's context.
	for going := false; !going; time.Sleep(time.Millisecond) {
		_, err := a.config.Runner.StartImport(ctx, a.Admin, "", nil, func(own context.Context, _ io.Reader) error {
			going = own.Done() != ctx.Done()
			return nil
		})
		require.NoError(a.t, err)
	}
	return stop
}

func (a *api) start(user, path, body string) []catalog.Run {
	return as[struct{ Runs []catalog.Run }](a.call(user, "POST "+path, body).is(http.StatusAccepted)).Runs
}

func (a *api) await(run catalog.Run, user string) catalog.Run {
	for ; !run.State.Ended(); time.Sleep(10 * time.Millisecond) {
		run = as[catalog.Run](a.call(user, "GET "+space+"/runs/"+run.ID, "").is(http.StatusOK))
	}
	return run
}

// longFile unpacks to far more than can be read before the next call.
func longFile(t *testing.T) string {
	var long strings.Builder
	zipper := gzip.NewWriter(&long)
	_, err := zipper.Write([]byte(strings.Repeat("1\n", 100_000)))
	require.NoError(t, errors.Join(err, zipper.Close()))
	return strings.Repeat(long.String(), 50)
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
		require.Equal(t, catalog.Running, run.State)
		a.call("member", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)

		run = start("t", longFile(t))
		stop()
		a.call("member", "GET "+space+"/runs/"+run.ID, "").is(http.StatusOK, `"state":"canceled"`)
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))

		a.Clock.Advance(25 * time.Hour)
		a.call("admin", "POST /v1/sweep", "").is(http.StatusOK)
		a.call("member", "GET "+space+"/runs/"+failed.ID, "").is(http.StatusNotFound)
	})
}

func TestAnImportOfSeveralTablesAnswersWithARunForEach(t *testing.T) {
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
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		a.addUser(access.User{Name: "clerk", Spaces: []string{"default"}, Groups: []string{"ops"}})
		a.call("admin", "POST "+space+"/managed", `{"name":"t","writers":["ops"],"columns":[{"name":"n","type":"integer"}]}`).is(http.StatusCreated)
		start := func(content string) catalog.Run { return a.start("clerk", tables+"t/import", content)[0] }

		run := a.await(start("n\n1\n2\n"), "clerk")
		require.Equal(t, []any{catalog.Succeeded, int64(2), true}, []any{run.State, run.Rows, run.Changed})
		require.Contains(t, a.await(start("n\n3\nmany\n"), "clerk").Error, "line 3, column n")

		run = start(longFile(t))
		a.call("colleague", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusForbidden)
		a.call("clerk", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)
		a.call("admin", "GET "+tables+"t/runs", "").is(http.StatusOK, "succeeded", "failed", "canceled")
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))
	})
}

func TestAStartedImportThatPanicsFailsItsRunAlone(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		start := func(work func(context.Context, io.Reader) error) ([]catalog.Run, error) {
			return a.config.Runner.StartImport(t.Context(), a.Member, "", strings.NewReader(""), work)
		}
		_, err := start(func(context.Context, io.Reader) error { panic("early") })
		require.ErrorContains(t, err, "the log says where")

		runs, err := start(func(ctx context.Context, content io.Reader) error {
			_, err := connector.Load(ctx, a.Catalog, a.Member, catalog.Ref{Name: "t"}, warehouse.NewReader(
				warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}},
				func() (warehouse.Row, error) { _, _ = io.ReadAll(content); panic("late") }, func() error { return nil }), catalog.LoadOptions{})
			return err
		})
		require.NoError(t, err)
		require.Equal(t, catalog.Failed, a.await(runs[0], "member").State)
		a.call("admin", "POST "+tables+"t/import?wait=true", "n\n1\n").is(http.StatusOK, `"rows":1`)
	})
}

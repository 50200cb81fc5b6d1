package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector/file"
)

// hold starts an import into each table, and keeps those that get a turn running until release.
func (a *api) hold(tables ...string) (running *atomic.Int32, release func()) {
	running, released := new(atomic.Int32), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	a.t.Cleanup(release)
	for _, table := range tables {
		_, err := a.startLoad(table, func(context.Context) { running.Add(1); <-released })
		require.NoError(a.t, err)
	}
	require.Eventually(a.t, func() bool { return int(running.Load()) == min(len(tables), 4) }, time.Minute, time.Millisecond)
	return running, release
}

func TestImportsIntoATableKeepTheirOrder(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		a.addUser(access.User{Name: "clerk", Spaces: []string{"default"}, Groups: []string{"ops"}})
		a.call("admin", "POST "+space+"/managed",
			`{"name":"m","writers":["ops"],"columns":[{"name":"id","type":"integer","key":true},{"name":"n","type":"integer"}]}`).is(http.StatusCreated)
		var runs []catalog.Run
		send := func(query string, status int, n, rows int) {
			var csv strings.Builder
			csv.WriteString("id,n\n")
			for id := range rows {
				fmt.Fprintf(&csv, "%d,%d\n", id, n)
			}
			for table, body := range map[string]string{"m": csv.String(), "t": csv.String(), "z": zipOf(t, "a.csv", csv.String(), "b.csv", csv.String())} {
				runs = append(runs, as[struct{ Runs []catalog.Run }](a.call("clerk", "POST "+tables+table+"/import"+query, body).is(status)).Runs...)
			}
		}
		requireLast := func(n string) {
			for _, run := range runs {
				require.Equal(t, catalog.Succeeded, a.await(run, "clerk").State)
			}
			require.Equal(t, []string{n, n, n}, a.QueryText("SELECT n FROM m WHERE id = 0 UNION ALL SELECT n FROM t WHERE id = 0 UNION ALL SELECT n FROM z_b WHERE id = 0"))
		}
		_, release := a.hold("w", "x", "y", "v")
		send("", http.StatusAccepted, 1, 2000)
		send("", http.StatusAccepted, 2, 1)
		release()
		requireLast("2")

		send("", http.StatusAccepted, 3, 2000)
		send("?wait=true", http.StatusOK, 4, 1)
		requireLast("4")
	})
}

func TestStartedImportsTakeTurnsAndHaveALimit(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		running, release := a.hold("a", "b", "c", "d", "e")
		busy := a.start("member", tables+"a/import", "n\n1\n")[0]
		for range 100 - 6 {
			a.start("member", tables+"e/import", "n\n1\n")
		}
		require.EqualValues(t, 4, running.Load())
		a.call("member", "POST "+tables+"f/import", "n\n1\n").is(http.StatusRequestEntityTooLarge, "100 imports under way")
		other := a.start("admin", tables+"f/import", "n\n1\n")[0]
		a.call("member", "POST "+space+"/runs/"+busy.ID+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)
		release()
		require.Equal(t, catalog.Succeeded, a.await(other, "admin").State)
		require.Eventually(t, func() bool {
			return a.call("member", "POST "+tables+"g/import", "n\n1\n").status == http.StatusAccepted
		}, time.Minute, 10*time.Millisecond)
	})
}

func TestAnUploadOutlastsTheRunner(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		stop := a.runInBackground()
		content, upload := io.Pipe()
		go func() {
			_, _ = io.WriteString(upload, "n\n1\n")
			stop()
			_, err := io.WriteString(upload, "2\n")
			_ = upload.CloseWithError(err)
		}()
		runs, err := a.config.Runner.StartImport(t.Context(), a.Member, func(ctx context.Context) error {
			_, err := file.Import(ctx, a.Catalog, a.Member, catalog.Ref{Name: "t"}, content, file.Options{})
			return err
		})
		require.NoError(t, err)
		require.Equal(t, catalog.Succeeded, runs[0].State)
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))
	})
}

func TestAZipIsRefusedWholeIfOneTableIsNotTheCallers(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		a.call("colleague", "POST "+tables+"z_b/import?wait=true", "n\n1\n").is(http.StatusOK)
		a.call("member", "POST "+tables+"z/import", zipOf(t, "a.csv", "n\n2\n", "b.csv", "n\n2\n")).is(http.StatusForbidden, "z_b")
		a.call("member", "GET "+tables+"z_a", "").is(http.StatusNotFound)
	})
}

package server_test

import (
	"compress/gzip"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/warehouse"
)

func TestImportTakesEveryOption(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		options := url.Values{
			"format": {"csv"}, "encoding": {"latin1"}, "delimiter": {";"}, "header_row": {"2"}, "footer_rows": {"1"}, "blank_rows": {"skip"},
			"date_order": {"mdy"}, "decimal_mark": {","}, "nulls": {"n,a", "-"}, "trim": {"true"}, "all_text": {"true"},
			"types": {"day=date", "n=decimal(9,2)"}, "key": {"id"},
		}
		const content = "a;b;c;d\nid;day;n;who\n1;03/04/2026;1,200; Zo\xeb \n\n2;n,a;-;-\nTotal\n"
		a.call("member", "POST "+tables+"t/import?"+options.Encode(), content).is(http.StatusOK, `"rows":2`).lacks("warnings")
		require.Equal(t, []string{"1|2026-03-04|1.20|Zoë", "2|NULL|NULL|NULL"}, a.QueryText("SELECT * FROM t ORDER BY id"))
		a.call("member", "POST "+tables+"t/import", content).is(http.StatusOK, `{"runs":[`, `"changed":false`)
	})
}

func TestImportRefusals(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		for _, route := range []string{"t/import", "t/imports"} {
			request := "POST " + tables + route
			a.call("", request, "n\n1\n").is(http.StatusUnauthorized)
			a.call("outsider", request, "n\n1\n").is(http.StatusNotFound)
			a.call("member", request+"?date_order=x", "n\n1\n").is(http.StatusUnprocessableEntity, "date_order")
			a.call("member", request+"?types=n", "n\n1\n").is(http.StatusUnprocessableEntity, "COLUMN=TYPE")
		}
		request := "POST " + tables + "t/import"
		a.call("member", request+"?filename=a.csv", "n\n1,2\n").is(http.StatusUnprocessableEntity, "a.csv: line 2: has 2 fields")
		a.call("member", request, strings.Repeat("a,", 2001)).is(http.StatusRequestEntityTooLarge, "2000 columns")
		a.call("member", request+"?group=ops", "n\n1\n").is(http.StatusUnprocessableEntity, "managed table")
		a.call("member", "GET "+tables+"t", "").is(http.StatusNotFound)
	})
}

func TestImportStreamsItsProgress(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		request := "POST " + tables + "t/import?progress=true"
		a.call("member", request, "n\n"+strings.Repeat("1\n", 3000)).
			is(http.StatusOK, `{"progress":{"table":"t","rows":2048}}`+"\n", `"total":3000`, "\n"+`{"runs":[`)
		a.call("member", request, "n\n1,2\n").is(http.StatusOK, `{"problem":{`, `"status":422`).lacks("runs")
	})
}

func TestAWorkbookOfRowsImportsAsTheSameRows(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		a.call("member", "POST "+tables+"t/import", "code,n,day\n007,1.50,2026-03-04\n=1+1,,\n").is(http.StatusOK)
		book := a.call("member", "GET "+tables+"t/download?format=xlsx", "").is(http.StatusOK, "xl/workbook.xml")
		a.call("member", "POST "+tables+"t/import", book.body).is(http.StatusOK, `"rows":2`, `"changed":false`)
	})
}

func TestImportAddsRecordsToAManagedTable(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		a.addUser(access.User{Name: "clerk", Spaces: []string{"default"}, Groups: []string{"ops"}})
		a.call("admin", "POST "+space+"/managed", `{"name":"t","writers":["ops"],"columns":[{"name":"n","type":"integer"}]}`).is(http.StatusCreated)
		a.call("clerk", "POST "+tables+"t/import?group=ops", "n\n1\n2\n").is(http.StatusOK, `{"records":{"added":2,`)
		a.call("clerk", "POST "+tables+"t/import?key=n", "n\n3\n").is(http.StatusUnprocessableEntity, "its declaration decides")
		a.call("clerk", "POST "+tables+"t/records", `{"values":{"n":1e400}}`).is(http.StatusUnprocessableEntity, "body.values.n", "1e400")
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))
	})
}

// runInBackground keeps the runner going, and returns once it takes detached work.
func (a *api) runInBackground() (stop func()) {
	ctx, cancel := context.WithCancel(a.t.Context())
	var running sync.WaitGroup
	running.Go(func() { a.config.Runner.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	a.t.Cleanup(stop)
	// Only a runner that is going lets work leave its caller's context.
	for going := false; !going; time.Sleep(time.Millisecond) {
		require.NoError(a.t, a.config.Runner.Detach(ctx, func(own context.Context, _ func()) error {
			going = own != ctx
			return nil
		}))
	}
	return stop
}

func (a *api) await(run catalog.Run, user string) catalog.Run {
	for ; !run.State.Ended(); time.Sleep(10 * time.Millisecond) {
		run = as[catalog.Run](a.call(user, "GET "+space+"/runs/"+run.ID, "").is(http.StatusOK))
	}
	return run
}

func TestAnImportThatIsStartedCanBeWatchedAndCancelled(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		start := func(table, content string) catalog.Run {
			return as[catalog.Run](a.call("member", "POST "+tables+table+"/imports", content).is(http.StatusAccepted))
		}
		require.Equal(t, catalog.Succeeded, start("t", "n\n1\n").State, "with no runner, it ends before the reply")

		stop := a.runInBackground()
		require.EqualValues(t, 2, a.await(start("t", "n\n1\n2\n"), "member").Rows)

		failed := a.await(start("never", "n\n1,2\n"), "member")
		require.Contains(t, failed.Error, "line 2: has 2 fields")
		a.call("colleague", "GET "+space+"/runs/"+failed.ID, "").is(http.StatusNotFound)
		a.call("member", "GET "+tables+"never", "").is(http.StatusNotFound)

		// It unpacks to far more than can be loaded before the next call.
		var long strings.Builder
		zipper := gzip.NewWriter(&long)
		_, err := zipper.Write([]byte(strings.Repeat("1\n", 100_000)))
		require.NoError(t, errors.Join(err, zipper.Close()))
		run := start("t", strings.Repeat(long.String(), 50))
		require.Equal(t, catalog.Running, run.State)
		a.call("member", "POST "+space+"/runs/"+run.ID+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)

		run = start("t", strings.Repeat(long.String(), 50))
		stop()
		a.call("member", "GET "+space+"/runs/"+run.ID, "").is(http.StatusOK, `"state":"canceled"`)
		require.Equal(t, []string{"1", "2"}, a.QueryText("SELECT n FROM t ORDER BY n"))

		a.Clock.Advance(25 * time.Hour)
		a.call("admin", "POST /v1/sweep", "").is(http.StatusOK)
		a.call("member", "GET "+space+"/runs/"+failed.ID, "").is(http.StatusNotFound)
	})
}

func TestDetachedWorkThatPanicsFailsItsRunAlone(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		runner := a.config.Runner
		require.ErrorContains(t, runner.Detach(t.Context(), func(context.Context, func()) error { panic("early") }), "the log says where")

		var run catalog.Run
		require.NoError(t, runner.Detach(t.Context(), func(ctx context.Context, detach func()) error {
			_, err := a.config.Catalog.Load(ctx, access.Principal{ID: "admin", Admin: true}, catalog.Ref{Space: "default", Name: "t"},
				warehouse.NewReader(warehouse.Schema{{Name: "n", Type: warehouse.Type{Kind: warehouse.Integer}}},
					func() (warehouse.Row, error) { panic("late") }, func() error { return nil }),
				catalog.LoadOptions{Started: func(started catalog.Run) { run = started; detach() }})
			return err
		}))
		require.Equal(t, catalog.Failed, a.await(run, "admin").State)
		a.call("admin", "POST "+tables+"t/import", "n\n1\n").is(http.StatusOK, `"rows":1`)
	})
}

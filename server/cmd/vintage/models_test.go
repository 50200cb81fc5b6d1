package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

// publishedAnswers returns the rows of each query in a folder's expected.json, as JSON.
func publishedAnswers(t *testing.T, folder string) (answers []string) {
	data, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	require.NoError(t, err)
	var expected struct {
		Queries []struct{ Rows json.RawMessage }
	}
	require.NoError(t, json.Unmarshal(data, &expected))
	for _, q := range expected.Queries {
		answers = append(answers, string(q.Rows))
	}
	return answers
}

// rowsAsJSON writes a query's rows, whose text holds no comma, as expected.json does.
func rowsAsJSON(sh *shell, sql string) string {
	var rows []string
	for _, line := range sh.csv(sql) {
		cells := strings.Split(line, ",")
		for i, cell := range cells {
			if cell == "" {
				cells[i] = "null"
			} else if !json.Valid([]byte(cell)) {
				cells[i] = fmt.Sprintf("%q", cell)
			}
		}
		rows = append(rows, "["+strings.Join(cells, ",")+"]")
	}
	return "[" + strings.Join(rows, ",") + "]"
}

const jaffleModels = `
models:
  - {name: a0, sources: [{table: raw_payments}], columns: [{name: amount, aggregate: sum}]}
  - name: a1
    sources: [{table: raw_payments}]
    columns: [{name: payment_method, key: true}, {name: n, aggregate: count}, {name: amount, aggregate: sum}]
  - name: a2
    sources:
      - {alias: c, table: raw_customers}
      - {alias: o, table: raw_orders, parent: c, join: left, condition: o.user_id = c.id}
      - {alias: p, table: raw_payments, parent: o, join: left, condition: p.order_id = o.id}
    columns: [{name: id, expr: c.id, key: true}, {name: n, expr: o.id, aggregate: count_distinct}, {name: amount, aggregate: sum}]
`

const gtfsModels = `
models:
  - name: a0
    sources:
      - {alias: r, table: routes}
      - {alias: t, table: trips, parent: r, join: inner, condition: t.route_id = r.route_id}
      - {alias: st, table: stop_times, parent: t, join: inner, condition: st.trip_id = t.trip_id}
      - {alias: s, table: stops, parent: st, join: inner, condition: s.stop_id = st.stop_id}
    columns: [{name: route, expr: r.route_id, key: true}, {name: n, aggregate: count}, {name: stops, expr: s.stop_id, aggregate: count_distinct}]
`

const chinookModels = `
models:
  - {name: a0, sources: [{table: invoice}], columns: [{name: total, aggregate: sum}]}
  - name: a1
    sources:
      - {alias: l, table: invoiceline}
      - {alias: t, table: track, parent: l, join: inner, condition: t.trackid = l.trackid}
      - {alias: g, table: genre, parent: t, join: inner, condition: g.genreid = t.genreid}
    columns: [{name: genre, expr: g.name}, {name: revenue, expr: l.unitprice * l.quantity, aggregate: sum}]
  - name: a2
    sources: [{table: artist}, {table: album, parent: artist, join: left, condition: album.artistid = artist.artistid}]
    columns: [{name: n, aggregate: count}]
    filters: [albumid IS NULL]
  - name: a3
    sources: [{alias: e, table: employee}, {alias: m, table: employee, parent: e, join: left, condition: m.employeeid = e.reportsto}]
    columns: [{name: id, expr: e.employeeid, key: true}, {name: manager, expr: m.lastname}]
  - name: a4
    sources: [{alias: i, table: invoice}, {alias: l, table: invoiceline, parent: i, join: inner, condition: l.invoiceid = i.invoiceid}]
    columns: [{name: total, aggregate: sum, repeats: true}]
`

func TestModelsGiveThePublishedAnswers(t *testing.T) {
	t.Parallel()
	for _, set := range []struct {
		folder, files, models string
		orders                []string
	}{
		{"jaffle_shop", "raw_customers.csv raw_orders.csv raw_payments.csv", jaffleModels, []string{"1", "1", "1"}},
		{"gtfs", "routes.txt trips.txt stop_times.txt stops.txt", gtfsModels, []string{"1"}},
		{"chinook", "Invoice.csv InvoiceLine.csv Track.csv Genre.csv Artist.csv Album.csv Employee.csv", chinookModels, []string{"1", "2 DESC, 1", "1", "1", "1"}},
	} {
		t.Run(set.folder, func(t *testing.T) {
			folder := enginetest.Shared(t, "data/"+set.folder)
			enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
				sh := newShell(t, pairingFlags(t, p)...)
				for file := range strings.FieldsSeq(set.files) {
					sh.ok("import", strings.TrimSuffix(file, filepath.Ext(file)), filepath.Join(folder, file))
				}
				sh.ok("apply", sh.file("models.yaml", set.models))
				sh.ok("build")
				answers := publishedAnswers(t, folder)
				require.Len(t, answers, len(set.orders))
				for i, want := range answers {
					require.JSONEq(t, want, rowsAsJSON(sh, fmt.Sprintf("SELECT * FROM a%d ORDER BY %s", i, set.orders[i])))
				}
				if strict := strings.Replace(set.models, ", repeats: true", "", 1); strict != set.models {
					sh.ok("apply", sh.file("models.yaml", strict))
					got := sh.run("build")
					require.Equal(t, 1, got.status)
					require.Contains(t, got.out+got.err, "the inner join of invoiceline as l to invoice as i")
				}
			})
		})
	}
}

// incidentsDatabase makes a PostgreSQL database that holds public.incidents, and returns its URL.
func incidentsDatabase(t *testing.T) string {
	address, name := enginetest.ServerURL(t, "VINTAGE_TEST_POSTGRES"), enginetest.PrivateName()
	execute := func(url, sql string) {
		db, err := catalogdb.Postgres(url)
		require.NoError(t, err)
		defer db.Close()
		_, err = db.ExecContext(context.WithoutCancel(t.Context()), sql)
		require.NoError(t, err)
	}
	server := address.String()
	execute(server, "CREATE DATABASE "+name)
	t.Cleanup(func() { execute(server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = "/" + name
	execute(address.String(), `CREATE TABLE incidents (id bigint PRIMARY KEY, stop_id text, minutes integer);
		INSERT INTO incidents VALUES (1, 'AMV', 12), (2, 'AMV', 12), (3, 'EMSI', 4), (4, 'EMSI', 30)`)
	return address.String()
}

func TestOneModelMixesALiveTableAFileAndRecords(t *testing.T) {
	definitions, stops := enginetest.Shared(t, "examples/transit.yaml"), enginetest.Shared(t, "data/gtfs/stops.txt")
	t.Setenv("OPS_DB_URL", incidentsDatabase(t))
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		sh := newShell(t, pairingFlags(t, p)...)
		sh.ok("import", "stops", stops)
		sh.ok("apply", definitions)
		require.Equal(t, []string{"EMSI,30", "AMV,12", "AMV,12"}, sh.csv("SELECT * FROM long_incidents"))

		sh.ok("import", "stop_amenities", sh.file("amenities.csv", "stop_id,step_free\nAMV,true\n"), "--group", "ops")
		sh.ok("build")
		require.Equal(t, []string{"AMV,true,24", "EMSI,,34"}, sh.csv("SELECT * FROM delay_by_stop WHERE minutes > 0 ORDER BY stop_id"))
		require.Equal(t, []string{"9"}, sh.csv("SELECT count(*) FROM delay_by_stop"))
		require.Equal(t, []string{"AMV,2", "EMSI,2"}, sh.csv("SELECT stop_id, incidents FROM incident_counts ORDER BY stop_id"))
		sh.ok("release", "stop_quality")
	})
}

func TestACaptureIsDraftedLikeAnyDefinition(t *testing.T) {
	t.Setenv("OPS_DB_URL", incidentsDatabase(t))
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		sh := newShell(t, pairingFlags(t, p)...)
		sh.ok("apply", sh.file("ops.yaml", `connections: [{name: ops, kind: postgres, url: "${OPS_DB_URL}", spaces: [default], expose: [{table: public.incidents}]}]`))
		token := strings.TrimSpace(sh.ok("user", "add", "ada", "--admin"))
		space := sh.serve() + "/v1/spaces/default"
		send := func(method, path, body string, status int) string {
			request, err := http.NewRequestWithContext(t.Context(), method, space+path, strings.NewReader(body))
			require.NoError(t, err)
			request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			reply, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.Equal(t, status, response.StatusCode, string(reply))
			return string(reply)
		}
		var draft struct{ ID string }
		require.NoError(t, json.Unmarshal([]byte(send("POST", "/drafts",
			`{"origin":"captured","body":{"name":"worst","connection":"ops","query":"SELECT max(minutes) AS minutes FROM public.incidents"}}`, 201)), &draft))
		path := "/drafts/" + draft.ID
		send("POST", path+"/save?dry_run=true", "", 200)
		require.Contains(t, send("POST", path+"/preview", "", 200), `{"minutes":30}`)
		send("GET", "/tables/worst", "", 404)
		require.Contains(t, send("POST", path+"/save", "", 200), `"revision":1`)
		send("GET", path+"/preview", "", 404)
	})
}

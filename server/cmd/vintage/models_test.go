package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/enginetest"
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

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

const shopDefinitions = `
alerts: [{name: ops, url: '%s', secret: whsec_c2lnbiB3aXRoIHRoaXMsIHBsZWFzZSwgdGhhbmtz}]
connections:
  - name: shop
    kind: postgres
    url: '%s'
    spaces: [default]
    expose:
      - {table: %[3]s.orders, as: orders}
      - {table: %[3]s.returns, as: returns}
captures:
  - {name: all_orders, connection: shop, schedule: '* * * * *', query: SELECT n FROM %[3]s.orders}
  - {name: order_log, connection: shop, mode: append, cursor: n, schedule: '* * * * *', query: SELECT n FROM %[3]s.orders}
models: [{name: all_returns, schedule: '* * * * *', sources: [{table: returns}], columns: [{name: n, key: true}]}]
derived: [{name: order_count, schedule: inputs, sql: SELECT count(*) AS copies FROM all_orders}]
`

// shopTables are those that read the source.
var shopTables = []string{"all_orders", "order_log", "all_returns"}

// shop is a source that comes and goes, with the webhook that is told of it.
type shop struct {
	*soak
	db, catalog *bun.DB
	line        *proxy.Proxy
	rows        int
	outages     []outage

	mu sync.Mutex
	// told has each message once, in the order of arrival, and repeats counts those that came again with the same id.
	told    []catalog.AlertMessage
	ids     []string
	repeats int
}

type outage struct{ began, ended time.Time }

func (s *soak) openShop() *shop {
	t, address := s.t, enginetest.PostgresURL(s.t)
	p := &shop{soak: s, line: proxy.New(t, address)}
	var err error
	p.db, err = catalogdb.Postgres(address)
	require.NoError(t, err)
	p.catalog, err = openDatabase(s.stores)
	require.NoError(t, err)
	hook := httptest.NewServer(p)
	t.Cleanup(func() {
		hook.Close()
		require.NoError(t, errors.Join(p.db.Close(), p.catalog.Close()))
	})
	var schema string
	_, err = p.db.ExecContext(t.Context(), "CREATE TABLE orders (n bigint PRIMARY KEY); CREATE TABLE returns (n bigint PRIMARY KEY)")
	require.NoError(t, errors.Join(err, p.db.NewRaw("SELECT current_schema()").Scan(t.Context(), &schema), p.sell()))
	s.ok("apply", s.file("source.yaml", fmt.Sprintf(shopDefinitions, hook.URL, p.line.URL, schema)))
	s.ok(slices.Concat([]string{"build", "order_count"}, shopTables)...)
	return p
}

func (p *shop) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var message catalog.AlertMessage
	if json.NewDecoder(r.Body).Decode(&message) != nil {
		return // Its sender was killed.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if id := r.Header.Get("Webhook-Id"); slices.Contains(p.ids, id) {
		p.repeats++
	} else {
		p.told, p.ids = append(p.told, message), append(p.ids, id)
	}
}

func (p *shop) sell() error {
	p.rows++
	_, err := p.db.ExecContext(p.t.Context(), "INSERT INTO orders VALUES (?0); INSERT INTO returns VALUES (?0)", p.rows)
	return err
}

// buildUntil adds a row to the source and builds its tables, until each of them fails to reach it, or each succeeds.
func (p *shop) buildUntil(ctx context.Context, down bool) {
	for deadline := time.Now().Add(2 * time.Minute); pause(ctx, 200*time.Millisecond); {
		var reply struct{ Runs []catalog.Run }
		p.try(func(c *caller) error {
			c.keep(p.sell())
			reply = ask[struct{ Runs []catalog.Run }](c, http.MethodPost, "build?wait=true", buildCommand{Tables: shopTables})
			return c.err
		})
		differs := func(run catalog.Run) bool {
			return down && !strings.Contains(run.Error, "connection shop") || !down && run.State != catalog.Succeeded
		}
		if len(reply.Runs) == len(shopTables) && !slices.ContainsFunc(reply.Runs, differs) {
			return
		}
		if time.Now().After(deadline) {
			p.stop(fmt.Errorf("with the source down: %t, the runs were %+v", down, reply.Runs))
		}
	}
}

// comeAndGo cuts the source off again and again while the work goes on. It sees each outage through, unless something fails.
func (p *shop) comeAndGo(working, failing context.Context) {
	for pause(working, 5*time.Second+rand.N(20*time.Second)) {
		began := time.Now()
		p.line.Cut()
		p.buildUntil(failing, true)
		pause(working, rand.N(20*time.Second))
		p.buildUntil(failing, true)
		p.outages = append(p.outages, outage{began, time.Now()})
		p.line.Restore()
		p.buildUntil(failing, false)
	}
}

func (p *shop) count(sql string) (n int) {
	assert.NoError(p.t, p.catalog.NewRaw("SELECT count(*) FROM "+sql).Scan(p.t.Context(), &n))
	return n
}

// check requires that the source's rows have all arrived, and that each outage was told once and then ended.
func (p *shop) check() {
	t, server := p.t, p.remote(p.servers[0].Load().address, p.token)
	p.buildUntil(t.Context(), false)
	for _, table := range shopTables {
		require.Equal(t, []string{fmt.Sprintf("%d,%[1]d", p.rows)}, server.csv("SELECT count(*) AS copies, max(n) AS last FROM "+table), table)
	}
	followed := func() bool {
		return server.run("query", "SELECT copies FROM order_count", "--format", "csv").out == fmt.Sprintln("copies\n"+strconv.Itoa(p.rows))
	}
	require.Eventually(t, followed, 2*time.Minute, time.Second, "a table follows its inputs")
	require.Zero(t, p.count(`(SELECT 1 FROM vintage_runs WHERE cause = 'schedule'
		GROUP BY table_id, created_at / 60000000 HAVING count(*) > 1) AS twice`), "one server takes each time of a schedule")
	require.Eventually(t, func() bool { return p.count("vintage_alert_messages") == 0 }, 2*time.Minute, time.Second)

	p.mu.Lock()
	defer p.mu.Unlock()
	times, unwell := make([]int, len(p.outages)), map[string]bool{}
	for _, m := range p.told {
		during := slices.IndexFunc(p.outages, func(o outage) bool { return m.Timestamp.After(o.began) && m.Timestamp.Before(o.ended) })
		switch {
		case m.Type == "release.created":
			continue
		case m.Type == "table.recovered":
			require.True(t, unwell[m.Data.Table], "only what was told recovers: %v", m)
		case strings.Contains(m.Text, "cannot be reached"):
			require.GreaterOrEqual(t, during, 0, "there was no outage: %v", m)
			times[during]++
		case during >= 0:
			var cause string
			require.NoError(t, p.catalog.NewRaw("SELECT error FROM vintage_runs WHERE id = ?", m.Data.Run).Scan(t.Context(), &cause), m)
			require.Regexp(t, passing, cause, "only a kill is told beside an outage")
		}
		unwell[m.Data.Table] = m.Type != "table.recovered"
	}
	require.Equal(t, slices.Repeat([]int{1}, len(p.outages)), times, "how often each outage was told")
	for _, table := range shopTables {
		require.False(t, unwell[table], "the recovery of %s was told", table)
		// No run may be going when the stores are inspected.
		require.True(t, p.try(func(c *caller) error {
			c.post("tables/"+table+"/disable", nil)
			return c.err
		}))
	}
}

func (p *shop) logFigures() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.t.Logf("%d runs, of which %d were scheduled and %d interrupted; %d outages failed %d runs, and each was told once",
		p.count("vintage_runs"), p.count("vintage_runs WHERE cause IN ('schedule', 'inputs')"),
		p.count("vintage_runs WHERE state = 'failed' AND outage = ''"), len(p.outages), p.count("vintage_runs WHERE outage <> ''"))
	p.t.Logf("%d messages, of which %d came again with the same id", len(p.told), p.repeats)
}

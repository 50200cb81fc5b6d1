package pgwire_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server"
)

const endless = "SELECT sum(i % 7) FROM generate_series(1, 100000000000000) AS i"

// get calls the API, which shares the door's gate.
func (d *door) get(path, token string) (status int, body string) {
	request, reply := httptest.NewRequestWithContext(d.t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.RemoteAddr = "127.0.0.1:1"
	request.Header.Set("Authorization", "Bearer "+token)
	must(server.New(d.config))(d.t).ServeHTTP(reply, request)
	return reply.Code, reply.Body.String()
}

func limited(limits server.Limits) func(*door) {
	return func(d *door) { d.config.Gate = server.NewGate(limits, d.config.Logger) }
}

// awaitQueries waits until that many are in progress, beside the request that asks.
func (d *door) awaitQueries(want int) {
	d.t.Helper()
	require.Eventually(d.t, func() bool {
		_, metrics := d.get("/metrics", d.tokens["admin"].Secret)
		return strings.Contains(metrics, fmt.Sprintf("vintage_requests_active %d\n", want+1))
	}, time.Minute, 5*time.Millisecond)
}

// snapshots counts the holds on the table unread, which only a snapshot takes.
func (d *door) snapshots() (count int) {
	const sql = "SELECT count(*) FROM vintage_holds JOIN vintage_tables AS t ON t.id = table_id WHERE t.name = 'unread'"
	require.NoError(d.t, d.Config.DB.QueryRowContext(d.t.Context(), sql).Scan(&count))
	return count
}

func (d *door) refuses(url, code string) {
	d.t.Helper()
	_, err := pgx.Connect(d.t.Context(), url)
	requireCode(d.t, code, err)
}

func TestAQueryStopsWhenItIsCancelledOrItsClientLeaves(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		d := newDoor(t, p, limited(server.Limits{}))
		c, failed := d.connect("member"), make(chan error)
		start := func() {
			go func() { _, err := c.try(endless); failed <- err }()
			d.awaitQueries(1)
		}
		start()
		require.NoError(t, c.PgConn().CancelRequest(t.Context()))
		requireCode(t, "57014", <-failed)
		c.fails("SET LOCAL statement_timeout = 50; "+endless, "57014")
		c.gives("SELECT 1", "1")
		start()
		require.NoError(t, c.PgConn().Conn().Close())
		require.Error(t, <-failed)
		d.awaitQueries(0)

		c = d.connect("member")
		start()
		d.stop()
		require.Error(t, <-failed)
		d.awaitQueries(0)
	})
}

func TestARepeatableReadSeesOneSetOfVersions(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		d := newDoor(t, p, nil)
		d.loadSample()
		d.LoadText("unread", "n integer")
		d.LoadText("a", "n integer", "1")
		d.LoadText("b", "n integer", "1")
		c, other := d.connect("colleague"), d.connect("colleague")
		c.gives("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT n FROM a", "1")
		other.gives("BEGIN; SELECT n FROM a", "1")
		require.Equal(t, 1, d.snapshots())
		d.LoadText("b", "n decimal(38,1)", "2.0")
		d.LoadText("later", "n integer", "2")
		c.gives("SELECT n FROM b", "1")
		other.gives("SELECT n FROM b", "2.0")
		c.fails("SAVEPOINT s; SELECT * FROM later", "40001")
		c.fails("ROLLBACK TO s; SELECT * FROM towns", "0A000")
		must(d.Restrict(t.Context(), d.Admin, catalog.Ref{Name: "a"}, true))(t)
		c.fails("ROLLBACK TO s; SELECT n FROM a", "42P01")
		c.gives("COMMIT; SELECT n FROM b", "2.0")
		require.Zero(t, d.snapshots())
	})
}

func TestRevokingEndsAccessOnAnOpenConnection(t *testing.T) {
	t.Parallel()
	d, ctx := newDoor(t, enginetest.Pairing{}, nil), t.Context()
	d.LoadText("t", "n integer", "1", "2")
	c := d.connect("colleague")
	var count int
	require.NoError(t, c.QueryRow(ctx, "SELECT count(*) FROM t").Scan(&count))
	c.gives("DECLARE c CURSOR WITH HOLD FOR SELECT * FROM t ORDER BY n; FETCH c", "1")
	must(d.Revoke(ctx, d.Member, catalog.KindTable, catalog.Ref{Name: "t"}, access.Grant{Space: true}))(t)
	c.fails("FETCH c", "42P01")
	c.fails("FETCH c", "42P01")
	requireCode(t, "42P01", c.QueryRow(ctx, "SELECT count(*) FROM t").Scan(&count))
	c.gives("SELECT count(*) FROM information_schema.columns", "0")

	require.NoError(t, d.config.Accounts.RevokeToken(ctx, d.Admin, "colleague", d.tokens["colleague"].ID))
	c.fails("SELECT 1", "28P01")
	require.True(t, c.IsClosed())
}

func TestATableWhoseRowsAreRefusedHasNoPrivilege(t *testing.T) {
	t.Parallel()
	d, ctx := newDoor(t, enginetest.Pairing{}, nil), t.Context()
	must(model.Open(ctx, d.Catalog))(t)
	d.LoadText("open", "n integer", "1")
	d.LoadText("pay", "n integer", "1")
	for _, kind := range []model.Definition{
		model.View{Name: "shown", Sources: []model.Source{{Table: "pay"}}, Columns: []model.Column{{Name: "n"}}},
		model.Derived{Name: "copied", SQL: "SELECT n FROM pay"},
	} {
		must(d.Save(ctx, d.Member, "", must(kind.Definition())(t), catalog.SaveOptions{}))(t)
	}
	must(runner.New(d.Catalog, runner.Config{}).Build(ctx, d.Member, runner.Request{Tables: []string{"copied"}}))(t)
	must(d.Restrict(ctx, d.Member, catalog.Ref{Name: "pay"}, true))(t)
	// This is how Metabase asks.
	const granted = `SELECT tablename, has_any_column_privilege(current_user, '"' || replace(schemaname, '"', '""') || '"."' ||
		replace(tablename, '"', '""') || '"', 'select'), has_table_privilege('admin', tablename, 'select')
		FROM pg_tables WHERE schemaname = 'public' AND has_schema_privilege(current_user, schemaname, 'usage') ORDER BY 1`
	c := d.connect("colleague")
	c.gives(granted, "copied|f|NULL", "open|t|NULL", "shown|f|NULL")
	c.gives("SELECT table_name FROM information_schema.table_privileges", "open")
	d.connect("member").gives(granted, "copied|t|NULL", "open|t|NULL", "pay|t|NULL", "shown|t|NULL")
}

func TestSigningInSharesTheAPIsThrottle(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, limited(server.Limits{FailedSignIns: 2}))
	must(d.CreateSpace(t.Context(), d.Admin, "other"))(t)
	for _, database := range []string{"other", "missing", "default.shop.r1", "default.shop"} {
		d.refuses(d.url("member", database), "3D000")
	}
	d.refuses(strings.Replace(d.url("member", "default"), "member:", "admin:", 1)+"?sslmode=disable", "28P01")
	status, _ := d.get("/v1/spaces", "wrong")
	require.Equal(t, http.StatusUnauthorized, status)
	d.refuses(d.url("colleague", "default"), "53000")
	status, _ = d.get("/v1/spaces", "wrong")
	require.Equal(t, http.StatusTooManyRequests, status)
	d.connect("member").gives("SELECT datname FROM pg_database", "default")
}

type syncedLog struct {
	sync.Mutex
	strings.Builder
}

func (l *syncedLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Builder.Write(line)
}

func TestQueriesShareTheAPIsLimitsLogAndMetrics(t *testing.T) {
	t.Parallel()
	log := &syncedLog{}
	d := newDoor(t, enginetest.Pairing{}, func(d *door) {
		d.config.Gate = server.NewGate(server.Limits{Queries: 1, QueueTime: time.Millisecond, Rows: 2}, slog.New(slog.NewTextHandler(log, nil)))
		d.options.Connections = 2
	})
	d.LoadText("t", "n integer", "1", "2", "3")
	c, other, token := d.connect("member"), d.connect("member"), d.tokens["member"].Secret
	d.refuses(d.url("member", "default"), "53300")
	c.fails("SELECT * FROM t", "54000")
	c.gives("BEGIN; DECLARE c CURSOR FOR SELECT 'hush' FROM t LIMIT 2")
	other.fails("SELECT 1", "53000")
	status, _ := d.get("/v1/spaces/default/tables/t/rows", token)
	require.Equal(t, http.StatusTooManyRequests, status)
	c.gives("COMMIT")
	other.gives("SELECT 1", "1")

	_, metrics := d.get("/metrics", token)
	for _, count := range []string{`status="200"} 2`, `status="413"} 1`, `status="429"} 1`} {
		require.Contains(t, metrics, `vintage_requests_total{operation="pg-query",`+count)
	}
	d.stop()
	require.Regexp(t, `operation=pg-query method=SQL path=default status=200 duration=\S+ user=member client=127`, log.String())
	require.NotRegexp(t, "hush|"+token, log.String())
}

func TestOneUsersCursorsLeaveSlotsForOthers(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, func(d *door) { d.config.Limits = server.Limits{Queries: 4, QueueTime: time.Millisecond} })
	const hold = "BEGIN; DECLARE c CURSOR FOR SELECT 1"
	first, waiting := d.connect("member"), d.connect("member")
	first.gives(hold)
	d.connect("member").gives(hold)
	waiting.fails("SELECT 1", "53000")
	d.connect("colleague").gives("SELECT 1", "1")
	first.gives("COMMIT")
	waiting.gives("SELECT 1", "1")
}

func TestOnlyAConnectionThatHoldsSomethingIsClosedWhenIdle(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, func(d *door) {
		d.config.Limits.StallTime, d.options.SnapshotIdleTime = 500*time.Millisecond, time.Millisecond
	})
	d.LoadText("unread", "n integer")
	idle := d.connect("member")
	idle.gives("BEGIN; SELECT 1", "1")
	for _, sql := range []string{"BEGIN; DECLARE c CURSOR FOR SELECT 1", "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1 WHERE false"} {
		c := d.connect("member")
		c.gives(sql)
		requireCode(t, "25P03", c.PgConn().WaitForNotification(t.Context()))
		require.Zero(t, d.snapshots())
	}
	idle.gives("SELECT 2", "2")
}

// public stands in for a listener on an address other than loopback.
type public struct{ net.Listener }

type publicConn struct{ net.Conn }

func (l public) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return publicConn{conn}, err
}

func (publicConn) LocalAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestNoPasswordIsTakenInTheClearBeyondLoopback(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil)
	web.Close()
	d := newDoor(t, enginetest.Pairing{}, nil)
	d.options.TLS = &tls.Config{Certificates: web.TLS.Certificates}
	d.serve(public{listen(t)})
	d.refuses(d.url("member", "default")+"?sslmode=disable", "28000")
	secure := connect(t, d.url("member", "default")+"?sslmode=require")
	secure.gives("SELECT 1", "1")
	secure.gives("SELECT 2", "2")
	d.options.TLS, d.options.BehindProxy = nil, true
	d.serve(public{listen(t)})
	d.connect("member").gives("SELECT 1", "1")

	stranger := must(new(net.Dialer).DialContext(t.Context(), "tcp", d.address))(t)
	defer stranger.Close()
	must(io.WriteString(stranger, "GET / HTTP/1.1\r\n\r\n"))(t)
	require.Contains(t, string(must(io.ReadAll(stranger))(t)), "08P01")
}

func TestAHostBringsItsOwnSignInAndNeedsNoSystemEngine(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, func(d *door) {
		d.options.SystemEngine = nil
		d.options.Authenticate = func(_ context.Context, user, password string) (access.Principal, error) {
			if user == "app" && password == "sesame" {
				return d.Member, nil
			}
			return access.Principal{}, nil
		}
	})
	d.LoadText("t", "n integer", "1")
	d.refuses(d.url("member", "default"), "28P01")
	c := connect(t, "postgres://app:sesame@"+d.address+"/default")
	c.gives("SELECT n, version() FROM t", "1|PostgreSQL 15.0 (Vintage)")
	c.fails("SELECT * FROM pg_class", "0A000")
}

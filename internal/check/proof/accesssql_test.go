package proof

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/pgwire"
)

// sqlDoor is PostgreSQL's protocol. Connections stay open for the whole walk, so each must follow every change of access.
type sqlDoor struct {
	address string
	open    map[string]*pgconn.PgConn
}

func newSQLDoor(a *api) *sqlDoor {
	s := must(pgwire.New(server.Config{Catalog: a.Catalog, Releases: a.releases}, pgwire.Options{
		SystemEngine: enginetest.Warehouse(a.t, false),
		Authenticate: func(ctx context.Context, user, _ string) (access.Principal, error) {
			return a.Config.Directory.Principal(ctx, user)
		},
	}))(a.t)
	listener := must(new(net.ListenConfig).Listen(a.ctx, "tcp", "127.0.0.1:0"))(a.t)
	d := &sqlDoor{listener.Addr().String(), map[string]*pgconn.PgConn{}}
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(a.t, s.Serve(a.t.Context(), listener)) })
	a.t.Cleanup(func() {
		serving.Wait()
		for _, conn := range d.open {
			_ = conn.Close(context.WithoutCancel(a.ctx)) // The server has closed its end.
		}
	})
	return d
}

// overSQL returns all the values that a simple query gives someone, and its error's text.
func (w *walk) overSQL(p *person, database, sql string) (shown string) {
	w.requests++
	address := (&url.URL{Scheme: "postgres", User: url.User(p.name), Host: w.sql.address, Path: "/" + database}).String()
	conn, err := w.sql.open[address], error(nil)
	if conn == nil || conn.IsClosed() {
		conn, err = pgconn.Connect(w.ctx, address+"?sslmode=disable")
	}
	if err == nil {
		w.sql.open[address] = conn
		var results []*pgconn.Result
		results, err = conn.Exec(w.ctx, sql).ReadAll()
		for _, result := range results {
			shown += fmt.Sprintf("%s", result.Rows)
		}
		_ = conn.Exec(w.ctx, "ROLLBACK").Close() // A connection that has ended is made again.
	}
	if failure, told := errors.AsType[*pgconn.PgError](err); told && failure.Code != "XX000" {
		return shown + failure.Message
	}
	require.NoError(w.t, err, "%s as %q\n%s", sql, p.name, w.story())
	return shown
}

func (w *walk) readOverSQL(p *person, database string, t *table) {
	sql := fmt.Sprintf(oneOf(w,
		"SELECT * FROM %s", "SELECT w FROM public.%s", "SELECT v::float FROM %s",
		"BEGIN ISOLATION LEVEL REPEATABLE READ; DECLARE c CURSOR FOR TABLE %s; FETCH ALL FROM c"), t.name)
	shown := w.overSQL(p, database, sql)
	seen := sighting{p, sql + " in the database " + database, reply{body: []byte(shown)}, marked.FindAllString(shown, -1)}
	w.unjudged = append(w.unjudged, seen)
}

// rowCountOverSQL is [rowCount] for the count in pg_class.
func rowCountOverSQL(w *walk, p *person, t *table) {
	sql := "SELECT 'counted' FROM pg_class WHERE reltuples >= 0 AND relname = '" + t.name + "'"
	if w.overSQL(p, "default", sql) != "[[counted]]" {
		return
	}
	counted := sighting{who: p, request: sql}
	for _, v := range w.countedFor(p, t) {
		counted.texts = append(counted.texts, v.last().text)
	}
	w.unjudged = append(w.unjudged, counted)
}

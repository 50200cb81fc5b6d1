package main

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

// pooledDatabase returns PgBouncer's URL for a new database, which has a source's table and a schema for the catalog.
func pooledDatabase(t *testing.T) string {
	pooled, direct := enginetest.ServerURL(t, "VINTAGE_TEST_PGBOUNCER"), enginetest.ServerURL(t, "VINTAGE_TEST_POSTGRES")
	admin, err := catalogdb.Postgres(direct.String())
	require.NoError(t, err)
	name := enginetest.PrivateName()
	t.Cleanup(func() {
		_, err := admin.ExecContext(context.WithoutCancel(t.Context()), "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
		require.NoError(t, err)
		require.NoError(t, admin.Close())
	})
	for _, sql := range []string{"CREATE DATABASE " + name, "ALTER ROLE CURRENT_USER IN DATABASE " + name + " SET search_path = own"} {
		_, err = admin.ExecContext(t.Context(), sql)
		require.NoError(t, err)
	}
	pooled.Path = "/" + name
	db, err := catalogdb.Postgres(pooled.String())
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE SCHEMA own; CREATE TABLE public.sales AS SELECT n FROM generate_series(1, 100) AS n")
	require.NoError(t, err)
	return pooled.String()
}

func TestARestoresReservationHoldsThroughPgBouncer(t *testing.T) {
	opened, err := catalogdb.Postgres(pooledDatabase(t))
	require.NoError(t, err)
	defer opened.Close()
	db, err := store.New(opened)
	require.NoError(t, err)
	for range 2 {
		held, err := db.Reserve(t.Context(), func(err error) { assert.NoError(t, err) })
		require.NoError(t, err)
		_, err = db.Reserve(t.Context(), nil)
		held.Release()
		require.ErrorContains(t, err, "another restore")
	}
}

const pooledProject = `
groups: [{name: ops}]
connections: [{name: shop, kind: postgres, url: '%s', spaces: [default], expose: [{table: public.sales, as: sales}]}]
captures: [{name: captured, connection: shop, mode: append, cursor: n, query: "SELECT n FROM public.sales"}]
managed: [{name: notes, writers: [ops], columns: [{name: word, type: string, key: true}]}]
derived: [{name: total, sql: "SELECT sum(n) AS n FROM captured"}]
datasets: [{name: all, members: [total, notes]}]
`

func TestTheCatalogWorksThroughPgBouncer(t *testing.T) {
	t.Parallel()
	address := pooledDatabase(t)
	s := newShell(t, "--catalog", address, "--warehouse", enginetest.ClickHouseURL(t)+"?storage_policy=encrypted")
	// There are more of these than PgBouncer has connections to the server.
	together := func(command func(i int) []string) {
		var commands sync.WaitGroup
		for i := range 5 {
			args := command(i)
			commands.Go(func() {
				got := s.run(args...)
				assert.Zero(t, got.status, got.err)
			})
		}
		commands.Wait()
	}
	together(func(int) []string { return []string{"sweep"} }) // Each finds the database empty, and migrates it.

	s.ok("apply", s.file("project.yaml", fmt.Sprintf(pooledProject, address)))
	s.ok("build")
	together(func(i int) []string {
		return []string{"import", "notes", s.file(fmt.Sprint(i, ".csv"), fmt.Sprint("word\nw", i, "\n")), "--group", "ops"}
	})
	s.ok("promote", s.plan(s.file("more.yaml", `derived: [{name: twice, sql: "SELECT 2 * n AS n FROM total"}]`)).ID)
	s.ok("release", "all")
	key := newKeyFile(t)
	s.ok("rotate", "key", key)

	s = s.with("--key-file", key)
	token := s.ok("user", "add", "ann", "--admin")
	s = s.remote(s.serve(), token)
	const sums = "SELECT (SELECT sum(n) FROM sales) AS a, (SELECT count(*) FROM notes) AS b, n FROM twice"
	require.Equal(t, []string{"5050,5,10100"}, s.csv(sums))
	together(func(int) []string { return []string{"verify", "all@1"} })

	got := newShell(t, "--catalog", address+"&search_path=own").refused("sweep")
	require.Contains(t, got, "unsupported startup parameter: search_path")
}

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
)

func TestARestoreKeepsOthersOutUntilItIsKilled(t *testing.T) {
	t.Parallel()
	s := releasedShop(t)
	backup, want := s.backUp(), s.ok("verify", "shop@r1")
	for name, moment := range map[string]string{"among the rows": "INSERT INTO", "in the catalog": `INSERT INTO "vintage_versions"`} {
		t.Run(name, func(t *testing.T) {
			target := newStore(t, enginetest.Pairing{Postgres: strings.Contains(moment, "vintage_"), ClickHouse: true})
			flag, address := "--warehouse", target.stores.Warehouse
			if target.stores.Catalog != "" {
				flag, address = "--catalog", target.stores.Catalog
			}
			line := proxy.New(t, address)
			held := line.Hold(moment)
			restore := target.with(flag, line.URL).process("restore", backup)
			require.NoError(t, restore.Start())
			ended := make(chan error, 1)
			go func() { ended <- restore.Wait() }()
			select {
			case <-held:
			case err := <-ended:
				require.FailNow(t, "the restore ended by itself", err)
			}
			// The first is stuck, and alive.
			require.Contains(t, target.refused("restore", backup), "another restore into")
			if target.stores.Catalog != "" {
				for flag, address := range map[string]string{"--catalog": target.stores.Catalog, "--warehouse": target.stores.Warehouse} {
					require.Contains(t, newShell(t, flag, address).refused("restore", backup), "another restore into")
				}
			}
			require.NoError(t, restore.Process.Kill())
			<-ended
			line.Cut()

			for _, command := range [][]string{{"query", "SELECT 1"}, {"rewind"}} {
				require.Contains(t, target.refused(command...), "a restore has not finished")
			}
			left, err := os.ReadDir(target.stores.Data)
			require.NoError(t, err)
			require.Empty(t, left, "the copy of the catalog has gone")
			target.ok("restore", backup, "--dry-run")
			target.ok("restore", backup)
			require.Equal(t, want, target.ok("verify", "shop@r1"))
			require.DirExists(t, target.stores.Data)
		})
	}
}

func TestARestoreTouchesNoOtherStore(t *testing.T) {
	t.Parallel()
	original, copied := newStore(t, onServers), newStore(t, onServers)
	original.ok("import", "orders", original.file("orders.csv", "id\n1\n"))
	backup := original.backUp()
	require.Contains(t, copied.refused("backup", backup+"2"), "no store to back up")
	copied.ok("restore", backup)
	for _, s := range []pairedStore{original, copied} {
		require.Contains(t, newShell(t, "--catalog", s.stores.Catalog).refused("restore", backup), "already has a store")
		require.Contains(t, newShell(t, "--warehouse", s.stores.Warehouse).refused("restore", backup), "already has a store")
	}
	require.Contains(t, original.with("--warehouse", copied.stores.Warehouse).refused("sweep"), "Nothing was changed")
	require.Contains(t, copied.with("--warehouse", original.stores.Warehouse).refused("sweep"), "Nothing was changed")
	require.Contains(t, newShell(t, "--warehouse", original.stores.Warehouse+"_test").run("restore", backup).out, "choose another name")

	outer := newStore(t, enginetest.Pairing{ClickHouse: true})
	inner := outer.with("--data", filepath.Join(outer.dir, "inner"), "--warehouse", outer.stores.Warehouse+"_live")
	inner.ok("restore", backup)
	require.Contains(t, outer.run("restore", backup).out, "choose another name")
	outer.stores.Warehouse += "_live"
	for _, s := range []pairedStore{original, copied, outer} {
		require.Equal(t, "1", s.outside("count(*)", "orders"))
	}
}

func TestARestoredStoreSendsNoAlertUntilItIsResumed(t *testing.T) {
	t.Parallel()
	var messages atomic.Int32
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { messages.Add(1) }))
	defer hook.Close()
	s := releasedShop(t)
	alerts := s.file("alerts.yaml", `alerts: [{name: ops, url: "`+hook.URL+`", secret: whsec_c2lnbiB3aXRoIHRoaXMsIHBsZWFzZSwgdGhhbmtz}]`)
	s.ok("apply", alerts)
	laptop := newShell(t, "--secrets-key-file", filepath.Join(s.dir, "data", "secrets.key"))
	backup := filepath.Join(s.dir, "alerts.backup")
	require.Contains(t, s.run("backup", backup).err, "cp -p '"+filepath.Join(s.dir, "data", "secrets.key")+"'")
	require.Contains(t, laptop.ok("restore", backup), "paused: 1 alert.")
	laptop.ok("apply", alerts)
	laptop.ok("import", "orders", s.file("orders.csv", "id,item\n3,pie\n"))
	laptop.ok("release", "shop")
	require.Contains(t, laptop.ok("status"), "alert ops: paused")
	require.Zero(t, messages.Load())
	laptop.ok("alert", "resume", "ops")
	require.EqualValues(t, 1, messages.Load())
	require.NotContains(t, laptop.ok("alert", "list"), "paused")
}

func TestAHostsOwnTablesArriveOrAreNamed(t *testing.T) {
	t.Parallel()
	s := newStore(t, enginetest.Pairing{})
	s.ok("sweep")
	db, err := openDatabase(s.stores)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), "CREATE TABLE customers (name VARCHAR(20)); INSERT INTO customers VALUES ('Ada')")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	backup, folder := s.backUp(), newStore(t, enginetest.Pairing{ClickHouse: true})
	require.NotContains(t, folder.ok("restore", backup), "warning")
	require.Equal(t, []string{`["Ada"]`}, folder.catalogRows()["customers"])
	require.Contains(t, newStore(t, enginetest.Pairing{Postgres: true}).ok("restore", backup, "--dry-run"), "warning customers: ")
}

func TestADryRunFindsWhatOnlyTheCatalogHas(t *testing.T) {
	t.Parallel()
	s := newStore(t, enginetest.Pairing{})
	s.ok("apply", s.file("people.yaml",
		"groups: [{name: ops}]\nmanaged: [{name: people, writers: [ops], columns: [{name: born, type: date}]}]"))
	c := s.client()
	fetch(t, c, http.MethodPost, c.inSpace("tables", "people", "records"),
		json.RawMessage(`{"group":"ops","values":{"born":"1815-12-10"}}`))
	_, err := enginetest.Parts(c.instance.Catalog).Meta.DB.Exec(t.Context(), "UPDATE vintage_audit SET detail = 'a' || char(0)")
	require.NoError(t, err)
	require.NoError(t, c.close())
	target := newStore(t, onServers)
	got := target.run("restore", s.backUp(), "--dry-run")
	require.Equal(t, 1, got.status)
	require.Regexp(t, `cannot move default.people: column born of record \w+: 1815-12-10 is outside`, got.out)
	require.Contains(t, got.out, "vintage_audit: its column detail has a NUL")
	_, err = os.Stat(target.stores.Data)
	require.ErrorIs(t, err, os.ErrNotExist)
}

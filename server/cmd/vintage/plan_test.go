package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/proxy"
)

const paymentsProject = `
files:
  - {name: raw_orders, path: raw_orders.csv, key: [id]}
  - {name: raw_payments, path: raw_payments.csv, key: [id]}
models:
  - name: payments
    published: true
    sources:
      - {alias: p, table: raw_payments}
      - {alias: o, table: raw_orders, parent: p, join: inner, condition: o.id = p.order_id}
    columns:
      - {name: payment_id, expr: p.id, key: true}
      - {name: method, expr: p.payment_method}
      - {name: cents, expr: p.amount}
    filters: [p.amount >= 0]
    measures: [{name: revenue, expr: cents, aggregate: sum}]
rollups:
  - {name: by_method, model: payments, dimensions: [{name: method}], measures: [{name: revenue}]}
datasets: [{name: finance, members: [payments, by_method]}]
consumers: [{name: board_pack, tables: [by_method]}]
`

// planned is the part of a plan's JSON that scripts rely on.
type planned struct {
	ID     string
	Tables []struct {
		Table                   string
		Added, Removed, Changed int
		Totals                  []struct{ Name, Before, After string }
	}
}

func (s *shell) plan(args ...string) (p planned) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.ok(append([]string{"plan", "--format", "json"}, args...)...)), &p))
	return p
}

// Of jaffle_shop's 167,200 cents, 13 coupons make up 18,500.
func TestJaffleShopThroughAPlan(t *testing.T) {
	t.Parallel()
	data := enginetest.Shared(t, "data/jaffle_shop")
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		sh := newShell(t)
		if p.ClickHouse {
			sh = newShell(t, "--catalog", enginetest.PostgresURL(t), "--warehouse", enginetest.ClickHouseURL(t))
		}
		project := filepath.Join(sh.dir, "shop")
		require.NoError(t, os.CopyFS(project, os.DirFS(data)))
		require.NoError(t, os.Remove(filepath.Join(project, "expected.json")))
		sh.file("shop/shop.yaml", paymentsProject)
		sh.ok("apply", project)
		sh.ok("release", "finance", "--build", "--label", "with_coupons")
		revenue := func(flags ...string) string {
			return sh.ok(append([]string{"measure", "payments", "revenue", "--format", "csv"}, flags...)...)
		}

		sh.file("shop/shop.yaml", strings.Replace(paymentsProject, "p.amount >= 0", "p.payment_method <> 'coupon'", 1))
		plan := sh.plan(project)
		require.Len(t, plan.Tables, 2)
		for i, removed := range []int{13, 1} {
			table := plan.Tables[i]
			require.Equal(t, [3]int{0, removed, 0}, [3]int{table.Added, table.Removed, table.Changed})
			require.EqualValues(t, struct{ Name, Before, After string }{"revenue", "167200", "148700"}, table.Totals[0])
		}
		require.Equal(t, "revenue\n167200\n", revenue())
		require.Equal(t, "revenue\n148700\n", revenue("--plan", plan.ID))
		require.Equal(t, []string{"100"}, sh.csv("SELECT count(*) FROM payments", "--plan", plan.ID))
		markdown := sh.ok("plans", "show", plan.ID, "--format", "markdown")
		require.Contains(t, markdown, "| `revenue` | `167200` | `148700` | `-18500` |")
		require.NotContains(t, markdown, "Rows that differ")
		require.Contains(t, markdown, "- dataset affected: `finance`\n- consumer affected: `board_pack`")

		sh.ok("promote", plan.ID)
		require.Equal(t, "revenue\n148700\n", revenue())
		require.NotContains(t, sh.ok("apply", project), "updated")
		require.Equal(t, 2, strings.Count(sh.ok("build"), "skipped"))
		sh.ok("release", "finance", "--label", "without_coupons")
		require.Contains(t, sh.ok("diff", "finance", "with_coupons", "without_coupons"), "total revenue  167200 -> 148700  (-18500)")

		sh.ok("promote", plan.ID, "--undo")
		require.Equal(t, "revenue\n167200\n", revenue())
		require.Equal(t, "revenue\n148700\n", revenue("--release", "finance@without_coupons"))
	})
}

func TestPlanFailsWithATestOrACheck(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.ok("import", "words", sh.file("words.csv", "word\n<b>```@all|\n<b>```@all|\n"))
	const derived = "derived: [{name: copied, sql: 'SELECT word FROM words'}]\n"
	tested := sh.file("tested.yaml", derived+"tests: [{name: loud, table: copied, given: {words: [{word: a}]}, expect: [{word: A}]}]")
	got := sh.run("plan", tested)
	require.Equal(t, 1, got.status)
	require.Regexp(t, `(?s)test "loud" of copied failed\n  missing: .*A.*cannot be promoted`, got.out)
	require.Contains(t, sh.refused("promote", strings.Fields(got.out)[1]), "failed in this plan")

	got = sh.run("plan", sh.file("keyed.yaml", strings.Replace(derived, "sql:", "key: [word], sql:", 1)), "--format", "markdown")
	require.Equal(t, 1, got.status)
	require.Contains(t, got.err, "the plan failed at copied")
	require.NotContains(t, got.out+got.err, "@all", "the job's log has the same readers as its comment")
	id := strings.Trim(strings.Fields(got.out)[2], "`")
	shown := sh.ok("plans", "show", id, "--format", "markdown", "--show-rows")
	require.Regexp(t, "It failed:\n\n````text\n[^`]*<b>```@all[^`]*\n````\n", shown)

	const pay = "derived: [{name: pay, private: true, sql: 'SELECT DISTINCT 4700 + 11 AS n FROM words'}]"
	hidden := sh.run("plan", sh.file("private.yaml", pay), "--format", "markdown")
	require.Contains(t, hidden.out, "not everyone can read it")
	require.NotContains(t, hidden.out, "`4711`")

	require.Equal(t, 2, sh.run("plan").status)
	require.Equal(t, 2, strings.Count(sh.ok("plans"), "failed"))
}

func TestKilledPlanAndPromotionLeaveAllOrNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	c.ok("build")
	changed := c.file("tables.yaml", "derived: [{name: t0, sql: 'SELECT x.n + 100 AS n FROM source AS x'}]")
	const sums = "SELECT (SELECT sum(n) FROM t0) AS a, (SELECT sum(n) FROM t1) AS b"
	kill := func(marker string, args ...string) {
		line := proxy.New(t, c.warehouseURL)
		reached, victim := line.Hold(marker), c.through(line, "--lease-time", "1s").process(args...)
		require.NoError(t, victim.Start())
		<-reached
		require.NoError(t, victim.Process.Kill())
		require.Error(t, victim.Wait())
	}

	kill("INSERT INTO", "plan", changed)
	require.Equal(t, []string{"32,34"}, c.csv(sums))
	interrupted := strings.Fields(c.ok("plans"))[4]
	require.Contains(t, c.refused("promote", interrupted), "interrupted")

	kill("CREATE OR REPLACE VIEW", "promote", c.plan(changed).ID) // It has committed, and moved no stable name.
	require.Equal(t, []string{"230,232"}, c.csv(sums))
	require.Equal(t, 2, strings.Count(c.ok("build"), "skipped    version 2"))
}

func TestPlanSurvivesABackupOfAnEncryptedStore(t *testing.T) {
	t.Parallel()
	key := newKeyFile(t)
	sh, restored := newShell(t, "--key-file", key), newShell(t, "--key-file", key)
	sh.ok("import", "words", sh.file("words.csv", "word\nhush_hush\n"))
	const checked = "{name: copied, sql: SELECT word FROM words, checks: [{kind: accepted_values, columns: [word], values: [a], warn: true}]}"
	id := sh.plan(sh.file("copied.yaml", "derived: ["+checked+"]")).ID
	require.Contains(t, sh.ok("plans", "show", id), "warning: ")
	stored, err := filepath.Glob(filepath.Join(sh.dir, "data", "catalog*"))
	require.NoError(t, err)
	require.NotEmpty(t, stored)
	for _, path := range stored {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.False(t, strings.Contains(string(content), "hush_hush"), path)
	}

	backup := filepath.Join(sh.dir, "backup")
	sh.ok("backup", backup)
	restored.ok("restore", backup)
	restored.ok("promote", id)
	require.Equal(t, []string{"hush_hush"}, restored.csv("SELECT word FROM copied"))
}

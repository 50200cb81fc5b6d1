package catalog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/model"
)

func TestARunThatItsOwnerCouldNotMakeIsTriedAgain(t *testing.T) {
	f := open(t, withSecrets())
	r := f.alert()
	load := func(n string) {
		must(f.Load(f.ctx, f.Colleague, ref("theirs"), catalogtest.Rows(t, "n integer", n), catalog.LoadOptions{Private: true}))(t)
	}
	grant := func(level access.Level) {
		require.NoError(t, f.Grant(f.ctx, f.Colleague, catalog.KindTable, ref("theirs"), access.Grant{User: f.Member.ID, Level: level}))
	}
	toldAfter := func(wait time.Duration) string {
		f.Clock.Advance(wait)
		return strings.Join(f.drained(r), "; ")
	}
	load("1")
	grant(access.Read)
	f.define(f.Member, model.Derived{Name: "d", SQL: "SELECT n FROM theirs", Schedule: catalog.OnInputs})
	require.Empty(t, toldAfter(time.Minute))
	grant(access.None)
	load("2")
	require.Regexp(t, "^table.blocked: [^;]+$", toldAfter(time.Minute))
	require.Empty(t, toldAfter(time.Minute))
	grant(access.Read)
	require.Equal(t, "table.failed: d failed in its last run", toldAfter(time.Second))
	require.Equal(t, "table.recovered: d is healthy again", toldAfter(time.Minute))
	require.Equal(t, []string{"2"}, f.QueryText("SELECT n FROM d"))
}

func TestATableThatIsMendedAndStillFailedIsTold(t *testing.T) {
	f := open(t, withSecrets())
	r := f.alert()
	f.LoadText("t", "n string", "one")
	f.derive("d", "SELECT CAST(n AS BIGINT) AS n FROM t")
	require.Error(t, errOf(f.runner.Build(f.ctx, f.Member, runner.Request{})))
	must(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "m string", "one"), catalog.LoadOptions{Force: true}))(t)
	f.derive("d", "SELECT CAST(m AS BIGINT) AS n FROM t")
	const failed = "table.failed: d failed in its last run"
	require.Equal(t, []string{failed, "table.broken: d no longer fits its inputs", failed}, f.sent(r))
	require.Empty(t, f.drained(r))
}

func TestARefusedImportLeavesItsTableHealthy(t *testing.T) {
	f := open(t, withSecrets())
	r := f.alert()
	load := func(rows ...string) error {
		return errOf(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "n integer", rows...), catalog.LoadOptions{Key: []string{"n"}}))
	}
	require.NoError(t, load("1"))
	f.Clock.Advance(time.Second)
	require.ErrorIs(t, load("2", "2"), catalog.ErrInvalid)
	require.Equal(t, catalog.Failed, f.runs("t")[0].State)
	require.Empty(t, f.unhealthy(f.Member))
	require.Empty(t, f.drained(r))
}

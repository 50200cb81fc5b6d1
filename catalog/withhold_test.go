package catalog_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// counts gives, by route, the JSON of each reply that has counts of d's rows.
func (f *fixture) counts(who access.Principal) map[string]string {
	t, page := f.t, catalog.Paging{}
	taken, ok := errors.AsType[*catalog.ConflictError](errOf(f.Save(f.ctx, who, "",
		f.definition(over("d", "open", "n", "n")), catalog.SaveOptions{})))
	require.True(t, ok)
	replies := map[string]any{
		"table":    must(f.Table(f.ctx, who, ref("d")))(t),
		"search":   must(f.Tables(f.ctx, who, "", catalog.TableFilter{Search: "totals"}, page))(t),
		"versions": must(f.Versions(f.ctx, who, ref("d"), page))(t),
		"runs":     must(f.Runs(f.ctx, who, ref("d"), page))(t),
		"enable":   must(f.SetEnabled(f.ctx, who, ref("d"), true))(t),
		"restore":  must(f.RestoreVersion(f.ctx, who, ref("d"), f.table("d").Version, catalog.SaveOptions{}))(t),
		"conflict": taken.Current,
		"release":  must(f.releases.Release(f.ctx, who, ref("set@1")))(t),
		"diff":     must(f.releases.Diff(f.ctx, who, ref("set"), release.Span{From: "1"}))(t),
	}
	encoded := map[string]string{}
	for route, reply := range replies {
		encoded[route] = string(must(json.Marshal(reply))(t))
	}
	return encoded
}

func TestRestrictionWithholdsCounts(t *testing.T) {
	const count = `"(rows|added|removed)":-?\d|"changed":(true|false|-?\d)|"digest"`
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("open", "n integer", "1")
		for i := range 3 {
			f.LoadText("pay", "n integer", slices.Repeat([]string{"1"}, i+1)...)
			f.define(f.Member, model.Derived{Name: "d", Description: "totals", SQL: "SELECT n FROM pay"})
			f.build("d")
			if i == 1 {
				f.release("set", "d")
			}
		}
		f.build("d")
		f.Clock.Advance(30 * 24 * time.Hour)
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.Equal(t, []int{3, 2}, f.versions("d"), "one run has outlived its version")
		f.give(f.Member, "d", access.Grant{Space: true, Level: access.Edit})
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)

		for route, reply := range f.counts(f.Member) {
			require.Regexp(t, count, reply, route)
			require.NotContains(t, reply, "withheld", route)
		}
		for _, who := range []access.Principal{f.Colleague, f.Admin} {
			for route, reply := range f.counts(who) {
				require.NotRegexp(t, count, reply, route)
				require.Contains(t, reply, "withheld", route)
			}
		}
		require.EqualValues(t, catalog.Withheld, f.table("pay").Rows)
		require.EqualValues(t, 1, f.table("open").Rows)
		loaded := must(f.Load(f.ctx, f.Admin, ref("pay"), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{}))(t)
		require.True(t, loaded.RowsWithheld)
		require.False(t, loaded.Changed)

		require.NoError(t, f.AddClearance(f.ctx, f.Member, ref("pay"), "d"))
		require.EqualValues(t, 3, must(f.Table(f.ctx, f.Colleague, ref("d")))(t).Rows)
	})
}

func TestRestrictionWithholdsProgress(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("pay", "n integer", "1")
		must(f.Save(f.ctx, f.Member, "", f.definition(scripted{Name: "d", Reads: []string{"pay"}}), catalog.SaveOptions{}))(t)
		must(f.Restrict(f.ctx, f.Member, ref("pay"), true))(t)
		latest := func(who access.Principal) catalog.Run {
			return must(f.Runs(f.ctx, who, ref("d"), catalog.Paging{}))(t).Items[0]
		}
		build := f.pause("d", false, 1, 2, 3)
		defer build.resume()
		f.eventually(func() bool { return latest(f.Member).Rows == 3 })
		require.EqualValues(t, catalog.Withheld, latest(f.Colleague).Rows)
	})
}

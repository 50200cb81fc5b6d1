package catalog_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// over is a model of one table, whose columns come in pairs of name and expression.
func over(name, table string, columns ...string) model.Model {
	m := model.Model{Name: name, Published: true, Sources: []model.Source{{Alias: "s", Table: table}}}
	for i := 0; i < len(columns); i += 2 {
		m.Columns = append(m.Columns, model.Column{Name: columns[i], Expr: columns[i+1]})
	}
	return m
}

func (f *fixture) definition(d model.Definition) catalog.Definition {
	return must(d.Definition())(f.t)
}

func faultFields(t *testing.T, err error) []string {
	t.Helper()
	invalid, ok := errors.AsType[*catalog.InvalidError](err)
	require.True(t, ok, "%v", err)
	var fields []string
	for _, f := range invalid.Faults {
		fields = append(fields, f.Field)
	}
	return fields
}

func TestASetIsSavedWholeOrNotAtAll(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		_, err := f.models.SaveAll(f.ctx, f.Member, "", []model.Definition{
			over("fine", "t", "n", "n"),
			model.Derived{Name: "late", SQL: "SELECT * FROM nowhere", Schedule: "daily"},
			over("Fine", "t", "n", "n"),
			model.Derived{Name: "text", SQL: "SELECT 1", Label: "a\x00"},
		}, catalog.SaveOptions{})
		require.Equal(t, []string{"[1].schedule", "[1].sql", "[2].name", "[3].label"}, faultFields(t, err))
		require.ErrorIs(t, errOf(f.Table(f.ctx, f.Admin, ref("fine"))), catalog.ErrNotFound)

		def := f.definition(over("fine", "t", "n", "n"))
		require.Equal(t, catalog.Created, must(f.Save(f.ctx, f.Member, "", def, catalog.SaveOptions{DryRun: true}))(t).Change)
		require.Equal(t, catalog.Created, must(f.Save(f.ctx, f.Member, "", def, catalog.SaveOptions{}))(t).Change)
		require.Equal(t, catalog.Unchanged, must(f.Save(f.ctx, f.Member, "", def, catalog.SaveOptions{}))(t).Change)
		require.ErrorIs(t, errOf(f.models.Save(f.ctx, f.Member, "", over("t", "fine", "n", "n"), catalog.SaveOptions{})), catalog.ErrConflict)
	})
}

func TestCyclesAreRefused(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		require.ErrorContains(t, errOf(f.models.Save(f.ctx, f.Member, "", over("a", "a", "n", "n"), catalog.SaveOptions{})), "cannot read itself")
		require.ErrorContains(t, errOf(f.models.SaveAll(f.ctx, f.Member, "", []model.Definition{over("a", "b", "n", "n"), over("b", "a", "n", "n")}, catalog.SaveOptions{})), "a reads b reads a")
		f.define(f.Member, over("a", "t", "n", "n"), over("b", "a", "n", "n"), over("c", "b", "n", "n"))
		require.ErrorContains(t, errOf(f.models.Save(f.ctx, f.Member, "", over("a", "c", "n", "n"), catalog.SaveOptions{})), "would read itself")
		f.define(f.Member, over("a", "c", "n", "n"), over("b", "t", "n", "n"))
		require.Equal(t, []string{"b succeeded", "c succeeded", "a succeeded"}, f.build("a"))
	})
}

func TestRevisions(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1")
		f.define(f.Member, over("m", "t", "x", "n", "y", "n"))
		const text = `it's "?0" \u0000 \ <b> ; -- 🍷`
		must(f.Amend(f.ctx, f.Member, ref("m"), catalog.Amendment{Description: new(text)}))(t)
		require.Equal(t, text, f.table("m").Description)

		edit := f.definition(over("m", "t", "x", "n", "y", "n + 1"))
		edit.Base = 1
		conflict, ok := errors.AsType[*catalog.ConflictError](errOf(f.Save(f.ctx, f.Member, "", edit, catalog.SaveOptions{})))
		require.True(t, ok)
		require.Equal(t, 2, conflict.Current.(catalog.Table).Revision)
		edit.Base = 2
		must(f.Save(f.ctx, f.Member, "", edit, catalog.SaveOptions{}))(t)

		require.Equal(t, []catalog.Difference{{Field: "columns[y].expr", From: []byte(`"n"`), To: []byte(`"n + 1"`)}},
			must(f.CompareRevisions(f.ctx, f.Member, ref("m"), 1, 0))(t))
		restored := must(f.RestoreRevision(f.ctx, f.Member, ref("m"), 2, catalog.SaveOptions{}))(t).Table
		require.Equal(t, []any{4, text}, []any{restored.Revision, restored.Description})
		require.Len(t, must(f.Revisions(f.ctx, f.Member, ref("m"), catalog.Paging{}))(t).Items, 4)
	})
}

func TestColumnsInUseAreProtected(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("raw", "price integer; cost integer; unused string", "5|3|x")
		f.define(f.Member, over("products", "raw", "price", "price", "cost", "cost", "unused", "unused"),
			over("profit", "products", "margin", "price - cost"))

		err := errOf(f.models.Save(f.ctx, f.Member, "", over("products", "raw", "price", "price", "unused", "unused"), catalog.SaveOptions{}))
		require.ErrorIs(t, err, catalog.ErrConflict)
		require.ErrorContains(t, err, "profit uses the removed column cost of products, for its margin")
		f.define(f.Member, over("products", "raw", "price", "price", "cost", "cost"))

		load := func(columns, row string, force bool) error {
			return errOf(f.Load(f.ctx, f.Member, ref("raw"), catalogtest.Rows(t, columns, row), catalog.LoadOptions{Force: force}))
		}
		require.NoError(t, load("price integer; cost integer", "5|3", false))
		require.ErrorContains(t, load("price integer; cost string", "5|x", false), "products uses the retyped column cost (integer to string)")
		require.Equal(t, []string{"5|3"}, f.outside("raw"))

		require.NoError(t, load("price integer", "5", true))
		require.Contains(t, f.table("products").Broken, "no column cost")
		require.ErrorIs(t, errOf(f.models.Build(f.ctx, f.Member, ref("products"))), catalog.ErrInvalid)
		require.Empty(t, f.runs("products"), "a definition at fault starts no run")
		require.NoError(t, load("price integer; cost integer", "5|1", false))
		f.build("profit")
		require.Equal(t, []string{"4"}, f.outside("profit"))

		f.define(f.Member, over("products", "raw", "price", "price"), over("profit", "products", "margin", "price"))
	})
}

func TestDerivedTablesAreTypedAgain(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("raw", "a integer; b integer", "1|2")
		f.derive("everything", "SELECT * FROM raw")
		f.derive("just_a", "SELECT a FROM everything")
		must(f.SaveConsumer(f.ctx, f.Colleague, "", catalog.Consumer{Name: "Weekly board", Reads: []catalog.ConsumerRead{{Table: "everything", Columns: []string{"b"}}}}))(t)

		f.LoadText("raw", "a integer; b integer; c date", "1|2|NULL")
		require.Equal(t, []string{"a", "b", "c"}, f.table("everything").Columns.Names())
		_, err := f.Load(f.ctx, f.Member, ref("raw"), catalogtest.Rows(t, "c date", "NULL"), catalog.LoadOptions{})
		require.ErrorContains(t, err, "just_a would fail")
		require.ErrorContains(t, err, "the consumer weekly_board uses the removed column b of everything")
		require.Len(t, f.table("everything").Columns, 3)
	})
}

func TestLineage(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("raw", "price integer; cost integer", "5|3")
		secret := over("secret", "sales", "m", "margin")
		secret.Private = true
		f.define(f.Member, over("sales", "raw", "margin", "price - cost", "price", "price"), over("report", "sales", "total", "sum(margin)"), secret)
		for name, column := range map[string]string{"margins": "margin", "prices": "price"} {
			must(f.SaveConsumer(f.ctx, f.Member, "", catalog.Consumer{Name: name, Reads: []catalog.ConsumerRead{{Table: "sales", Columns: []string{column}}, {Table: "secret"}}}))(t)
		}

		lineage := must(f.Lineage(f.ctx, f.Colleague, ref("sales")))(t)
		require.Equal(t, []catalog.LineageTable{{Name: "raw", Origin: "landed", State: catalog.Active}}, lineage.Upstream)
		require.Equal(t, []catalog.LineageTable{{Name: "report", Origin: "model", State: catalog.Active, Reads: []string{"sales"}}}, lineage.Downstream)
		require.Len(t, lineage.Consumers, 2)

		cost := must(f.ColumnLineage(f.ctx, f.Colleague, ref("raw"), "cost"))(t)
		require.Equal(t, []warehouse.ColumnRef{{Table: "report", Column: "total"}, {Table: "sales", Column: "margin"}}, cost.Downstream)
		require.Equal(t, []catalog.Consumer{{Name: "margins", Owner: "member", Revision: 1, ID: cost.Consumers[0].ID, Reads: []catalog.ConsumerRead{{Table: "sales", Columns: []string{"margin"}}}}}, cost.Consumers)
		require.Equal(t, []warehouse.ColumnRef{{Table: "raw", Column: "cost"}, {Table: "raw", Column: "price"}, {Table: "sales", Column: "margin"}},
			must(f.ColumnLineage(f.ctx, f.Member, ref("secret"), "m"))(t).Upstream)
	})
}

func TestDrafts(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("t", "n integer", "1", "2", "3", "4")
		draft := must(f.CreateDraft(f.ctx, f.Member, "", f.definition(over("m", "t", "x", "nope"))))(t)
		require.Equal(t, []string{"columns[0].expr"}, faultFields(t, errOf(f.SaveDraft(f.ctx, f.Member, "", draft.ID, catalog.SaveOptions{DryRun: true}))))
		require.ErrorContains(t, f.Delete(f.ctx, f.Member, ref("t")), "a draft of member's")
		require.ErrorIs(t, errOf(f.Draft(f.ctx, f.Colleague, "", draft.ID)), catalog.ErrNotFound)

		must(f.UpdateDraft(f.ctx, f.Member, "", draft.ID, f.definition(over("m", "t", "x", "n * 2"))))(t)
		require.False(t, must(f.PreviewDraft(f.ctx, f.Member, "", draft.ID, 4))(t).Partial)
		sample := must(f.PreviewDraft(f.ctx, f.Member, "", draft.ID, 3))(t)
		require.True(t, sample.Partial)
		require.Len(t, sample.Rows, 3)
		must(f.Sweep(f.ctx, f.Admin))(t)
		require.Equal(t, sample, must(f.LastPreview(f.ctx, f.Member, "", draft.ID))(t))
		require.Len(t, f.objects(pairing.StorageSchema), 2)
		require.ErrorIs(t, errOf(f.Table(f.ctx, f.Member, ref("m"))), catalog.ErrNotFound)

		require.Equal(t, 1, must(f.SaveDraft(f.ctx, f.Member, "", draft.ID, catalog.SaveOptions{}))(t).Table.Revision)
		require.Len(t, f.objects(pairing.StorageSchema), 1, "the preview went with the draft")
		require.Empty(t, must(f.Drafts(f.ctx, f.Member, "", catalog.Paging{}))(t).Items)

		late := must(f.CreateDraft(f.ctx, f.Member, "", f.definition(over("m", "t", "x", "n * 3"))))(t)
		f.define(f.Member, over("m", "t", "x", "n * 4"))
		require.ErrorIs(t, errOf(f.SaveDraft(f.ctx, f.Member, "", late.ID, catalog.SaveOptions{})), catalog.ErrConflict)
		must(f.Draft(f.ctx, f.Member, "", late.ID))(t)
	})
}

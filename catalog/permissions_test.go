package catalog_test

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
)

const team = "team"

// callers are in the order of the letters in each operation's outcomes.
var callers = []access.Principal{
	{},
	{ID: "outsider", Spaces: []string{"default"}, Administers: []string{"default"}, Groups: []string{"editors"}},
	{ID: "member", Spaces: []string{team}},
	{ID: "reader", Spaces: []string{team}},
	{ID: "editor", Spaces: []string{team}, Groups: []string{"editors"}},
	{ID: "manager", Spaces: []string{team}},
	{ID: "owner", Spaces: []string{team}},
	{ID: "space admin", Administers: []string{team}},
	{ID: "admin", Admin: true},
}

// scene is a space in which all is the owner's and private, but for the grants to reader, editor
// and manager on each table. The table wall is restricted, and behind is built from it.
type scene struct {
	*fixture
	run, draft, request, plan, promoted string
}

func in(name string) catalog.Ref { return catalog.Ref{Space: team, Name: name} }

func newScene(f *fixture) scene {
	t, owner := f.t, callers[6]
	must(f.CreateSpace(f.ctx, f.Admin, team))(t)
	for _, name := range []string{"t", "spare", "wall"} {
		must(f.Load(f.ctx, owner, in(name), catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{Private: true}))(t)
	}
	must(f.models.SaveAll(f.ctx, owner, team, []model.Definition{over("m", "t", "n", "n"), over("behind", "wall", "n", "n")}, catalog.SaveOptions{}))(t)
	must(f.runner.Build(f.ctx, owner, runner.Request{Space: team}))(t)
	for _, name := range []string{"t", "spare", "wall", "m", "behind"} {
		for _, grant := range []access.Grant{{User: "reader", Level: access.Read}, {Group: "editors", Level: access.Edit}, {User: "manager", Level: access.Manage}} {
			require.NoError(t, f.Grant(f.ctx, owner, catalog.KindTable, in(name), grant))
		}
	}
	must(f.Restrict(f.ctx, owner, in("wall"), true))(t)
	must(f.SaveConsumer(f.ctx, owner, team, catalog.Consumer{Name: "board", Reads: []catalog.ConsumerRead{{Table: "t"}}}))(t)
	s := scene{fixture: f}
	s.run = must(f.runner.Start(f.ctx, owner, runner.Request{Space: team, Tables: []string{"m"}}))(t)[0].ID
	s.draft = must(f.CreateDraft(f.ctx, owner, team, f.definition(over("new", "t", "n", "n"))))(t).ID
	must(f.PreviewDraft(f.ctx, owner, team, s.draft, 0))(t)
	s.request = must(f.RequestAccess(f.ctx, access.Principal{ID: "asker", Spaces: []string{team}}, catalog.KindTable, in("t"), "", ""))(t).ID
	s.promoted = must(s.planOf(f.ctx, owner, "promoted"))(t).ID
	must(f.Promote(f.ctx, owner, team, s.promoted))(t)
	s.plan = must(s.planOf(f.ctx, owner, "planned"))(t).ID
	return s
}

func (s scene) planOf(ctx context.Context, who access.Principal, table string) (catalog.Plan, error) {
	return s.CreatePlan(ctx, who, catalog.PlanRequest{Space: team, Definitions: []catalog.Definition{s.definition(over(table, "t", "n", "n"))}})
}

// listed makes an empty list count as not found.
func listed[T any](page catalog.Page[T], err error) error {
	if err == nil && len(page.Items) == 0 {
		return catalog.ErrNotFound
	}
	return err
}

// operation has a letter for each caller: y for allowed, F for forbidden, N for not found, I for
// invalid and C for conflict.
type operation struct {
	outcomes string
	call     func(context.Context, access.Principal) error
}

// The usual outcomes.
const (
	members  = "FNyyyyyyy"
	readers  = "FNNyyyyyy"
	editors  = "FNNFyyyyy"
	managers = "FNNFFyyyy"
)

// changes are undone after each call, so they must do all their work in one transaction.
func (s scene) changes() map[string]operation {
	type (
		ctx = context.Context
		who = access.Principal
	)
	const table = catalog.KindTable
	page, plain := catalog.Paging{}, catalog.SaveOptions{}
	edit, fresh := s.definition(over("m", "t", "n", "n + 1")), s.definition(model.Model{Name: "fresh", Sources: []model.Source{{Table: "t"}}, Columns: []model.Column{{Name: "n"}}})
	board := catalog.Consumer{Name: "board", Reads: []catalog.ConsumerRead{{Table: "t"}}}
	return map[string]operation{
		"CreateSpace": {"FFFFFFFFy", func(c ctx, w who) error { return errOf(s.CreateSpace(c, w, "new")) }},
		"DeleteSpace": {"FNFFFFFFy", func(c ctx, w who) error { return s.DeleteSpace(c, w, team) }},
		"Spaces":      {"Fyyyyyyyy", func(c ctx, w who) error { return listed(s.Spaces(c, w, page)) }},
		"Damage":      {"FNFFFFFyy", func(c ctx, w who) error { return errOf(s.Damage(c, w, team)) }},
		"Audit":       {"FNFFFFFyy", func(c ctx, w who) error { return listed(s.Audit(c, w, team, page)) }},
		"Alerts":      {"FNFFFFFyy", func(c ctx, w who) error { return errOf(s.Alerts(c, w, team, page)) }},
		// Only an administrator of the instance gets as far as the alert, which has no address and does not exist.
		"SaveAlert": {"FNFFFFFFI", func(c ctx, w who) error {
			return errOf(s.SaveAlert(c, w, team, catalog.AlertDefinition{Name: "pager"}))
		}},
		"DeleteAlert":      {"FNFFFFFFN", func(c ctx, w who) error { return s.DeleteAlert(c, w, in("pager")) }},
		"ResumeAlert":      {"FNFFFFFFN", func(c ctx, w who) error { return s.ResumeAlert(c, w, in("pager")) }},
		"TestAlert":        {"FNFFFFFFN", func(c ctx, w who) error { return s.TestAlert(c, w, in("pager")) }},
		"InstanceAudit":    {"FFFFFFFFy", func(c ctx, w who) error { return errOf(s.InstanceAudit(c, w, page)) }},
		"Table":            {readers, func(c ctx, w who) error { return errOf(s.Table(c, w, in("t"))) }},
		"Tables":           {readers, func(c ctx, w who) error { return listed(s.Tables(c, w, team, catalog.TableFilter{}, page)) }},
		"Versions":         {readers, func(c ctx, w who) error { return listed(s.Versions(c, w, in("t"), page)) }},
		"Revision":         {readers, func(c ctx, w who) error { return errOf(s.Revision(c, w, in("m"), 1)) }},
		"Revisions":        {readers, func(c ctx, w who) error { return listed(s.Revisions(c, w, in("m"), page)) }},
		"CompareRevisions": {readers, func(c ctx, w who) error { return errOf(s.CompareRevisions(c, w, in("m"), 1, 0)) }},
		"Lineage":          {readers, func(c ctx, w who) error { return errOf(s.Lineage(c, w, in("m"))) }},
		"ColumnLineage":    {readers, func(c ctx, w who) error { return errOf(s.ColumnLineage(c, w, in("m"), "n")) }},
		"Runs":             {readers, func(c ctx, w who) error { return listed(s.Runs(c, w, in(""), page)) }},
		"Run":              {readers, func(c ctx, w who) error { return errOf(s.Run(c, w, team, s.run)) }},
		"CancelRun":        {editors, func(c ctx, w who) error { return errOf(s.CancelRun(c, w, team, s.run)) }},
		"Save":             {"FNCFyyyyy", func(c ctx, w who) error { return errOf(s.Save(c, w, team, edit, plain)) }},
		"SaveAll":          {"FNIyyyyyy", func(c ctx, w who) error { return errOf(s.SaveAll(c, w, team, []catalog.Definition{fresh}, plain)) }},
		"Describe":         {"FNIyyyyyy", func(c ctx, w who) error { return errOf(s.Describe(c, w, team, fresh)) }},
		"Amend":            {editors, func(c ctx, w who) error { return errOf(s.Amend(c, w, in("t"), catalog.Amendment{Label: new("T")})) }},
		"RestoreRevision":  {editors, func(c ctx, w who) error { return errOf(s.RestoreRevision(c, w, in("m"), 1, plain)) }},
		"RestoreVersion":   {editors, func(c ctx, w who) error { return errOf(s.RestoreVersion(c, w, in("t"), 1, catalog.SaveOptions{})) }},
		"SetEnabled":       {editors, func(c ctx, w who) error { return errOf(s.SetEnabled(c, w, in("t"), false)) }},
		"Trash":            {managers, func(c ctx, w who) error { return errOf(s.Trash(c, w, in("t"))) }},
		"Restore":          {managers, func(c ctx, w who) error { return errOf(s.Restore(c, w, in("t"))) }},
		"Delete":           {managers, func(c ctx, w who) error { return s.Delete(c, w, in("spare")) }},
		"Restrict":         {managers, func(c ctx, w who) error { return errOf(s.Restrict(c, w, in("t"), true)) }},
		"AddClearance":     {"FNNFFFyFF", func(c ctx, w who) error { return s.AddClearance(c, w, in("wall"), "behind") }},
		"EndClearance":     {"FNNFFFyFF", func(c ctx, w who) error { return s.EndClearance(c, w, in("wall"), "behind") }},
		"Sharing":          {managers, func(c ctx, w who) error { return errOf(s.Sharing(c, w, table, in("t"))) }},
		"Grant": {managers, func(c ctx, w who) error {
			return s.Grant(c, w, table, in("t"), access.Grant{Space: true, Level: access.Read})
		}},
		"Revoke":         {managers, func(c ctx, w who) error { return errOf(s.Revoke(c, w, table, in("t"), access.Grant{Space: true})) }},
		"Transfer":       {"FNNFFFyyy", func(c ctx, w who) error { return s.Transfer(c, w, table, in("m"), "member") }},
		"RequestAccess":  {members, func(c ctx, w who) error { return errOf(s.RequestAccess(c, w, table, in("t"), access.Edit, "")) }},
		"AccessRequests": {"FNNNNyyyy", func(c ctx, w who) error { return listed(s.AccessRequests(c, w, team, "", page)) }},
		"AccessRequest":  {"FNNNNyyyy", func(c ctx, w who) error { return errOf(s.AccessRequest(c, w, team, s.request)) }},
		"Dependents":     {managers, func(c ctx, w who) error { return errOf(s.Dependents(c, w, in("t"))) }},
		"DecideAccess":   {managers, func(c ctx, w who) error { return errOf(s.DecideAccess(c, w, team, s.request, true)) }},
		"Consumers":      {readers, func(c ctx, w who) error { return listed(s.Consumers(c, w, team, page)) }},
		"SaveConsumer":   {"FNFFFFyyy", func(c ctx, w who) error { return errOf(s.SaveConsumer(c, w, team, board)) }},
		"DeleteConsumer": {"FNFFFFyyy", func(c ctx, w who) error { return s.DeleteConsumer(c, w, in("board")) }},
		"CreateDraft":    {members, func(c ctx, w who) error { return errOf(s.CreateDraft(c, w, team, fresh)) }},
		"Draft":          {"FNNNNNyyy", func(c ctx, w who) error { return errOf(s.Draft(c, w, team, s.draft)) }},
		"Drafts":         {"FNNNNNyyy", func(c ctx, w who) error { return listed(s.Drafts(c, w, team, page)) }},
		"DeleteDraft":    {"FNNNNNyyy", func(c ctx, w who) error { return s.DeleteDraft(c, w, team, s.draft) }},
		"UpdateDraft":    {"FNNNNNyFF", func(c ctx, w who) error { return errOf(s.UpdateDraft(c, w, team, s.draft, fresh)) }},
		"SaveDraft":      {"FNNNNNyFF", func(c ctx, w who) error { return errOf(s.SaveDraft(c, w, team, s.draft, plain)) }},
		"Plans":          {"FNNNNNyyy", func(c ctx, w who) error { return listed(s.Plans(c, w, team, page)) }},
		"DiscardPlan":    {"FNFFFFyyy", func(c ctx, w who) error { return s.DiscardPlan(c, w, team, s.plan) }},
		"LastPreview":    {"FNNNNNyFF", func(c ctx, w who) error { return errOf(s.LastPreview(c, w, team, s.draft)) }},
	}
}

// work takes leases, so it cannot be undone. None of it changes what the others see.
func (s scene) work() map[string]operation {
	type (
		ctx = context.Context
		who = access.Principal
	)
	query := func(table string) func(ctx, who) error {
		return func(c ctx, w who) error {
			return drain(s.Query(c, w, catalog.Query{Space: team, SQL: "SELECT * FROM " + table}))
		}
	}
	build := func(table string) runner.Request { return runner.Request{Space: team, Tables: []string{table}} }
	// A rotation would end the fixture, so it is given a key that is refused once the caller has passed.
	badKey := func() ([]byte, error) { return nil, catalog.ErrInvalid }
	return map[string]operation{
		"RotateKey":           {"FFFFFFFFI", func(c ctx, w who) error { return s.RotateKey(c, w, nil) }},
		"RotateSecretsKey":    {"FFFFFFFFC", func(c ctx, w who) error { return errOf(s.RotateSecretsKey(c, w, badKey)) }},
		"Backup":              {"FFFFFFFFy", func(c ctx, w who) error { return errOf(s.Backup(c, w)) }},
		"Query":               {readers, query("t")},
		"Query a wall":        {"FNNyyyyFF", query("wall")},
		"Query behind a wall": {"FNNyyyyFF", query("behind")},
		"Read":                {readers, func(c ctx, w who) error { return drain(s.Read(c, w, in("t"), 1)) }},
		"Rows":                {readers, func(c ctx, w who) error { return errOf(s.Rows(c, w, in("t"), 0, catalog.Paging{})) }},
		"Sample": {"FNIyyyyyy", func(c ctx, w who) error {
			return errOf(s.Sample(c, w, team, s.definition(over("x", "t", "n", "n")), 1))
		}},
		"PreviewDraft": {"FNNNNNyFF", func(c ctx, w who) error { return errOf(s.PreviewDraft(c, w, team, s.draft, 1)) }},
		"Load": {"FNCFyyyyy", func(c ctx, w who) error {
			return errOf(s.Load(c, w, in("t"), catalogtest.Rows(s.t, "n integer", "1"), catalog.LoadOptions{}))
		}},
		"Build":               {editors, func(c ctx, w who) error { return errOf(s.runner.Build(c, w, build("m"))) }},
		"Build behind a wall": {"FNNFyyyFF", func(c ctx, w who) error { return errOf(s.runner.Build(c, w, build("behind"))) }},
		"Start":               {editors, func(c ctx, w who) error { return errOf(s.runner.Start(c, w, build("m"))) }},
		"DescribeQuery": {readers, func(c ctx, w who) error {
			return errOf(s.DescribeQuery(c, w, catalog.Query{Space: team, SQL: "SELECT n FROM t"}))
		}},
		"Columns": {readers, func(c ctx, w who) error { return errOf(s.Columns(c, w, in("t"))) }},
		"Schemas": {members, func(c ctx, w who) error { return errOf(s.Schemas(c, w, team)) }},
		"Status":  {members, func(c ctx, w who) error { return errOf(s.Status(c, w, team)) }},
		"Snapshot": {members, func(c ctx, w who) error {
			snapshot, err := s.Snapshot(c, w, team)
			if err == nil {
				snapshot.Close()
			}
			return err
		}},
		"CreatePlan": {"FNIyyyyyy", func(c ctx, w who) error { return errOf(s.planOf(c, w, "tried")) }},
		"Plan":       {members, func(c ctx, w who) error { return errOf(s.Plan(c, w, team, s.plan)) }},
		// These two succeed for the first caller who may, and then have nothing left to do.
		"Promote":       {"FNFFFFyCC", func(c ctx, w who) error { return errOf(s.Promote(c, w, team, s.plan)) }},
		"UndoPromotion": {"FNFFFFyCC", func(c ctx, w who) error { return errOf(s.UndoPromotion(c, w, team, s.promoted)) }},
		"Sweep":         {"FyFFFFFyy", func(c ctx, w who) error { return errOf(s.Sweep(c, w)) }},
	}
}

func letter(err error) string {
	for letter, kind := range map[string]error{"y": nil, "F": catalog.ErrForbidden, "N": catalog.ErrNotFound, "I": catalog.ErrInvalid, "C": catalog.ErrConflict} {
		if errors.Is(err, kind) {
			return letter
		}
	}
	return "(" + err.Error() + ")"
}

func TestEveryOperationAsEveryCaller(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		s := newScene(open(t, p.Config(t, catalog.Config{})))
		changes, work := s.changes(), s.work()
		undo := errors.New("undo")
		want, got := map[string]string{}, map[string]string{}
		for name, op := range changes {
			want[name] = withLimited(name, op.outcomes)
			for _, who := range everyCaller() {
				require.ErrorIs(t, enginetest.Parts(s.Catalog).Meta.Lock(s.ctx, team, func(ctx context.Context) error {
					got[name] += letter(op.call(ctx, who))
					return undo
				}), undo)
			}
		}
		for name, op := range work {
			want[name] = withLimited(name, op.outcomes)
			for _, who := range everyCaller() {
				got[name] += letter(op.call(s.ctx, who))
			}
		}
		require.Equal(t, want, got)

		tried := append(slices.Collect(maps.Keys(want)), "Ping", "Dialect", "Metrics")
		for method := range reflect.TypeFor[*catalog.Catalog]().Methods() {
			require.Contains(t, tried, method.Name, "a new operation needs a row here")
		}
	})
}

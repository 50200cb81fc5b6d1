package catalog_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
)

const hookSecret = "whsec_dmludGFnZSB0ZXN0cyBzaWduIHdpdGggdGhpcw=="

func withSecrets() catalog.Config {
	return catalog.Config{SecretsKey: func() ([]byte, error) { return bytes.Repeat([]byte("k"), 32), nil }}
}

// receiver is a webhook that checks each signature.
type receiver struct {
	url string
	mu  sync.Mutex
	// status is what it answers. Only what it accepts is in messages, and each attempt's id is in ids.
	status   int
	messages []catalog.AlertMessage
	ids      []string
}

func newReceiver(t *testing.T) *receiver {
	r, verifier := &receiver{status: http.StatusNoContent}, must(webhooks.NewWebhook(hookSecret))(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var message catalog.AlertMessage
		assert.NoError(t, errors.Join(verifier.Verify(body, request.Header), json.Unmarshal(body, &message)))
		assert.Equal(t, "POST /hook/t0ken", request.Method+" "+request.URL.Path)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.ids = append(r.ids, request.Header.Get("webhook-id")); r.status < 300 {
			r.messages = append(r.messages, message)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(r.status)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/hook/t0ken"
	return r
}

func (r *receiver) answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// take returns what has been accepted since the last call, as "type: text".
func (r *receiver) take() (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, message := range r.messages {
		lines = append(lines, message.Type+": "+message.Text)
	}
	r.messages = nil
	return lines
}

func (f *fixture) alert() *receiver {
	r := newReceiver(f.t)
	must(f.SaveAlert(f.ctx, f.Admin, "", catalog.AlertDefinition{Name: "ops", URL: r.url, Secret: hookSecret}))(f.t)
	return r
}

// sent delivers only what transactions have recorded, and looks for nothing more.
func (f *fixture) sent(r *receiver) []string {
	f.t.Helper()
	require.NoError(f.t, f.runner.SendAlerts(f.ctx))
	return r.take()
}

// drained also does what a server does in the background.
func (f *fixture) drained(r *receiver) []string {
	f.t.Helper()
	require.NoError(f.t, f.runner.Drain(f.ctx))
	return r.take()
}

func TestAnAlertIsToldOfTheFirstCauseOnce(t *testing.T) {
	eachWith(t, withSecrets(), func(f *fixture) {
		t, r := f.t, f.alert()
		f.source(scripted{Name: "a"})
		f.derive("b", "SELECT n FROM a")
		f.failBuild("ana earns 90000")
		f.failBuild("ana earns 90001")
		var servers sync.WaitGroup
		for _, server := range []*fixture{f, f.another(), f} {
			servers.Go(func() { assert.NoError(t, server.runner.SendAlerts(f.ctx)) })
		}
		servers.Wait()
		require.Equal(t, []catalog.AlertMessage{{
			Type: "table.failed", Timestamp: f.Clock.Now(), Text: "a failed in its last run",
			Data: catalog.AlertData{Space: "default", Table: "a", Run: f.runs("a")[1].ID},
		}}, r.messages)
		r.take()
		require.Empty(t, f.drained(r))
		f.build()
		require.Equal(t, []string{"table.recovered: a is healthy again"}, f.sent(r))

		f.damage("a", 0, nil)
		f.derive("b", "SELECT n + 1 AS n FROM a")
		must(f.SetEnabled(f.ctx, f.Member, ref("a"), false))(t)
		require.Error(t, errOf(f.runner.Build(f.ctx, f.Member, runner.Request{})))
		require.Equal(t, []string{"table.damaged: a is damaged: the warehouse no longer has the rows that were written for version 1"},
			f.sent(r), "the build that met the damage is only blocked")
		must(f.SetEnabled(f.ctx, f.Member, ref("a"), true))(t)
		f.build("a")
		require.Equal(t, []string{"table.recovered: a is healthy again"}, f.drained(r), "b has not failed anew")

		r.answer(http.StatusBadGateway)
		f.release("pack", "a")
		require.Empty(t, f.sent(r))
		require.Len(t, must(f.Status(f.ctx, f.Admin, ""))(t).FailedDeliveries, 1)
		r.answer(http.StatusOK)
		require.NoError(t, f.TestAlert(f.ctx, f.Admin, ref("ops")))
		require.Equal(t, []string{"alert.test: this is a trial of the alert ops", "release.created: member released pack@1"}, f.sent(r))
	})
}

func TestEachChangeOfStateIsAMessage(t *testing.T) {
	f := open(t, withSecrets())
	f.LoadText("t", "n integer", "1")
	f.derive("d", "SELECT n FROM t")
	f.freshWithin("d", time.Hour)
	f.build()
	f.Clock.Advance(2 * time.Hour)
	r := f.alert()
	const stale = "table.stale: d was last brought up to date at 2026-01-01T0%d:00:00Z, and should be fresh within 1h"
	require.Equal(t, []string{strings.Replace(stale, "%d", "0", 1)}, f.sent(r), "a new alert hears of what is wrong already")
	require.Equal(t, []string{"d skipped"}, f.build())
	require.Equal(t, []string{"table.recovered: d is healthy again"}, f.sent(r))
	f.Clock.Advance(2 * time.Hour)
	require.Equal(t, []string{strings.Replace(stale, "%d", "2", 1)}, f.drained(r))
	require.Empty(t, f.drained(r))

	must(f.Load(f.ctx, f.Member, ref("t"), catalogtest.Rows(t, "m integer", "1"), catalog.LoadOptions{Force: true}))(t)
	require.Equal(t, []string{"table.broken: d no longer fits its inputs"}, f.sent(r))
	must(f.models.Save(f.ctx, f.Member, "", model.Derived{Name: "d", SQL: "SELECT m FROM t"}, catalog.SaveOptions{DryRun: true}))(t)
	require.Empty(t, f.sent(r), "what is rolled back is not told")
	must(f.Trash(f.ctx, f.Member, ref("d")))(t)
	require.Equal(t, []string{"table.recovered: d is no longer watched, since it is in the trash"}, f.sent(r))

	must(f.RequestAccess(f.ctx, f.Colleague, catalog.KindTable, ref("t"), access.Edit, "ana earns 90000"))(t)
	must(f.RequestAccess(f.ctx, f.Colleague, catalog.KindTable, ref("nothing"), access.Edit, ""))(t)
	require.Equal(t, []string{"access.requested: colleague asks for edit access to the table t"}, f.sent(r))
}

func TestAMessageIsRetriedInOrderAndOutlivesItsProcess(t *testing.T) {
	f := open(t, withSecrets())
	r := f.alert()
	f.source(scripted{Name: "a"})
	f.failBuild("down")
	f.build()
	r.answer(http.StatusTemporaryRedirect)
	for attempts, wait := range []time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second} {
		f.sent(r)
		f.Clock.Advance(wait - time.Millisecond)
		f.sent(r)
		require.Len(t, r.ids, attempts+1)
		f.Clock.Advance(time.Millisecond)
	}
	status := must(f.Status(f.ctx, f.Admin, ""))(t)
	require.False(t, status.OK())
	require.Equal(t, []catalog.FailedDelivery{{
		Alert: "ops", Messages: 2, Since: f.runs("a")[1].EndedAt,
		Error: "the receiver answered 307, and redirects are not followed: give the final address",
	}}, status.FailedDeliveries)
	require.Empty(t, must(f.Status(f.ctx, f.Member, ""))(t).FailedDeliveries)
	require.ErrorIs(t, f.TestAlert(f.ctx, f.Admin, ref("ops")), catalog.ErrUnavailable)

	r.answer(http.StatusOK)
	require.Equal(t, []string{"table.failed: a failed in its last run", "table.recovered: a is healthy again"}, f.another().sent(r))
	require.Equal(t, r.ids[0], r.ids[4], "each attempt has the message's id")
	require.True(t, must(f.Status(f.ctx, f.Admin, ""))(t).OK())

	r.answer(http.StatusGone)
	f.failBuild("down")
	f.Clock.Advance(8 * 24 * time.Hour)
	f.sent(r)
	require.Zero(t, must(f.Metrics(f.ctx))(t).Undelivered, "it is given up in the end")
}

func TestAlertsInFilesKeepTheirSecrets(t *testing.T) {
	f, r := open(t, withSecrets()), newReceiver(t)
	applier := apply.New(f.Catalog)
	try := func(who access.Principal, text string, prune bool) ([]apply.Result, error) {
		file := apply.File{Name: "p.yaml", Folder: "/p", Path: "p.yaml", Content: text}
		return applier.Apply(f.ctx, who, apply.Request{Files: []apply.File{file}, Prune: prune})
	}
	text := `alerts: [{name: On Call, url: "` + r.url + `", secret: "` + hookSecret + `"}]`
	require.ErrorIs(t, errOf(try(access.Principal{ID: "boss", Administers: []string{"default"}}, text, false)), catalog.ErrForbidden)
	for _, bad := range []string{
		`url: "ftp://t0ken", secret: ` + hookSecret, `url: "` + r.url + `", secret: "t0ken!"`, `url: "` + r.url + `"`,
	} {
		err := errOf(try(f.Admin, "alerts: [{name: x, "+bad+"}]", false))
		require.ErrorIs(t, err, catalog.ErrInvalid)
		require.NotContains(t, err.Error(), "t0ken")
	}
	require.Equal(t, catalog.Created, must(try(f.Admin, text, false))(t)[0].Change)
	require.Equal(t, catalog.Unchanged, must(try(f.Admin, text, false))(t)[0].Change)
	exported := must(applier.Definitions(f.ctx, f.Admin, ""))(t).Files[0].Content
	require.Equal(t, "alerts:\n  - name: on_call\n", exported)
	require.Equal(t, catalog.Unchanged, must(try(f.Admin, exported, false))(t)[0].Change)
	require.NoError(t, f.TestAlert(f.ctx, f.Admin, ref("On Call")))
	require.ErrorIs(t, f.TestAlert(f.ctx, f.Member, ref("on_call")), catalog.ErrForbidden)

	planned := apply.File{Name: "p.yaml", Folder: "/p", Path: "p.yaml", Content: text}
	plan := must(applier.Plan(f.ctx, f.Admin, apply.Request{Files: []apply.File{planned}, Prune: true}))(t)
	must(applier.Promote(f.ctx, f.Admin, "", plan.ID))(t)
	require.Len(t, must(f.Alerts(f.ctx, f.Admin, "", catalog.Paging{}))(t).Items, 1, "a plan prunes no alert")
	var tables []string
	require.NoError(t, f.Config.DB.NewRaw("SELECT name FROM sqlite_master WHERE type = 'table'").Scan(f.ctx, &tables))
	for _, table := range tables {
		var rows []map[string]any
		require.NoError(t, f.Config.DB.NewRaw("SELECT * FROM ?", bun.Ident(table)).Scan(f.ctx, &rows))
		require.NotRegexp(t, "t0ken|"+hookSecret[6:20], string(must(json.Marshal(rows))(t)), table)
	}

	require.Equal(t, apply.Deleted, must(try(f.Admin, "consumers: []", true))(t)[0].Change)
	require.Empty(t, must(f.Alerts(f.ctx, f.Admin, "", catalog.Paging{}))(t).Items)
}

// statements collects the SQL that a database is given.
type statements struct {
	mu  sync.Mutex
	all strings.Builder
}

func (s *statements) BeforeQuery(ctx context.Context, event *bun.QueryEvent) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all.WriteString(event.Query)
	return ctx
}

func (*statements) AfterQuery(context.Context, *bun.QueryEvent) {}

func TestAHealthyBuildAsksNothingAboutAlerts(t *testing.T) {
	cfg, seen := withSecrets(), &statements{}
	cfg.DB = enginetest.SQLite(t).WithQueryHook(seen)
	f := open(t, cfg)
	f.alert()
	f.source(scripted{Name: "a"})
	f.derive("b", "SELECT n FROM a")
	f.failBuild("down")
	f.build()
	seen.all.Reset()
	f.LoadText("t", "n integer", "1")
	require.Equal(t, []string{"a succeeded", "b skipped"}, f.build())
	require.Contains(t, seen.all.String(), "vintage_runs")
	require.NotContains(t, seen.all.String(), "vintage_alert")
}

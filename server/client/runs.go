package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/fault"
)

// ErrRunFailed is the kind of error when a run has failed or was canceled. The runs are returned with it.
var ErrRunFailed = errors.New("a run failed")

type runList struct{ Runs []catalog.Run }

// Build brings tables up to date, and returns a run for each in dependency order. The work stops if ctx ends.
func (c *Client) Build(ctx context.Context, req runner.Request) ([]catalog.Run, error) {
	runs, err := c.build(ctx, req, "?wait=true")
	if err != nil {
		return nil, err
	}
	return runs, failure(runs)
}

// StartBuild is [Client.Build] that returns once the runs are queued. They go on without the caller.
func (c *Client) StartBuild(ctx context.Context, req runner.Request) ([]catalog.Run, error) {
	return c.build(ctx, req, "")
}

func (c *Client) build(ctx context.Context, req runner.Request, query string) ([]catalog.Run, error) {
	reply, err := Call[runList](ctx, c, http.MethodPost, c.In(req.Space).SpacePath("build")+query, struct {
		Tables []string `json:"tables,omitempty"`
		Force  bool     `json:"force"`
	}{req.Tables, req.Force})
	return reply.Runs, err
}

// Wait returns the runs once all have ended, as [Client.Build] does.
func (c *Client) Wait(ctx context.Context, runs []catalog.Run) ([]catalog.Run, error) {
	runs = slices.Clone(runs)
	for i, started := range runs {
		if started.State.Ended() {
			continue
		}
		for run, err := range c.In(started.Space).Watch(ctx, started.ID) {
			if err != nil {
				return nil, err
			}
			runs[i] = run
		}
	}
	return runs, failure(runs)
}

// Watch gives a run as it stands, and again whenever its state or count of rows has changed, until it has ended.
// It asks at least once a second. An error is the last item.
func (c *Client) Watch(ctx context.Context, id string) iter.Seq2[catalog.Run, error] {
	return func(yield func(catalog.Run, error) bool) {
		var last catalog.Run
		for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
			run, err := c.Run(ctx, id)
			changed := err != nil || run.State != last.State || run.Rows != last.Rows
			if changed && !yield(run, err) || err != nil || run.State.Ended() {
				return
			}
			last = run
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				yield(run, context.Cause(ctx))
				return
			}
		}
	}
}

// Run returns a run as it stands.
func (c *Client) Run(ctx context.Context, id string) (catalog.Run, error) {
	return Call[catalog.Run](ctx, c, http.MethodGet, c.SpacePath("runs", id), nil)
}

// Runs lists the space's runs, newest first.
func (c *Client) Runs(ctx context.Context) iter.Seq2[catalog.Run, error] {
	return List[catalog.Run](ctx, c, c.SpacePath("runs"), nil)
}

// CancelRun asks a run to stop.
func (c *Client) CancelRun(ctx context.Context, id string) (catalog.Run, error) {
	return Call[catalog.Run](ctx, c, http.MethodPost, c.SpacePath("runs", id, "cancel"), nil)
}

// failure gives the cause of each run that failed, and then names the tables that were only stopped. The runs
// are in dependency order, so the first that did not end well was stopped by no other.
func failure(runs []catalog.Run) error {
	var causes, stopped []string
	for _, run := range runs {
		switch {
		case run.State == catalog.Succeeded || run.State == catalog.Skipped:
		case run.State == catalog.Failed || causes == nil:
			causes = append(causes, run.Table+": "+cmp.Or(run.Error, "its run is "+string(run.State)))
		default:
			stopped = append(stopped, run.Table)
		}
	}
	if causes == nil {
		return nil
	}
	if stopped != nil {
		causes = append(causes, "not built either: "+strings.Join(stopped, ", "))
	}
	return fault.Because(errors.New(strings.Join(causes, "\n")), ErrRunFailed)
}

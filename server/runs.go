package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/param"
)

type buildBody struct {
	Tables []string `json:"tables,omitempty" doc:"They are built with all that they read. None means every table."`
	Force  bool     `json:"force,omitempty" doc:"Build them even if nothing has changed."`
}

type runList struct {
	Runs []catalog.Run `json:"runs" doc:"One for each table, in the order in which they run."`
}

// runsReply is the reply of an operation that starts runs.
type runsReply struct {
	Status int
	Body   runList
}

func started(runs []catalog.Run, err error) (*runsReply, error) {
	return &runsReply{http.StatusAccepted, runList{runs}}, err
}

func ended(runs []catalog.Run, err error) (*runsReply, error) {
	return &runsReply{http.StatusOK, runList{runs}}, err
}

type scheduleReply struct {
	Times []time.Time `json:"times"`
}

type inRun struct {
	param.InSpace
	Run string `path:"run"`
}

func (s *server) runRoutes() {
	route(s, long[runList](s, spacePath+"/build", "build", "Bring tables up to date"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			param.Long
			Body buildBody
		}) (*runsReply, error) {
			request := runner.Request{Space: in.Space, Tables: in.Body.Tables, Force: in.Body.Force}
			if !in.Wait && !s.noRunner {
				return started(s.Runner.Start(ctx, who, request))
			}
			runs, err := s.Runner.Build(ctx, who, request)
			if runs != nil {
				err = nil
			}
			if !in.Wait {
				return started(runs, err)
			}
			return ended(runs, err)
		})
	route(s, get("/v1/schedule", "preview-schedule", "Check a cron expression, and list its next times"),
		func(_ context.Context, _ access.Principal, in *struct {
			Cron  string    `query:"cron" required:"true"`
			After time.Time `query:"after" doc:"Now by default."`
			Count int       `query:"count" default:"5" minimum:"1" maximum:"100"`
		}) (*reply[scheduleReply], error) {
			times, err := catalog.NextTimes(in.Cron, cmp.Or(in.After, time.Now()), in.Count)
			return respond(scheduleReply{times}, fault.At("cron", err))
		})
	route(s, get(spacePath+"/runs", "list-runs", "List a space's runs"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[catalog.Run]], error) {
			return respond(s.Catalog.Runs(ctx, who, catalog.Ref{Space: in.Space}, in.Paging))
		})
	route(s, get(tablePath+"/runs", "list-table-runs", "List a table's runs"),
		func(ctx context.Context, who access.Principal, in *tablePage) (*reply[catalog.Page[catalog.Run]], error) {
			return respond(s.Catalog.Runs(ctx, who, in.Ref(), in.Paging))
		})
	route(s, get(spacePath+"/runs/{run}", "get-run", "Get a run: pending or running, and then succeeded, skipped, failed or canceled"),
		func(ctx context.Context, who access.Principal, in *inRun) (*reply[catalog.Run], error) {
			return respond(s.Catalog.Run(ctx, who, in.Space, in.Run))
		})
	route(s, post(spacePath+"/runs/{run}/cancel", "cancel-run", "Cancel a run"),
		func(ctx context.Context, who access.Principal, in *inRun) (*reply[catalog.Run], error) {
			return respond(s.Catalog.CancelRun(ctx, who, in.Space, in.Run))
		})
}

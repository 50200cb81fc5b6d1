package server

import (
	"cmp"
	"context"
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

type buildReply struct {
	Runs []catalog.Run `json:"runs" doc:"One for each table, in dependency order. Each says how it stands."`
}

type scheduleReply struct {
	Times []time.Time `json:"times"`
}

type inRun struct {
	param.InSpace
	Run string `path:"run"`
}

func (s *server) runRoutes() {
	route(s, post(spacePath+"/build", "build", "Bring tables up to date, and wait for it"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Body buildBody
		}) (*reply[buildReply], error) {
			runs, err := s.Runner.Build(ctx, who, runner.Request{Space: in.Space, Tables: in.Body.Tables, Force: in.Body.Force})
			if runs != nil {
				err = nil
			}
			return respond(buildReply{runs}, err)
		})
	route(s, start(spacePath+"/runs", "start-build", "Start to bring tables up to date, without waiting"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Body buildBody
		}) (*reply[buildReply], error) {
			runs, err := s.Runner.Start(ctx, who, runner.Request{Space: in.Space, Tables: in.Body.Tables, Force: in.Body.Force})
			return respond(buildReply{runs}, err)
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

package server

import (
	"cmp"
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/param"
)

const alertPath = spacePath + "/alerts/{alert}"

type inAlert struct {
	param.InSpace
	Alert string `path:"alert"`
}

func (s *server) statusRoutes() {
	readRoute(s, get(spacePath+"/status", "get-status", "List the tables that are not healthy, each with its first cause"),
		func(ctx context.Context, who access.Principal, in *param.InSpace) (*reply[catalog.Status], error) {
			return respond(s.Catalog.Status(ctx, who, in.Space))
		})
	route(s, get(spacePath+"/alerts", "list-alerts", "List a space's alerts"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[catalog.Alert]], error) {
			return respond(s.Catalog.Alerts(ctx, who, in.Space, in.Paging))
		})
	route(s, put(alertPath, "save-alert", "Create an alert, or replace its address and secret"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Alert string `path:"alert"`
			Body  catalog.AlertDefinition
		}) (*reply[catalog.Alert], error) {
			in.Body.Name = cmp.Or(in.Body.Name, in.Alert)
			if err := sameName(in.Alert, in.Body.Name); err != nil {
				return nil, err
			}
			return respond(s.Catalog.SaveAlert(ctx, who, in.Space, in.Body))
		})
	route(s, remove(alertPath, "delete-alert", "Delete an alert"),
		func(ctx context.Context, who access.Principal, in *inAlert) (*struct{}, error) {
			return done(s.Catalog.DeleteAlert(ctx, who, catalog.Ref{Space: in.Space, Name: in.Alert}))
		})
	route(s, post(alertPath+"/resume", "resume-alert", "Have an alert that a restore paused send again"),
		func(ctx context.Context, who access.Principal, in *inAlert) (*struct{}, error) {
			return done(s.Catalog.ResumeAlert(ctx, who, catalog.Ref{Space: in.Space, Name: in.Alert}))
		})
	route(s, post(alertPath+"/test", "test-alert", "Send a trial message"),
		func(ctx context.Context, who access.Principal, in *inAlert) (*struct{}, error) {
			return done(s.Catalog.TestAlert(ctx, who, catalog.Ref{Space: in.Space, Name: in.Alert}))
		})
}

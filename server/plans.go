package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/server/internal/param"
)

const planPath = spacePath + "/plans/{plan}"

type inPlan struct {
	param.InSpace
	Plan string `path:"plan"`
}

func (s *server) planRoutes() {
	applier := s.Applier()
	readRoute(s, withProject(create(spacePath+"/plan", "plan-project", "Build what a project's files would change, and report on it")),
		func(ctx context.Context, who access.Principal, in *spaceBody[apply.Request]) (*reply[catalog.Plan], error) {
			data, err := projectData(ctx)
			if err != nil {
				return nil, err
			}
			in.Body.Space, in.Body.Data, in.Body.Tester = in.Space, data, s.Tester
			return respond(applier.Plan(ctx, who, in.Body))
		})
	readRoute(s, create(spacePath+"/plans", "create-plan", "Build what some drafts or definitions would change, and report on it"),
		func(ctx context.Context, who access.Principal, in *spaceBody[catalog.PlanRequest]) (*reply[catalog.Plan], error) {
			in.Body.Space = in.Space
			return respond(s.Catalog.CreatePlan(ctx, who, in.Body))
		})
	route(s, get(spacePath+"/plans", "list-plans", "List your plans"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[catalog.Plan]], error) {
			return respond(s.Catalog.Plans(ctx, who, in.Space, in.Paging))
		})
	readRoute(s, get(planPath, "get-plan", "Get a plan's report, as far as your own access allows"),
		func(ctx context.Context, who access.Principal, in *inPlan) (*reply[catalog.Plan], error) {
			return respond(s.Catalog.Plan(ctx, who, in.Space, in.Plan))
		})
	route(s, remove(planPath, "discard-plan", "Discard a plan and its rows"),
		func(ctx context.Context, who access.Principal, in *inPlan) (*struct{}, error) {
			return done(s.Catalog.DiscardPlan(ctx, who, in.Space, in.Plan))
		})
	route(s, post(planPath+"/promote", "promote-plan", "Make a plan's definitions and versions current together"),
		func(ctx context.Context, who access.Principal, in *inPlan) (*reply[catalog.Plan], error) {
			return respond(applier.Promote(ctx, who, in.Space, in.Plan))
		})
	route(s, post(planPath+"/undo", "undo-promotion", "Take a promoted plan's tables back to their earlier definitions and versions"),
		func(ctx context.Context, who access.Principal, in *inPlan) (*reply[catalog.Plan], error) {
			return respond(s.Catalog.UndoPromotion(ctx, who, in.Space, in.Plan))
		})
}

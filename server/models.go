package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server/internal/param"
)

type validationReply struct {
	Warnings []string `json:"warnings,omitempty"`
}

type sourcesBody struct {
	Sources []model.Source `json:"sources" doc:"The sources that the model or view has so far."`
}

type suggestionsReply struct {
	Suggestions []model.Suggestion `json:"suggestions"`
}

func (s *server) modelRoutes() {
	modelKindRoutes[model.Model](s, "models", "model")
	modelKindRoutes[model.Rollup](s, "rollups", "rollup")
	modelKindRoutes[model.View](s, "views", "view")
	modelKindRoutes[model.Derived](s, "derived", "derived table")
	s.measureRoute()
	route(s, post(spacePath+"/models/suggest-joins", "suggest-joins", "Suggest joins from the foreign keys to and from some sources"),
		func(ctx context.Context, who access.Principal, in *spaceBody[sourcesBody]) (*reply[suggestionsReply], error) {
			suggestions, err := s.Models.SuggestJoins(ctx, who, in.Space, in.Body.Sources)
			return respond(suggestionsReply{suggestions}, err)
		})
}

func modelKindRoutes[T model.Kind](s *server, collection, noun string) {
	path := spacePath + "/" + collection
	definitionRoutes[T](s, collection, noun)
	route(s, get(path, idOf("list", noun+"s"), "List "+noun+"s, with their definitions"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[model.Defined[T]]], error) {
			return respond(model.List[T](ctx, s.Models, who, in.Space, in.Paging))
		})
	route(s, get(path+"/{table}", idOf("get", noun), "Get a "+noun+", with its definition"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[model.Defined[T]], error) {
			return respond(model.Get[T](ctx, s.Models, who, in.Ref()))
		})
	route(s, post(path+"/validate", idOf("validate", noun), "Report every fault of a "+noun+"'s definition"),
		func(ctx context.Context, who access.Principal, in *spaceBody[T]) (*reply[validationReply], error) {
			warnings, err := s.Models.Validate(ctx, who, in.Space, in.Body)
			return respond(validationReply{warnings}, err)
		})
	route(s, post(path+"/preview", idOf("preview", noun), "Show a "+noun+"'s SQL and columns, without running it"),
		func(ctx context.Context, who access.Principal, in *spaceBody[T]) (*reply[model.Preview], error) {
			return respond(s.Models.Preview(ctx, who, in.Space, in.Body))
		})
	readRoute(s, post(path+"/sample", idOf("sample", noun), "Show some rows of a "+noun+", without saving it"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Limit int `query:"limit" doc:"100 by default, and at most 1000."`
			Body  T
		}) (*reply[sampleReply], error) {
			return respondSample(s.Models.Sample(ctx, who, in.Space, in.Body, in.Limit))
		})
}

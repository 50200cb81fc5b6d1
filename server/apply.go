package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
)

type applyReply struct {
	Results []apply.Result `json:"results"`
}

func (s *server) applyRoutes() {
	applier := s.Applier()
	route(s, withProject(post(spacePath+"/apply", "apply", "Create or update all that a project's files define")),
		func(ctx context.Context, who access.Principal, in *spaceBody[apply.Request]) (*reply[applyReply], error) {
			data, err := projectData(ctx)
			if err != nil {
				return nil, err
			}
			in.Body.Space, in.Body.Data = in.Space, data
			results, err := applier.Apply(ctx, who, in.Body)
			return respond(applyReply{results}, err)
		})
	route(s, get(spacePath+"/definitions", "export-definitions", "Get the space's definitions as a project's files"),
		func(ctx context.Context, who access.Principal, in *param.InSpace) (*reply[apply.Export], error) {
			return respond(applier.Definitions(ctx, who, in.Space))
		})
	schema := object(applier.Schema())
	public(s, get("/v1/definition-schema", "get-definition-schema", "Get the JSON Schema of definition files"),
		func(context.Context, *gate.Request, *struct{}) (*reply[object], error) { return respond(schema, nil) })
}

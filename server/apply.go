package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
)

type applyReply struct {
	Results []apply.Result `json:"results"`
}

func (s *server) applyRoutes() {
	applier := apply.New(s.Catalog, s.sections...)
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
}

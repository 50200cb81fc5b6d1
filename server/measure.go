package server

import (
	"context"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

const rollupHeader = "Vintage-Rollup"

func (s *server) measureRoute() {
	op := rowsOperation(post(spacePath+"/measure", "measure", "Ask for a model's measures, at any grouping"))
	op.Responses["200"].Headers = map[string]*huma.Param{rollupHeader: {
		Description: "The rollup that answered, percent-encoded. It is absent if the model did.", Schema: &huma.Schema{Type: huma.TypeString},
	}}
	requestRoute(s, op, s.measure)
	route(s, get(spacePath+"/models/{table}/choices", "get-model-choices", "List the columns and measures that can be asked of a model"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			Release string `query:"release" doc:"DATASET@LABEL, DATASET@NUMBER or DATASET@latest."`
			Plan    string `query:"plan" doc:"The id of a plan."`
		}) (*reply[model.Choices], error) {
			return respond(s.Models.Choices(ctx, who, in.Space, model.Question{Model: in.Table, Release: in.Release, Plan: in.Plan}))
		})
}

func (s *server) measure(ctx context.Context, r *gate.Request, in *struct {
	param.InSpace
	param.Formatted
	Body model.Question
}) (*huma.StreamResponse, error) {
	var answer model.Answer
	rows, err := streamRows(ctx, r, in.Formatted, func() (_ warehouse.Reader, err error) {
		answer, err = s.Models.Measure(ctx, r.Who, in.Space, in.Body)
		return answer.Reader, err
	})
	if err != nil || answer.Rollup == "" {
		return rows, err
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader(rollupHeader, url.PathEscape(answer.Rollup))
		rows.Body(out)
	}}, nil
}

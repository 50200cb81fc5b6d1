package server

import (
	"context"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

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

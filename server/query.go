package server

import (
	"context"
	"encoding/json"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

type queryBody struct {
	SQL      string            `json:"sql" doc:"One SELECT, in the warehouse's dialect."`
	Params   []json.RawMessage `json:"params,omitempty" doc:"Values for ? or $1, $2 and so on. An array is a list, for IN (?)."`
	Release  string            `json:"release,omitempty" doc:"DATASET@LABEL, DATASET@NUMBER or DATASET@latest."`
	Plan     string            `json:"plan,omitempty" doc:"The id of a plan, to read the tables as it has them."`
	Versions map[string]int    `json:"versions,omitempty" doc:"Older versions to read, by table."`
	Timeout  catalog.Duration  `json:"timeout,omitempty" doc:"Shortens the time limit, as in 30s."`
}

func (s *server) queryRoutes() {
	requestRoute(s, rowsOperation(post(spacePath+"/query", "query", "Run one SELECT")),
		func(ctx context.Context, r *gate.Request, in *struct {
			param.InSpace
			param.Formatted
			Body queryBody
		}) (*huma.StreamResponse, error) {
			return streamRows(ctx, r, in.Formatted, func() (warehouse.Reader, error) { return s.query(ctx, r.Who, in.Space, in.Body) })
		})
	readRoute(s, post(spacePath+"/query/describe", "describe-query", "Give a SELECT's columns without running it"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Body queryBody
		}) (*reply[queryDescription], error) {
			columns, err := s.describe(ctx, who, in.Space, in.Body)
			return respond(queryDescription{columns}, err)
		})
}

type queryDescription struct {
	Columns warehouse.Schema `json:"columns"`
}

func (body queryBody) query(space string) (catalog.Query, error) {
	q := catalog.Query{Space: space, SQL: body.SQL, Versions: body.Versions, Plan: body.Plan, Timeout: time.Duration(body.Timeout)}
	for i, raw := range body.Params {
		var v warehouse.Param
		if err := v.UnmarshalJSON(raw); err != nil {
			return q, fault.At(fault.Index("params", i), err)
		}
		q.Params = append(q.Params, v)
	}
	return q, nil
}

func (s *server) describe(ctx context.Context, who access.Principal, space string, body queryBody) (warehouse.Schema, error) {
	switch q, err := body.query(space); {
	case err != nil:
		return nil, err
	case body.Release == "":
		return s.Catalog.DescribeQuery(ctx, who, q)
	case s.Releases == nil:
		return nil, errNoReleases()
	default:
		return s.Releases.DescribeQuery(ctx, who, body.Release, q)
	}
}

func (s *server) query(ctx context.Context, who access.Principal, space string, body queryBody) (warehouse.Reader, error) {
	q, err := body.query(space)
	switch {
	case err != nil:
		return nil, err
	case body.Release == "":
		return s.Catalog.Query(ctx, who, q)
	case s.Releases == nil:
		return nil, errNoReleases()
	}
	return s.Releases.Query(ctx, who, body.Release, q)
}

func errNoReleases() error { return fault.Invalid("release", "this server keeps no releases") }

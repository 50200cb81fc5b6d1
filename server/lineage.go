package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/param"
)

type dependents struct {
	Dependents []string `json:"dependents"`
}

func (s *server) lineageRoutes() {
	route(s, get(tablePath+"/lineage", "get-lineage", "Show what a table reads, and what reads it"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[catalog.Lineage], error) {
			return respond(s.Catalog.Lineage(ctx, who, in.Ref()))
		})
	route(s, get(tablePath+"/dependents", "list-dependents", "Describe what would stop working without a table"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[dependents], error) {
			found, err := s.Catalog.Dependents(ctx, who, in.Ref())
			return respond(dependents{append([]string{}, found...)}, err)
		})
	route(s, get(tablePath+"/columns/{column}/lineage", "get-column-lineage", "Show where a column comes from, and where it goes"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			Column string `path:"column"`
		}) (*reply[catalog.ColumnLineage], error) {
			return respond(s.Catalog.ColumnLineage(ctx, who, in.Ref(), in.Column))
		})
	route(s, get(spacePath+"/consumers", "list-consumers", "List consumers"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[catalog.Consumer]], error) {
			return respond(s.Catalog.Consumers(ctx, who, in.Space, in.Paging))
		})
	route(s, put(spacePath+"/consumers/{consumer}", "save-consumer", "Register something outside as reading tables"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Consumer string `path:"consumer"`
			Body     catalog.Consumer
		}) (*reply[catalog.Consumer], error) {
			if err := sameName(in.Consumer, in.Body.Name); err != nil {
				return nil, err
			}
			return respond(s.Catalog.SaveConsumer(ctx, who, in.Space, in.Body))
		})
	route(s, remove(spacePath+"/consumers/{consumer}", "delete-consumer", "Delete a consumer"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Consumer string `path:"consumer"`
		}) (*struct{}, error) {
			return done(s.Catalog.DeleteConsumer(ctx, who, catalog.Ref{Space: in.Space, Name: in.Consumer}))
		})
}

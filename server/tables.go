package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

// tablePage is the input of a list that belongs to a table.
type tablePage struct {
	param.InTable
	catalog.Paging
}

// spacePage is the input of a list that belongs to a space.
type spacePage struct {
	param.InSpace
	catalog.Paging
}

// spaceBody is the input of a route that takes only a space and a JSON body.
type spaceBody[T any] struct {
	param.InSpace
	Body T
}

type rowPage struct {
	Columns    warehouse.Schema `json:"columns"`
	Version    int              `json:"version,omitempty"`
	Items      []object         `json:"items" doc:"An object for each row."`
	NextCursor string           `json:"next_cursor,omitempty"`
}

func objects(schema warehouse.Schema, rows []warehouse.Row) []object {
	items := make([]object, len(rows))
	for i, row := range rows {
		items[i] = object(tabular.Object(schema, row))
	}
	return items
}

func (s *server) tableRoutes() {
	route(s, get(spacePath+"/tables", "list-tables", "List or search tables"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			catalog.TableFilter
			catalog.Paging
		}) (*reply[catalog.Page[catalog.Table]], error) {
			return respond(s.Catalog.Tables(ctx, who, in.Space, in.TableFilter, in.Paging))
		})
	route(s, get(tablePath, "get-table", "Get a table"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[catalog.Table], error) {
			return respond(s.Catalog.Table(ctx, who, in.Ref()))
		})
	route(s, get(tablePath+"/versions", "list-versions", "List a table's versions"),
		func(ctx context.Context, who access.Principal, in *tablePage) (*reply[catalog.Page[catalog.Version]], error) {
			return respond(s.Catalog.Versions(ctx, who, in.Ref(), in.Paging))
		})
	s.revisionRoutes()
	s.rowRoutes()
}

func (s *server) rowRoutes() {
	readRoute(s, get(tablePath+"/rows", "list-rows", "Page through a table's rows"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.TableRows
			catalog.Paging
		}) (*reply[rowPage], error) {
			page, err := s.pageOfRows(ctx, who, in.TableRows, in.Paging)
			return respond(rowPage{page.Columns, page.Version, objects(page.Columns, page.Items), page.NextCursor}, err)
		})
	requestRoute(s, rowsOperation(get(tablePath+"/download", "download-table", "Stream all of a table's rows")),
		func(ctx context.Context, r *gate.Request, in *struct {
			param.TableRows
			param.Formatted
		}) (*huma.StreamResponse, error) {
			return streamRows(ctx, r, in.Formatted, func() (warehouse.Reader, error) { return s.allRows(ctx, r.Who, in.TableRows) })
		})
}

func (s *server) pageOfRows(ctx context.Context, who access.Principal, in param.TableRows, page catalog.Paging) (catalog.RowPage, error) {
	switch {
	case in.Release == "":
		return s.Catalog.Rows(ctx, who, in.Ref(), in.Version, page)
	case s.Releases == nil:
		return catalog.RowPage{}, errNoReleases()
	}
	return s.Releases.Rows(ctx, who, in.Release, in.Ref(), page)
}

func (s *server) allRows(ctx context.Context, who access.Principal, in param.TableRows) (warehouse.Reader, error) {
	switch {
	case in.Release == "":
		return s.Catalog.Read(ctx, who, in.Ref(), in.Version)
	case s.Releases == nil:
		return nil, errNoReleases()
	}
	return s.Releases.Read(ctx, who, in.Release, in.Ref())
}

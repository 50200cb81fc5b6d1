package server

import (
	"context"
	"net/http"
	"reflect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	managedPath = spacePath + "/managed/{table}"
	recordsPath = tablePath + "/records"
	recordPath  = recordsPath + "/{id}"
)

func (s *server) managedRoutes() {
	// These two write their own JSON, which their Go types do not show.
	schemas := s.api.OpenAPI().Components.Schemas
	schemas.RegisterTypeAlias(reflect.TypeFor[managed.Cells](), reflect.TypeFor[managed.Values]())
	schemas.RegisterTypeAlias(reflect.TypeFor[warehouse.Value](), reflect.TypeFor[any]())
	s.declarationRoutes()
	s.recordReadRoutes()
	s.recordWriteRoutes()
}

func (s *server) declarationRoutes() {
	definitionRoutesBy(s, "managed", "managed table", s.Managed.Definition)
	route(s, get(managedPath, "get-managed-table", "Get a managed table's declaration and state"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[managed.Table], error) {
			return respond(s.Managed.Table(ctx, who, in.Ref()))
		})
	route(s, post(managedPath+"/retry", "retry-managed-table", "Recreate a managed table's log and view in the warehouse"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[managed.Table], error) {
			return respond(s.Managed.Retry(ctx, who, in.Ref()))
		})
	route(s, get(tablePath+"/managed-template", "get-managed-template", "Start a declaration from the shape of any table"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[managed.Template], error) {
			return respond(s.Managed.Template(ctx, who, in.Ref()))
		})
}

type recordSearch struct {
	param.InTable
	catalog.Paging
	Search     string   `query:"search" doc:"Words that must each occur in some value, whatever their case and accents."`
	Filter     []string `query:"filter,explode" doc:"A column, one of = != < <= > >= ~ and a value, as in fee>=1.50. Repeat it for more."`
	Sort       string   `query:"sort" doc:"A column. By default, the order in which the records were added."`
	Descending bool     `query:"descending"`
	Retracted  bool     `query:"retracted" doc:"List the retracted records, in place of the current ones."`
	Count      bool     `query:"count" doc:"Give the total."`
}

func (s *server) findRecords(ctx context.Context, r *gate.Request, in *recordSearch) (*reply[managed.RecordPage], error) {
	q := managed.RecordQuery{Search: in.Search, Sort: in.Sort, Descending: in.Descending, Retracted: in.Retracted, Count: in.Count}
	for _, text := range in.Filter {
		filter, err := managed.ParseFilter(text)
		if err != nil {
			return nil, err
		}
		q.Filters = append(q.Filters, filter)
	}
	if q.Scans() {
		if err := r.AcquireSlot(ctx); err != nil {
			return nil, err
		}
	}
	return respond(s.Managed.FindRecords(ctx, r.Who, in.Ref(), q, in.Paging))
}

func (s *server) recordReadRoutes() {
	requestRoute(s, get(recordsPath, "list-records", "List, search, filter and sort a managed table's records"), s.findRecords)
	route(s, get(recordPath, "get-record", "Get a record's current state, even if it is retracted"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			ID string `path:"id"`
		}) (*reply[managed.Record], error) {
			return respond(s.Managed.Record(ctx, who, in.Ref(), in.ID))
		})
	route(s, get(recordPath+"/revisions", "list-record-revisions", "List a record's history, newest first"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			catalog.Paging
			ID string `path:"id"`
		}) (*reply[catalog.Page[managed.Revision]], error) {
			return respond(s.Managed.Revisions(ctx, who, in.Ref(), in.ID, in.Paging))
		})
}

// recordWrite is the input of a route that changes one record.
type recordWrite[T any] struct {
	param.InTable
	ID   string `path:"id"`
	Key  string `header:"Idempotency-Key" doc:"Makes the write safe to repeat."`
	Body T
}

func (s *server) recordWriteRoutes() {
	route(s, create(recordsPath, "add-record", "Add a record"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			Key  string `header:"Idempotency-Key" doc:"Makes the write safe to repeat."`
			Body managed.Addition
		}) (*reply[managed.Record], error) {
			in.Body.IdempotencyKey = in.Key
			return respond(s.Managed.Add(ctx, who, in.Ref(), in.Body))
		})
	edit := func(merge bool) func(context.Context, access.Principal, *recordWrite[managed.Edit]) (*reply[managed.Record], error) {
		return func(ctx context.Context, who access.Principal, in *recordWrite[managed.Edit]) (*reply[managed.Record], error) {
			in.Body.IdempotencyKey, in.Body.Merge = in.Key, merge
			return respond(s.Managed.Edit(ctx, who, in.Ref(), in.ID, in.Body))
		}
	}
	route(s, put(recordPath, "edit-record", "Replace a record's values; those left out become NULL"), edit(false))
	route(s, operation(http.MethodPatch, recordPath, "amend-record", "Change some of a record's values"), edit(true))
	route(s, post(recordPath+"/retract", "retract-record", "Remove a record from its table permanently"),
		func(ctx context.Context, who access.Principal, in *recordWrite[managed.Retraction]) (*reply[managed.Record], error) {
			in.Body.IdempotencyKey = in.Key
			return respond(s.Managed.Retract(ctx, who, in.Ref(), in.ID, in.Body))
		})
}

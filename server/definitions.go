package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

// sameName refuses a body that names something other than its path does.
func sameName(inPath, inBody string) error {
	if !naming.Same(inPath, inBody) {
		return fault.Invalid("name", "is %s, and the path says %s: a name never changes", fault.Quote(inBody), fault.Quote(inPath))
	}
	return nil
}

type inRevision struct {
	param.InTable
	Revision int `path:"revision" doc:"0 is the current one."`
}

type differencesReply struct {
	Differences []catalog.Difference `json:"differences"`
}

// revisionRoutes serve the definitions of every origin.
func (s *server) revisionRoutes() {
	fromRevision := writable[catalog.Revision, catalog.Definition](s, "number")
	save := acceptsReply(post(spacePath+"/tables", "save-table", "Save a definition of any origin"), "the reply of get-revision",
		func(reply members) members {
			if reply["number"] != nil {
				reply["revision"] = reply["number"]
			}
			return fromRevision(reply)
		})
	route(s, save,
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			catalog.SaveOptions
			Body catalog.Definition
		}) (*reply[catalog.Saved], error) {
			return respond(s.Catalog.Save(ctx, who, in.Space, in.Body, in.SaveOptions))
		})
	amend := operation(http.MethodPatch, tablePath, "amend-table",
		"Change a table's label, description, keywords, schedule or retention, or its columns' descriptions")
	route(s, acceptsReply(amend, "the reply of get-table", amendmentOf(s)),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			Body catalog.Amendment
		}) (*reply[catalog.Saved], error) {
			return respond(s.Catalog.Amend(ctx, who, in.Ref(), in.Body))
		})
	route(s, get(tablePath+"/revisions", "list-revisions", "List the revisions of a table's definition"),
		func(ctx context.Context, who access.Principal, in *tablePage) (*reply[catalog.Page[catalog.Revision]], error) {
			return respond(s.Catalog.Revisions(ctx, who, in.Ref(), in.Paging))
		})
	route(s, get(tablePath+"/revisions/{revision}", "get-revision", "Get one revision"),
		func(ctx context.Context, who access.Principal, in *inRevision) (*reply[catalog.Revision], error) {
			return respond(s.Catalog.Revision(ctx, who, in.Ref(), in.Revision))
		})
	route(s, get(tablePath+"/revisions/{revision}/compare", "compare-revisions", "List what changed from this revision to another"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			Revision int `path:"revision"`
			To       int `query:"to" doc:"The current one by default."`
		}) (*reply[differencesReply], error) {
			differences, err := s.Catalog.CompareRevisions(ctx, who, in.Ref(), in.Revision, in.To)
			return respond(differencesReply{differences}, err)
		})
	route(s, post(tablePath+"/revisions/{revision}/restore", "restore-revision", "Save an old revision as a new one"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			catalog.SaveOptions
			Revision int `path:"revision"`
		}) (*reply[catalog.Saved], error) {
			return respond(s.Catalog.RestoreRevision(ctx, who, in.Ref(), in.Revision, in.SaveOptions))
		})
}

func idOf(verb, noun string) string { return verb + "-" + strings.ReplaceAll(noun, " ", "-") }

// definitionRoutes adds POST /COLLECTION and PUT /COLLECTION/{table} for definitions of type T.
func definitionRoutes[T model.Definition](s *server, collection, noun string) {
	definitionRoutesBy(s, collection, noun, func(_ context.Context, _ access.Principal, _ string, body T) (catalog.Definition, error) {
		return body.Definition()
	})
}

// definitionRoutesBy is definitionRoutes for a type whose definition depends on what it replaces.
func definitionRoutesBy[T model.Definition](
	s *server, collection, noun string, replacing func(context.Context, access.Principal, string, T) (catalog.Definition, error),
) {
	route(s, create(spacePath+"/"+collection, idOf("create", noun), "Define a new "+noun),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			catalog.SaveOptions
			Body T
		}) (*reply[catalog.Saved], error) {
			def, err := in.Body.Definition()
			if err != nil {
				return nil, err
			}
			def.Base = catalog.BaseNew
			return respond(s.Catalog.Save(ctx, who, in.Space, def, in.SaveOptions))
		})
	save := put(spacePath+"/"+collection+"/{table}", idOf("save", noun), "Create or update a "+noun)
	route(s, acceptsReply(save, "a reply that holds the definition", innerDefinition),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			catalog.SaveOptions
			Base int `query:"base_revision" minimum:"0" doc:"The revision that was edited, which must be current. It overrides the body's."`
			Body T
		}) (*reply[catalog.Saved], error) {
			def, err := replacing(ctx, who, in.Space, in.Body)
			if err != nil {
				return nil, err
			}
			var named nameBody
			if err := json.Unmarshal(def.Body, &named); err != nil {
				return nil, err
			}
			if err := sameName(in.Table, named.Name); err != nil {
				return nil, err
			}
			def.Base = cmp.Or(in.Base, def.Base)
			return respond(s.Catalog.Save(ctx, who, in.Space, def, in.SaveOptions))
		})
}

// amendmentOf turns the reply of get-table into an amendment. Of each column, that has the name and description.
func amendmentOf(s *server) func(members) members {
	table, column := writable[catalog.Table, catalog.Amendment](s, "id"), writable[warehouse.Column, catalog.ColumnDescription](s, "name")
	return func(given members) members {
		var columns []members
		if json.Unmarshal(given["columns"], &columns) == nil {
			for _, c := range columns {
				column(c)
			}
			given["columns"], _ = json.Marshal(columns) // They were decoded from JSON.
		}
		return table(given)
	}
}

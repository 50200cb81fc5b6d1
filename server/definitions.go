package server

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server/internal/param"
)

// definer is the struct of some origin's definitions.
type definer interface {
	Definition() (catalog.Definition, error)
}

// sameName refuses a body that names something other than its path does.
func sameName(inPath, inBody string) error {
	if naming.Name(inPath) != naming.Name(inBody) {
		return fault.Invalid("name", "is %s, and the path says %s: a name never changes", fault.Quote(inBody), fault.Quote(inPath))
	}
	return nil
}

// definitionRoutes adds POST /COLLECTION and PUT /COLLECTION/{table} for definitions of type T.
func definitionRoutes[T definer](s *server, collection, noun string) {
	route(s, create(spacePath+"/"+collection, "create-"+noun, "Define a new "+noun+" table"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			catalog.SaveOptions
			Body T
		}) (*reply[catalog.Saved], error) {
			def, err := in.Body.Definition()
			if err != nil {
				return nil, err
			}
			def.Base = catalog.New
			return respond(s.Catalog.Save(ctx, who, in.Space, def, in.SaveOptions))
		})
	route(s, put(spacePath+"/"+collection+"/{table}", "save-"+noun, "Create or update a "+noun+" table"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			catalog.SaveOptions
			Base int `query:"base_revision" minimum:"0" doc:"The revision that was edited. Saving over another is a conflict."`
			Body T
		}) (*reply[catalog.Saved], error) {
			def, err := in.Body.Definition()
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
			def.Base = in.Base
			return respond(s.Catalog.Save(ctx, who, in.Space, def, in.SaveOptions))
		})
}

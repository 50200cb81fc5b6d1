package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/param"
)

type tableChange func(context.Context, access.Principal, catalog.Ref) (catalog.Table, error)

// switchTo fixes the last argument of a call that turns something on or off.
func switchTo(on bool, set func(context.Context, access.Principal, catalog.Ref, bool) (catalog.Table, error)) tableChange {
	return func(ctx context.Context, who access.Principal, ref catalog.Ref) (catalog.Table, error) {
		return set(ctx, who, ref, on)
	}
}

func (s *server) lifecycleRoutes() {
	for _, action := range []struct {
		verb, summary string
		change        tableChange
	}{
		{"enable", "Enable a table, so that it runs and can be used again", switchTo(true, s.Catalog.SetEnabled)},
		{"disable", "Disable a table, which stops its runs and new uses of it", switchTo(false, s.Catalog.SetEnabled)},
		{"restrict", "Restrict a table, and all that is built from it", switchTo(true, s.Catalog.Restrict)},
		{"unrestrict", "Lift a table's restriction", switchTo(false, s.Catalog.Restrict)},
		{"trash", "Move a table to the trash", s.Catalog.Trash},
		{"restore", "Take a table out of the trash", s.Catalog.Restore},
	} {
		route(s, post(tablePath+"/"+action.verb, action.verb+"-table", action.summary),
			func(ctx context.Context, who access.Principal, in *param.InTable) (*reply[catalog.Table], error) {
				return respond(action.change(ctx, who, in.Ref()))
			})
	}
	route(s, remove(tablePath, "delete-table", "Delete a table permanently"),
		func(ctx context.Context, who access.Principal, in *param.InTable) (*struct{}, error) {
			return done(s.Catalog.Delete(ctx, who, in.Ref()))
		})
	route(s, post(tablePath+"/versions/{version}/restore", "restore-version", "Make an older version current again"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			Version int  `path:"version"`
			Force   bool `query:"force" doc:"Allow a column in use to be removed or retyped."`
		}) (*reply[catalog.Table], error) {
			return respond(s.Catalog.RestoreVersion(ctx, who, in.Ref(), in.Version, catalog.SaveOptions{Force: in.Force}))
		})
}

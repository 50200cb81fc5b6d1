package server

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
)

// backupType is a zip, or with a key an age file.
const backupType = "application/octet-stream"

type nameBody struct {
	Name string `json:"name"`
}

func (s *server) spaceRoutes() {
	route(s, get("/v1/spaces", "list-spaces", "List the spaces that you belong to"),
		func(ctx context.Context, who access.Principal, in *catalog.Paging) (*reply[catalog.Page[catalog.Space]], error) {
			return respond(s.Catalog.Spaces(ctx, who, *in))
		})
	route(s, create("/v1/spaces", "create-space", "Create a space"),
		func(ctx context.Context, who access.Principal, in *struct{ Body nameBody }) (*reply[catalog.Space], error) {
			return respond(s.Catalog.CreateSpace(ctx, who, in.Body.Name))
		})
	route(s, remove(spacePath, "delete-space", "Delete a space with all that it holds"),
		func(ctx context.Context, who access.Principal, in *param.InSpace) (*struct{}, error) {
			return done(s.Catalog.DeleteSpace(ctx, who, in.Space))
		})
	route(s, post("/v1/sweep", "sweep", "Apply retention now, in the spaces that you administer"),
		func(ctx context.Context, who access.Principal, _ *struct{}) (*reply[catalog.Swept], error) {
			return respond(s.Catalog.Sweep(ctx, who))
		})
	requestRoute(s, fileOperation(post("/v1/backup", "backup", "Stream a backup of the store, without its keys"), backupType),
		func(ctx context.Context, r *gate.Request, _ *struct{}) (*huma.StreamResponse, error) {
			backup, err := s.Catalog.Backup(ctx, r.Who)
			if err != nil {
				return nil, err
			}
			return stream(r, backupType, func(w io.Writer) error { return backup.Stream(ctx, w) }), nil
		})
	route(s, get(spacePath+"/audit", "list-audit", "List a space's audit log"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[catalog.AuditEntry]], error) {
			return respond(s.Catalog.Audit(ctx, who, in.Space, in.Paging))
		})
	route(s, get("/v1/audit", "list-instance-audit", "List the instance's audit log"),
		func(ctx context.Context, who access.Principal, in *catalog.Paging) (*reply[catalog.Page[catalog.AuditEntry]], error) {
			return respond(s.Catalog.InstanceAudit(ctx, who, *in))
		})
}

package server

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/server/internal/param"
)

const (
	connectionPath = "/v1/connections/{connection}"
	linkPath       = spacePath + "/connections/{connection}"
)

type inConnection struct {
	Connection string `path:"connection"`
}

type exposeBody struct {
	Expose []connector.Exposure `json:"expose"`
}

type hideBody struct {
	Tables []string `json:"tables" doc:"By their names in the space or at the source, or * for all."`
}

// connectionBody also takes the fields that reading a connection adds, and ignores them, so that
// what was read can be sent back.
type connectionBody struct {
	connector.Definition
	Lands        bool              `json:"lands,omitempty" readOnly:"true"`
	Status       *connector.Status `json:"status,omitempty" readOnly:"true"`
	DiscoveredAt time.Time         `json:"discovered_at,omitzero" readOnly:"true"`
	CreatedAt    time.Time         `json:"created_at,omitzero" readOnly:"true"`
	UpdatedAt    time.Time         `json:"updated_at,omitzero" readOnly:"true"`
}

type hiddenReply struct {
	Hidden []connector.Hidden `json:"hidden"`
}

type doctorReply struct {
	Findings []connector.Finding `json:"findings"`
}

func (s *server) connectionRoutes() {
	definitionRoutes[connector.Capture](s, "captures", "capture")
	s.exposureRoutes()
	route(s, get("/v1/connections", "list-connections", "List connections"),
		func(ctx context.Context, who access.Principal, in *catalog.Paging) (*reply[catalog.Page[connector.Connection]], error) {
			return respond(s.Connections.Connections(ctx, who, *in))
		})
	route(s, put(connectionPath, "save-connection", "Create or update a connection, and discover its tables"),
		func(ctx context.Context, who access.Principal, in *struct {
			Connection string `path:"connection"`
			Body       connectionBody
		}) (*reply[connector.Connection], error) {
			if err := sameName(in.Connection, in.Body.Name); err != nil {
				return nil, err
			}
			return respond(s.Connections.Save(ctx, who, in.Body.Definition))
		})
	route(s, get(connectionPath, "get-connection", "Get a connection, and whether it is online"),
		func(ctx context.Context, who access.Principal, in *inConnection) (*reply[connector.Connection], error) {
			return respond(s.Connections.Connection(ctx, who, in.Connection))
		})
	route(s, remove(connectionPath, "delete-connection", "Delete a connection that nothing uses"),
		func(ctx context.Context, who access.Principal, in *inConnection) (*struct{}, error) {
			return done(s.Connections.Delete(ctx, who, in.Connection))
		})
	route(s, post(connectionPath+"/discover", "discover-source-tables", "Ask the source for its tables again"),
		func(ctx context.Context, who access.Principal, in *inConnection) (*reply[catalog.Page[connector.Discovered]], error) {
			return respond(s.Connections.Discover(ctx, who, in.Connection))
		})
	route(s, get(connectionPath+"/tables", "list-source-tables", "List the source's tables, hidden or not"),
		func(ctx context.Context, who access.Principal, in *struct {
			Connection string `path:"connection"`
			catalog.Paging
		}) (*reply[catalog.Page[connector.Discovered]], error) {
			return respond(s.Connections.Tables(ctx, who, in.Connection, in.Paging))
		})
}

// exposureRoutes serve the connections that are linked to a space, and their exposed tables.
func (s *server) exposureRoutes() {
	route(s, get(spacePath+"/connections", "list-linked-connections", "List the connections that are linked to a space"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[connector.Connection]], error) {
			return respond(s.Connections.Linked(ctx, who, in.Space, in.Paging))
		})
	route(s, post(linkPath+"/expose", "expose-tables", "Expose a connection's tables in a space"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			catalog.SaveOptions
			Connection string `path:"connection"`
			Body       exposeBody
		}) (*reply[connector.Exposed], error) {
			return respond(s.Connections.ExposeAndReport(ctx, who, in.Space, in.Connection, in.Body.Expose, in.SaveOptions))
		})
	route(s, get(linkPath+"/exposures", "list-exposures", "List the settings that a source's table has in a space, hidden or not"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Connection string `path:"connection"`
			Table      string `query:"table" required:"true" doc:"A discovered table's name or id."`
		}) (*reply[catalog.Page[connector.Exposure]], error) {
			return onePage(s.Connections.Exposures(ctx, who, in.Space, in.Connection, in.Table))
		})
	route(s, get(linkPath+"/capturable", "list-capturable-tables", "List the tables that a capture can read, by the source's own names"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Connection string `path:"connection"`
		}) (*reply[catalog.Page[connector.Capturable]], error) {
			return onePage(s.Connections.Capturable(ctx, who, in.Space, in.Connection))
		})
	route(s, post(linkPath+"/hide", "hide-tables", "Hide tables again, and say what depends on them"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Connection string `path:"connection"`
			Body       hideBody
		}) (*reply[hiddenReply], error) {
			hidden, err := s.Connections.Hide(ctx, who, in.Space, in.Connection, in.Body.Tables...)
			return respond(hiddenReply{hidden}, err)
		})
	route(s, post(linkPath+"/recall", "recall-tables", "Hide tables, and all that was built from them"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Connection string `path:"connection"`
			Body       hideBody
		}) (*reply[hiddenReply], error) {
			hidden, err := s.Connections.Recall(ctx, who, in.Space, in.Connection, in.Body.Tables...)
			return respond(hiddenReply{hidden}, err)
		})
	route(s, get(spacePath+"/doctor", "diagnose", "Say at which stage a connection or table is stuck"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Name string `query:"name" doc:"A connection, a table, or a source's table. By default, every connection."`
		}) (*reply[doctorReply], error) {
			findings, err := s.Connections.Doctor(ctx, who, in.Space, in.Name)
			return respond(doctorReply{findings}, err)
		})
}

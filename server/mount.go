package server

import (
	"maps"

	"github.com/danielgtaylor/huma/v2"
)

// mountedID starts the id of each operation in the document of a host.
const mountedID = "vintage-"

// Mount adds the operations to a host's API or group, behind the middleware that it has so far.
// In the host's document their ids start with "vintage-", and their schemas' names with "Vintage".
// Health, readiness and metrics are left to the host.
func Mount(host huma.API, cfg Config) error {
	s, err := newServer(cfg)
	if err != nil {
		return err
	}
	// An API of its own keeps the host's schema names, formats and transformers apart from these.
	own := apiConfig("Vintage")
	own.OpenAPIPath = ""
	var operations []*huma.Operation
	own.OnAddOperation = append(own.OnAddOperation, func(_ *huma.OpenAPI, op *huma.Operation) { operations = append(operations, op) })
	s.api, s.idPrefix = huma.NewAPI(own, host.Adapter()), mountedID
	s.api.UseMiddleware(host.Middlewares()...)
	s.routes()

	document := host.OpenAPI()
	maps.Copy(document.Components.Schemas.Map(), own.Components.Schemas.Map())
	if document.Components.SecuritySchemes == nil {
		document.Components.SecuritySchemes = map[string]*huma.SecurityScheme{}
	}
	if document.Components.SecuritySchemes[bearer] == nil {
		document.Components.SecuritySchemes[bearer] = own.Components.SecuritySchemes[bearer]
	}
	// The host's hooks would look for these schemas' Go types in its registry, which has none.
	hooks := document.OnAddOperation
	document.OnAddOperation = nil
	defer func() { document.OnAddOperation = hooks }()
	add := document.AddOperation
	if group, ok := host.(huma.OperationDocumenter); ok {
		add = group.DocumentOperation
	}
	for _, op := range operations {
		add(op)
	}
	return nil
}

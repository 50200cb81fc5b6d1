package server

import (
	"maps"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/server/internal/gate"
)

type server struct {
	Config
	api huma.API
	// noRunner is set if the host gave no Runner, so that a build must end within its request.
	noRunner bool
	idPrefix string
	gate     *gate.Gate
	// publicSlots has an element for each request that is reading what is published.
	publicSlots chan struct{}
	// tag groups the operations that are being added.
	tag string
}

// New returns the handler of every route.
func New(cfg Config) (http.Handler, error) {
	s, err := newServer(cfg)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	s.api = humago.New(mux, apiConfig(""))
	s.tag = "server"
	s.healthRoutes()
	s.routes()
	if s.Console != nil {
		mux.Handle("/console/", s.gate.Handler("console", s.Console))
		mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusSeeOther))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if !s.serveMissingPublicPage(w, r, mux) {
			mux.ServeHTTP(w, r)
		}
	}), nil
}

func newServer(cfg Config) (*server, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	noRunner := cfg.Runner == nil
	if noRunner {
		cfg.Runner = runner.New(cfg.Catalog, runner.Config{})
	}
	if cfg.Gate == nil {
		cfg.Gate = NewGate(cfg.Limits, cfg.Logger)
	}
	return &server{Config: cfg, gate: (*gate.Gate)(cfg.Gate), noRunner: noRunner, publicSlots: make(chan struct{}, maxPublicReads)}, nil
}

func (s *server) routes() {
	add := func(tag string, wanted bool, groups ...func()) {
		s.tag = tag
		if wanted {
			for _, group := range groups {
				group()
			}
		}
	}
	add("spaces", true, s.spaceRoutes)
	add("tables", true, s.tableRoutes, s.lifecycleRoutes, s.lineageRoutes, s.queryRoutes, s.importRoutes)
	add("access", true, s.accessRoutes)
	add("drafts", true, s.draftRoutes)
	add("runs", true, s.runRoutes, s.statusRoutes)
	add("accounts", s.Accounts != nil, s.accountRoutes, s.sessionRoutes)
	add("models", s.Models != nil, s.modelRoutes)
	add("releases", s.Releases != nil, s.releaseRoutes)
	add("records", s.Managed != nil, s.managedRoutes)
	add("connections", s.Connections != nil, s.connectionRoutes)
	add("spaces", true, s.applyRoutes)
	add("plans", true, s.planRoutes)
	finishDocument(s.api.OpenAPI())
}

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

package server

import (
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// Config needs a Catalog, and Accounts or Authenticate. A package that is nil has no routes.
type Config struct {
	Catalog     *catalog.Catalog
	Models      *model.Models
	Releases    *release.Releases
	Managed     *managed.Tables
	Connections *connector.Connections
	// Runner builds tables. Nil makes one with default settings.
	Runner *runner.Runner

	// Accounts serves users, groups and tokens, and checks bearer tokens unless Authenticate is set.
	Accounts *access.Accounts
	// Authenticate is a host's own sign-in. The zero principal, or [catalog.ErrNotFound], answers 401.
	// It is not given the body.
	Authenticate func(*http.Request) (access.Principal, error)

	// BaseURL is where the public reaches this server, for permanent addresses. Empty takes each
	// request's host.
	BaseURL string
	// Logger gets each request at level Info, and above that the failures that a reply does not
	// explain. Nil discards them.
	Logger *slog.Logger
	Limits Limits
}

type server struct {
	Config
	api huma.API
	// sections are gathered from the packages as their routes are added.
	sections []apply.Section
	idPrefix string
	metrics  metrics
	failures failures
	// queries has an element for each that is running.
	queries chan struct{}
}

// New returns the handler of every route.
func New(cfg Config) (http.Handler, error) {
	s, err := newServer(cfg)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	s.api = humago.New(mux, apiConfig(""))
	s.healthRoutes()
	s.routes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	}), nil
}

func newServer(cfg Config) (_ *server, err error) {
	if cfg.Catalog == nil || cfg.Accounts == nil && cfg.Authenticate == nil {
		return nil, fault.Invalid("", "a server needs a catalog, and accounts or a way to authenticate")
	}
	if address, err := url.Parse(cfg.BaseURL); cfg.BaseURL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
		return nil, fault.Invalid("base_url", "must be a URL such as https://data.example.org")
	}
	cfg.BaseURL = strings.TrimSuffix(cfg.BaseURL, "/")
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	if cfg.Runner == nil {
		cfg.Runner = runner.New(cfg.Catalog, runner.Config{})
	}
	if cfg.Limits, err = cfg.Limits.withDefaults(); err != nil {
		return nil, err
	}
	return &server{Config: cfg, metrics: newMetrics(), queries: make(chan struct{}, cfg.Limits.Queries)}, nil
}

func (s *server) routes() {
	s.spaceRoutes()
	s.tableRoutes()
	s.lifecycleRoutes()
	s.accessRoutes()
	s.lineageRoutes()
	s.draftRoutes()
	s.runRoutes()
	s.queryRoutes()
	s.importRoutes()
	if s.Accounts != nil {
		s.accountRoutes()
	}
	if s.Models != nil {
		s.modelRoutes()
	}
	if s.Releases != nil {
		s.releaseRoutes()
	}
	if s.Managed != nil {
		s.managedRoutes()
	}
	if s.Connections != nil {
		s.connectionRoutes()
	}
	s.applyRoutes()
}

func apiConfig(schemaPrefix string) huma.Config {
	cfg := huma.DefaultConfig("Vintage", "1")
	cfg.DocsPath = "" // That page loads its scripts from elsewhere.
	cfg.SchemasPath, cfg.CreateHooks = "", nil
	cfg.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		return schemaPrefix + schemaName(t, strings.TrimPrefix(hint, mountedID))
	})
	cfg.Transformers = append(cfg.Transformers, finishProblem)
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{bearer: {Type: "http", Scheme: "bearer"}}
	return cfg
}

// schemaName puts a type's package before its name, since several packages have a Column.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, pkg := huma.DefaultSchemaNamer(t, hint), path.Base(t.PkgPath())
	if pkg == "." || pkg == "server" || pkg == "catalog" || pkg == "paging" || pkg == "v2" || strings.HasPrefix(strings.ToLower(name), pkg) {
		return name
	}
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}

package server

import (
	"log/slog"
	"net/http"
	"net/url"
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
	"github.com/vintage-data/vintage/server/internal/gate"
)

// Config needs a Catalog, and Accounts or Authenticate. A package that is nil has no routes.
type Config struct {
	Catalog     *catalog.Catalog
	Models      *model.Models
	Releases    *release.Releases
	Managed     *managed.Tables
	Connections *connector.Connections
	// Runner carries out builds and imports after their replies, so keep its Run going. With nil, each
	// ends before its reply.
	Runner *runner.Runner

	// Accounts serves users, groups and tokens, and checks bearer tokens unless Authenticate is set.
	Accounts *access.Accounts
	// Authenticate is a host's own sign-in. The zero principal, or [catalog.ErrNotFound], answers 401.
	// It is not given the body.
	Authenticate func(*http.Request) (access.Principal, error)

	// OIDC is used by the console.
	OIDC OIDC
	// Console is the handler from package console. [New] serves it within the API's own limits, log
	// and metrics.
	Console http.Handler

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
	// unattended is set if the host gave no Runner, so that nobody would carry out a started build.
	unattended bool
	idPrefix   string
	gate       *gate.Gate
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
		mux.ServeHTTP(w, r)
	}), nil
}

func newServer(cfg Config) (*server, error) {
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
	unattended := cfg.Runner == nil
	if unattended {
		cfg.Runner = runner.New(cfg.Catalog, runner.Config{})
	}
	g, err := gate.New(gate.Limits(cfg.Limits), cfg.Logger)
	return &server{Config: cfg, gate: g, unattended: unattended}, err
}

func (s *server) routes() {
	add := func(tag string, wanted bool, groups ...func()) {
		if s.tag = tag; wanted {
			for _, group := range groups {
				group()
			}
		}
	}
	add("spaces", true, s.spaceRoutes)
	add("tables", true, s.tableRoutes, s.lifecycleRoutes, s.lineageRoutes, s.queryRoutes, s.importRoutes)
	add("access", true, s.accessRoutes)
	add("drafts", true, s.draftRoutes)
	add("runs", true, s.runRoutes)
	add("accounts", s.Accounts != nil, s.accountRoutes, s.sessionRoutes)
	add("models", s.Models != nil, s.modelRoutes)
	add("releases", s.Releases != nil, s.releaseRoutes)
	add("records", s.Managed != nil, s.managedRoutes)
	add("connections", s.Connections != nil, s.connectionRoutes)
	add("spaces", true, s.applyRoutes) // It comes last, to have every package's sections.
	finishDocument(s.api.OpenAPI())
}

package console

import (
	"context"
	"embed"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/store/forms"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// Path starts the address of every page.
const Path = "/console/"

const (
	inSpace = "spaces/{space}/"
	policy  = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed assets pages parts
var files embed.FS

type console struct {
	server.Config
	mux       *http.ServeMux
	templates templates
	forms     forms.Store
	// startBuild waits for the end if the host gave no Runner, since nothing would run the build later.
	startBuild func(context.Context, access.Principal, runner.Request) ([]catalog.Run, error)
}

// New returns the handler of all that is under [Path]. Give it the configuration that the API has,
// and keep any Runner running, since pages then start builds and do not wait for them. A package that
// is nil has no pages. Set the handler as [server.Config.Console], so that the two share their
// limits and metrics; mounted by itself, it keeps its own.
func New(cfg server.Config) (_ http.Handler, err error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	c := &console{Config: cfg, mux: http.NewServeMux(), startBuild: cfg.Runner.Start}
	c.forms = forms.New((*core.Catalog)(cfg.Catalog).Parts().Meta.DB)
	if cfg.Runner == nil {
		c.startBuild = runner.New(cfg.Catalog, runner.Config{}).Build
	}
	if c.templates, err = loadTemplates(); err != nil {
		return nil, err
	}
	c.routes()
	// This gate is used only if the request has not come through the API's.
	own := gate.New(gate.Limits(cfg.Limits), cfg.Logger)
	guarded := own.Handler("console", http.NewCrossOriginProtection().Handler(c.mux))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	}), nil
}

func (c *console) routes() {
	c.assetRoutes()
	c.signInRoutes()
	c.homeRoutes()
	c.catalogRoutes()
	c.tableRoutes()
	c.requestRoutes()
	c.queryRoutes()
	c.reviewRoutes()
	if c.Accounts != nil {
		c.peopleRoutes()
	}
	if c.Managed != nil {
		c.managedRoutes()
		c.recordRoutes()
	}
	if c.Models != nil {
		c.modelRoutes()
		c.exploreRoutes()
	}
	if c.Connections != nil {
		c.connectionRoutes()
	}
	if c.Releases != nil {
		c.datasetRoutes()
	}
}

package server

import (
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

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

// Config configures the API and the console. It needs a Catalog, and Accounts or Authenticate.
// A package that is nil has no routes.
type Config struct {
	Catalog     *catalog.Catalog
	Models      *model.Models
	Releases    *release.Releases
	Managed     *managed.Tables
	Connections *connector.Connections
	// Runner runs builds and imports in the background, so keep its Run going. If it is nil, each one
	// finishes before its reply is sent.
	Runner *runner.Runner
	// Tester runs a project's unit tests when it is planned. If it is nil, the plan says that they were not run.
	Tester apply.Tester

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
	// PgAddr is the HOST:PORT on which this server speaks PostgreSQL's protocol, for the console to show. Empty means
	// that it does not. A HOST that is empty or unspecified stands for that of BaseURL.
	PgAddr string
	// Logger gets each request at level Info, and above that the failures that a reply does not
	// explain. Nil discards them.
	Logger *slog.Logger
	Limits Limits
	// Gate makes the servers that are given it share their limits, log and metrics. It has its own
	// Limits and Logger. If it is nil, each server has one to itself.
	Gate *Gate
}

// Gate counts requests and failed sign-ins against the limits, logs them, and keeps the metrics.
type Gate gate.Gate

// NewGate returns a gate for the API and PostgreSQL's protocol to share. The logger may be nil.
func NewGate(limits Limits, logger *slog.Logger) *Gate {
	return (*Gate)(gate.New(gate.Limits(limits), logger))
}

// Limits bound what callers can ask of a server. A query's time is limited by the catalog's
// configuration, and its memory by the warehouse's.
type Limits struct {
	// Queries is how many requests read the warehouse at once, not counting builds. Zero means 16.
	// One user gets at most half of the slots that the others leave.
	Queries int
	// QueueTime is how long a further one waits for a free slot before a 429. Zero means 10 seconds.
	QueueTime time.Duration
	// Rows is the most that a query, a download or one table of an export may have. Zero means any number.
	Rows int
	// FailedSignIns is how many wrong tokens and links an address may send in a minute. After that,
	// only those that were accepted before are checked. Zero means 100.
	FailedSignIns int
	// StallTime is how long a client may take to send a JSON body or the next 4 KiB of a file, or to
	// accept the next part of a stream. Zero means a minute.
	StallTime time.Duration
}

// OIDC lets people sign in to the console through an OpenID Connect provider. It needs Accounts.
// Register BaseURL + "/console/sign-in/oidc/callback" there as the redirect address.
type OIDC struct {
	// Issuer is the provider's URL. Empty turns this off.
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for besides openid, email and profile.
	Scopes []string
	// NameClaim names a new account. Empty means email.
	NameClaim string
	// GroupsClaim is in the ID token or userinfo, and dots reach into its objects. Empty means groups.
	GroupsClaim string
	// RequiredGroup, if set, keeps out those who are not in it.
	RequiredGroup string
	// AdminGroup, if set, makes its members administrators of the instance.
	AdminGroup string
	// Spaces are those that a new account joins. With a provider that is open to the public, they need a RequiredGroup.
	Spaces []string
}

// publicIssuers sign in anyone who registers with them, whoever has registered the application.
var publicIssuers = []string{
	"https://accounts.google.com", "https://appleid.apple.com", "https://codeberg.org", "https://gitlab.com", "https://huggingface.co",
	"https://login.salesforce.com", "https://orcid.org", "https://slack.com", "https://www.facebook.com", "https://www.linkedin.com/oauth",
	"https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0", // Microsoft's personal accounts
}

// Validate reports every fault of the configuration. [New], [Mount] and the console all call it.
func (c Config) Validate() error {
	var faults fault.List
	if c.Catalog == nil || c.Accounts == nil && c.Authenticate == nil {
		faults.Add("", "a server needs a catalog, and accounts or a way to authenticate")
	}
	if scheme, _ := splitURL(c.BaseURL); c.BaseURL != "" && scheme != "http" && scheme != "https" {
		faults.Add("base_url", "must be a URL such as https://data.example.org")
	}
	if l := c.Limits; min(l.Queries, l.Rows, l.FailedSignIns) < 0 || min(l.QueueTime, l.StallTime) < 0 {
		faults.Add("limits", "cannot be negative")
	}
	if c.OIDC.Issuer == "" && c.OIDC.ClientID == "" {
		return faults.Err()
	}
	if scheme, host := splitURL(c.OIDC.Issuer); scheme != "https" && (scheme != "http" || !isLoopback(host)) {
		faults.Add("oidc.issuer", "must be an https URL, or an http one on loopback")
	}
	if c.OIDC.ClientID == "" {
		faults.Add("oidc.client_id", "is needed with an issuer")
	}
	if len(c.OIDC.Spaces) > 0 && c.OIDC.RequiredGroup == "" && slices.Contains(publicIssuers, strings.TrimSuffix(c.OIDC.Issuer, "/")) {
		faults.Add("oidc.spaces", "anyone can get an account at %s, and would join these spaces: require a group too. "+
			"At Google, make the groups claim hd, and require your domain", c.OIDC.Issuer)
	}
	if c.Accounts == nil || c.Authenticate != nil {
		faults.Add("oidc", "needs the built-in accounts, and cannot be used with Authenticate")
	}
	return faults.Err()
}

// splitURL returns empty strings unless the text is a URL with a host.
func splitURL(text string) (scheme, host string) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return "", ""
	}
	return address.Scheme, address.Hostname()
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

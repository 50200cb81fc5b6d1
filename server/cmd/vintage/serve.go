package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/server"
	pages "github.com/vintage-data/vintage/server/console"
	"github.com/vintage-data/vintage/server/mcp"
)

// shutdownTime is how long requests and accepted imports get to finish before they are stopped.
// It is a variable so that a test can shorten it.
var shutdownTime = 10 * time.Second

type serveCommand struct {
	Addr        string `default:"127.0.0.1:8080" help:"The address to listen on."`
	PgAddr      string `placeholder:"HOST:PORT" help:"Also speak PostgreSQL's protocol on this address."`
	TLSCert     string `placeholder:"FILE" and:"tls" help:"Serve both protocols over TLS, with this PEM certificate and its chain."`
	TLSKey      string `placeholder:"FILE" and:"tls" help:"The certificate's private key."`
	BehindProxy bool   `help:"A proxy does the TLS, and adds the client's address to X-Forwarded-For. Only it must be able to connect."`
	LogFormat   string `default:"text" enum:"text,json" help:"How the log is written: text or json."`

	PgConnections int `name:"max-pg-connections" default:"200" group:"Limits:" help:"How many connections to --pg-addr each user may have."`

	Limits limitFlags `embed:"" group:"Limits:"`
	OIDC   oidcFlags  `embed:"" prefix:"oidc-" group:"Signing in to the console with OpenID Connect:"`
}

// limitFlags converts to [server.Limits].
type limitFlags struct {
	Queries       int           `name:"max-queries" default:"16" help:"How many requests read the warehouse at once."`
	QueueTime     time.Duration `default:"10s" help:"How long any further request waits for a free slot."`
	Rows          int           `name:"max-rows" default:"100000000" help:"The most rows in a result or exported table, or 0 for any."`
	FailedSignIns int           `name:"max-failed-sign-ins" default:"100" help:"How many failed sign-ins an address may make in a minute."`
	StallTime     time.Duration `default:"1m" help:"How long a client may stall while it sends or receives."`
}

// oidcFlags converts to [server.OIDC].
type oidcFlags struct {
	Issuer        string   `placeholder:"URL" help:"The provider. Register BASE-URL/console/sign-in/oidc/callback there."`
	ClientID      string   `placeholder:"ID" help:"This server's id at the provider."`
	ClientSecret  string   `placeholder:"SECRET" help:"Its secret. Other programs can see a flag, so prefer the variable."`
	Scopes        []string `placeholder:"SCOPE" help:"Scopes to ask for besides openid, email and profile."`
	NameClaim     string   `default:"email" help:"The claim that names a new account."`
	GroupsClaim   string   `default:"groups" help:"The claim that lists someone's groups."`
	RequiredGroup string   `placeholder:"GROUP" help:"Refuse those who are not in this group."`
	AdminGroup    string   `placeholder:"GROUP" help:"Make the members of this group administrators of the instance."`
	Spaces        []string `placeholder:"SPACE" help:"The spaces that a new account joins. None by default."`
}

func (cmd *serveCommand) Run(ctx context.Context, c *client) (err error) {
	logger := slog.New(slog.NewTextHandler(c.err, nil))
	if cmd.LogFormat == "json" {
		logger = slog.New(slog.NewJSONHandler(c.err, nil))
	}
	if c.instance, err = openInstance(ctx, c.settings, logger); err != nil {
		return err
	}
	return cmd.serve(ctx, c.instance.Config, func(address string) error {
		first, err := c.instance.Accounts.FirstSignInLink(ctx, operator, operator.ID)
		if err != nil {
			return err
		}
		if first.Secret != "" {
			link := pages.SignInURL(cmp.Or(c.BaseURL, address), first)
			c.notef("Sign in as %s with this link. It works once, for an hour, and is shown only now:\n%s", first.User, link)
		}
		c.notef("Serving on %s. vintage user link prints a sign-in link, and vintage user token a token.", address)
		return nil
	})
}

// serve runs the API, the console and the background work until ctx ends. It calls listening with its URL.
func (cmd *serveCommand) serve(ctx context.Context, cfg server.Config, listening func(address string) error) (err error) {
	cfg.Limits, cfg.OIDC = server.Limits(cmd.Limits), server.OIDC(cmd.OIDC)
	cfg.PgAddr, cfg.Gate = cmd.PgAddr, server.NewGate(cfg.Limits, cfg.Logger)
	secure, err := cmd.tlsConfig()
	if err != nil {
		return err
	}
	if cfg.Console, err = pages.New(cfg); err != nil {
		return err
	}
	handler, err := server.New(cfg)
	if err != nil {
		return err
	}
	handler = mcp.Handler(handler, cfg)
	if cmd.BehindProxy {
		handler = behindProxy(handler, cfg.BaseURL)
	}
	listener, err := cmd.listen(ctx, cmd.Addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	address := "http://" + listener.Addr().String()
	if secure != nil {
		address, listener = "https://"+listener.Addr().String(), tls.NewListener(listener, secure)
	}
	sql, err := cmd.listenForSQL(ctx, cfg, secure)
	if err != nil {
		return err
	}
	defer sql.close()
	if err := listening(address); err != nil {
		return err
	}

	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelError),
	}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	work.Go(func() error {
		cfg.Runner.Run(ctx)
		return nil
	})
	work.Go(func() error { return sql.serve(ctx) })
	work.Go(func() error {
		<-ctx.Done()
		defer time.AfterFunc(shutdownTime, abort).Stop()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*shutdownTime)
		defer cancel()
		return errors.Join(web.Shutdown(grace), web.Close())
	})
	return work.Wait()
}

// behindProxy takes the client's address from X-Forwarded-For. It trusts only the last one there,
// since a client can write those before it. The proxy does the TLS, so addresses are https and cookies
// secure, unless a base URL decides that.
func behindProxy(next http.Handler, baseURL string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(r.Context())
		if r.TLS == nil && baseURL == "" {
			r.TLS = &tls.ConnectionState{}
		}
		chain := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		if client, err := netip.ParseAddr(strings.TrimSpace(chain[strings.LastIndexByte(chain, ',')+1:])); err == nil {
			r.RemoteAddr = netip.AddrPortFrom(client, 0).String()
		}
		next.ServeHTTP(w, r)
	})
}

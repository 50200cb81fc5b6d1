package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/server"
	pages "github.com/vintage-data/vintage/server/console"
)

// shutdownTime is how long requests get to finish before they are cancelled.
const shutdownTime = 10 * time.Second

type serveCommand struct {
	Addr      string `default:"127.0.0.1:8080" help:"The address to listen on."`
	LogFormat string `default:"text" enum:"text,json" help:"How the log is written: text or json."`

	MaxQueries       int           `default:"16" help:"How many queries run at once."`
	QueueTime        time.Duration `default:"10s" help:"How long a further query waits for its turn."`
	MaxRows          int           `default:"1000000" help:"The most rows that a query may return. Zero means any number."`
	MaxFailedSignIns int           `default:"100" help:"How many wrong tokens an address may send in a minute."`
	StallTime        time.Duration `default:"1m" help:"How long a client may take to send a JSON body, or to accept more rows."`
}

func (cmd *serveCommand) Run(ctx context.Context, c *client) (err error) {
	logger := slog.New(slog.NewTextHandler(c.err, nil))
	if cmd.LogFormat == "json" {
		logger = slog.New(slog.NewJSONHandler(c.err, nil))
	}
	if c.instance, err = openInstance(ctx, c.settings, logger); err != nil {
		return err
	}
	c.instance.Limits = server.Limits{
		Queries: cmd.MaxQueries, QueueTime: cmd.QueueTime, Rows: cmd.MaxRows, FailedSignIns: cmd.MaxFailedSignIns, StallTime: cmd.StallTime,
	}
	handler, err := site(c.instance.Config)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmd.Addr)
	if err != nil {
		return err
	}
	first, err := c.instance.Accounts.FirstToken(ctx, operator, operator.ID)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if first.Secret != "" {
		c.notef("There was no token, so here is one for the user %s. It is shown only once:\n%s", first.User, first.Secret)
	}
	c.notef("Serving on http://%s. Calls need a token, which vintage user add prints.", listener.Addr())

	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(logger.Handler(), slog.LevelError),
	}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	work.Go(func() error {
		c.instance.Runner.Run(ctx)
		return nil
	})
	work.Go(func() error {
		<-ctx.Done()
		defer time.AfterFunc(shutdownTime, abort).Stop()
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*shutdownTime)
		defer cancel()
		return errors.Join(web.Shutdown(patience), web.Close())
	})
	return work.Wait()
}

// site is the API with the console beside it.
func site(cfg server.Config) (http.Handler, error) {
	api, err := server.New(cfg)
	if err != nil {
		return nil, err
	}
	shown, err := pages.New(cfg)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", api)
	mux.Handle(pages.Path, shown)
	mux.Handle("GET /{$}", http.RedirectHandler(pages.Path, http.StatusSeeOther))
	return mux, nil
}

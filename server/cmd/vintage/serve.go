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
)

// shutdownTime is how long requests get to finish before they are cancelled.
const shutdownTime = 10 * time.Second

type serveCommand struct {
	Addr string `default:"127.0.0.1:8080" help:"The address to listen on."`
}

func (cmd *serveCommand) Run(ctx context.Context, c *client) (err error) {
	logger := slog.New(slog.NewTextHandler(c.err, nil))
	if c.instance, err = openInstance(ctx, c.settings, logger); err != nil {
		return err
	}
	handler, err := server.New(c.instance.Config)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmd.Addr)
	if err != nil {
		return err
	}
	c.notef("Serving on http://%s. Calls need a token, which vintage user add prints.", listener.Addr())

	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests },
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

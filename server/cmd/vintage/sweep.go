package main

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
)

type sweepCommand struct{}

func (*sweepCommand) Run(ctx context.Context, c *client) error {
	swept, err := call[catalog.Swept](ctx, c, http.MethodPost, apiPath("sweep"), nil)
	if err == nil {
		c.printf("removed %s and %s", count(swept.Versions, "version"), count(swept.Orphans, "orphan"))
	}
	return err
}

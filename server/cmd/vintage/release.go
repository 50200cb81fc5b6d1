package main

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/release"
)

type releaseCommands struct {
	Release releaseCommand `cmd:"" help:"Make a release of a dataset."`
}

type releaseCommand struct {
	Dataset string `arg:"" json:"-"`
	Label   string `help:"A name for the release, besides its number." json:"label,omitempty"`
}

func (cmd *releaseCommand) Run(ctx context.Context, c *client) error {
	made, err := call[release.Release](ctx, c, http.MethodPost, c.inSpace("datasets", cmd.Dataset, "releases"), cmd)
	if err != nil {
		return err
	}
	if made.Label == "" {
		c.printf("released %s@%d", made.Dataset, made.Number)
	} else {
		c.printf("released %s@%s (number %d)", made.Dataset, made.Label, made.Number)
	}
	for _, pin := range made.Members {
		c.printf("  %s at version %d, %s", pin.Table, pin.Version, count(pin.Rows, "row"))
	}
	return nil
}

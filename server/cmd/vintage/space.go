package main

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
)

type spaceCommand struct {
	Add  spaceAddCommand  `cmd:"" help:"Make a space."`
	List spaceListCommand `cmd:"" help:"List the spaces that you belong to."`
}

type spaceAddCommand struct {
	Name string `arg:"" json:"name"`
}

func (cmd *spaceAddCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodPost, apiPath("spaces"), cmd)
}

type spaceListCommand struct{}

func (*spaceListCommand) Run(ctx context.Context, c *client) error {
	return printList(ctx, c, apiPath("spaces"), nil, 0, "space created label", func(s catalog.Space) []string {
		return []string{s.Name, timestamp(s.CreatedAt), s.Label}
	})
}

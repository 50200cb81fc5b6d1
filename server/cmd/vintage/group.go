package main

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/catalog/access"
)

type groupCommand struct {
	List   groupListCommand   `cmd:"" help:"List the groups."`
	Delete groupDeleteCommand `cmd:"" help:"Delete a group. Its members lose what it gave them."`
}

type groupListCommand struct{}

func (*groupListCommand) Run(ctx context.Context, c *client) error {
	return printList(ctx, c, apiPath("groups"), nil, 0, "group claim", func(g access.Group) []string { return []string{g.Name, g.Claim} })
}

type groupDeleteCommand struct {
	Name string `arg:""`
}

func (cmd *groupDeleteCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodDelete, apiPath("groups", cmd.Name), nil)
}

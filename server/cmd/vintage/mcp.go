package main

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/inprocess"
	"github.com/vintage-data/vintage/server/mcp"
)

type mcpCommand struct{}

func (*mcpCommand) Run(ctx context.Context, c *client) error {
	// On a local store too, an agent is its token's user. Without one it is the operator, with no power to save.
	c.signIn = func(r *http.Request) (access.Principal, error) {
		if c.Token != "" {
			return c.instance.Accounts.Authenticate(r.Context(), strings.TrimSpace(c.Token))
		}
		agent := operator
		agent.Scope = access.ScopeDraft
		return agent, nil
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	return mcp.Serve(ctx, mcp.Config{
		URL: cmp.Or(c.Server, inprocess.URL), Token: strings.TrimSpace(c.Token), Client: c.http, Space: c.Space,
		BaseURL: cmp.Or(c.BaseURL, c.Server, defaultAddress), Logger: c.logger(),
	}, c.in, c.out)
}

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
)

type doctorCommand struct {
	Name string `arg:"" optional:"" help:"A connection, a table, or a source's table. By default, every connection and stored table."`
}

func (cmd *doctorCommand) Run(ctx context.Context, c *client) error {
	path := c.inSpace("doctor") + "?name=" + url.QueryEscape(cmd.Name)
	reply, err := call[struct{ Findings []connector.Finding }](ctx, c, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	if len(reply.Findings) == 0 {
		c.printf("every table is healthy, no version is damaged, and there are no connections: " +
			"define one under connections in a file, and apply it")
	}
	var stuck []string
	for _, f := range reply.Findings {
		if f.State == connector.OK {
			c.printf("%s %s: ok: %s", f.Kind, f.Name, f.Detail)
			continue
		}
		stuck = append(stuck, f.Name)
		stage := map[int]string{1: "connect", 2: "discover", 3: "expose", 4: "use"}[f.Stage]
		state := strings.ReplaceAll(string(f.State), "_", " ")
		c.printf("%s %s: %s, at stage %d (%s): %s\n  what to do: %s", f.Kind, f.Name, state, f.Stage, stage, f.Detail, f.Advice)
		if f.Health.State != "" && string(f.Health.State) != string(f.State) {
			c.printf("  health: %s", describeHealth(f.Health))
		}
	}
	if stuck != nil {
		return fmt.Errorf("stuck: %s", strings.Join(slices.Compact(stuck), ", "))
	}
	return nil
}

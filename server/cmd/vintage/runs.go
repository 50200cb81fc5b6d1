package main

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
)

type runCommand struct {
	List   runListCommand   `cmd:"" help:"List the latest runs."`
	Cancel runCancelCommand `cmd:"" help:"Stop a run that is pending or running."`
}

type runListCommand struct {
	Table string `arg:"" optional:"" help:"All tables if none is named."`
	Last  uint16 `default:"20" help:"How many. Zero means all."`
}

func (cmd *runListCommand) Run(ctx context.Context, c *client) error {
	path := c.inSpace("runs")
	if cmd.Table != "" {
		path = c.inSpace("tables", cmd.Table, "runs")
	}
	return printList(ctx, c, path, nil, int(cmd.Last), "run table state created rows error", func(r catalog.Run) []string {
		return []string{r.ID, r.Table, string(r.State), timestamp(r.CreatedAt), rowNumber(r.Rows, r.RowsWithheld), r.Error}
	})
}

type runCancelCommand struct {
	ID string `arg:"" name:"run" help:"Its id, from vintage run list."`
}

func (cmd *runCancelCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodPost, c.inSpace("runs", cmd.ID, "cancel"), nil)
}

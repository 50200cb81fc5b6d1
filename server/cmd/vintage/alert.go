package main

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
)

type alertCommand struct {
	List   alertListCommand   `cmd:"" help:"List the space's alerts."`
	Test   alertTestCommand   `cmd:"" help:"Send a trial message."`
	Resume alertResumeCommand `cmd:"" help:"Have an alert that a restore paused send again."`
	Delete alertDeleteCommand `cmd:"" help:"Delete an alert, and the messages that wait for it."`
}

type alertListCommand struct{}

func (*alertListCommand) Run(ctx context.Context, c *client) error {
	return printList(ctx, c, c.inSpace("alerts"), nil, 0, "alert updated state", func(a catalog.Alert) []string {
		return []string{a.Name, timestamp(a.UpdatedAt), mark(a.Paused, "paused")}
	})
}

type alertTestCommand struct {
	Alert string `arg:""`
}

func (cmd *alertTestCommand) Run(ctx context.Context, c *client) error {
	err := c.do(ctx, http.MethodPost, c.inSpace("alerts", cmd.Alert, "test"), nil)
	if err == nil {
		c.printf("%s accepted the trial message", cmd.Alert)
	}
	return err
}

type alertResumeCommand struct {
	Alert string `arg:""`
}

func (cmd *alertResumeCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodPost, c.inSpace("alerts", cmd.Alert, "resume"), nil)
}

type alertDeleteCommand struct {
	Alert string `arg:""`
}

func (cmd *alertDeleteCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodDelete, c.inSpace("alerts", cmd.Alert), nil)
}

// sendAlerts ends a command that opened the stores itself, as there may be no server to send what it has caused.
func (c *client) sendAlerts(ctx context.Context) {
	if c.instance == nil || ctx.Err() != nil {
		return
	}
	if err := c.instance.Runner.SendAlerts(ctx); err != nil {
		c.notef("vintage: alerts were not sent, and the next command or server tries again: %v", err)
	}
}

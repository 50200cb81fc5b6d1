package main

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/catalog/apply"
)

type applyCommand struct {
	Files        []string `arg:"" name:"path" help:"Folders of a project, or single YAML, JSON or SQL files."`
	Prune        bool     `env:"VINTAGE_APPLY_PRUNE" help:"Move to the trash what this project once defined, and no longer does."`
	DryRun       bool     `help:"Check everything, and save nothing."`
	Force        bool     `env:"VINTAGE_APPLY_FORCE" help:"Allow a column in use to be removed or retyped."`
	Overwrite    bool     `env:"VINTAGE_APPLY_OVERWRITE" help:"Make the store match the files, whatever has been changed there since."`
	ChangeShared bool     `env:"VINTAGE_APPLY_CHANGE_SHARED" help:"Allow a change to a connection that other spaces use."`
}

func (cmd *applyCommand) Run(ctx context.Context, c *client) error {
	project, err := c.readProject(cmd.Files)
	if err != nil {
		return err
	}
	request := project.Request()
	request.DryRun, request.Force, request.Overwrite, request.ChangeShared = cmd.DryRun, cmd.Force, cmd.Overwrite, cmd.ChangeShared
	request.Prune = cmd.Prune
	reply, err := call[struct{ Results []apply.Result }](ctx, c, http.MethodPost, c.inSpace("apply"), request)
	if err != nil {
		return err
	}
	for _, result := range reply.Results {
		c.printf("%-9s  %s/%s", result.Change, result.Section, result.Name)
		for _, drift := range result.Drift {
			c.printf("%-9s  %s/%s: %s", "drift", result.Section, result.Name, drift)
		}
		for _, replaced := range result.Replaced {
			c.printf("%-9s  %s/%s: %s", "replaced", result.Section, result.Name, replaced)
		}
		c.printUnshared(result.Unshared)
		for _, warning := range result.Warnings {
			c.notef("warning: %s: %s", result.Name, warning)
		}
	}
	if cmd.DryRun {
		c.notef("This was a dry run: nothing was saved.")
	}
	return nil
}

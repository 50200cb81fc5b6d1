package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/model/unittest"
)

// testCommand calls the library, and not a route, since it must work with no store and no server.
type testCommand struct {
	Paths []string `arg:"" name:"path" help:"Folders of a project, or single YAML, JSON or SQL files."`
}

func (cmd *testCommand) Run(ctx context.Context, c *client) error {
	project, err := c.readProject(cmd.Paths)
	if err != nil {
		return err
	}
	results, err := unittest.Run(ctx, project, c.folder().Scratch)
	if err != nil {
		return err
	}
	failed := 0
	for _, result := range results {
		if result.Passed {
			c.printf("passed  %s: %s", result.Table, result.Name)
			continue
		}
		failed++
		c.printf("failed  %s: %s", result.Table, result.Name)
		c.printf("        %s", strings.ReplaceAll(result.Details(), "\n", "\n        "))
	}
	switch {
	case failed > 0:
		return fmt.Errorf("%d of %d tests failed", failed, len(results))
	case len(results) == 0:
		c.notef("The project has no tests: they go in a section named tests.")
	}
	return nil
}

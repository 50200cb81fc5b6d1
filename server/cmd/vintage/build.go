package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	api "github.com/vintage-data/vintage/server/client"
)

type buildCommand struct {
	Tables []string `arg:"" optional:"" name:"table" help:"All tables if none is named."`
	Force  bool     `help:"Build them even if nothing has changed."`
}

func (cmd *buildCommand) Run(ctx context.Context, c *client) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	stop := newStatusLine(c.err).follow(ctx, c.building)
	runs, err := c.api.Build(ctx, runner.Request{Tables: cmd.Tables, Force: cmd.Force})
	stop()
	if err == nil && len(runs) == 0 {
		c.notef("There is nothing to build.")
	}
	for i := range runs {
		runs[i].Error = "" // The error has those that matter.
	}
	c.printRuns(runs)
	return err
}

// building names what the space is building now.
func (c *client) building(ctx context.Context) string {
	// If this fails, so will the build, which then says why.
	page, _ := api.Call[catalog.Page[catalog.Run]](ctx, c.api, http.MethodGet, c.inSpace("runs"), nil)
	running := slices.DeleteFunc(page.Items, func(run catalog.Run) bool { return run.State != catalog.Running })
	if len(running) == 0 {
		return "building"
	}
	oldest := running[len(running)-1]
	return "building " + oldest.Table + mark(oldest.Rows > 0, ", at "+count(oldest.Rows, "row")) +
		mark(len(running) > 1, ", and "+count(len(running)-1, "other"))
}

func (c console) printRuns(runs []catalog.Run) {
	width := 0
	for _, run := range runs {
		width = max(width, runewidth.StringWidth(run.Table))
	}
	for _, run := range runs {
		c.printRun(run, width)
	}
}

// printRun writes a line for the run, with its table's name padded to width.
func (c console) printRun(run catalog.Run, width int) {
	line := fmt.Sprintf("%s  %-9s", runewidth.FillRight(run.Table, width), run.State)
	if run.State == catalog.Succeeded || run.State == catalog.Skipped {
		line += fmt.Sprintf("  version %d, %s", run.Version, rowCount(run.Rows, run.RowsWithheld))
	}
	if run.State == catalog.Succeeded && !run.Changed && !run.RowsWithheld {
		line += ", the same as before"
	}
	if run.Incremental {
		line += " (incremental)"
	} else if run.WholeBecause != "" {
		line += " (built whole: " + run.WholeBecause + ")"
	}
	c.printf("%s", strings.TrimRight(line, " "))
	c.printUnshared(run.Unshared)
	for _, warning := range run.Warnings {
		c.notef("warning: %s: %s", run.Table, warning)
	}
	if run.Error != "" {
		c.notef("%s: %s", run.Table, run.Error)
	}
}

// rowCount formats a number of rows for a sentence, and rowNumber for a column.
func rowCount(n int64, withheld bool) string {
	if withheld {
		return "row count withheld"
	}
	return count(n, "row")
}

func rowNumber(n int64, withheld bool) string {
	if withheld {
		return "withheld"
	}
	return fmt.Sprint(n)
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

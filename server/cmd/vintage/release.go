package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
)

type releaseCommands struct {
	Release       releaseCommand       `cmd:"" help:"Make a release of a dataset."`
	Diff          diffCommand          `cmd:"" help:"Compare two releases of a dataset, or a release and now."`
	Verify        verifyCommand        `cmd:"" help:"Check a release, or an export, against its digests."`
	Export        exportCommand        `cmd:"" help:"Write a release as a Data Package."`
	ImportPackage importPackageCommand `cmd:"" help:"Import the tables of a Data Package."`
	Publish       publishCommand       `cmd:"" help:"Make a release readable without signing in."`
	Withdraw      withdrawCommand      `cmd:"" help:"End public reading of a release, and leave a notice."`
}

// inRelease is the path of an action on DATASET@LABEL.
func (c *client) inRelease(name, action string) (string, error) {
	dataset, which := naming.SplitRelease(name)
	if dataset == "" || which == "" {
		return "", fmt.Errorf("%q does not name a release: write DATASET@LABEL, DATASET@NUMBER or DATASET@latest", name)
	}
	return c.inSpace("datasets", dataset, "releases", which, action), nil
}

// actOnRelease posts to an action on DATASET@LABEL.
func actOnRelease[T any](ctx context.Context, c *client, name, action string, body any) (reply T, _ error) {
	path, err := c.inRelease(name, action)
	if err != nil {
		return reply, err
	}
	return call[T](ctx, c, http.MethodPost, path, body)
}

type releaseCommand struct {
	Dataset string `arg:"" json:"-"`
	Label   string `help:"A name for the release, besides its number." json:"label,omitempty"`
	Build   bool   `help:"First build the members, from one snapshot of their inputs." json:"build,omitempty"`
	Force   bool   `help:"Release members that were built from different versions of the same table." json:"force,omitempty"`
}

func (cmd *releaseCommand) Run(ctx context.Context, c *client) error {
	made, err := call[release.Release](ctx, c, http.MethodPost, c.inSpace("datasets", cmd.Dataset, "releases"), cmd)
	if err != nil {
		return err
	}
	name := made.Dataset + "@" + strconv.Itoa(made.Number)
	if made.Label == "" {
		c.printf("released %s", name)
	} else {
		c.printf("released %s@%s (number %d)", made.Dataset, made.Label, made.Number)
	}
	for _, pin := range made.Members {
		c.printf("  %s at version %d, %s", pin.Table, pin.Version, rowCount(pin.Rows, pin.RowsWithheld))
	}
	for _, warning := range made.Warnings {
		c.notef("warning: %s", warning)
	}
	// There may be no runner to do this later, and until it is done a change would go unnoticed.
	if _, err := actOnRelease[release.Release](ctx, c, name, "digests", nil); err != nil {
		return fmt.Errorf("%s is made, but its digests are not all recorded, which vintage verify will do: %w", name, err)
	}
	return nil
}

type publishCommand struct {
	Release string `arg:"" help:"DATASET@LABEL."`
}

func (cmd *publishCommand) Run(ctx context.Context, c *client) error {
	published, err := actOnRelease[struct {
		ID, URL, Citation string
		Warnings          []string
	}](ctx, c, cmd.Release, "publish", nil)
	for _, warning := range published.Warnings {
		c.notef("warning: %s", warning)
	}
	switch {
	case err != nil:
		return err
	case c.Server == "" && c.BaseURL == "":
		c.printf("/published/%s", published.ID)
		c.notef("That is its path under vintage serve. With --base-url, this prints the whole address and a citation.")
	default:
		c.printf("%s\n%s", published.URL, published.Citation)
	}
	return nil
}

type withdrawCommand struct {
	Release string `arg:"" help:"DATASET@LABEL." json:"-"`
	Notice  string `help:"The reason, which anyone can read." json:"notice,omitempty"`
}

func (cmd *withdrawCommand) Run(ctx context.Context, c *client) error {
	withdrawn, err := actOnRelease[release.Publication](ctx, c, cmd.Release, "withdraw", cmd)
	if err == nil {
		c.printf("withdrew %s@%s", withdrawn.Dataset, withdrawn.Version)
	}
	return err
}

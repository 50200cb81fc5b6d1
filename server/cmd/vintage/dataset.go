package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vintage-data/vintage/release"
)

type datasetCommand struct {
	List     datasetListCommand     `cmd:"" help:"List the datasets."`
	Releases datasetReleasesCommand `cmd:"" help:"List a dataset's releases, newest first."`
}

type datasetListCommand struct{}

func (*datasetListCommand) Run(ctx context.Context, c *client) error {
	return printList(ctx, c, c.inSpace("datasets"), nil, 0, "dataset latest owner label", func(d release.Dataset) []string {
		return []string{d.Name, mark(d.Latest > 0, fmt.Sprint(d.Latest)), d.Owner, d.Label}
	})
}

type datasetReleasesCommand struct {
	Dataset string `arg:""`
}

func (cmd *datasetReleasesCommand) Run(ctx context.Context, c *client) error {
	path := c.inSpace("datasets", cmd.Dataset, "releases")
	return printList(ctx, c, path, nil, 0, "release label created author state", func(r release.Release) []string {
		state := cmp.Or(mark(r.Suspended, "suspended"), mark(!r.PublishedAt.IsZero(), "published"))
		if !r.WithdrawnAt.IsZero() {
			state = "withdrawn"
		}
		return []string{fmt.Sprintf("%s@%d", r.Dataset, r.Number), r.Label, timestamp(r.CreatedAt), r.Author, state}
	})
}

package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog"
)

type rewindCommand struct {
	Confirm string `placeholder:"CODE" env:"-" help:"Rewind, with the code printed at the end of the list of losses."`
}

// Run opens the stores itself, since no server can be running on a catalog and a warehouse that do not match.
func (cmd *rewindCommand) Run(ctx context.Context, c *client) (err error) {
	if c.Server != "" {
		return usageError{errors.New("rewind opens the stores itself, so it takes no --server: stop every server first")}
	}
	servers := &instance{}
	defer func() { err = errors.Join(explainLock(err), servers.close()) }()
	cfg, err := servers.openServers(ctx, c.settings, c.logger())
	if err != nil {
		return err
	}
	var loss catalog.Loss
	err = c.folder().Inspect(ctx, cfg, func(cfg catalog.Config) (err error) {
		loss, err = catalog.PreviewRewind(ctx, cfg)
		return err
	})
	switch {
	case err != nil:
		return err
	case loss.Code == "":
		c.printf("the catalog and the warehouse belong together, so there is nothing to rewind")
		return nil
	case cmd.Confirm != loss.Code:
		printLoss(c, loss)
		return errors.New("nothing was changed: read the list, and confirm it with its code")
	}
	cfg, closeStores, err := c.folder().Open(ctx, cfg)
	if err != nil {
		return err
	}
	if err := errors.Join(catalog.Rewind(ctx, operator, cfg, cmd.Confirm), closeStores()); err != nil {
		return err
	}
	c.printf("the catalog and the warehouse now belong together")
	c.notef("Run vintage doctor in each space to see whether any rows are missing.")
	return nil
}

func printLoss(c *client, loss catalog.Loss) {
	if loss.Problem != "" {
		c.printf("%s", loss.Problem)
		c.printf("Whatever only another copy of the catalog holds is given up: its later records, definitions, releases and grants.")
	}
	if len(loss.Forgotten) > 0 {
		c.printf("This catalog does not have these tables: %s", strings.Join(loss.Forgotten, ", "))
	}
	if len(loss.Damaged) > 0 {
		c.printf("The warehouse lacks rows of these tables: %s", strings.Join(loss.Damaged, ", "))
	}
	if len(loss.Dropped)+len(loss.Records) == 0 {
		c.printf("No rows would be dropped.")
	} else {
		c.printf("These rows would be dropped permanently, with any release that has them:")
	}
	for _, r := range loss.Records {
		c.printf("  %s to the records of %s", count(int(r.Changes), "later change"), r.Table)
	}
	for _, d := range loss.Dropped {
		written := ""
		if !d.Written.IsZero() {
			written = ", written " + d.Written.Format(time.RFC3339)
		}
		c.printf("  %s of (%s)%s, in %s", count(int(d.Rows), "row"), strings.Join(d.Columns, ", "), written, d.Name)
	}
	c.printf("To go ahead, stop every server and run the same command with --confirm %s", loss.Code)
}

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/server/embedded"
)

type restoreCommand struct {
	File       string `arg:"" help:"A file that vintage backup wrote."`
	DryRun     bool   `env:"-" help:"List what cannot move to these engines, and change nothing."`
	SendAlerts bool   `env:"-" help:"Do not pause the alerts, since this store takes the original's place."`
}

// Run opens the stores itself, since no server can be running on a store that does not exist yet.
func (cmd *restoreCommand) Run(ctx context.Context, c *client) (err error) {
	if c.Server != "" {
		return usageError{errors.New("restore makes a new store, so it takes no --server: give --data, or --catalog and --warehouse")}
	}
	file, err := os.Open(cmd.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	servers := &instance{}
	defer func() { err = errors.Join(explainLock(err), servers.close()) }()
	cfg := embedded.Config{Folder: c.Data, MemoryLimit: c.folder().MemoryLimit}
	if cfg.Catalog, err = servers.openServers(ctx, c.settings, c.logger()); err != nil {
		return err
	}
	done := newStatusLine(c.err).follow(ctx, func(context.Context) string { return "working" })
	opts := embedded.RestoreOptions{DryRun: cmd.DryRun, SendAlerts: cmd.SendAlerts}
	report, err := embedded.Restore(ctx, cfg, io.NewSectionReader(file, 0, info.Size()), opts)
	done()
	if err != nil && len(report.Obstacles) == 0 {
		return err
	}
	return cmd.print(c, report)
}

func (cmd *restoreCommand) print(c *client, report catalog.RestoreReport) error {
	for _, f := range report.Obstacles {
		c.printf("cannot move %s", oneLine(f.String()))
	}
	for _, f := range report.Broken {
		c.printf("broken %s", oneLine(f.String()))
	}
	for _, f := range report.Warnings {
		c.printf("warning %s", oneLine(f.String()))
	}
	if approved := strings.Join(report.Approved, ", "); approved != "" && cmd.DryRun {
		c.printf("approved, and the restore will compare their rows: %s", approved)
	} else if approved != "" {
		c.printf("approved on this warehouse: %s", approved)
	}
	switch {
	case len(report.Obstacles) > 0:
		return errors.New("nothing was restored: remove what cannot move from the original store, and make a new backup")
	case cmd.DryRun:
		c.printf("%s can be restored there; nothing was changed", cmd.File)
		return nil
	}
	c.printf("restored %s, with %s", cmd.File, count(int(report.Rows), "stored row"))
	if report.PausedAlerts > 0 {
		c.printf("paused: %s. If this store takes the original's place, run vintage alert resume NAME for each",
			count(report.PausedAlerts, "alert"))
	}
	c.notef("A backup has no keys. Put the secrets key back, as %s, before you use a connection.", c.secretsKeyPath())
	return nil
}

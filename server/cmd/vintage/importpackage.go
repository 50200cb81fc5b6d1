package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/format/datapackage"
)

type importPackageCommand struct {
	Path    string `arg:"" help:"An exported folder or zip."`
	Prefix  string `help:"Goes before each table's name."`
	Private bool   `help:"Keep new tables from the rest of their space."`
	Force   bool   `env:"VINTAGE_IMPORT_FORCE" help:"Allow a column in use to be removed or retyped."`
}

func (cmd *importPackageCommand) Run(ctx context.Context, c *client) error {
	return withPackage(cmd.Path, func(files fs.FS) error {
		p, err := datapackage.Open(files)
		if err != nil {
			return err
		}
		runs, err := cmd.send(ctx, c, p)
		c.printRuns(runs)
		return err
	})
}

// send zips only the files that the descriptor names, as it goes.
func (cmd *importPackageCommand) send(ctx context.Context, c *client, p *datapackage.Package) ([]catalog.Run, error) {
	body, zipped := io.Pipe()
	packed := make(chan error)
	go func() {
		err := datapackage.ToZip(zipped, time.Time{}, p.Copy)
		zipped.CloseWithError(err)
		packed <- err
	}()
	query := url.Values{"wait": {"true"}, "prefix": {cmd.Prefix}, "private": {strconv.FormatBool(cmd.Private)}, "force": {strconv.FormatBool(cmd.Force)}}
	reply, err := decode[struct{ Runs []catalog.Run }](c.send(ctx, http.MethodPost, c.inSpace("import-package")+"?"+query.Encode(), "application/zip", body))
	body.Close()
	// A fault in the files says more than the broken request that it caused.
	if failure := <-packed; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return nil, failure
	}
	return reply.Runs, err
}

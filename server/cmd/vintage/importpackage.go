package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/format/datapackage"
)

type importPackageCommand struct {
	Path    string `arg:"" help:"A Data Package, from Vintage or another tool: a folder, a zip, or its datapackage.json."`
	Prefix  string `help:"Goes before each table's name."`
	Private bool   `help:"Keep new tables from the rest of their space."`
	Force   bool   `env:"VINTAGE_IMPORT_FORCE" help:"Allow a column in use to be removed or retyped."`
}

func (cmd *importPackageCommand) Run(ctx context.Context, c *client) error {
	return withPackage(cmd.Path, func(files fs.FS) error {
		p, err := datapackage.OpenAny(files)
		if err != nil {
			return err
		}
		runs, err := cmd.send(ctx, c, p)
		c.printRuns(runs)
		return err
	})
}

// send zips only the files that the import needs, as it goes.
func (cmd *importPackageCommand) send(ctx context.Context, c *client, p datapackage.Source) ([]catalog.Run, error) {
	body, zipped := io.Pipe()
	packed := make(chan error)
	go func() {
		err := datapackage.ToZip(zipped, time.Time{}, p.Copy)
		zipped.CloseWithError(err)
		packed <- err
	}()
	path := c.inSpace("import-package") +
		fmt.Sprintf("?wait=true&prefix=%s&private=%t&force=%t", url.QueryEscape(cmd.Prefix), cmd.Private, cmd.Force)
	reply, err := call[struct{ Runs []catalog.Run }](ctx, c, http.MethodPost, path, body)
	body.Close()
	// A fault in the files says more than the broken request that it caused.
	if failure := <-packed; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return nil, failure
	}
	return reply.Runs, err
}

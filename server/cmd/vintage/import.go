package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
)

type importCommand struct {
	Table   string   `arg:"" help:"The table, made if need be."`
	File    string   `arg:"" help:"A CSV file, or - for standard input."`
	Key     []string `help:"Columns that must be unique together and never NULL."`
	Private bool     `help:"Keep a new table from the rest of its space."`
	Force   bool     `help:"Allow a column in use to be removed or retyped."`
}

func (cmd *importCommand) Run(ctx context.Context, c *client) error {
	content, err := c.openInput(cmd.File)
	if err != nil {
		return err
	}
	defer content.Close()
	query := url.Values{"filename": {cmd.File}, "private": {strconv.FormatBool(cmd.Private)}, "force": {strconv.FormatBool(cmd.Force)}}
	if len(cmd.Key) > 0 {
		query.Set("key", strings.Join(cmd.Key, ","))
	}
	run, err := decode[catalog.Run](c.send(ctx, http.MethodPost, c.inSpace("tables", cmd.Table, "import")+"?"+query.Encode(), "application/octet-stream", content))
	if err == nil {
		c.printRun(run, 0)
	}
	return err
}

// openInput opens a file, or for - standard input.
func (c console) openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(c.in), nil
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not a file", name)
	}
	return os.Open(name)
}

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

type queryCommand struct {
	SQL      string   `arg:"" help:"One SELECT, or - to read it from standard input." json:"sql"`
	Release  string   `placeholder:"DATASET@LABEL" help:"Read the tables as this release pinned them." json:"release,omitempty"`
	Plan     string   `placeholder:"ID" env:"-" help:"Read the tables as this plan has them." json:"plan,omitempty"`
	Params   []string `name:"param" sep:"none" help:"Text for the next ? in the query." json:"params,omitempty"`
	Timeout  string   `placeholder:"DURATION" help:"Shorten the time limit, as in 30s." json:"timeout,omitempty"`
	Format   string   `enum:"table,csv,excel-csv,json,typed-json,xlsx,parquet,arrow" default:"table" help:"One of ${enum}." json:"-"`
	Describe bool     `help:"List the result's columns and their types, and run nothing." json:"-"`
}

func (cmd *queryCommand) Run(ctx context.Context, c *client) (err error) {
	if cmd.SQL == "-" {
		if cmd.SQL, err = c.readText("-"); err != nil {
			return err
		}
	}
	if cmd.Describe {
		return cmd.describe(ctx, c)
	}
	rows, err := c.sendJSON(ctx, http.MethodPost, c.inSpace("query")+"?format="+cmd.Format, cmd)
	if err != nil {
		return err
	}
	return c.printResult(rows)
}

func (cmd *queryCommand) describe(ctx context.Context, c *client) error {
	asJSON := cmd.Format == "json" || cmd.Format == "typed-json"
	if !asJSON && cmd.Format != "table" {
		return fault.Invalid("format", "a description comes as a table or as json")
	}
	reply, err := c.sendJSON(ctx, http.MethodPost, c.inSpace("query", "describe"), cmd)
	if err == nil && asJSON {
		return c.printResult(reply)
	}
	described, err := decode[struct{ Columns warehouse.Schema }](reply, err)
	if err != nil {
		return err
	}
	lines := [][]string{{"column", "type"}}
	for _, column := range described.Columns {
		lines = append(lines, []string{column.Name, column.Type.String()})
	}
	return c.printColumns(lines)
}

// printResult copies the rows of a reply, and closes it.
func (c console) printResult(rows io.ReadCloser) error {
	defer rows.Close()
	if _, err := io.Copy(c.out, rows); err != nil {
		return fmt.Errorf("the result is incomplete: %w", err)
	}
	return nil
}

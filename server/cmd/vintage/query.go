package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

type queryCommand struct {
	SQL     string   `arg:"" help:"One SELECT, or - to read it from standard input." json:"sql"`
	Release string   `placeholder:"DATASET@LABEL" help:"Read the tables as this release pinned them." json:"release,omitempty"`
	Plan    string   `placeholder:"ID" env:"-" help:"Read the tables as this plan has them." json:"plan,omitempty"`
	Params  []string `name:"param" sep:"none" help:"Text for the next ? in the query." json:"params,omitempty"`
	Timeout string   `placeholder:"DURATION" help:"Shorten the time limit, as in 30s." json:"timeout,omitempty"`
	Format  string   `enum:"table,csv,excel-csv,json,xlsx" default:"table" help:"table, csv, excel-csv, json or xlsx." json:"-"`
}

func (cmd *queryCommand) Run(ctx context.Context, c *client) (err error) {
	if cmd.SQL == "-" {
		if cmd.SQL, err = c.readText("-"); err != nil {
			return err
		}
	}
	rows, err := c.sendJSON(ctx, http.MethodPost, c.inSpace("query")+"?format="+cmd.Format, cmd)
	if err != nil {
		return err
	}
	return c.printResult(rows)
}

// printResult copies the rows of a reply, and closes it.
func (c console) printResult(rows io.ReadCloser) error {
	defer rows.Close()
	if _, err := io.Copy(c.out, rows); err != nil {
		return fmt.Errorf("the result is incomplete: %w", err)
	}
	return nil
}

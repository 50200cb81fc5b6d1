package main

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

type measureCommand struct {
	Model     string           `arg:"" help:"The model."`
	Measures  []string         `arg:"" help:"One or more of its measures."`
	By        []string         `sep:"none" placeholder:"EXPR" help:"A column or an expression to group by, with an optional AS NAME. Repeat it for more."`
	Where     []string         `sep:"none" placeholder:"EXPR" help:"A condition that the rows must meet. Repeat it for more."`
	Order     []string         `sep:"none" placeholder:"'NAME [desc]'" help:"A dimension or a measure to order by. Repeat it for more."`
	Limit     int              `placeholder:"N" help:"Give at most this many rows."`
	Subtotals bool             `help:"Add a row for each group of the first dimensions, and one for the whole."`
	Release   string           `placeholder:"DATASET@LABEL" help:"Read the model and its measures as this release pinned them."`
	Plan      string           `placeholder:"ID" env:"-" help:"Read the model and its measures as this plan has them."`
	Timeout   catalog.Duration `placeholder:"DURATION" help:"Shorten the time limit, as in 30s."`
	Format    string           `enum:"table,csv,excel-csv,json,typed-json,xlsx,parquet,arrow" default:"table" help:"One of ${enum}."`
}

func (cmd *measureCommand) Run(ctx context.Context, c *client) error {
	question := model.Question{
		Model: cmd.Model, Measures: cmd.Measures, By: cmd.By, Where: cmd.Where,
		Limit: cmd.Limit, Subtotals: cmd.Subtotals, Release: cmd.Release, Plan: cmd.Plan, Timeout: cmd.Timeout,
	}
	for _, text := range cmd.Order {
		name, descending := strings.CutSuffix(strings.ToLower(text), " desc")
		question.Order = append(question.Order, warehouse.Sort{Column: strings.TrimSuffix(name, " asc"), Descending: descending})
	}
	rows, err := c.sendJSON(ctx, http.MethodPost, c.inSpace("measure")+"?format="+cmd.Format, question)
	if err != nil {
		return err
	}
	if rollup, _ := url.PathUnescape(rows.Header.Get("Vintage-Rollup")); rollup != "" {
		c.notef("answered from the rollup %s", rollup)
	}
	return c.printResult(rows)
}

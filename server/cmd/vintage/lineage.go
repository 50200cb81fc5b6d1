package main

import (
	"context"
	"net/http"
	"strings"

	"github.com/vintage-data/vintage/catalog"
)

type tableLineageCommand struct {
	Table  string `arg:""`
	Column string `arg:"" optional:"" help:"Follow just this column."`
}

func (cmd *tableLineageCommand) Run(ctx context.Context, c *client) error {
	if cmd.Column != "" {
		return cmd.followColumn(ctx, c)
	}
	lineage, err := call[catalog.Lineage](ctx, c, http.MethodGet, c.inSpace("tables", cmd.Table, "lineage"), nil)
	if err != nil {
		return err
	}
	lines := [][]string{{"place", "name", "origin", "reads"}}
	add := func(place string, tables ...catalog.LineageTable) {
		for _, t := range tables {
			origin := t.Origin + mark(t.State != catalog.Active, ", "+string(t.State))
			lines = append(lines, []string{place, t.Name, origin, strings.Join(t.Reads, ", ")})
		}
	}
	add("upstream", lineage.Upstream...)
	add("this", lineage.Table)
	add("downstream", lineage.Downstream...)
	for _, consumer := range lineage.Consumers {
		var reads []string
		for _, read := range consumer.Reads {
			reads = append(reads, read.Table)
		}
		lines = append(lines, []string{"consumer", consumer.Name, "", strings.Join(reads, ", ")})
	}
	return c.printColumns(lines)
}

func (cmd *tableLineageCommand) followColumn(ctx context.Context, c *client) error {
	path := c.inSpace("tables", cmd.Table, "columns", cmd.Column, "lineage")
	lineage, err := call[catalog.ColumnLineage](ctx, c, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	lines := [][]string{{"place", "name", "column"}}
	for _, ref := range lineage.Upstream {
		lines = append(lines, []string{"upstream", ref.Table, ref.Column})
	}
	for _, ref := range lineage.Downstream {
		lines = append(lines, []string{"downstream", ref.Table, ref.Column})
	}
	for _, consumer := range lineage.Consumers {
		lines = append(lines, []string{"consumer", consumer.Name})
	}
	return c.printColumns(lines)
}

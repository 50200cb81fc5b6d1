package main

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vintage-data/vintage/catalog"
)

// sample is a small bakery, made up for the demo.
//
//go:embed sample
var sample embed.FS

type demoCommand struct{}

// Run works in a temporary folder, whatever the settings say, so that it can harm nothing.
func (*demoCommand) Run(ctx context.Context, caller *client) (err error) {
	dir, err := os.MkdirTemp("", "vintage-demo-")
	if err != nil {
		return err
	}
	c := &client{settings: settings{Data: filepath.Join(dir, "data"), Space: catalog.DefaultSpace}, console: caller.console}
	defer func() { err = errors.Join(err, c.close(), os.RemoveAll(dir)) }()
	files, err := fs.Sub(sample, "sample")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	for _, step := range story(dir) {
		if err != nil {
			break
		}
		if step.heading != "" {
			c.printf("\n# %s", step.heading)
		}
		c.printf("$ vintage %s", step.typed)
		err = step.command.Run(ctx, c)
	}
	return err
}

type demoStep struct {
	heading, typed string
	command        interface {
		Run(context.Context, *client) error
	}
}

func story(dir string) []demoStep {
	const sql = "SELECT * FROM revenue_by_category ORDER BY category"
	load := func(heading, table, file string) demoStep {
		return demoStep{heading, "import " + table + " " + file, &importCommand{Table: table, File: filepath.Join(dir, file)}}
	}
	return []demoStep{
		load("A bakery has two CSV files. Import them.", "products", "products.csv"),
		load("", "orders", "orders.csv"),
		{"Define revenue once, in a model, with a rollup over it and a dataset to hand over.",
			"apply bakery.yaml", &applyCommand{Files: []string{filepath.Join(dir, "bakery.yaml")}}},
		{"Build, in dependency order. Each table is checked before it becomes current.", "build", &buildCommand{}},
		{"", `query "` + sql + `"`, &queryCommand{SQL: sql, Format: "table"}},
		{"Release the dataset. This pins versions, and copies no row.", "release bakery --label march", &releaseCommand{Dataset: "bakery", Label: "march"}},
		load("The source changes: one order is corrected, and more arrive.", "orders", "orders_april.csv"),
		{"", "build", &buildCommand{}},
		{"The current figures have moved.", `query "` + sql + `"`, &queryCommand{SQL: sql, Format: "table"}},
		{"The release is unchanged.", `query --release bakery@march "` + sql + `"`, &queryCommand{SQL: sql, Release: "bakery@march", Format: "table"}},
	}
}

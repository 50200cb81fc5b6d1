package main

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mattn/go-isatty"
	"github.com/pkg/browser"

	"github.com/vintage-data/vintage/catalog"
	pages "github.com/vintage-data/vintage/server/console"
)

// sample is a small bakery, made up for the demo.
//
//go:embed sample
var sample embed.FS

type demoCommand struct {
	Serve bool   `help:"Then open the console on that data, signed in, until interrupted."`
	Addr  string `default:"127.0.0.1:0" help:"The address for --serve. By default, a free port."`
}

// Run works in a temporary folder, whatever the settings say, so that it can harm nothing.
func (cmd *demoCommand) Run(ctx context.Context, caller *client) (err error) {
	dir, err := os.MkdirTemp("", "vintage-demo-")
	if err != nil {
		return err
	}
	c := &client{settings: settings{Data: filepath.Join(dir, "data"), Space: catalog.DefaultSpace}, console: caller.console}
	defer func() { err = errors.Join(err, c.close(), os.RemoveAll(dir)) }()
	files, err := fs.Sub(sample, "sample")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	steps := story(dir)
	if cmd.Serve {
		steps = append(steps, consoleSteps(dir)...)
	}
	for _, step := range steps {
		if step.heading != "" {
			c.printf("\n# %s", step.heading)
		}
		c.printf("$ vintage %s", step.typed)
		if err := step.command.Run(ctx, c); err != nil {
			return err
		}
	}
	if !cmd.Serve {
		return nil
	}
	return cmd.serve(ctx, c)
}

func (cmd *demoCommand) serve(ctx context.Context, c *client) error {
	return (&serveCommand{Addr: cmd.Addr}).serve(ctx, c.instance.Config, func(address string) error {
		link, err := c.instance.Accounts.AddSignInLink(ctx, operator, operator.ID, 0)
		if err != nil {
			return err
		}
		signedIn := pages.SignInURL(address, link) + "#now"
		c.notef("\nThis link signs you in to the console:\n%s\nServing on %s. Ctrl+C stops it, and removes the data.", signedIn, address)
		if out, ok := c.out.(*os.File); ok && isatty.IsTerminal(out.Fd()) {
			// OpenURL may block until the browser exits. If it fails, the link is above.
			go func() { _ = browser.OpenURL(signedIn) }()
		}
		return nil
	})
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
		{"Release the dataset. This pins versions, and copies no row.",
			"release bakery --label march", &releaseCommand{Dataset: "bakery", Label: "march"}},
		load("The source changes: one order is corrected, and more arrive.", "orders", "orders_april.csv"),
		{"", "build", &buildCommand{}},
		{"The current figures have moved.", `query "` + sql + `"`, &queryCommand{SQL: sql, Format: "table"}},
		{"The release is unchanged.",
			`query --release bakery@march "` + sql + `"`, &queryCommand{SQL: sql, Release: "bakery@march", Format: "table"}},
	}
}

// consoleSteps gives the console's other pages something to show.
func consoleSteps(dir string) []demoStep {
	return []demoStep{
		{"Add a table that people type into, and release again.",
			"apply waste.yaml", &applyCommand{Files: []string{filepath.Join(dir, "waste.yaml")}}},
		{"", "import waste waste.csv", &importCommand{Table: "waste", File: filepath.Join(dir, "waste.csv")}},
		{"", "build", &buildCommand{}},
		{"", "release bakery --label april", &releaseCommand{Dataset: "bakery", Label: "april"}},
	}
}

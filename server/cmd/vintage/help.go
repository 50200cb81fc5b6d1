package main

import (
	"fmt"
	"go/doc/comment"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"
	duckdb "github.com/duckdb/duckdb-go-bindings"
	sqlite "modernc.org/sqlite/lib"

	"github.com/vintage-data/vintage/internal/store"
)

// printHelp describes a command's own flags, and then only names the global ones.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	if ctx.Selected() == nil {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	var names []string
	for _, flag := range ctx.Model.Flags {
		flag.Hidden = true
		names = append(names, "--"+flag.Name)
	}
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	wrapper := comment.Printer{TextPrefix: "  ", TextWidth: 78}
	list := wrapper.Text(new(comment.Parser).Parse(strings.Join(names, " ")))
	_, err := fmt.Fprintf(ctx.Stdout, "\nGlobal flags, which \"vintage --help\" describes:\n%s", list)
	return err
}

// versionFlag prints the versions of the program, its storage format and its embedded engines.
type versionFlag bool

// BeforeReset is the hook that kong calls before it requires a command.
func (versionFlag) BeforeReset(app *kong.Kong) error {
	build, _ := debug.ReadBuildInfo()
	fmt.Fprintf(app.Stdout, "vintage %s\nstorage format %d\nDuckDB %s\nSQLite %s\n",
		buildVersion(build), store.Format, strings.TrimPrefix(duckdb.LibraryVersion(), "v"), sqlite.SQLITE_VERSION)
	app.Exit(0)
	return nil
}

// buildVersion returns the version that go build recorded: a tag, or for any other commit a
// pseudo-version that ends in its hash.
func buildVersion(build *debug.BuildInfo) string {
	if build == nil || build.Main.Version == "" || build.Main.Version == "(devel)" {
		return "development build, with no commit recorded"
	}
	return build.Main.Version
}

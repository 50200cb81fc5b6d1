// Command vintage is Vintage's reference server, and a client of it.
//
// Each command calls the HTTP API: of a running server with --server, and otherwise the same
// handler in process, as an administrator, on the data folder. Results go to standard output, and
// progress and errors to standard error. It exits 0 on success, 1 on a refusal or failure, and 2 on
// wrong usage.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/format/tabular"
)

// settings are the flags that every command takes.
type settings struct {
	Data      string        `default:"./vintage-data" help:"The data folder, made on first use."`
	Warehouse string        `placeholder:"URL" help:"clickhouse://HOST:PORT/DATABASE, instead of DuckDB in the data folder."`
	Catalog   string        `placeholder:"URL" help:"postgres://..., instead of SQLite in the data folder."`
	Space     string        `default:"default" help:"The space to work in."`
	Server    string        `placeholder:"URL" help:"Call a running server, instead of opening the data folder."`
	Token     string        `help:"The token for --server."`
	BaseURL   string        `name:"base-url" placeholder:"URL" help:"This server's public address, for links to published releases."`
	LeaseTime time.Duration `default:"15s" help:"How long a process that stops responding keeps its runs."`
	QueryTime time.Duration `default:"5m" help:"How long a query may take, to its last row."`
	MemoryMiB uint32        `name:"memory-mib" help:"MiB for DuckDB (by default 80% of memory), or for a ClickHouse statement (4096)."`
	KeyFile   string        `placeholder:"FILE" help:"The key to stored rows, from vintage keygen."`
	connectionSettings

	RunRetention   catalog.Duration `default:"90d" help:"How long a run that nothing needs stays in the history."`
	AuditRetention catalog.Duration `placeholder:"730d" help:"How long an entry stays in the audit log. By default, for ever."`
}

type commandLine struct {
	settings
	Version versionFlag `env:"-" help:"Show the version, the storage format and the engines' versions."`

	Demo   demoCommand   `cmd:"" help:"Import, build and release sample data, and print each step."`
	Serve  serveCommand  `cmd:"" help:"Serve the API, and run schedules."`
	Import importCommand `cmd:"" help:"Make a file a new version of a table."`
	Apply  applyCommand  `cmd:"" help:"Create or update all that a project defines."`
	Test   testCommand   `cmd:"" help:"Run a project's unit tests, in memory."`
	projectCommands
	Build   buildCommand   `cmd:"" help:"Bring tables, and what they read, up to date."`
	Query   queryCommand   `cmd:"" help:"Run one SELECT."`
	Measure measureCommand `cmd:"" help:"Ask for a model's measures, at any grouping."`
	Status  statusCommand  `cmd:"" help:"List the tables that are not healthy, each with its first cause."`
	MCP     mcpCommand     `cmd:"" name:"mcp" help:"Serve an agent the Model Context Protocol, on standard input and output."`
	planCommands
	releaseCommands
	connectionCommands
	Sweep   sweepCommand   `cmd:"" help:"Apply retention now."`
	Backup  backupCommand  `cmd:"" help:"Copy the store to a file, without its keys."`
	Restore restoreCommand `cmd:"" help:"Make a new store from a backup, on any engines."`
	Rewind  rewindCommand  `cmd:"" help:"Accept an older copy of the catalog or warehouse. It first lists what would be lost."`
	Keygen  keygenCommand  `cmd:"" help:"Make a key for --key-file."`
	Rotate  rotateCommand  `cmd:"" help:"Change the key or the secrets key, or give a store its first key."`
	Table   tableCommand   `cmd:"" help:"Find, share, trace, trash and delete tables."`
	Record  recordCommand  `cmd:"" help:"Find a managed table's records, and read their history."`
	Dataset datasetCommand `cmd:"" help:"List datasets and their releases."`
	Alert   alertCommand   `cmd:"" help:"List, test and delete alerts."`
	Runs    runCommand     `cmd:"" name:"run" help:"List and cancel runs."`
	Spaces  spaceCommand   `cmd:"" name:"space" help:"Manage spaces."`
	User    userCommand    `cmd:"" help:"Manage users."`
	Group   groupCommand   `cmd:"" help:"List and delete groups."`
}

// console is where a command reads and writes.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func (c console) printf(format string, args ...any) { say(c.out, format, args...) }
func (c console) notef(format string, args ...any)  { say(c.err, format, args...) }

// say writes lines with control characters escaped, since they may hold users' text.
func say(w io.Writer, format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(w, tabular.Printable(line))
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr}))
}

// usageError is a mistake in the command line that the parser cannot see.
type usageError struct{ error }

func run(ctx context.Context, args []string, term console) int {
	var cli commandLine
	finished := false // It is set by --help and --version.
	parser := kong.Must(&cli, kong.Name("vintage"), kong.DefaultEnvars("VINTAGE"), kong.Writers(term.out, term.err),
		kong.Description("Takes data from its sources to releases that never change."),
		kong.Help(printHelp), kong.Exit(func(int) { finished = true }), kong.BindTo(ctx, (*context.Context)(nil)))
	parsed, err := parser.Parse(args)
	if finished {
		return 0
	}
	if err != nil {
		term.notef("vintage: %v\nRun vintage --help for usage.", err)
		return 2
	}
	c := &client{settings: cli.settings, console: term}
	err = parsed.Run(c)
	c.sendAlerts(ctx)
	if err := errors.Join(err, c.close()); err != nil {
		term.notef("vintage: %v", explainToken(err))
		if _, usage := errors.AsType[usageError](err); usage {
			return 2
		}
		return 1
	}
	return 0
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/vintage-data/vintage/connector/file"
	api "github.com/vintage-data/vintage/server/client"
	"github.com/vintage-data/vintage/server/internal/param"
)

type importCommand struct {
	Table   string   `arg:"" help:"The table, new or not. Several sheets or zip entries each become TABLE_NAME. A managed table gets records."`
	File    string   `arg:"" help:"CSV, TSV, xlsx, Parquet, JSON or JSON Lines, plain, gzipped or zipped; or - for standard input."`
	Group   string   `help:"For a managed table: the group that the records are added to."`
	Key     []string `env:"VINTAGE_IMPORT_KEY" help:"Columns that must be unique together and never NULL."`
	Mode    string   `env:"VINTAGE_IMPORT_MODE" placeholder:"replace|append|merge" help:"Replace the table's rows (the default), add to them, or merge by the key."`
	Private bool     `help:"Keep a new table from the rest of its space."`
	Force   bool     `env:"VINTAGE_IMPORT_FORCE" help:"Allow a column in use to be removed or retyped."`
	Forget  bool     `help:"Start again, without the remembered options and units, or the columns' present types."`
	DryRun  bool     `env:"VINTAGE_IMPORT_DRY_RUN" help:"Show the columns, the first rows and what would change, and store nothing."`

	Conflicts string `env:"-" placeholder:"skip|accept" help:"For rows that an append would repeat, or that would repeat or undo a record."`

	Read readFlags `embed:"" group:"How to read the file (remembered for the next import):"`
}

type readFlags struct {
	// VINTAGE_FORMAT is the format of a query's output.
	Format       string   `env:"VINTAGE_FILE_FORMAT" help:"csv, json, xlsx or parquet."`
	Sheet        string   `help:"One sheet of a workbook, or one entry of a zip."`
	Encoding     string   `help:"The encoding of a file that is not UTF-8 and has no byte-order mark, such as windows-1252."`
	Delimiter    string   `placeholder:"CHAR" help:"One ASCII character, or tab."`
	HeaderRow    int      `placeholder:"LINE" help:"The line that names the columns, from 1; --header-row=-1 if none does."`
	HeaderRows   int      `placeholder:"N" help:"How many rows the heading has."`
	FooterRows   int      `placeholder:"N" help:"How many rows to leave out at the end; --footer-rows=-1 keeps even totals and notes."`
	BlankRows    string   `placeholder:"skip|keep" help:"Leave out blank rows, or make each a row of NULLs."`
	DateOrder    string   `placeholder:"dmy|mdy|ymd" help:"The order of a date such as 03/04/2026."`
	CenturyStart int      `placeholder:"YEAR" help:"The first year that two digits can stand for, such as 1930."`
	DecimalMark  string   `placeholder:".|," help:"The mark before a number's fraction."`
	Null         []string `sep:"none" placeholder:"[COLUMN=]TEXT" help:"A text that stands for NULL, in one column or in all. Repeat it for more."`
	Type         []string `sep:"none" placeholder:"COLUMN=TYPE" help:"A column's type. Repeat it for more."`
	AllText      bool     `help:"Make a string of every column that is given no type."`
	Trim         bool     `help:"Remove the spaces around text."`
}

// options reads the flags as the API reads its parameters of the same names.
func (cmd *importCommand) options() (api.ImportOptions, error) {
	r := cmd.Read
	flags := param.Import{
		Filename: cmd.File, Key: cmd.Key, Mode: cmd.Mode, Private: cmd.Private, Force: cmd.Force, Forget: cmd.Forget, Conflicts: cmd.Conflicts,
		Format: r.Format, Sheet: r.Sheet, Encoding: r.Encoding, Delimiter: r.Delimiter,
		HeaderRow: r.HeaderRow, HeaderRows: r.HeaderRows, FooterRows: r.FooterRows, BlankRows: r.BlankRows,
		DateOrder: r.DateOrder, CenturyStart: r.CenturyStart, DecimalMark: r.DecimalMark,
		Nulls: r.Null, Types: r.Type, AllText: r.AllText, Trim: r.Trim,
	}
	if cmd.File == "-" {
		flags.Filename = "standard input"
	}
	opts, err := flags.Options()
	return api.ImportOptions{Options: opts, Group: cmd.Group, DryRun: cmd.DryRun}, err
}

func (cmd *importCommand) Run(ctx context.Context, c *client) error {
	content, err := c.openInput(cmd.File)
	if err != nil {
		return err
	}
	defer content.Close()
	opts, err := cmd.options()
	if err != nil {
		return err
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	status := newStatusLine(c.err)
	if status.shown {
		opts.Progress = status.showImport
	}
	outcome, err := c.api.Import(ctx, cmd.Table, &countedReader{Reader: content, verb: "sent", status: status}, opts)
	status.end()
	c.printRuns(outcome.Runs)
	for _, preview := range outcome.Previews {
		err = errors.Join(err, c.printPreview(preview))
		if preview.Records != nil && preview.Records.Conflicting > 0 && cmd.Conflicts == "" {
			c.notef("The import would be refused: give --conflicts skip to leave those rows out, or --conflicts accept to import them too.")
		}
	}
	if r := outcome.Records; r != nil {
		for _, warning := range r.Warnings {
			c.notef("%s: %s", cmd.Table, warning)
		}
		c.printf("%s  %d added, %d updated, %d unchanged%s", cmd.Table, r.Added, r.Updated, r.Unchanged,
			mark(r.Skipped > 0, fmt.Sprintf(", %d skipped", r.Skipped)))
	}
	return err
}

func (s *statusLine) showImport(p file.Progress) {
	switch {
	case p.Total == 0:
		s.show("%s: checked %d rows", p.Table, p.Rows)
	case p.Rows == 0:
		s.show("%s: loading %s", p.Table, count(p.Total, "row"))
	default:
		s.show("%s: loaded %d of %d rows", p.Table, p.Rows, p.Total)
	}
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

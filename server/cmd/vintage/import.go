package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/managed"
)

type importCommand struct {
	Table   string   `arg:"" help:"The table, new or not. Several sheets or zip entries each become TABLE_NAME. A managed table gets records."`
	File    string   `arg:"" help:"CSV, TSV, xlsx, Parquet, JSON or JSON Lines, plain, gzipped or zipped; or - for standard input."`
	Group   string   `help:"For a managed table: the group that the records are added to."`
	Key     []string `env:"VINTAGE_IMPORT_KEY" help:"Columns that must be unique together and never NULL."`
	Mode    string   `env:"VINTAGE_IMPORT_MODE" placeholder:"replace|append|merge" help:"Replace the table's rows (the default), add to them, or merge by the key."`
	Private bool     `help:"Keep a new table from the rest of its space."`
	Force   bool     `env:"VINTAGE_IMPORT_FORCE" help:"Allow a column in use to be removed or retyped."`
	Forget  bool     `help:"Start again, without the remembered options or the columns' present types."`
	DryRun  bool     `env:"VINTAGE_IMPORT_DRY_RUN" help:"Show the columns, the first rows and what would change, and store nothing."`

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

// query has the flags that were given, as the API's parameters.
func (cmd *importCommand) query() url.Values {
	r := cmd.Read
	query := url.Values{"wait": {"true"}, "nulls": r.Null, "types": r.Type}
	for name, value := range map[string]string{
		"filename": cmd.File, "group": cmd.Group, "key": strings.Join(cmd.Key, ","), "format": r.Format, "sheet": r.Sheet, "encoding": r.Encoding,
		"delimiter": r.Delimiter, "blank_rows": r.BlankRows, "date_order": r.DateOrder, "decimal_mark": r.DecimalMark, "mode": cmd.Mode,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	for name, value := range map[string]int{
		"header_row": r.HeaderRow, "header_rows": r.HeaderRows, "footer_rows": r.FooterRows, "century_start": r.CenturyStart,
	} {
		if value != 0 {
			query.Set(name, strconv.Itoa(value))
		}
	}
	switches := map[string]bool{
		"private": cmd.Private, "force": cmd.Force, "forget": cmd.Forget, "dry_run": cmd.DryRun, "all_text": r.AllText, "trim": r.Trim,
	}
	for name, value := range switches {
		if value {
			query.Set(name, "true")
		}
	}
	if cmd.File == "-" {
		query.Set("filename", "standard input")
	}
	return query
}

func (cmd *importCommand) Run(ctx context.Context, c *client) error {
	content, err := c.openInput(cmd.File)
	if err != nil {
		return err
	}
	defer content.Close()
	status := newStatusLine(c.err)
	query := cmd.query()
	query.Set("progress", strconv.FormatBool(status.shown))
	reply, err := c.send(ctx, http.MethodPost, c.inSpace("tables", cmd.Table, "import")+"?"+query.Encode(),
		"application/octet-stream", &countedReader{Reader: content, verb: "sent", status: status})
	var outcome importLine
	if err == nil {
		defer reply.Close()
		outcome, err = followImport(reply, status)
	}
	status.end()
	c.printRuns(outcome.Runs)
	for _, preview := range outcome.Previews {
		err = errors.Join(err, c.printPreview(preview))
	}
	if r := outcome.Records; r != nil {
		for _, warning := range r.Warnings {
			c.notef("%s: %s", cmd.Table, warning)
		}
		c.printf("%s  %d added, %d updated, %d unchanged", cmd.Table, r.Added, r.Updated, r.Unchanged)
	}
	return err
}

type importLine struct {
	Runs     []catalog.Run
	Records  *managed.Imported
	Previews []catalog.ImportPreview
	Progress *file.Progress
	Problem  *problemError
}

// followImport shows the progress in a reply, and returns its outcome.
func followImport(reply io.Reader, status *statusLine) (importLine, error) {
	for lines := json.NewDecoder(reply); ; {
		var line importLine
		switch err := lines.Decode(&line); {
		case err != nil:
			return line, fmt.Errorf("read the server's reply: %w", err)
		case line.Problem != nil:
			return line, line.Problem
		case line.Progress == nil:
			return line, nil
		case line.Progress.Total == 0:
			status.show("%s: checked %d rows", line.Progress.Table, line.Progress.Rows)
		case line.Progress.Rows == 0:
			status.show("%s: loading %s", line.Progress.Table, count(line.Progress.Total, "row"))
		default:
			status.show("%s: loaded %d of %d rows", line.Progress.Table, line.Progress.Rows, line.Progress.Total)
		}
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

package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
)

// ImportOptions adjust an import. Their zero value works out how to read the file.
type ImportOptions struct {
	// Options are the library's. The API takes no Label, Description or Retention with a file, so those are refused.
	file.Options
	// These are for a managed table, as in [managed.ImportOptions].
	Group, IdempotencyKey, Expect string
	// DryRun stores nothing, and gives previews.
	DryRun bool
}

// Imported is what an import did. One of its fields is set.
type Imported struct {
	// Runs has one for each table, as a workbook or a zip may hold several.
	Runs []catalog.Run
	// Records is for a managed table.
	Records *managed.Imported
	// Previews are for a dry run.
	Previews []catalog.ImportPreview
}

// Import makes a file a new version of a table, or records of a managed one, and returns when that has ended.
func (c *Client) Import(ctx context.Context, table string, content io.Reader, opts ImportOptions) (Imported, error) {
	if opts.Label != "" || opts.Description != "" || opts.Retention != 0 {
		return Imported{}, fault.Invalid("", "an import through the API takes no label, description or retention: apply them to the table")
	}
	reply, err := c.do(ctx, http.MethodPost, c.SpacePath("tables", table, "import")+"?"+opts.query().Encode(), content, opts.IdempotencyKey)
	if err != nil {
		return Imported{}, err
	}
	defer reply.Close()
	for lines := json.NewDecoder(reply); ; {
		var line struct {
			Imported
			Progress *file.Progress
			Problem  *problem
		}
		switch err := lines.Decode(&line); {
		case err != nil:
			return Imported{}, unreadable(err)
		case line.Problem != nil:
			return Imported{}, line.Problem.asError()
		case line.Progress == nil:
			restoreWithheld(&runList{line.Runs})
			return line.Imported, nil
		case opts.Progress != nil:
			opts.Progress(*line.Progress)
		}
	}
}

func (o ImportOptions) query() url.Values {
	r := o.Read
	query := queryOf(map[string]string{
		"wait": "true", "filename": o.Name, "group": o.Group, "key": strings.Join(o.Key, ","), "mode": string(o.Mode),
		"conflicts": string(o.Conflicts), "expect": o.Expect,
		"format": r.Format, "sheet": r.Sheet, "encoding": r.Encoding, "delimiter": r.Delimiter,
		"blank_rows": r.BlankRows, "date_order": r.DateOrder, "decimal_mark": r.DecimalMark,
	})
	for name, value := range map[string]int{
		"header_row": r.HeaderRow, "header_rows": r.HeaderRows, "footer_rows": r.FooterRows, "century_start": r.CenturyStart,
	} {
		if value != 0 {
			query.Set(name, strconv.Itoa(value))
		}
	}
	for name, set := range map[string]bool{
		"private": o.Private, "force": o.Force, "forget": o.Forget, "dry_run": o.DryRun, "progress": o.Progress != nil,
		"all_text": r.AllText, "trim": r.Trim,
	} {
		if set {
			query.Set(name, "true")
		}
	}
	query["nulls"] = r.Nulls
	for column, t := range r.Types {
		query.Add("types", column+"="+t.String())
	}
	return query
}

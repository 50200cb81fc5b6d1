package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

type diffCommand struct {
	Dataset string `arg:""`
	From    string `arg:"" help:"A label, a number, latest or now."`
	To      string `arg:"" optional:"" help:"The same choices. The default is now."`
	Rows    string `placeholder:"TABLE" help:"List the rows of this member that differ."`
	Format  string `enum:"table,json" default:"table" env:"VINTAGE_DIFF_FORMAT" help:"table or json."`
}

// rowDiff is a [release.RowDiff] with its cells left as the server wrote them.
type rowDiff struct {
	Change release.Change             `json:"change"`
	Count  int64                      `json:"count"`
	Key    map[string]json.RawMessage `json:"key,omitempty"`
	From   map[string]json.RawMessage `json:"from,omitempty"`
	To     map[string]json.RawMessage `json:"to,omitempty"`
}

func (cmd *diffCommand) Run(ctx context.Context, c *client) error {
	query := url.Values{"from": {cmd.From}, "to": {cmd.To}}
	if cmd.Rows != "" {
		return cmd.listRows(ctx, c, query)
	}
	diff, err := call[struct {
		Tables []release.TableDiff `json:"tables"`
	}](ctx, c, http.MethodGet, c.inSpace("datasets", cmd.Dataset, "diff")+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	width := 0
	var withheld []string
	for _, table := range diff.Tables {
		width = max(width, len(table.Table))
		if table.Withheld != "" {
			withheld = append(withheld, table.Withheld)
		}
	}
	if cmd.Format == "json" {
		err = json.NewEncoder(c.out).Encode(diff)
	} else {
		for _, table := range diff.Tables {
			c.printTableDiff(table, width)
		}
	}
	if len(withheld) > 0 {
		return fmt.Errorf("some rows were not compared: %s", strings.Join(withheld, "\n"))
	}
	return err
}

func (c console) printTableDiff(t release.TableDiff, width int) {
	switch {
	case t.Withheld != "":
		c.printf("%s  %-9s  rows not compared", runewidth.FillRight(t.Table, width), t.Change)
	case t.Change == release.Unchanged:
		c.printf("%s  %s", runewidth.FillRight(t.Table, width), t.Change)
	default:
		c.printf("%s  %-9s  %s added, %d removed, %d changed",
			runewidth.FillRight(t.Table, width), t.Change, count(t.Added, "row"), t.Removed, t.Changed)
	}
	for _, column := range t.Columns {
		if column.Change == release.Changed {
			c.printf("  column %s changed from %s to %s", column.Column, column.From, column.To)
		} else {
			c.printf("  column %s %s", column.Column, column.Change)
		}
	}
	for _, measure := range t.Measures {
		c.printf("  measure %s %s", measure.Measure, measure.Change)
	}
	if t.Change != release.Unchanged {
		c.printTotals(t.Totals)
	}
}

// listRows prints the rows that differ. After an error its JSON is left unclosed, so that it cannot
// look complete.
func (cmd *diffCommand) listRows(ctx context.Context, c *client, query url.Values) error {
	query.Set("limit", "1000")
	path, before := c.inSpace("datasets", cmd.Dataset, "diff", cmd.Rows), "["
	for {
		page, err := call[catalog.Page[rowDiff]](ctx, c, http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		for _, row := range page.Items {
			if cmd.Format != "json" {
				c.printf("%s", row)
				continue
			}
			line, _ := json.Marshal(row) // It has just been decoded.
			fmt.Fprintf(c.out, "%s%s", before, line)
			before = ",\n"
		}
		if page.NextCursor != "" {
			query.Set("cursor", page.NextCursor)
			continue
		}
		if cmd.Format == "json" {
			_, err = fmt.Fprintln(c.out, strings.TrimPrefix(before, ",\n")+"]")
		}
		return err
	}
}

func (d rowDiff) String() string {
	words := []string{fmt.Sprintf("%-7s", d.Change)}
	for _, column := range slices.Sorted(maps.Keys(d.Key)) {
		words = append(words, fmt.Sprintf("%s=%s", column, showCell(d.Key[column])))
	}
	cells := d.To
	if d.Change == release.Removed {
		cells = d.From
	}
	for _, column := range slices.Sorted(maps.Keys(cells)) {
		if d.Change == release.Changed {
			words = append(words, fmt.Sprintf("%s: %s -> %s", column, showCell(d.From[column]), showCell(d.To[column])))
		} else if d.Key[column] == nil {
			words = append(words, fmt.Sprintf("%s=%s", column, showCell(cells[column])))
		}
	}
	if d.Count > 1 {
		words = append(words, fmt.Sprintf("(%d times)", d.Count))
	}
	return strings.Join(words, "  ")
}

// showCell formats a cell without JSON's escapes for HTML, such as \u0026.
func showCell(cell json.RawMessage) string {
	var text string
	if !strings.HasPrefix(string(cell), `"`) || json.Unmarshal(cell, &text) != nil {
		return unescapeHTML.Replace(string(cell))
	}
	return strconv.Quote(text)
}

// unescapeHTML mends the strings within a list or an object. It steps over a backslash that is itself escaped.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

package datapackage

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage/dialect"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// infer reads a resource that has no schema as any imported file is read.
func (t *Table) infer(ctx context.Context, previous warehouse.Schema) error {
	r := t.resource
	asItIs := !r.isText() || r.parts() == 1 && r.dialect.Plain()
	if asItIs && r.isJSON() {
		start, err := r.start()
		if err != nil {
			return err
		}
		asItIs = !listOfLists.Match(start)
	}
	open := t.openAsItIs
	if !asItIs {
		open = t.openAsCSV
	}
	opts, err := open(ctx)
	if err != nil {
		return err
	}
	table, err := t.file.Table(ctx, opts, previous)
	if errors.Is(err, fault.ErrInvalid) {
		err = fault.Invalid("", "%v\nA package takes no options: give the resource a schema, or import its file alone", err)
	}
	if err != nil {
		return r.locate(0, err)
	}
	t.Notes = append(t.Notes, table.Guesses...)
	for _, c := range table.Schema {
		heading := naming.Named{Name: c.Name, Label: c.Label}.Written()
		t.Columns = append(t.Columns, warehouse.Column{Name: heading, Type: c.Type})
	}
	t.rows = func(ctx context.Context) iter.Seq2[placedRow, error] { return t.fileRows(ctx, table) }
	return nil
}

var listOfLists = regexp.MustCompile(`^\s*\[\s*(\[|[^\s{\]])`)

func (t *Table) fileRows(ctx context.Context, table *tabular.Table) iter.Seq2[placedRow, error] {
	return func(yield func(placedRow, error) bool) {
		for from, err := range table.Records(ctx) {
			row := placedRow{from.Row, record{Row: dialect.Row{Line: from.Line}}}
			if err == nil && len(from.Faults) > 0 {
				err = fault.Invalid(row.Place(), "column %s", from.Faults[0])
			}
			if !yield(row, t.resource.locate(0, err)) || err != nil {
				return
			}
		}
	}
}

// openAsItIs opens the resource's one file, and returns its dialect as options.
func (t *Table) openAsItIs(ctx context.Context) (opts tabular.Options, _ error) {
	r, d := t.resource, t.resource.dialect
	content, err := r.open(ctx, 0)
	if err != nil {
		return opts, err
	}
	defer content.Close()
	if t.file, err = tabular.Spool(ctx, "table."+r.format, content); err != nil {
		return opts, r.locate(0, err)
	}
	if r.isText() {
		opts.Encoding, opts.Delimiter, t.file.StrictEncoding = r.encoding(), d.Delimiter, true
	}
	switch {
	case !d.HasHeader():
		opts.HeaderRow = tabular.NoHeader
	case !d.HeaderFirst():
		opts.HeaderRow, opts.HeaderRows = d.HeaderRows[0], len(d.HeaderRows)
	}
	opts.Sheet, err = t.sheet()
	return opts, r.locate(0, err)
}

// sheet is the one that the dialect picks, or else the first.
func (t *Table) sheet() (string, error) {
	d, sheets := t.resource.dialect, t.file.Parts()
	number := cmp.Or(d.SheetNumber, 1)
	switch {
	case t.resource.format != formatXLSX || d.SheetName != "" || d.SheetNumber == 0 && len(sheets) <= 1:
		return d.SheetName, nil
	// Hidden and empty sheets are not among the parts, so those cannot be counted.
	case number < 1 || number > len(sheets) || len(t.file.Skipped) > 0:
		return "", fault.Invalid("", "set the dialect's sheetName to one of %q", sheets)
	case d.SheetNumber == 0:
		t.Notes = append(t.Notes, fmt.Sprintf("read only the first of the sheets %q, as the dialect names none", sheets))
	}
	return sheets[number-1], nil
}

// openAsCSV writes the resource again as one plain file, for a dialect that no options can express.
func (t *Table) openAsCSV(ctx context.Context) (opts tabular.Options, _ error) {
	g, err := t.resource.readGrid(ctx)
	if err != nil {
		return opts, err
	}
	t.grid = g
	temp, err := crypt.NewTemp()
	if err != nil {
		return opts, fault.Disk(err)
	}
	defer temp.Close()
	// The delimiter is kept, since it is evidence of the decimal mark.
	opts = tabular.Options{Format: CSV, Delimiter: ",", HeaderRow: 1}
	if slices.Contains([]string{";", "\t", "|"}, g.dialect.Delimiter) {
		opts.Delimiter = g.dialect.Delimiter
	}
	if g.headings == nil {
		opts.HeaderRow = tabular.NoHeader
	}
	if err := g.writeCSV(ctx, temp, rune(opts.Delimiter[0])); err != nil {
		return opts, fault.Disk(err)
	}
	t.file, err = tabular.Spool(ctx, "", temp.Reader())
	return opts, g.locate(0, err)
}

func (g *grid) writeCSV(ctx context.Context, w io.Writer, delimiter rune) error {
	out := csv.NewWriter(w)
	out.Comma = delimiter
	if g.headings != nil {
		_ = out.Write(g.headings) // The writer keeps its first error.
	}
	for row, err := range g.records(ctx) {
		if err != nil {
			return err
		}
		texts := make([]string, len(row.Cells))
		for i, c := range row.Cells {
			if c.Form != tableschema.Null {
				texts[i] = c.Text
			}
		}
		if err := out.Write(texts); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// typedRecords opens a workbook or a Parquet file that has a schema.
func (t *Table) typedRecords(ctx context.Context) ([]*tableschema.Column, records, error) {
	r := t.resource
	opts, err := t.openAsItIs(ctx)
	if err != nil {
		return nil, nil, err
	}
	opts.AllText = r.format == formatXLSX
	table, err := t.file.Table(ctx, opts, nil)
	if err != nil {
		return nil, nil, r.locate(0, err)
	}
	t.Notes = append(t.Notes, table.Guesses...)
	g := &grid{ForeignResource: r, width: len(table.Schema)}
	for i := 0; i < g.width && r.dialect.HasHeader(); i++ {
		g.headings = append(g.headings, cmp.Or(table.Schema[i].Label, table.Schema[i].Name))
	}
	columns, err := g.columns()
	return columns, func(ctx context.Context) iter.Seq2[record, error] {
		return func(yield func(record, error) bool) {
			for row, err := range t.fileRows(ctx, table) {
				for _, v := range row.values {
					row.Cells = append(row.Cells, r.cellOf(v))
				}
				if !yield(row.record, err) {
					return
				}
			}
		}
	}, r.locate(0, err)
}

func (r *ForeignResource) cellOf(v warehouse.Value) tableschema.Cell {
	switch kind := v.Type().Kind; {
	case v.IsNull():
		return tableschema.Cell{}
	case r.format == formatXLSX:
		return tableschema.Cell{Text: v.String(), Form: tableschema.Either}
	case kind == warehouse.String:
		return tableschema.Cell{Text: v.String(), Form: tableschema.Text}
	case kind == warehouse.Bytes:
		return tableschema.Cell{Text: string(v.Bytes()), Form: tableschema.Binary}
	}
	return tableschema.Cell{Text: v.String(), Form: tableschema.Typed}
}

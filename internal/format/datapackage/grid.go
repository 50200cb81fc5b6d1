package datapackage

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
	"github.com/vintage-data/vintage/internal/format/datapackage/dialect"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
	"github.com/vintage-data/vintage/warehouse"
)

// grid is the text of a resource as a header, and rows that are all as wide as that.
type grid struct {
	*ForeignResource
	// dialect is the resource's, with its delimiter settled.
	dialect dialect.Dialect

	// headings are nil if there is no header. keyed says that they are the keys of objects.
	headings []string
	keyed    bool
	width    int
	// skip is how many rows come before the data, in each part.
	skip []int
	// emptyRows counts the rows of delimiters alone that the last reading left out.
	emptyRows int
}

// record is a row of data, and where it came from.
type record struct {
	dialect.Row
	part int
}

// readGrid finds the layout of a resource's text. If no delimiter is stated, it is the usual one with which
// the header fits the schema, or else has the most columns.
func (r *ForeignResource) readGrid(ctx context.Context) (*grid, error) {
	delimiters := []string{",", ";", "\t", "|"}
	switch {
	case r.dialect.Delimiter != "" || r.isJSON():
		delimiters = []string{r.dialect.Delimiter}
	case r.format == formatTSV:
		delimiters = []string{"\t", ",", ";", "|"}
	}
	var best *grid
	var failure error
	for _, delimiter := range delimiters {
		g := &grid{ForeignResource: r, dialect: r.dialect}
		g.dialect.Delimiter = delimiter
		if err := g.readFirstHeader(ctx); err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		if best == nil || g.width > best.width || g.fits() {
			best = g
		}
		if g.fits() {
			break
		}
	}
	if best == nil || failure != nil && best.width == 1 && !best.fits() {
		return nil, failure
	}
	return best, best.readLaterHeaders(ctx)
}

// columns pairs the schema's fields with the grid's columns.
func (g *grid) columns() ([]*tableschema.Column, error) {
	switch fields := len(g.schema.Fields); {
	case g.headings != nil:
		return g.schema.Match(g.headings, g.keyed)
	case g.width != 0 && g.width != fields:
		return nil, fault.Invalid("", "the schema has %d fields, and the first row has %d", fields, g.width)
	}
	return g.schema.Ordered(), nil
}

func (g *grid) fits() bool {
	if g.schema == nil {
		return false
	}
	_, err := g.columns()
	return err == nil
}

// all ranges over a part's rows, with its header and without its comments.
func (g *grid) all(ctx context.Context, part int) dialect.Rows {
	return func(yield func(dialect.Row, error) bool) {
		in, err := g.openText(ctx, part)
		if err != nil {
			yield(dialect.Row{}, g.locate(part, err))
			return
		}
		defer in.Close()
		rows := g.dialect.Delimited(in)
		if g.isJSON() {
			rows = g.dialect.JSON(in, g.format == formatLines)
		}
		garbled := func(c tableschema.Cell) bool { return charset.FirstInvalid(c.Text, in.converted) >= 0 }
		for row, err := range rows {
			if err == nil && slices.ContainsFunc(row.Cells, garbled) {
				err = fault.Invalid(row.Place(), "the text is not in the encoding %s: state its own", cmp.Or(g.encoding(), "utf-8"))
			}
			if (err != nil || !g.dialect.IsComment(row)) && (!yield(row, g.locate(part, err)) || err != nil) {
				return
			}
		}
	}
}

// readHeader returns a part's header, and how many rows it ends after. Without a header, or if the rows are
// objects, it returns the first row.
func (g *grid) readHeader(ctx context.Context, part int) (header []dialect.Row, count int, _ error) {
	numbers := g.dialect.HeaderRows
	for row, err := range g.all(ctx, part) {
		switch count++; {
		case err != nil:
			return nil, 0, err
		case row.Keys != nil || g.dialect.HeaderFirst() && !row.Blank:
			return []dialect.Row{row}, count, nil
		case g.dialect.HeaderFirst():
		case row.Number > numbers[len(numbers)-1]:
			return header, count - 1, nil
		case slices.Contains(numbers, row.Number):
			header = append(header, row)
		}
	}
	return header, count, nil
}

func (g *grid) readFirstHeader(ctx context.Context) error {
	header, count, err := g.readHeader(ctx, 0)
	g.skip = make([]int, g.parts())
	switch {
	case err != nil:
		return err
	case len(header) == 0 && g.dialect.HasHeader() && !g.isJSON():
		return g.locate(0, fault.Invalid("", "the file has no header"))
	case len(header) == 0:
	case header[0].Keys != nil:
		return g.readKeys(ctx)
	case !g.dialect.HasHeader():
		g.width = len(header[0].Cells)
	default:
		// Tools differ on whether a heading spans the empty cells after it.
		if g.headings = g.dialect.Headings(header, false); !g.fits() {
			g.headings = g.dialect.Headings(header, true)
		}
		g.width, g.skip[0] = len(g.headings), count
	}
	return nil
}

// readKeys makes a heading of each key that any object has.
func (g *grid) readKeys(ctx context.Context) error {
	g.keyed, g.headings = true, []string{}
	seen := map[string]bool{}
	for part := range g.parts() {
		for row, err := range g.all(ctx, part) {
			if err != nil {
				return err
			}
			for _, key := range row.Keys {
				if !seen[key] {
					seen[key], g.headings = true, append(g.headings, key)
				}
			}
			if g.width = len(g.headings); g.width > warehouse.MaxColumns {
				return g.locate(part, fault.TooLarge("a table has at most %d columns", warehouse.MaxColumns))
			}
		}
	}
	return nil
}

// readLaterHeaders finds the parts that repeat the header. Tools differ on whether they do.
func (g *grid) readLaterHeaders(ctx context.Context) error {
	for part := 1; part < g.parts() && g.headings != nil && !g.keyed; part++ {
		header, count, err := g.readHeader(ctx, part)
		if err != nil {
			return err
		}
		headings, shared := g.dialect.Headings(header, false), 0
		for _, heading := range headings {
			if heading != "" && slices.ContainsFunc(g.headings, func(h string) bool { return strings.EqualFold(h, heading) }) {
				shared++
			}
		}
		switch {
		case slices.Equal(headings, g.headings) || slices.Equal(g.dialect.Headings(header, true), g.headings):
			g.skip[part] = count
		case 2*shared >= g.width:
			return g.locate(part, fault.Invalid("", "the header is not that of %s", g.place(0)))
		}
	}
	return nil
}

// records ranges over the rows of data. A blank line is left out, but in a table of one column it is a row.
func (g *grid) records(ctx context.Context) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		g.emptyRows = 0
		width, index := g.width, map[string]int{}
		if width == 0 && g.schema != nil && !g.keyed {
			width = len(g.schema.Fields)
		}
		for i, heading := range g.headings {
			index[heading] = i
		}
		for part, skip := range g.skip {
			for row, err := range g.all(ctx, part) {
				if skip--; err == nil && skip >= 0 {
					continue
				}
				if err == nil && row.Blank && (width > 1 || g.dialect.SkipBlankRows) {
					if len(row.Cells) > 1 {
						g.emptyRows++
					}
					continue
				}
				if err == nil {
					err = g.locate(part, g.align(&row, width, index))
				}
				if !yield(record{row, part}, err) || err != nil {
					return
				}
			}
		}
	}
}

// align gives a row a cell for each column, or refuses it. The index has the positions of the headings.
func (g *grid) align(row *dialect.Row, width int, index map[string]int) error {
	switch {
	case g.keyed != (row.Keys != nil):
		return fault.Invalid(row.Place(), "the rows must be all lists or all objects")
	case !g.keyed && len(row.Cells) != width:
		return fault.Invalid(row.Place(), "the table has %d columns, and this row has %d", width, len(row.Cells))
	case !g.keyed:
		return nil
	}
	cells, filled := make([]tableschema.Cell, width), make([]bool, width)
	for i, key := range row.Keys {
		at, known := index[key]
		if !known {
			return errChanged()
		}
		if filled[at] {
			return fault.Invalid(row.Place(), "has the key %s twice", fault.Quote(key))
		}
		cells[at], filled[at] = row.Cells[i], true
	}
	row.Cells = cells
	return nil
}

func errChanged() error { return fault.Unavailable("the file changed while it was read: try again") }

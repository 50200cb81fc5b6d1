package console

import (
	"fmt"
	"slices"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/catalog"
)

// The sizes in a lineage picture, in pixels.
const (
	boxWidth, boxHeight = 210, 68
	columnGap, rowGap   = 56, 18
	margin              = 24
	boxLetters          = 22
)

// picture draws each table to the right of all that it reads.
type picture struct {
	Width, Height int
	Boxes         []box
	// Lines are SVG paths.
	Lines []string
}

type box struct {
	catalog.LineageTable
	X, Y int
}

// Short is as much of the name as fits.
func (b box) Short() string {
	return runewidth.Truncate(b.Name, boxLetters, "…")
}

// Marks are those that the table has on every other page.
func (b box) Marks() []mark {
	return marksOf(catalog.Table{
		State: b.State, Enabled: true, Health: b.Health, Outdated: b.Outdated, Restricted: b.Restricted, RestrictedInput: b.RestrictedInput,
	})
}

func (c *console) showLineage(v tableVisit) error {
	lineage, err := c.Catalog.Lineage(v.ctx, v.Who, v.Table.Ref())
	if err != nil {
		return err
	}
	return v.show("lineage", struct {
		tableVisit
		Picture   picture
		Consumers []catalog.Consumer
	}{v, drawLineage(slices.Concat(lineage.Upstream, []catalog.LineageTable{lineage.Table}, lineage.Downstream)), lineage.Consumers})
}

func drawLineage(tables []catalog.LineageTable) (p picture) {
	columns, tallest := inColumns(tables), 0
	for _, column := range columns {
		tallest = max(tallest, len(column))
	}
	p.Width = 2*margin + len(columns)*(boxWidth+columnGap) - columnGap
	p.Height = 2*margin + tallest*(boxHeight+rowGap) - rowGap
	placed := map[string]box{}
	for i, column := range columns {
		top := margin + (tallest-len(column))*(boxHeight+rowGap)/2
		for j, table := range column {
			to := box{table, margin + i*(boxWidth+columnGap), top + j*(boxHeight+rowGap)}
			placed[table.Name], p.Boxes = to, append(p.Boxes, to)
			for _, name := range table.Reads {
				p.Lines = append(p.Lines, line(placed[name], to))
			}
		}
	}
	return p
}

// line joins two boxes. One that passes a column runs between the rows, so that it does not seem
// to end at a box on its way.
func line(from, to box) string {
	const half = columnGap / 2
	x, y, endY := from.X+boxWidth, from.Y+boxHeight/2, to.Y+boxHeight/2
	path := fmt.Sprintf("M%d %d", x, y)
	if to.X-x > columnGap {
		gapY := max(from.Y, to.Y) + boxHeight + rowGap/2
		path += fmt.Sprintf("C%d %d %d %d %d %dH%d", x+half, y, x+half, gapY, x+columnGap, gapY, to.X-columnGap)
		y = gapY
	}
	return path + fmt.Sprintf("C%d %d %d %d %d %d", to.X-half, y, to.X-half, endY, to.X, endY)
}

// inColumns puts each table one column after the last that holds something which it reads.
func inColumns(tables []catalog.LineageTable) (columns [][]catalog.LineageTable) {
	placed := map[string]bool{}
	for {
		var column []catalog.LineageTable
		for _, table := range tables {
			if !placed[table.Name] && !slices.ContainsFunc(table.Reads, func(name string) bool { return !placed[name] }) {
				column = append(column, table)
			}
		}
		if column == nil {
			return columns
		}
		for _, table := range column {
			placed[table.Name] = true
		}
		columns = append(columns, column)
	}
}

package main

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
)

// previewWidth bounds a cell of a preview.
const previewWidth = 40

// printPreview says what an import would do to one table, and shows its first rows under their types.
func (c console) printPreview(p catalog.ImportPreview) error {
	for _, warning := range p.Warnings {
		c.notef("warning: %s: %s", p.Table, warning)
	}
	switch changes := p.RowChanges; {
	case p.New:
		c.printf("%s  would be created, with %s", p.Table, count(p.Rows, "row"))
	case changes == nil:
		c.printf("%s  would get %s", p.Table, count(p.Rows, "row"))
	default:
		c.printf("%s  would take in %s: %d added, %d removed, %d changed",
			p.Table, count(p.Rows, "row"), changes.Added, changes.Removed, changes.Changed)
	}
	for _, change := range p.ColumnChanges {
		switch none := (warehouse.Type{}); {
		case change.From == none:
			c.printf("  column %s would be added, as %s", change.Name, change.To)
		case change.To == none:
			c.printf("  column %s would be removed", change.Name)
		default:
			c.printf("  column %s would change from %s to %s", change.Name, change.From, change.To)
		}
	}
	if len(p.Key) > 0 {
		c.printf("  key: %s", strings.Join(p.Key, ", "))
	}
	if p.Records != nil {
		c.printRecordChanges(p)
	}
	lines := [][]string{p.Columns.Names(), nil}
	for _, column := range p.Columns {
		lines[1] = append(lines[1], column.Type.String())
	}
	for _, row := range p.FirstRows {
		var cells []string
		for _, v := range row {
			cells = append(cells, runewidth.Truncate(v.String(), previewWidth, "…"))
		}
		lines = append(lines, cells)
	}
	c.printf("")
	return c.printColumns(lines)
}

// printRecordChanges lists the first values that an import would overwrite, and the first rows that conflict.
func (c console) printRecordChanges(p catalog.ImportPreview) {
	r := p.Records
	c.printf("  %d unchanged, %d in conflict", r.Unchanged, r.Conflicting)
	shown := func(v warehouse.Value) string { return runewidth.Truncate(oneLine(v.String()), previewWidth, "…") }
	for _, update := range r.Updates {
		var changes []string
		for i, column := range p.Columns {
			if update.Before[i] != update.After[i] {
				changes = append(changes, fmt.Sprintf("%s from %s to %s", column.Name, shown(update.Before[i]), shown(update.After[i])))
			}
		}
		c.printf("  line %d would change %s", update.Line, strings.Join(changes, ", "))
	}
	for _, conflict := range r.Conflicts {
		c.printf("  line %d conflicts: %s", conflict.Line, conflict.Conflict)
	}
}

package connector

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// followText returns the layout for rows in which a driver gives a column as a string, because the values
// do not fit the type that its source declares. It updates r's columns to match, and closes rows if it fails.
// A column that has a filter or a type under types keeps its type, so such a value fails the sync.
func (o importedOrigin) followText(ctx context.Context, b *binding, l *layout, r *Read, rows warehouse.Reader) (_ *layout, err error) {
	changed, yielded := false, rows.Schema()
	for i, asked := range r.Columns[:min(len(r.Columns), len(yielded))] {
		at := slices.IndexFunc(l.all, func(f field) bool { return f.source == asked })
		if at < 0 || yielded[i].Type == asked.Type || yielded[i].Type.Kind != warehouse.String || l.typeIsFixed(b.Exposure, at) {
			continue
		}
		r.Columns[i].Type, b.source.Described.Columns[at].Type, changed = yielded[i].Type, yielded[i].Type, true
	}
	if !changed {
		return l, nil
	}
	// The table's first version must have the columns that its source is known to have.
	if err = o.saveLocked(ctx, b.source, "described"); err == nil {
		l, err = b.layOut()
	}
	if err != nil {
		_ = rows.Close() // The other error says more.
	}
	return l, err
}

// typeIsFixed tells whether the exposure filters by the source's column at a position, or chooses its type.
func (l *layout) typeIsFixed(e Exposure, at int) bool {
	for name := range e.Types {
		if f, _ := l.all.find(name); f == &l.all[at] {
			return true
		}
	}
	return slices.ContainsFunc(l.conditions, func(c condition) bool { return c.field.source == l.all[at].source })
}

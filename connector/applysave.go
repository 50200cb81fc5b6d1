package connector

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// replacement is the merged definition of a known table. Path is its entry's place in the file.
type replacement struct {
	def      exposed
	wildcard bool
	path     string
}

// replace queues the merged definition of a known table.
func (l *exposeList) replace(known exposedTable, merged Exposure, wildcard bool, path string) {
	def := exposed{Name: cmp.Or(merged.As, known.def.Name), Connection: l.connection.Name, Exposure: merged}
	def.As = ""
	// The merge has already kept the narrowing that stays, so an empty list here means no narrowing.
	def.Columns = keptList(append([]string{}, merged.Columns...), known.def.Columns)
	def.Filters = keptList(append([]warehouse.Filter{}, merged.Filters...), known.def.Filters)
	l.replacements = append(l.replacements, replacement{def, wildcard, path})
}

// save stores the replacements, and then exposes the additions.
func (l *exposeList) save(ctx context.Context) error {
	e := l.entry
	if len(l.replacements)+len(l.additions) == 0 {
		return nil
	}
	if _, err := l.linked(ctx, e.Space, l.connection.Name); fault.Refused(err) {
		return fault.Invalid("spaces", "must list %s, to expose tables there", e.Space)
	}
	replaced, err := l.saveReplacements(ctx)
	if err != nil {
		return err
	}
	// Even with no additions, this hides what a replacement has made it unsafe for "*" to show.
	done, err := l.exposeInSpace(ctx, e.Who, e.Space, l.connection.Name, l.additions, e.Force)
	changed := len(done.Hidden) > 0
	for _, table := range slices.Concat(replaced, done.Tables) {
		changed = changed || table.Change != catalog.Unchanged
		e.Warnings = append(e.Warnings, table.Warnings...)
		e.Unshared = append(e.Unshared, table.Unshared...)
	}
	e.Warnings = append(e.Warnings, done.Notes()...)
	if changed && e.Change == catalog.Unchanged {
		e.Change = catalog.Updated
	}
	return err
}

// saveReplacements saves each definition exactly as it was merged. Exposing it would fill in its gaps.
func (l *exposeList) saveReplacements(ctx context.Context) ([]catalog.Saved, error) {
	e := l.entry
	x := &exposing{Connections: l.Connections, who: e.Who, space: e.Space, connection: l.connection, force: e.Force, known: l.tables}
	var faults fault.List
	for _, r := range l.replacements {
		err := x.save(ctx, r.def, r.wildcard)
		if err != nil && !errors.Is(err, catalog.ErrInvalid) {
			return nil, err
		}
		faults.Merge(r.path, err)
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return x.finish(ctx)
}

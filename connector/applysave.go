package connector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// replacement and addition have their entry's place in the file as their path.
type (
	replacement struct {
		def      exposed
		wildcard bool
		path     string
	}
	addition struct {
		exposure Exposure
		path     string
	}
)

func (l *exposeList) replace(known exposedTable, merged Exposure, wildcard bool, path string) {
	def := exposed{Name: cmp.Or(merged.As, known.def.Name), Connection: l.connection.Name, Exposure: merged}
	def.As = ""
	// The merge has kept whatever narrowing is to stay, so a list that it left empty is meant to be.
	def.Columns = keptList(append([]string{}, merged.Columns...), known.def.Columns)
	def.Filters = keptList(append([]warehouse.Filter{}, merged.Filters...), known.def.Filters)
	l.replacements = append(l.replacements, replacement{def, wildcard, path})
}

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
	exposures := make([]Exposure, len(l.additions))
	for i, added := range l.additions {
		exposures[i] = added.exposure
	}
	// Even with no additions, this hides what a replacement has made it unsafe for "*" to show.
	done, err := l.exposeInSpace(ctx, e.Who, e.Space, l.connection.Name, exposures, e.Force)
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		return l.locate(invalid.Faults)
	}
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

// saveReplacements saves each definition just as it was merged, where exposing would fill in its gaps.
func (l *exposeList) saveReplacements(ctx context.Context) ([]catalog.Saved, error) {
	e := l.entry
	x := &exposing{
		Connections: l.Connections, who: e.Who, space: e.Space, connection: l.connection,
		opts: catalog.SaveOptions{Force: e.Force}, known: l.tables,
	}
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
	if err := x.warnOfOverlaps(ctx); err != nil {
		return nil, err
	}
	return x.saved, x.refreshForeignKeys(ctx)
}

// locate turns each fault's position among the additions into its position in the file.
func (l *exposeList) locate(found []fault.Fault) error {
	var faults fault.List
	for _, f := range found {
		position, rest, _ := strings.Cut(strings.TrimPrefix(f.Field, "expose["), "]")
		if i, err := strconv.Atoi(position); err == nil {
			f.Field = l.additions[i].path + rest
		}
		faults = append(faults, f)
	}
	return faults.Err()
}

package connector

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// narrowing is the part of an exposure that keeps columns and rows from the space.
type narrowing struct {
	Columns []string           `json:"columns,omitempty"`
	Filters []warehouse.Filter `json:"filters,omitempty"`
}

func (e Exposure) narrowing() narrowing { return narrowing{e.Columns, e.Filters} }

func (e Exposure) narrowed() bool { return len(e.Columns)+len(e.Filters) > 0 }

func (n narrowing) equal(other narrowing) bool {
	return slices.Equal(n.Columns, other.Columns) && slices.Equal(n.Filters, other.Filters)
}

// keepNarrowing fills in the narrowing that the definition leaves out from the one that it replaces.
func (d *exposed) keepNarrowing(old Exposure) {
	d.copyKept(d.Exposure, old, old)
	d.Columns, d.Filters = keptList(d.Columns, old.Columns), keptList(d.Filters, old.Filters)
}

// copyKept copies the fields that current keeps because given leaves them out, and returns their
// names. Types and a file's options decide which rows pass, so they are kept with the filters.
func (e *Exposure) copyKept(given, current, from Exposure) (names []string) {
	if given.Columns == nil {
		e.Columns, names = from.Columns, append(names, "columns")
	}
	if given.Filters != nil {
		return names
	}
	e.Filters, names = from.Filters, append(names, "filters")
	if len(current.Filters) > 0 && given.Types == nil {
		e.Types, names = from.Types, append(names, "types")
	}
	if len(current.Filters) > 0 && given.File == nil {
		e.File, names = from.File, append(names, "file")
	}
	return names
}

// keptList returns old if given equals it. An empty list in place of nil is thus no change.
func keptList[T comparable](given, old []T) []T {
	if slices.Equal(given, old) {
		return old
	}
	return given
}

// inherit fills in what the definition of a new table leaves out from the other names that its
// source has in the space, and says what it took. It refuses to choose where they disagree.
func (d *exposed) inherit(others []exposedTable) (warnings []string, _ error) {
	if len(others) == 0 {
		return nil, nil
	}
	first, names := others[0].def, listNames(others)
	var faults fault.List
	if d.Columns == nil && slices.ContainsFunc(others, func(t exposedTable) bool { return !slices.Equal(t.def.Columns, first.Columns) }) {
		faults.Add("columns", "this table is also %s, with different columns: list this one's, or give [] for all", names)
	}
	if d.Filters == nil && slices.ContainsFunc(others, func(t exposedTable) bool { return !slices.Equal(t.def.Filters, first.Filters) }) {
		faults.Add("filters", "this table is also %s, with different filters: list this one's, or give [] for none", names)
	}

	if d.Columns == nil && len(first.Columns) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s has only the columns of %s: give columns: [] for all", d.Name, names))
	}
	if d.Filters == nil && len(first.Filters) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s has the filters of %s: give filters: [] for none", d.Name, names))
	}
	d.keepNarrowing(first.Exposure)
	return warnings, faults.Err()
}

// inheritPrivacy makes a new table private if its source is private or restricted under any of its
// other names in the space, and says so.
func (d *exposed) inheritPrivacy(others []exposedTable) (warnings []string) {
	private := slices.DeleteFunc(slices.Clone(others), func(t exposedTable) bool { return !t.private })
	if d.Private || len(private) == 0 {
		return nil
	}
	d.Private = true
	return []string{fmt.Sprintf("%s is private, like %s: grant it to the space to share it", d.Name, listNames(private))}
}

// guardsOn tells whether a source's table is narrowed, and whether it is private, under any name in the
// space. Deleted names count.
func (c *Connections) guardsOn(ctx context.Context, source *sourceRow, space string) (narrowed, private bool, err error) {
	tables, err := c.selectWithDeleted(ctx, "connection_id = ? AND source = ? AND space = ?", source.ConnectionID, source.Source, space)
	for _, t := range tables {
		narrowed, private = narrowed || t.def.narrowed(), private || t.private
	}
	return narrowed, private, err
}

// checkNarrowing guards the ways of saving a definition other than exposing, such as publishing a
// draft or restoring a revision. None of them may change a narrowing, or give a table a new name
// that lacks its narrowing or privacy.
func (c *Connections) checkNarrowing(ctx context.Context, space string, b *binding, saved exposed) error {
	if b.row != nil {
		given := b.narrowing()
		if given.equal(saved.narrowing()) || b.row.Approved != nil && given.equal(*b.row.Approved) {
			return nil
		}
		return fault.Invalid("", "this would change the columns or filters of %s, which only exposing it again does", b.row.Name)
	}
	narrowed, private, err := c.guardsOn(ctx, b.source, space)
	switch {
	case private && !b.Private:
		return fault.Invalid("private",
			"%s is private or restricted in this space: make this name private too, and then grant it", b.source.Name)
	case narrowed && (b.Columns == nil || b.Filters == nil):
		return fault.Invalid("table", "%s is narrowed in this space: give both columns and filters, as [] if need be", b.source.Name)
	}
	return err
}

func readsNarrowed(table TableName, e exposureRow) error {
	return fault.Invalid("", "it reads %s, of which this space sees only some columns or rows: "+
		"read %s with a model or a view instead", fault.Quote(table.String()), e.Name)
}

// explainNarrowed rewords a [ScopedApprover]'s refusal, if a table that it misses is exposed to the space in part.
func (c *Connections) explainNarrowed(ctx context.Context, connectionID, space string, missing []TableName, refusal error) error {
	if len(missing) == 0 || !fault.Refused(refusal) {
		return refusal
	}
	rows, err := store.Select[exposureRow](ctx, c.db, "connection_id = ? AND space = ? AND NOT hidden ORDER BY name", connectionID, space)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if !row.Narrowed {
			continue
		}
		source, err := c.sourceOf(ctx, &row)
		if err != nil {
			return err
		}
		if strings.EqualFold(source.Described.String(), missing[0].String()) {
			return readsNarrowed(missing[0], row)
		}
	}
	return refusal
}

package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// storedColumns are the columns of the rows that a sync has stored. They are nil if unknown.
type storedColumns warehouse.Schema

// find returns the one column that an exposure's text surely means, or -1.
func (s storedColumns) find(text string) int {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		means := func(c warehouse.Column) bool { return same(c.Name, text) || c.Label != "" && same(c.Label, text) }
		if at := slices.IndexFunc(s, means); at >= 0 {
			if slices.ContainsFunc(s[at+1:], means) {
				return -1
			}
			return at
		}
	}
	return -1
}

func (s storedColumns) field(at int) field {
	c := s[at]
	return field{Column: c, source: SourceColumn{Name: c.Name, Type: c.Type}}
}

// condition resolves a filter, unless its column is not stored.
func (s storedColumns) condition(filter warehouse.Filter) (condition, bool) {
	at := s.find(filter.Column)
	if at < 0 {
		return condition{}, false
	}
	filter.Column = s[at].Name
	c, err := fields{s.field(at)}.condition(filter)
	return c, err == nil
}

// untested returns the filters of wanted that a row which passes those of have may fail.
func (s storedColumns) untested(have, wanted Exposure) []warehouse.Filter {
	return slices.DeleteFunc(slices.Clone(wanted.Filters), func(filter warehouse.Filter) bool {
		if have.typeOf(filter.Column) != wanted.typeOf(filter.Column) {
			return false
		}
		goal, known := s.condition(filter)
		return slices.ContainsFunc(have.Filters, func(passed warehouse.Filter) bool {
			c, ok := s.condition(passed)
			return passed == filter || known && ok && c.implies(goal)
		})
	})
}

// typeOf is a column's override, or the zero type.
func (e Exposure) typeOf(column string) warehouse.Type {
	for name, t := range e.Types {
		if naming.Same(name, column) {
			return t
		}
	}
	return warehouse.Type{}
}

// pick returns those of the columns that an exposure lists, in its order.
func (s storedColumns) pick(columns []string) (picked fields) {
	for _, text := range columns {
		if at := s.find(text); at >= 0 && !slices.Contains(picked, s.field(at)) {
			picked = append(picked, s.field(at))
		}
	}
	return picked
}

// wider tells whether the rows that the exposure made yielded may hold a row or column that current
// leaves out.
func (s storedColumns) wider(made, current Exposure) bool {
	return len(s.untested(made, current)) > 0 || dropsColumns(made, current) && (s == nil || len(s.pick(current.Columns)) < len(s))
}

// dropsColumns tells whether the exposure made may let in a column that current leaves out.
func dropsColumns(made, current Exposure) bool {
	unlisted := func(column string) bool { return !slices.Contains(current.Columns, column) }
	return len(current.Columns) > 0 && (len(made.Columns) == 0 || slices.ContainsFunc(made.Columns, unlisted))
}

// narrow returns the scan that turns the rows of the exposure made into just those of current. There is
// none if current needs a row or a column that they lack, or reads values another way.
func (s storedColumns) narrow(made, current Exposure) (sc scan, ok bool) {
	columns := current.Columns
	if len(columns) == 0 && len(made.Columns) == 0 {
		columns = warehouse.Schema(s).Names()
	}
	sc = scan{fields: s.pick(columns), withholds: true}
	retyped := func(f field) bool { return made.typeOf(f.Name) != current.typeOf(f.Name) }
	if len(columns) == 0 || len(sc.fields) < len(columns) || slices.ContainsFunc(sc.fields, retyped) ||
		len(s.untested(current, made)) > 0 || !sameJSON(made.File, current.File) {
		return sc, false
	}
	for _, filter := range s.untested(made, current) {
		c, known := s.condition(filter)
		if !known || retyped(c.field) {
			return sc, false
		}
		sc.conditions = append(sc.conditions, c)
	}
	return sc, true
}

// exposuresIn reads two definitions of one table.
func exposuresIn(first, second json.RawMessage) (a, b Exposure, err error) {
	err = errors.Join(json.Unmarshal(first, &a), json.Unmarshal(second, &b))
	return a, b, err
}

// Wider implements [origin.Narrower].
func (exposedOrigin) Wider(made, current json.RawMessage, columns warehouse.Schema) bool {
	if connectionIn(current) == "" {
		return false
	}
	old, now, err := exposuresIn(made, current)
	return err != nil || storedColumns(columns).wider(old, now)
}

// Narrows implements [origin.Narrower].
func (exposedOrigin) Narrows(made, current json.RawMessage, known warehouse.Schema) (rows, columns bool) {
	old, now, err := exposuresIn(made, current)
	return err != nil || len(storedColumns(known).untested(old, now)) > 0, dropsColumns(old, now)
}

// CanNarrow implements [origin.Narrower].
func (exposedOrigin) CanNarrow(made, current json.RawMessage, columns warehouse.Schema) bool {
	old, now, err := exposuresIn(made, current)
	_, ok := storedColumns(columns).narrow(old, now)
	return err == nil && ok
}

// Narrow implements [origin.Narrower]. It tests each row as a sync would.
func (o exposedOrigin) Narrow(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	old, now, err := exposuresIn(job.Previous.Definition, job.Definition)
	if err != nil {
		return out, err
	}
	previous := storedColumns(job.Previous.Relation.Schema)
	sc, ok := previous.narrow(old, now)
	if !ok {
		return out, fault.Conflict("%s cannot be narrowed without its source: build it", job.Table.Name)
	}
	columns := make([]SourceColumn, len(previous))
	for i := range previous {
		columns[i] = previous.field(i).source
	}

	all, err := o.wh.Query(ctx, o.wh.Scan(job.Previous.Relation))
	if err != nil {
		return out, err
	}
	defer all.Close()
	rows, err := sc.apply(all, columns)
	if err != nil {
		return out, err
	}
	narrowed, err := job.Load(ctx, rows)
	key := sc.fields.named(job.Previous.Version.Key)
	return origin.Output{Segments: []warehouse.Stored{narrowed}, Key: key, Definition: job.Definition}, err
}

// shapeUntilSynced gives a synced table the columns that a change to its narrowing leaves it, so that
// the catalog refuses to take one that is in use. They are nil if it loses none.
func shapeUntilSynced(table *catalog.Table, def Exposure) (columns warehouse.Schema, key []string) {
	left := storedColumns(table.Columns).pick(def.Columns)
	if len(left) == 0 || len(left) == len(table.Columns) {
		return nil, nil
	}
	return left.schema(), left.named(table.Key)
}

// warnOfRemnants says what has become of the rows that were stored before a table was narrowed.
func (x *exposing) warnOfRemnants(ctx context.Context, saved *catalog.Saved) error {
	found, err := x.definitions.Remnants(ctx, saved.Table.ID)
	warn := func(applies bool, format string, args ...any) {
		if applies {
			saved.Warnings = append(saved.Warnings, fmt.Sprintf(format, args...))
		}
	}
	name := saved.Table.Name
	warn(len(found.Versions) > 0, "these versions of %s are wider than it now is, and can no longer be read: %s",
		name, listedBy(found.Versions, strconv.Itoa))
	warn(found.NeedsBuild, "%s cannot be read until it is built: its last sync lacks a column or rows that are now needed", name)
	const until = "it is as wide again or, except for captures, they are built again"
	saved.Warnings = append(saved.Warnings, builtWarnings(found, name+" when it was wider", until)...)
	return err
}

// builtWarnings says what has become of the tables and releases that have rows from a source.
func builtWarnings(found define.Remnants, source, until string) (warnings []string) {
	if len(found.Tables) > 0 {
		warnings = append(warnings,
			fmt.Sprintf("these tables were built from %s, and cannot be read until %s: %s", source, until, listed(found.Tables)))
	}
	if len(found.Holders) > 0 {
		warnings = append(warnings, fmt.Sprintf("these releases hold rows of %s, until an administrator erases them, "+
			"and any that was published then is withdrawn: %s", source, strings.Join(found.Holders, ", ")))
	}
	return warnings
}

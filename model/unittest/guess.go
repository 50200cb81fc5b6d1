package unittest

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// maxTrials bounds the search for types.
const maxTrials = 200

// guess adds the columns that are read but that nothing lists, and looks for types with which the definitions can be
// saved. If there are none, it leaves the first ones, whose faults are the easiest to understand.
func (f *fixture) guess(ctx context.Context, space string) error {
	if !slices.ContainsFunc(f.inputs, func(in *input) bool { return !in.complete || len(in.guessed) > 0 }) {
		return nil
	}
	s := &search{fixture: f, space: space, seen: map[string]bool{}}
	faults := s.try(ctx)
	for len(faults) > 0 && s.err == nil && s.trials < maxTrials {
		next, moved := s.addColumn(ctx, faults)
		if !moved {
			next, moved = s.retype(ctx, faults)
		}
		if !moved {
			break
		}
		faults = next
	}
	for _, in := range f.inputs {
		for i := 0; len(faults) > 0 && i < len(in.guessed); i++ {
			in.columns[in.guessed[i]].Type = warehouse.Type{Kind: warehouse.String}
		}
	}
	return s.err
}

// search changes a fixture's inputs one step at a time, and tries each without saving it.
type search struct {
	*fixture
	space  string
	trials int
	// seen has the faults that have been met, as text.
	seen map[string]bool
	err  error
}

func (s *search) try(ctx context.Context) fault.List {
	s.trials++
	_, err := s.models.SaveAll(ctx, s.who, s.space, s.definitions(), catalog.SaveOptions{DryRun: true})
	if invalid, ok := errors.AsType[*fault.InvalidError](err); ok {
		return invalid.Faults
	}
	s.err = errors.Join(s.err, err)
	return nil
}

// noColumn matches how expressions, stacks and DuckDB say that a column does not exist.
var noColumn = regexp.MustCompile(`no column (?:([^\s;,.]+)\.)?([^\s;,]+)( on \w+ side)?|[Cc]olumn (?:named )?"([^"]+)"(.*? side)?`)

// missingColumn is one that a definition reads, and where it does: the field, with any alias or side of a join.
type missingColumn struct{ name, where string }

func missingColumns(faults fault.List) (missing []missingColumn) {
	for _, f := range faults {
		if m := noColumn.FindStringSubmatch(f.Message); m != nil {
			missing = append(missing, missingColumn{naming.Name(strings.Trim(m[2]+m[4], `"`)), f.Field + " " + m[1] + m[3] + m[5]})
		}
	}
	return missing
}

// addColumn adds a missing column to the first input whose lack of it was the fault.
func (s *search) addColumn(ctx context.Context, faults fault.List) (_ fault.List, added bool) {
	for _, missing := range missingColumns(faults) {
		for _, in := range s.inputs {
			if in.complete || in.columns.Index(missing.name) >= 0 {
				continue
			}
			in.columns = append(in.columns, warehouse.Column{Name: missing.name, Type: warehouse.Type{Kind: warehouse.String}})
			next := s.try(ctx)
			if !slices.Contains(missingColumns(next), missing) {
				in.guessed = append(in.guessed, len(in.columns)-1)
				return next, true
			}
			in.columns = in.columns[:len(in.columns)-1]
		}
	}
	return nil, false
}

// retype changes the type of one guessed column, so that there are fewer faults or else new ones.
func (s *search) retype(ctx context.Context, faults fault.List) (_ fault.List, changed bool) {
	s.seen[faults.Err().Error()] = true
	var other func() fault.List
	for _, in := range s.inputs {
		for _, at := range in.guessed {
			column := &in.columns[at]
			before := column.Type
			for _, kind := range []warehouse.Kind{warehouse.Integer, warehouse.Date, warehouse.Boolean, warehouse.Timestamp, warehouse.String} {
				if kind == before.Kind || s.trials >= maxTrials {
					continue
				}
				column.Type = warehouse.Type{Kind: kind}
				next := s.try(ctx)
				if len(next) < len(faults) {
					return next, true
				}
				if other == nil && len(next) == len(faults) && !s.seen[next.Err().Error()] {
					other = func() fault.List { column.Type = warehouse.Type{Kind: kind}; return next }
				}
			}
			column.Type = before
		}
	}
	if other == nil {
		return nil, false
	}
	return other(), true
}

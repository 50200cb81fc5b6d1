package apply

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// describeAhead has the engine look at the tables that the prepared entries expect to save.
func describeAhead(ctx context.Context, scope *section.Scope, entries []*entry) error {
	loaded := map[string]warehouse.Schema{}
	for _, e := range entries {
		if e.Table != nil && e.Table.Staged != nil {
			loaded[e.Name] = e.Table.Staged
		}
	}
	entries, err := tablesToSave(ctx, scope, entries)
	var defs []catalog.Definition
	for _, e := range entries {
		if e.Table.Staged == nil {
			defs = append(defs, e.Table.Definition)
		}
	}
	scope.Core.Definitions.DescribeAhead(ctx, scope.Who, scope.Space, defs, loaded)
	return err
}

// saveTables saves the entries' merged definitions together, so that they can read one another.
func saveTables(ctx context.Context, scope *section.Scope, entries []*entry) error {
	entries, err := tablesToSave(ctx, scope, entries)
	if err != nil {
		return err
	}
	defs := make([]catalog.Definition, len(entries))
	for i, e := range entries {
		defs[i] = e.Table.Definition
	}
	saved, err := scope.Core.Definitions.SaveAll(ctx, scope.Who, scope.Space, defs, catalog.SaveOptions{Force: scope.Force})
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		return locateFaults(invalid.Faults, entries)
	}
	for i, s := range saved {
		e := entries[i]
		for _, warning := range s.Warnings {
			if !slices.Contains(e.Warnings, warning) {
				e.Warnings = append(e.Warnings, warning)
			}
		}
		e.Unshared = append(e.Unshared, s.Unshared...)
		if s.Change != catalog.Unchanged && e.Change != catalog.Created {
			e.Change = s.Change
		}
	}
	return err
}

// followImports refuses a file whose new columns break a reader that has not been changed with it.
func followImports(ctx context.Context, scope *section.Scope, entries []*entry) error {
	rewritten := map[string]bool{}
	for _, e := range entries {
		if e.Table != nil && e.Change != catalog.Unchanged {
			rewritten[e.Table.ID] = true
		}
	}
	for _, e := range entries {
		if e.Table == nil || e.Table.FormerColumns == nil {
			continue
		}
		err := scope.Core.Definitions.FollowColumns(ctx, scope.Who, e.Table.ID, e.Table.FormerColumns, rewritten, scope.Force)
		if err != nil {
			return e.locate(err)
		}
	}
	return nil
}

// tablesToSave returns those that have changed, and those that read them, whose columns may follow.
// The rest are left alone, so one whose input is in the trash does not stop the apply.
func tablesToSave(ctx context.Context, scope *section.Scope, entries []*entry) (wanted []*entry, _ error) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.Table == nil })
	changed := map[string]bool{}
	for _, e := range entries {
		if e.Table.Save && e.Table.ID != "" || e.Table.FormerColumns != nil {
			changed[e.Table.ID] = true
		}
	}
	for _, e := range entries {
		save := e.Table.Save
		if !save && len(changed) > 0 {
			upstream, err := scope.Core.Meta.UpstreamIDs(ctx, e.Table.ID)
			if err != nil {
				return nil, err
			}
			save = slices.ContainsFunc(upstream, func(id string) bool { return changed[id] })
		}
		if save {
			wanted = append(wanted, e)
		}
	}
	return wanted, nil
}

// locateFaults puts a file and line in place of the position that starts each fault's field.
func locateFaults(found []fault.Fault, entries []*entry) error {
	var faults fault.List
	for _, f := range found {
		position, field, _ := strings.Cut(strings.TrimPrefix(f.Field, "["), "]")
		if i, err := strconv.Atoi(position); err == nil {
			f.Field = entries[i].at(strings.TrimPrefix(field, "."))
			f.Message += entries[i].driftNote()
		}
		faults = append(faults, f)
	}
	return faults.Err()
}

// driftNote says that a fault may lie in a part of the definition that the file does not show.
func (e *entry) driftNote() string {
	if len(e.Drift) == 0 {
		return ""
	}
	fields := make([]string, len(e.Drift))
	for i, d := range e.Drift {
		fields[i] = d.Field
	}
	return " (the file was merged with what the store has in " + strings.Join(fields, ", ") + ")"
}

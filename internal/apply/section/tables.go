package section

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Table is a merged definition, which is saved together with those of the other tables.
type Table struct {
	catalogtype.Definition
	// ID is empty for a new table.
	ID string
	// Save is false if the store has this definition already.
	Save bool
	// FormerColumns are set if the apply has imported rows that have other columns.
	FormerColumns warehouse.Schema
	// Staged has the columns of rows that wait to be imported. It is set only while the entry is prepared.
	Staged warehouse.Schema
}

// OfTables is a section of table definitions, each a T. Define must give the origin even for a zero T.
func OfTables[T any](name string, define func(T) (catalogtype.Definition, error)) Section {
	return OfTablesWithWarnings(name, define, nil)
}

// OfTablesWithWarnings also asks warn about each table that the file leaves unchanged. One that is
// saved has the warnings of its save.
func OfTablesWithWarnings[T any](
	name string, define func(T) (catalogtype.Definition, error), warn func(ctx context.Context, tableID string) ([]string, error),
) Section {
	section := Custom(name, Tables, func(ctx context.Context, e *Entry, file T) (Step, error) {
		_, _ = mergeTable(ctx, e, file, define) // The step reports any fault.
		return func(ctx context.Context) error {
			merged, err := mergeTable(ctx, e, file, define)
			if err == nil {
				err = e.RestoreTable(ctx, merged.restore)
			}
			if err == nil && warn != nil && merged.unchanged {
				e.Warnings, err = warn(ctx, e.Table.ID)
			}
			return err
		}, nil
	})
	return Exported(NamedAsTables(section), func(ctx context.Context, scope *Scope) ([]T, error) {
		def, err := define(*new(T))
		if err != nil {
			return nil, err
		}
		return storedTables[T](ctx, scope, def.Origin)
	})
}

// mergedTable says what else follows from a merge. Unchanged is set only for a table that the caller may edit.
type mergedTable struct{ restore, unchanged bool }

// mergeTable sets the entry's Table, and writes nothing.
func mergeTable[T any](ctx context.Context, e *Entry, file T, define func(T) (catalogtype.Definition, error)) (mergedTable, error) {
	def, err := define(file)
	if err != nil {
		return mergedTable{}, err
	}
	// The file is compared as define has completed it.
	var subject Subject[T]
	if err := json.Unmarshal(def.Body, &subject.File); err != nil {
		return mergedTable{}, err
	}
	table, visible, err := ReadTable(ctx, e, def.Origin, &subject)
	if err != nil || !visible {
		e.Table = &Table{Definition: def, Save: true} // Saving says why it cannot be.
		return mergedTable{}, err
	}
	plan, err := Reconcile(e, subject)
	if err != nil || plan.Gone {
		return mergedTable{}, err
	}
	def, err = define(plan.Value)
	e.Table = &Table{Definition: def, ID: table.ID, Save: plan.Save}
	return mergedTable{restore: plan.Restore, unchanged: !plan.Save && !subject.ReadOnly}, err
}

// storedTables returns the definitions of an origin's tables that are in use.
func storedTables[T any](ctx context.Context, scope *Scope, origin string) (definitions []T, _ error) {
	editor := scope.Core.Definitions
	tables, err := All(func(page paging.Request) (paging.Page[catalogtype.Table], error) {
		return editor.Tables(ctx, scope.Who, scope.Space, catalogtype.TableFilter{Origin: origin}, page)
	})
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		revision, err := editor.Revision(ctx, scope.Who, table.Ref(), 0)
		if err != nil {
			return nil, err
		}
		if revision.Body == nil {
			scope.Omitted = append(scope.Omitted, table.Name+" is left out, since it reads a table that you cannot see")
			continue
		}
		var definition T
		if err := json.Unmarshal(revision.Body, &definition); err != nil {
			return nil, err
		}
		definitions = append(definitions, definition)
	}
	return definitions, nil
}

// RestoreTable takes the entry's table out of the trash, if that is wanted.
func (e *Entry) RestoreTable(ctx context.Context, wanted bool) error {
	if !wanted {
		return nil
	}
	e.Change = catalogtype.Updated
	_, err := e.Core.Definitions.Restore(ctx, e.Who, e.Ref())
	return err
}

// NamedAsTables gives a section's entries the names of tables.
func NamedAsTables(section Section) Section {
	return Named(section, func(ctx context.Context, e *Entry) (string, error) {
		_, name, err := e.Core.Meta.TableDeclared(ctx, e.Space, e.Declared.Name)
		return name, err
	})
}

// ReadTable fills in what the store has of the subject. It is not visible if the name belongs to a
// table whose definition the caller may not read, and then nothing of it may be compared or shown.
func ReadTable[T any](
	ctx context.Context, e *Entry, origin string, subject *Subject[T],
) (table catalogtype.Table, visible bool, err error) {
	table, err = e.Core.Definitions.Declared(ctx, e.Who, e.Ref())
	if errors.Is(err, fault.ErrNotFound) {
		hidden, _, err := e.Core.Meta.TableDeclared(ctx, e.Space, e.Name)
		return table, !hidden.Findable(), err
	}
	if err != nil || table.Origin != origin {
		return table, true, err
	}
	revision, err := e.Core.Definitions.Revision(ctx, e.Who, e.Ref(), 0)
	if err != nil || revision.Body == nil {
		return table, false, err
	}
	subject.Stored, subject.State = new(T), table.State
	subject.ReadOnly = !table.Access.Includes(access.Edit)
	return table, true, json.Unmarshal(revision.Body, subject.Stored)
}

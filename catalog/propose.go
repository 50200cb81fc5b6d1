package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
)

// propose checks that who may save def under the name, and returns the table that has it, if any.
func (c *Catalog) propose(ctx context.Context, who access.Principal, space string, def Definition, name string) (*proposal, *tableRow, error) {
	def, err := def.based()
	if err != nil {
		return nil, nil, err
	}
	if completer, ok := originAs[contract.Completer](c, def.Origin); ok {
		if def.Body, err = completer.Complete(def.Body); err != nil {
			return nil, nil, err
		}
	}
	p := c.newProposal(who, space, name, def.Body)
	t, err := c.tableNamed(ctx, space, name)
	if err != nil {
		return nil, nil, err
	}
	p.lookup = func(ctx context.Context, input string) (*tableRow, error) {
		return c.usableInput(ctx, who, Ref{space, input}, t)
	}
	if t == nil {
		if def.Base > 0 {
			return nil, nil, fault.Conflict("%s has been deleted since you began to edit it: to make it anew, send no revision", name)
		}
		return p, nil, nil
	}
	level, err := c.require(ctx, who, t.resource(), access.Read)
	if errors.Is(err, ErrNotFound) || t.State == Hidden || t.State == arriving {
		return nil, nil, &ConflictError{Field: "name", Message: "the name " + name + " is taken: choose another"}
	}
	if err != nil {
		return nil, nil, err
	}
	current := t.public(level)
	conflict := func(field, format string, args ...any) error {
		shown, err := c.showTable(ctx, who, t, level)
		if err != nil {
			return err
		}
		return &ConflictError{Field: field, Message: fmt.Sprintf(format, args...), Current: shown}
	}
	switch {
	case t.State == Trashed:
		return nil, nil, conflict("name", "%s is in the trash: restore it, or delete it for good", name)
	case def.Base == BaseNew || t.Origin != def.Origin:
		return nil, nil, conflict("name", "the name %s is taken by a %s table: choose another", name, t.Origin)
	case def.Base > 0 && def.TableID != "" && def.TableID != t.ID:
		return nil, nil, conflict("base_revision",
			"this edit was made to another table, such as an earlier %s that was deleted: read it again", name)
	case def.Base > 0 && def.Base != t.Revision:
		return nil, nil, conflict("base_revision", "%s is at revision %d, and this edit was made to revision %d: read it again", name, t.Revision, def.Base)
	}
	p.Current, p.handed = &current, t.handed()
	if p.Saved, err = c.definition(ctx, t); err != nil {
		return nil, nil, err
	}
	if !sameJSON(p.Saved, def.Body) {
		_, err = c.require(ctx, who, t.resource(), access.Edit)
	}
	return p, t, err
}

// usableInput returns a table whose rows who can read, for a definition of reader, which may be nil.
func (c *Catalog) usableInput(ctx context.Context, who access.Principal, ref Ref, reader *tableRow) (*tableRow, error) {
	t, _, err := c.findActive(ctx, who, ref, access.Read)
	if err != nil {
		return nil, err
	}
	if !t.Enabled {
		var known []tableRow
		if reader != nil {
			if known, err = c.inputsOf(ctx, reader.ID); err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(known, func(input tableRow) bool { return input.ID == t.ID }) {
			return nil, fault.Conflict("%s is disabled, so nothing new can read it", t.Name)
		}
	}
	if len(t.Columns) == 0 {
		return nil, fault.Conflict("the columns of %s are not known until it has run: build it first", t.Name)
	}
	return t, c.passWalls(ctx, who, t)
}

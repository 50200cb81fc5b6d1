package define

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Revision returns one revision of a table's definition, or for number 0 the current one.
func (e *Editor) Revision(ctx context.Context, who access.Principal, ref catalogtype.Ref, number int) (catalogtype.Revision, error) {
	t, level, err := e.access.FindTable(ctx, who, ref, access.Read)
	if err != nil {
		return catalogtype.Revision{}, err
	}
	if number == 0 {
		number = t.Revision
	}
	row, err := e.meta.Revision(ctx, t, number)
	if err != nil {
		return catalogtype.Revision{}, err
	}
	show, err := e.showRevisions(ctx, who, t, level, []meta.Revision{*row})
	if err != nil {
		return catalogtype.Revision{}, err
	}
	return show(row), nil
}

// Revisions lists a table's revisions, newest first.
func (e *Editor) Revisions(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, page paging.Request,
) (paging.Page[catalogtype.Revision], error) {
	t, level, err := e.access.FindTable(ctx, who, ref, access.Read)
	if err != nil {
		return paging.Page[catalogtype.Revision]{}, err
	}
	newest := paging.Descending("number", func(r *meta.Revision) int { return r.Number })
	rows, err := paging.Select(ctx, e.db, page, newest, "table_id = ?", t.ID)
	if err != nil {
		return paging.Page[catalogtype.Revision]{}, err
	}
	show, err := e.showRevisions(ctx, who, t, level, rows.Items)
	return paging.Map(rows, show), err
}

func (e *Editor) showRevisions(
	ctx context.Context, who access.Principal, t *meta.Table, level access.Level, rows []meta.Revision,
) (func(*meta.Revision) catalogtype.Revision, error) {
	var ids []string
	for _, row := range rows {
		ids = meta.Union(ids, slices.Concat(row.Inputs, row.Refers))
	}
	visible, err := e.access.Visible(ctx, who, t.Space, ids)
	return func(r *meta.Revision) catalogtype.Revision {
		shown := catalogtype.Revision{
			Number: r.Number, TableID: t.ID, Origin: t.Origin, Body: json.RawMessage(r.Definition),
			Author: r.Author, CreatedAt: r.CreatedAt.Time(),
		}
		for _, id := range slices.Concat(r.Inputs, r.Refers) {
			if !visible[id] && !level.Includes(access.Edit) {
				shown.Body = nil
			}
		}
		return shown
	}, err
}

// Amend saves a table's definition again with some fields changed, whatever its origin.
func (e *Editor) Amend(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, changes catalogtype.Amendment,
) (saved catalogtype.Saved, err error) {
	base, id, descriptions := changes.Revision, changes.ID, changes.Columns
	changes.Revision, changes.ID, changes.Columns = 0, "", nil
	err = e.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		t, def, err := e.editable(ctx, who, ref, 0)
		if err != nil {
			return err
		}
		if changes.Label != nil && *changes.Label == t.Label {
			changes.Label = nil // It may come from the name, and not be in the definition.
		}
		if def.Body, err = overlay(def.Body, changes); err != nil {
			return err
		}
		if len(descriptions) > 0 {
			lists := openColumnLists(def.Body, e.annotationsOf(t.Origin, def.Body, t.LoadedOnly()))
			if def.Body, err = lists.withDescriptions(t.Columns, descriptions); err != nil {
				return err
			}
		}
		def.Base, def.TableID = base, id
		saved, err = e.Save(ctx, who, t.Space, def, catalogtype.SaveOptions{})
		return err
	})
	return saved, err
}

// RestoreRevision saves an old revision's definition as a new revision.
func (e *Editor) RestoreRevision(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, number int, opts catalogtype.SaveOptions,
) (catalogtype.Saved, error) {
	t, def, err := e.editable(ctx, who, ref, number)
	if err == nil {
		def.Body, err = e.withPresentState(ctx, t, def.Body)
	}
	if err != nil {
		return catalogtype.Saved{}, err
	}
	return e.Save(ctx, who, t.Space, def, opts)
}

// editable returns a table that who may edit, and its definition at a revision, based on the current one.
func (e *Editor) editable(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, number int,
) (*meta.Table, catalogtype.Definition, error) {
	t, _, err := e.access.FindActiveTable(ctx, who, ref, access.Edit)
	if err != nil {
		return nil, catalogtype.Definition{}, err
	}
	row, err := e.meta.Revision(ctx, t, cmp.Or(number, t.Revision))
	if err != nil {
		return nil, catalogtype.Definition{}, err
	}
	return t, catalogtype.Definition{Origin: t.Origin, Body: json.RawMessage(row.Definition), Base: t.Revision, TableID: t.ID}, nil
}

// CompareRevisions lists what changed between two revisions, where 0 is the current one.
func (e *Editor) CompareRevisions(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, from, to int,
) ([]catalogtype.Difference, error) {
	var bodies [2]json.RawMessage
	for i, number := range []int{from, to} {
		revision, err := e.Revision(ctx, who, ref, number)
		if err != nil {
			return nil, err
		}
		bodies[i] = revision.Body
		if revision.Body == nil {
			return nil, fault.Forbidden("revision %d names a table that you cannot see", revision.Number)
		}
	}
	return differences([]catalogtype.Difference{}, "", bodies[0], bodies[1]), nil
}

func differences(found []catalogtype.Difference, field string, from, to json.RawMessage) []catalogtype.Difference {
	if meta.SameJSON(from, to) {
		return found
	}
	fromParts, fromOK := parts(from)
	toParts, toOK := parts(to)
	before := len(found)
	if fromOK && toOK {
		for _, key := range meta.Union(slices.Collect(maps.Keys(fromParts)), slices.Collect(maps.Keys(toParts))) {
			found = differences(found, fault.Path(field, key), fromParts[key], toParts[key])
		}
	}
	// With no difference in its parts, a list has been put in another order.
	if len(found) == before {
		found = append(found, catalogtype.Difference{Field: field, From: from, To: to})
	}
	return found
}

// parts splits an object by its fields, or a list by its items' names.
func parts(value json.RawMessage) (map[string]json.RawMessage, bool) {
	fields := map[string]json.RawMessage{}
	if json.Unmarshal(value, &fields) == nil {
		return fields, true
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return nil, false
	}
	for _, item := range items {
		var named struct{ Name, Alias string }
		if json.Unmarshal(item, &named) != nil || named.Name+named.Alias == "" {
			return nil, false
		}
		fields["["+named.Name+named.Alias+"]"] = item
	}
	return fields, len(fields) == len(items)
}

package version

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Pin keeps the given version of each table for holder, whatever retention, the trash or deletion would
// do. Version 0 is the current one, and all those are taken at one instant. The caller checks access, with
// [Manager.InspectVersions] in the same transaction.
func (m *Manager) Pin(ctx context.Context, space, holder string, versions []meta.Pin) error {
	return m.meta.Lock(ctx, space, func(ctx context.Context) error {
		pins := make([]meta.Pin, len(versions))
		for i, wanted := range versions {
			t, err := store.Find[meta.Table](ctx, m.db, "space = ? AND id = ?", space, wanted.TableID)
			if err != nil || t == nil {
				return cmp.Or(err, fault.NotFound("a table to be pinned no longer exists"))
			}
			number := cmp.Or(wanted.Version, t.Version)
			if number == 0 {
				return fault.Conflict("%s has no version to pin: build it first", t.Name)
			}
			v, err := m.meta.Version(ctx, t, number)
			if err != nil {
				return err
			}
			if err := m.names.RefuseTooWide(ctx, t, v); err != nil {
				return err
			}
			pins[i] = meta.Pin{Holder: holder, TableID: t.ID, Version: number, Name: t.Name, Descriptions: t.Descriptions()}
		}
		// An earlier copy of the catalog would sweep these versions.
		m.meta.Changed(ctx)
		m.db.AfterCommit(ctx, m.meta.Checkpoint)
		return m.db.Insert(ctx, &pins)
	})
}

// HolderNames says what to call each holder that pins v.
func (m *Manager) HolderNames(ctx context.Context, v *meta.Version) ([]string, error) {
	names, err := m.meta.Holders(ctx, v)
	for i := 0; err == nil && i < len(names); i++ {
		names[i], err = m.origins.HolderName(ctx, names[i])
	}
	return names, err
}

// Status is the state of a table at one version, as one caller may see it.
type Status struct {
	// Table may be in any state. Its Access is none if the caller cannot see it.
	Table catalogtype.Table
	// Row is that table as it is stored, for finding it by name.
	Row *meta.Table
	// Version is zero if the table has none. Its inputs are those that the caller can see.
	Version catalogtype.Version
	// Stored is that version as it is stored, or nil.
	Stored *meta.Version
	// Definition is the body of the revision that made the version. It is not filtered.
	Definition json.RawMessage
	// Description is the table's. Like those of the version's columns, it is as it was when the version was pinned.
	Description string
	Measures    []catalogtype.MeasureDescription
	// Restricted is set if the rows fall under a restriction, their own table's or another's.
	Restricted bool
	// Readable is set if the caller has read access and no restriction or private source keeps the rows from them.
	Readable bool
}

// Inspect returns the status of each table's current version, in the order of the ids.
func (m *Manager) Inspect(ctx context.Context, who access.Principal, space string, tableIDs []string) ([]Status, error) {
	pins := make([]meta.Pin, len(tableIDs))
	for i, id := range tableIDs {
		pins[i].TableID = id
	}
	return m.InspectVersions(ctx, who, space, pins)
}

// InspectPins returns the status of each version that holder has pinned, by name.
func (m *Manager) InspectPins(ctx context.Context, who access.Principal, space, holder string) ([]Status, error) {
	pins, err := store.Select[meta.Pin](ctx, m.db, "holder = ? ORDER BY name", holder)
	if err != nil {
		return nil, err
	}
	return m.InspectVersions(ctx, who, space, pins)
}

// InspectVersions returns the status of each of the versions, in their order. Version 0 is the current one.
func (m *Manager) InspectVersions(ctx context.Context, who access.Principal, space string, pins []meta.Pin) ([]Status, error) {
	w, err := m.access.Restrictions(ctx, who, space)
	if err != nil {
		return nil, err
	}
	statuses, lists := make([]Status, len(pins)), make([]*[]catalogtype.Input, len(pins))
	for i, pin := range pins {
		if statuses[i], err = m.status(ctx, who, w, pin); err != nil {
			return nil, err
		}
		lists[i] = &statuses[i].Version.Inputs
	}
	return statuses, m.access.HideInputs(ctx, who, space, lists...)
}

// descriptionsAt returns those that a pin has kept, or the table's own if there is no holder. A pin of storage
// format 1 has the description in the revision that made its version.
func descriptionsAt(pin meta.Pin, t *meta.Table, made *meta.Revision) *meta.Descriptions {
	if pin.Holder == "" {
		return t.Descriptions()
	}
	if pin.Descriptions != nil {
		return pin.Descriptions
	}
	var then struct{ Description string }
	_ = json.Unmarshal([]byte(made.Definition), &then) // It was checked when it was saved.
	return &meta.Descriptions{Table: then.Description}
}

func (m *Manager) status(ctx context.Context, who access.Principal, w authz.Restrictions, pin meta.Pin) (Status, error) {
	t, err := m.meta.TableByID(ctx, pin.TableID)
	if err != nil {
		return Status{}, err
	}
	levels, err := m.access.Levels(ctx, who, []meta.Resource{t.Resource()})
	if err != nil {
		return Status{}, err
	}
	s, err := m.names.Resolver().At(ctx, t, pin.Version)
	if err != nil {
		return Status{}, err
	}
	if pin.Holder != "" {
		if levels[t.ID], w, err = m.access.PinnedAccess(ctx, who, w, s); err != nil {
			return Status{}, err
		}
	}
	p := s.Provenance()
	allowed, err := w.Allows(ctx, t.ID, p)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Table: t.Public(levels[t.ID]), Row: t, Version: s.Version, Stored: s.Stored, Restricted: len(w.Over(t.ID, p)) > 0,
		Readable: levels[t.ID] != access.None && allowed,
	}
	if s.Stored == nil {
		return status, nil
	}
	revision, err := m.meta.Revision(ctx, t, s.Stored.Revision)
	if err != nil {
		return Status{}, err
	}
	described := descriptionsAt(pin, t, revision)
	status.Description, status.Version.Columns = described.Table, described.Columns.On(s.Version.Columns)
	status.Measures = s.Stored.Facts.DescribeMeasures(described.Measures)
	status.Definition = json.RawMessage(revision.Definition)
	return status, nil
}

package catalog

import (
	"context"
	"encoding/json"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

type pinRow struct {
	bun.BaseModel `bun:"vintage_pins"`
	Holder        string `bun:",pk"`
	TableID       string `bun:",pk"`
	Version       int
	Name          string
}

// Pin keeps the current version of each table for holder, whatever retention, the trash or deletion
// would do. All are taken at one instant. The caller checks access, with [extension.Inspect] in the
// same transaction.
func (x extension) Pin(ctx context.Context, space, holder string, tableIDs []string) error {
	c := x.c
	return c.lock(ctx, space, func(ctx context.Context) error {
		tables, err := store.Select[tableRow](ctx, c.db, "space = ? AND id IN (?)", spaceName(space), store.In(tableIDs))
		if err != nil {
			return err
		}
		if len(tables) != len(tableIDs) {
			return fault.NotFound("a table to be pinned no longer exists")
		}
		pins := make([]pinRow, len(tables))
		for i, t := range tables {
			if t.Version == 0 {
				return fault.Conflict("%s has no version to pin: build it first", t.Name)
			}
			v, err := c.version(ctx, &t, t.Version)
			if err != nil {
				return err
			}
			if err := c.refuseTooWide(ctx, &t, v); err != nil {
				return err
			}
			pins[i] = pinRow{Holder: holder, TableID: t.ID, Version: t.Version, Name: t.Name}
		}
		// An earlier copy of the catalog would sweep these versions.
		c.changed(ctx)
		c.db.AfterCommit(ctx, c.checkpoint)
		return c.db.Insert(ctx, &pins)
	})
}

// Unpin gives up all of holder's pins. The next sweep may remove their versions.
func (x extension) Unpin(ctx context.Context, holder string) error {
	_, err := x.c.db.Exec(ctx, "DELETE FROM vintage_pins WHERE holder = ?", holder)
	return err
}

// Inspect returns how each table stands at its current version, in the order of the ids.
func (x extension) Inspect(ctx context.Context, who access.Principal, space string, tableIDs []string) ([]contract.Standing[Table, Version], error) {
	pins := make([]pinRow, len(tableIDs))
	for i, id := range tableIDs {
		pins[i].TableID = id
	}
	return x.c.standings(ctx, who, spaceName(space), pins)
}

// InspectPins returns how each table stands at the version that holder has pinned, by name.
func (x extension) InspectPins(ctx context.Context, who access.Principal, space, holder string) ([]contract.Standing[Table, Version], error) {
	pins, err := store.Select[pinRow](ctx, x.c.db, "holder = ? ORDER BY name", holder)
	if err != nil {
		return nil, err
	}
	return x.c.standings(ctx, who, spaceName(space), pins)
}

func (c *Catalog) standings(ctx context.Context, who access.Principal, space string, pins []pinRow) ([]contract.Standing[Table, Version], error) {
	w, err := c.loadWalls(ctx, who, space)
	if err != nil {
		return nil, err
	}
	standings, lists := make([]contract.Standing[Table, Version], len(pins)), make([]*[]Input, len(pins))
	for i, pin := range pins {
		if standings[i], err = c.standing(ctx, who, w, pin); err != nil {
			return nil, err
		}
		lists[i] = &standings[i].Version.Inputs
	}
	return standings, c.hideInputs(ctx, who, space, lists...)
}

func (c *Catalog) standing(ctx context.Context, who access.Principal, w walls, pin pinRow) (contract.Standing[Table, Version], error) {
	t, err := c.tableByID(ctx, pin.TableID)
	if err != nil {
		return contract.Standing[Table, Version]{}, err
	}
	levels, err := c.levels(ctx, who, []resourceRow{t.resource()})
	if err != nil {
		return contract.Standing[Table, Version]{}, err
	}
	s, err := c.newResolver().at(ctx, t, pin.Version)
	if err != nil {
		return contract.Standing[Table, Version]{}, err
	}
	if pin.Holder != "" {
		if levels[t.ID], w, err = c.pinnedAccess(ctx, who, w, s); err != nil {
			return contract.Standing[Table, Version]{}, err
		}
	}
	p := s.provenance()
	allowed, err := w.allows(ctx, t.ID, p)
	if err != nil {
		return contract.Standing[Table, Version]{}, err
	}
	standing := contract.Standing[Table, Version]{
		Table: t.public(levels[t.ID]), Version: s.Version, Restricted: len(w.around(t.ID, p)) > 0,
		Readable: levels[t.ID] != access.None && allowed,
	}
	if s.version == nil {
		return standing, nil
	}
	revision, err := c.revision(ctx, t, s.version.Revision)
	if err != nil {
		return contract.Standing[Table, Version]{}, err
	}
	standing.Definition = json.RawMessage(revision.Definition)
	if pin.Version == 0 {
		standing.Stale, err = c.stale(ctx, t)
	}
	return standing, err
}

// stale tells whether t's definition or a stored input has moved since it was last built.
func (c *Catalog) stale(ctx context.Context, t *tableRow) (bool, error) {
	if !t.Shape.Buildable || t.Version == 0 {
		return false, nil
	}
	r := c.newResolver()
	if _, err := r.inputs(ctx, t); err != nil {
		return false, err
	}
	now, _ := r.basis(t)
	return !t.Basis.equal(now), nil
}

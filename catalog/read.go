package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// hold resolves the wanted tables at one instant, checks that who may read their rows, and holds
// them. With who nil nothing is checked.
func (c *Catalog) hold(ctx context.Context, who *access.Principal, space string, wants []contract.Want) (*lease, error) {
	ctx = store.Repeated(ctx)
	var lease *lease
	r := c.newResolver()
	err := c.lock(ctx, space, func(ctx context.Context) (err error) {
		var w walls
		if who != nil {
			if space, err = c.enter(ctx, *who, space); err != nil {
				return err
			}
			if w, err = c.loadWalls(ctx, *who, space); err != nil {
				return err
			}
		}
		space = spaceName(space)
		sources := make([]*source, len(wants))
		for i, want := range wants {
			if sources[i], err = r.wanted(ctx, who, space, want); err != nil {
				return err
			}
			if who != nil && want.Holder != "" {
				err = c.admitPinned(ctx, *who, w, sources[i])
			} else {
				err = sources[i].admit(ctx, w, want.Holder != "")
			}
			if err != nil {
				return err
			}
		}
		if who != nil {
			if err := c.mayEvaluate(ctx, *who, sources); err != nil {
				return err
			}
		}
		if lease, err = c.newLease(ctx, space, "", r.all); err == nil {
			lease.sources = sources
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	lease.start(ctx)
	if err := lease.bind(lease.ctx, r.all); err != nil {
		lease.Close()
		return nil, err
	}
	return lease, nil
}

func (r *resolver) wanted(ctx context.Context, who *access.Principal, space string, want contract.Want) (*source, error) {
	t, version, err := r.wantedTable(ctx, space, want)
	if err != nil {
		return nil, err
	}
	if who != nil && want.Holder == "" { // A pinned version has its own check, admitPinned.
		if _, err := r.require(ctx, *who, t.resource(), access.Read); err != nil {
			return nil, err
		}
	}
	s, err := r.at(ctx, t, version)
	if err != nil {
		return nil, err
	}
	s.addReader(want.Use)
	if s.readers == 1 {
		s.Limit = want.Limit
	}
	return s, nil
}

func (c *Catalog) wantedTable(ctx context.Context, space string, want contract.Want) (*tableRow, int, error) {
	if want.Holder == "" {
		t, err := c.tableNamed(ctx, space, want.Table)
		if err == nil && (t == nil || t.State != Active && t.State != Trashed) {
			err = noTable(want.Table)
		}
		return t, want.Version, err
	}
	pin, err := store.Find[pinRow](ctx, c.db, "holder = ? AND name = ?", want.Holder, naming.Name(want.Table))
	if err != nil {
		return nil, 0, err
	}
	if pin == nil {
		return nil, 0, fault.NotFound("the release has no table %s", fault.Quote(want.Table))
	}
	t, err := c.tableByID(ctx, pin.TableID)
	if err == nil && t.Space != space {
		err = noTable(want.Table)
	}
	return t, pin.Version, err
}

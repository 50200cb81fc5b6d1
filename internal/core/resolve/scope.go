package resolve

import (
	"cmp"
	"context"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Scope is a set of definitions and versions. Its values must be comparable.
type Scope interface {
	// Lookup finds a table by name. The version is the one that the scope has pinned, or else 0.
	Lookup(ctx context.Context, space, name string) (t *meta.Table, version int, err error)
	InputsOf(ctx context.Context, tableID string) ([]meta.Table, error)
	Version(ctx context.Context, t *meta.Table, number int) (*meta.Version, error)
	Revision(ctx context.Context, t *meta.Table, number int) (*meta.Revision, error)
}

// Saved is the scope of the saved tables, as they stand.
func (n *Names) Saved() Scope { return saved{n.meta} }

type saved struct{ *meta.Store }

func (s saved) Lookup(ctx context.Context, space, name string) (*meta.Table, int, error) {
	t, err := s.TableNamed(ctx, space, name)
	if err == nil && !t.Findable() {
		err = meta.NoTable(name)
	}
	return t, 0, err
}

// Pinned is the scope of the versions that a holder, such as a release, has pinned. They keep the names
// that they had then, whatever has become of their tables.
func (n *Names) Pinned(holder string) Scope { return pinned{n.meta, holder} }

type pinned struct {
	*meta.Store
	holder string
}

func (p pinned) Lookup(ctx context.Context, space, name string) (*meta.Table, int, error) {
	t, err := p.FindTable(ctx, name, "space = ? AND id IN (SELECT table_id FROM vintage_pins WHERE holder = ?)", space, p.holder)
	var pin *meta.Pin
	if t != nil {
		pin, err = store.Find[meta.Pin](ctx, p.DB, "holder = ? AND table_id = ?", p.holder, t.ID)
	}
	if err != nil || pin == nil {
		return nil, 0, cmp.Or(err, fault.NotFound("the release has no table %s", fault.Quote(name)))
	}
	return t, pin.Version, nil
}

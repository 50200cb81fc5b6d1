package warehouse

import (
	"context"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/internal/fault"
)

// Mark says who made a view, and what it shows. Its text is stored with the view.
type Mark struct {
	// Owner has no colon in it.
	Owner  string
	Detail string
}

func (m Mark) String() string { return "vintage:" + m.Owner + ":" + m.Detail }

// ViewMark returns the mark of a view that [Warehouse.Point] made, and false for any other object.
func (o Object) ViewMark() (Mark, bool) {
	rest, marked := strings.CutPrefix(o.Mark, "vintage:")
	owner, detail, _ := strings.Cut(rest, ":")
	return Mark{owner, detail}, marked && o.View
}

// Point makes name a view of r, in one step, with its columns' descriptions as their comments. It
// returns [ErrConflict] if the name belongs to anything but a view of the same owner.
func (w *Warehouse) Point(ctx context.Context, name Name, r Relation, mark Mark) error {
	return w.change(ctx, name, func(objects []Object) ([]Object, error) {
		for _, o := range objects {
			found, ours := o.ViewMark()
			if !ours || found.Owner != mark.Owner {
				return nil, fault.Conflict("the warehouse already has %s, which this catalog did not make: rename or drop it", w.Qualify(name))
			}
			if found == mark {
				return objects, nil
			}
		}
		s := Statement{Schema: r.Schema, Exact: true}
		s.SQL = w.renderRelation(r, &s.Reads)
		return []Object{{Name: name, View: true, Mark: mark.String()}}, w.driver.Point(ctx, name, s, mark.String())
	})
}

// Retire removes the view at name if owner made it, and leaves anything else alone.
func (w *Warehouse) Retire(ctx context.Context, name Name, owner string) error {
	return w.change(ctx, name, func(objects []Object) ([]Object, error) {
		for _, o := range objects {
			if found, ours := o.ViewMark(); ours && found.Owner == owner && o.Name == name {
				return nil, w.driver.Drop(ctx, o)
			}
		}
		return objects, nil
	})
}

// listings caches what schemas hold, for an engine that no other process can change. DuckDB
// finds one name only by listing all, which would make each commit cost as much as there are tables.
type listings struct {
	// changing is held from reading a listing until the change is in it.
	changing sync.Mutex
	// bySchema has a listing for each schema's name in lower case.
	bySchema sync.Map
}

// listing has objects by their names in lower case.
type listing map[string][]Object

// forget drops a schema's listing. It is called after anything else that may have changed the schema.
func (l *listings) forget(schema string) { l.bySchema.Delete(strings.ToLower(schema)) }

// change calls do with the objects that have the name, and do returns those that have it afterwards.
func (w *Warehouse) change(ctx context.Context, name Name, do func([]Object) ([]Object, error)) error {
	if w.info.Session == "" {
		objects, err := w.driver.List(ctx, name)
		if err == nil {
			_, err = do(objects)
		}
		return err
	}
	w.listings.changing.Lock()
	defer w.listings.changing.Unlock()
	known, err := w.listing(ctx, name.Schema)
	if table := strings.ToLower(name.Table); err == nil {
		known[table], err = do(known[table])
	}
	if err != nil {
		w.listings.forget(name.Schema) // A statement that failed may have taken effect.
	}
	return err
}

func (w *Warehouse) listing(ctx context.Context, schema string) (listing, error) {
	// It is stored before it is filled, so that a change made meanwhile takes it away again.
	stored, filled := w.listings.bySchema.LoadOrStore(strings.ToLower(schema), listing{})
	known, _ := stored.(listing)
	if filled {
		return known, nil
	}
	objects, err := w.driver.List(ctx, Name{Schema: schema})
	for _, o := range objects {
		table := strings.ToLower(o.Name.Table)
		known[table] = append(known[table], o)
	}
	return known, err
}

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

// View is a name, with the rows that it is to show.
type View struct {
	Name     Name
	Relation Relation
	Mark     Mark
}

// Point makes name a view of r, in one step, with its columns' descriptions as their comments. It
// returns [ErrConflict] if the name belongs to anything but a view of the same owner.
func (w *Warehouse) Point(ctx context.Context, name Name, r Relation, mark Mark) error {
	return w.PointAll(ctx, []View{{name, r, mark}})
}

// PointAll is [Warehouse.Point] for each view, in one commit where the engine has transactions.
// After an error, any of them may have moved.
func (w *Warehouse) PointAll(ctx context.Context, views []View) error {
	defer w.lockListings()()
	var moves []Move
	for _, v := range views {
		objects, err := w.named(ctx, v.Name)
		if err != nil {
			return err
		}
		shown := false
		for _, o := range objects {
			found, ours := o.ViewMark()
			if !ours || found.Owner != v.Mark.Owner {
				return fault.Conflict("the warehouse already has %s, which this catalog did not make: rename or drop it", w.Qualify(v.Name))
			}
			shown = shown || found == v.Mark
		}
		if !shown {
			s := Statement{Schema: v.Relation.Schema, Exact: true, Shared: v.Relation.Shared}
			s.SQL = w.renderRelation(v.Relation, &s.Reads)
			moves = append(moves, Move{Object{Name: v.Name, View: true, Mark: v.Mark.String()}, s})
		}
	}
	if len(moves) == 0 {
		return nil
	}
	err := moveAll(ctx, w.driver, moves)
	for _, m := range moves {
		w.listings.record(m.Name, err, m.Object)
	}
	return err
}

// Move is a view and the statement that it is to show, for a driver that can point several views at once.
type Move struct {
	Object
	Statement Statement
}

// mover is a [Driver] whose engine points several views in less time than it takes for each in turn.
type mover interface {
	MoveAll(ctx context.Context, moves []Move) error
}

func moveAll(ctx context.Context, d Driver, moves []Move) error {
	if together, can := d.(mover); can {
		return together.MoveAll(ctx, moves)
	}
	for _, m := range moves {
		if err := d.Point(ctx, m.Name, m.Statement, m.Mark); err != nil {
			return err
		}
	}
	return nil
}

// Retire removes the view at name if owner made it, and leaves anything else alone.
func (w *Warehouse) Retire(ctx context.Context, name Name, owner string) error {
	defer w.lockListings()()
	objects, err := w.named(ctx, name)
	for _, o := range objects {
		if found, ours := o.ViewMark(); ours && found.Owner == owner && o.Name == name {
			err = w.driver.Drop(ctx, o)
			w.listings.record(name, err)
		}
	}
	return err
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

// record notes which objects have a name after a change. A statement that failed may have taken effect.
func (l *listings) record(name Name, failure error, objects ...Object) {
	stored, _ := l.bySchema.Load(strings.ToLower(name.Schema))
	if known, cached := stored.(listing); cached && failure == nil {
		known[strings.ToLower(name.Table)] = objects
	} else {
		l.forget(name.Schema)
	}
}

// lockListings begins a change of views, and returns what ends it. An engine that other processes share has no listings.
func (w *Warehouse) lockListings() (unlock func()) {
	if w.info.Session == "" {
		return func() {}
	}
	w.listings.changing.Lock()
	return w.listings.changing.Unlock
}

// named returns the objects that have a name. It needs [Warehouse.lockListings].
func (w *Warehouse) named(ctx context.Context, name Name) ([]Object, error) {
	if w.info.Session == "" {
		return w.driver.List(ctx, name)
	}
	// A listing is stored before it is filled, so that a change made meanwhile takes it away again.
	stored, filled := w.listings.bySchema.LoadOrStore(strings.ToLower(name.Schema), listing{})
	known, _ := stored.(listing)
	if !filled {
		objects, err := w.driver.List(ctx, Name{Schema: name.Schema})
		if err != nil {
			w.listings.forget(name.Schema)
			return nil, err
		}
		for _, o := range objects {
			table := strings.ToLower(o.Name.Table)
			known[table] = append(known[table], o)
		}
	}
	return known[strings.ToLower(name.Table)], nil
}

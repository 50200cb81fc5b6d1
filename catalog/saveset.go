package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

// saveSet saves definitions inside one transaction. Each is saved when its turn comes or when
// another first reads it, which puts them in dependency order.
type saveSet struct {
	*Catalog
	who    access.Principal
	space  string
	force  bool
	byName map[string]*saveItem
	// path is the definitions being saved, each waiting for the next.
	path []string
}

type saveItem struct {
	Definition
	header
	faults fault.List
	done   bool
	// before is nil for a new table.
	before, after *tableRow
	change        Change
	warnings      []string
	unshared      []unshared
}

func (s *saveSet) saveAll(ctx context.Context, defs []Definition, field func(int) string) ([]Saved, error) {
	items := make([]*saveItem, len(defs))
	for i, def := range defs {
		h, err := def.header()
		if errors.Is(err, ErrTooLarge) {
			return nil, err
		}
		item := &saveItem{Definition: def, header: h, done: h.Name == "" && err != nil}
		item.faults.Merge("", err)
		if s.byName[h.Name] != nil && h.Name != "" {
			item.faults.Add("name", "%s is defined twice", h.Name)
			item.done = true
		} else {
			s.byName[h.Name] = item
		}
		items[i] = item
	}
	var faults fault.List
	for i, item := range items {
		if err := s.saveItem(ctx, item); err != nil {
			return nil, err
		}
		faults.Merge(field(i), item.faults.Err())
	}
	for i := 0; len(faults) == 0 && i < len(items); i++ {
		if item := items[i]; item.change == Updated {
			cycle, err := s.inCycle(ctx, item.after.ID)
			if err != nil {
				return nil, err
			}
			if cycle {
				faults.Add(field(i), "%s would read itself, through the tables that it reads", item.Name)
			}
		}
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return s.finish(ctx, items)
}

// finish checks what the changes mean for the tables outside the set.
func (s *saveSet) finish(ctx context.Context, items []*saveItem) ([]Saved, error) {
	r := s.newReshaping(s.who)
	for _, item := range items {
		r.rewritten[item.after.ID] = item.change != Unchanged
	}
	for _, item := range items {
		if item.before != nil {
			if err := r.changed(ctx, item.after, item.before.Columns); err != nil {
				return nil, err
			}
		}
	}
	if err := r.refusal(s.force); err != nil {
		return nil, err
	}
	if err := s.unshare(ctx, items); err != nil {
		return nil, err
	}
	saved, shown := make([]Saved, len(items)), make([]*Table, len(items))
	for i, item := range items {
		t, err := s.tableByID(ctx, item.after.ID)
		if err != nil {
			return nil, err
		}
		// An editor whose access came through the space may just have lost it.
		levels, err := s.tableLevels(ctx, s.who, []tableRow{*t})
		if err != nil {
			return nil, err
		}
		saved[i] = Saved{Table: t.public(levels[t.ID]), Change: item.change, Warnings: item.warnings}
		if saved[i].Unshared, err = s.unsharedNames(ctx, s.who, item.unshared); err != nil {
			return nil, err
		}
		shown[i] = &saved[i].Table
	}
	return saved, s.withholdTables(ctx, s.who, shown...)
}

// unshare stops sharing what the changed definitions would expose, and tells each item its part.
func (s *saveSet) unshare(ctx context.Context, items []*saveItem) error {
	updated := slices.DeleteFunc(slices.Clone(items), func(item *saveItem) bool { return item.change != Updated })
	ids := make([]string, len(updated))
	for i, item := range updated {
		ids[i] = item.after.ID
		uncovered, err := s.uncovered(ctx, s.space, item.after.ID)
		if err != nil {
			return err
		}
		if len(uncovered) > 0 {
			item.warnings = append(item.warnings, "it reads a private table that some of its grants by name do not cover: "+
				"those users and groups get no new rows until they are granted it again")
		}
	}
	lost, err := s.unshareDownstream(ctx, s.who, ids...)
	for _, u := range lost {
		cause := slices.Index(ids, u.table.ID)
		if cause < 0 {
			cause = max(0, slices.IndexFunc(ids, func(id string) bool { return u.upstream[id] }))
		}
		updated[cause].unshared = append(updated[cause].unshared, u)
	}
	return err
}

// saveItem keeps the definition's faults in the item, and returns any other error.
func (s *saveSet) saveItem(ctx context.Context, item *saveItem) error {
	if item.done {
		return nil
	}
	s.path = append(s.path, item.Name)
	err := s.describeAndWrite(ctx, item)
	s.path, item.done = s.path[:len(s.path)-1], true
	if errors.Is(err, ErrInvalid) {
		item.faults.Merge("", err)
		return nil
	}
	return err
}

func (s *saveSet) describeAndWrite(ctx context.Context, item *saveItem) error {
	p, before, err := s.propose(ctx, s.who, s.space, item.Definition, item.Name)
	if err != nil {
		return err
	}
	item.before = before
	plain := p.lookup
	p.lookup = func(ctx context.Context, name string) (*tableRow, error) {
		if err := s.saveFirst(ctx, name); err != nil {
			return nil, err
		}
		return plain(ctx, name)
	}
	shape, err := s.describe(ctx, item.Origin, p)
	if err != nil {
		return err
	}
	if item.Schedule != "" && !shape.Buildable {
		item.faults.Add("schedule", "a %s table like this is not built, so it cannot have a schedule", item.Origin)
	}
	if len(item.faults) > 0 {
		return nil
	}
	item.warnings = shape.Warnings
	item.after, item.change, err = s.write(ctx, p, item.Origin, item.header, shape, before)
	return err
}

// saveFirst saves an input that is itself in the set.
func (s *saveSet) saveFirst(ctx context.Context, name string) error {
	input := s.byName[name]
	if input == nil {
		return nil
	}
	if at := slices.Index(s.path, name); at >= 0 {
		return fault.Invalid("", "the tables read one another in a circle: %s reads %s", strings.Join(s.path[at:], " reads "), name)
	}
	if err := s.saveItem(ctx, input); err != nil {
		return err
	}
	if len(input.faults) > 0 {
		return fault.Invalid("", "%s has faults of its own", name)
	}
	return nil
}

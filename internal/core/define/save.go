package define

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/recall"
)

const maxDefinitions = 5000

// Save creates or updates a table.
func (e *Editor) Save(
	ctx context.Context, who access.Principal, space string, def catalogtype.Definition, opts catalogtype.SaveOptions,
) (catalogtype.Saved, error) {
	saved, err := e.save(ctx, who, space, []catalogtype.Definition{def}, opts, func(int) string { return "" })
	if err != nil {
		return catalogtype.Saved{}, err
	}
	return saved[0], nil
}

// SaveAll saves all of the definitions or none.
func (e *Editor) SaveAll(
	ctx context.Context, who access.Principal, space string, defs []catalogtype.Definition, opts catalogtype.SaveOptions,
) ([]catalogtype.Saved, error) {
	return e.save(ctx, who, space, defs, opts, func(i int) string { return fault.Index("", i) })
}

func (e *Editor) save(
	ctx context.Context, who access.Principal, space string,
	defs []catalogtype.Definition, opts catalogtype.SaveOptions, field func(int) string,
) (saved []catalogtype.Saved, err error) {
	if len(defs) > maxDefinitions {
		return nil, fault.TooLarge("at most %d definitions are saved at once", maxDefinitions)
	}
	if len(defs) > 1 {
		ctx = recall.With(ctx)
		e.DescribeAhead(ctx, who, space, defs, nil)
	}
	err = e.meta.Attempt(ctx, space, opts.DryRun, func(ctx context.Context) error {
		space, err := e.access.Enter(ctx, who, space)
		if err != nil {
			return err
		}
		s := &saveSet{Editor: e, who: who, space: space, force: opts.Force, byName: map[string]*saveItem{}}
		saved, err = s.saveAll(ctx, defs, field)
		return err
	})
	if err != nil {
		return nil, err
	}
	return saved, nil
}

// saveSet saves definitions inside one transaction. Each is saved in the order given, or sooner if another
// reads it, which puts them in dependency order.
type saveSet struct {
	*Editor
	who    access.Principal
	space  string
	force  bool
	byName map[string]*saveItem
	// path is the definitions being saved, each waiting for the next.
	path []string
}

type saveItem struct {
	catalogtype.Definition
	header
	faults fault.List
	done   bool
	// tried is set once a rule has referred to it, and describeAgain if one of its own rules had to wait.
	tried, describeAgain bool
	// before is nil for a new table.
	before, after *meta.Table
	change        catalogtype.Change
	warnings      []string
	unshared      []authz.Unshared
}

func (s *saveSet) saveAll(ctx context.Context, defs []catalogtype.Definition, field func(int) string) ([]catalogtype.Saved, error) {
	items := make([]*saveItem, len(defs))
	for i, def := range defs {
		h, err := s.readHeaderIn(ctx, s.space, def)
		if err != nil && !errors.Is(err, fault.ErrInvalid) {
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
		err := s.settle(ctx, items[i])
		if err != nil && !errors.Is(err, fault.ErrInvalid) {
			return nil, err
		}
		faults.Merge(field(i), err)
	}
	for i := 0; len(faults) == 0 && i < len(items); i++ {
		if item := items[i]; item.change == catalogtype.Updated {
			cycle, err := s.meta.InCycle(ctx, item.after.ID)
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
func (s *saveSet) finish(ctx context.Context, items []*saveItem) ([]catalogtype.Saved, error) {
	r := s.newReshaping(s.who)
	for _, item := range items {
		r.rewritten[item.after.ID] = true
	}
	for _, item := range items {
		if item.before == nil {
			continue
		}
		follow := r.changed
		if item.before.Label != item.after.Label || !item.before.Shape.Facts.Equal(item.after.Shape.Facts) {
			follow = r.retypeReaders // They may refer to it by its label, or use its measures.
		}
		if err := follow(ctx, item.after, item.before.Columns); err != nil {
			return nil, err
		}
	}
	if err := r.refusal(s.force); err != nil {
		return nil, err
	}
	if err := s.unshare(ctx, items); err != nil {
		return nil, err
	}
	saved, shown := make([]catalogtype.Saved, len(items)), make([]*catalogtype.Table, len(items))
	for i, item := range items {
		t, err := s.meta.TableByID(ctx, item.after.ID)
		if err != nil {
			return nil, err
		}
		// An editor whose access came through the space may just have lost it.
		levels, err := s.access.TableLevels(ctx, s.who, []meta.Table{*t})
		if err != nil {
			return nil, err
		}
		saved[i] = catalogtype.Saved{Table: t.Described(levels[t.ID]), Change: item.change, Warnings: item.warnings}
		if saved[i].Unshared, err = s.access.UnsharedNames(ctx, s.who, item.unshared); err != nil {
			return nil, err
		}
		shown[i] = &saved[i].Table
	}
	return saved, s.access.WithholdTables(ctx, s.who, shown...)
}

// unshare stops sharing what the changed definitions would expose, and tells each item its part.
func (s *saveSet) unshare(ctx context.Context, items []*saveItem) error {
	updated := slices.DeleteFunc(slices.Clone(items), func(item *saveItem) bool { return item.change != catalogtype.Updated })
	ids := make([]string, len(updated))
	for i, item := range updated {
		ids[i] = item.after.ID
		uncovered, err := s.access.Uncovered(ctx, s.space, item.after.ID)
		if err != nil {
			return err
		}
		if len(uncovered) > 0 {
			item.warnings = append(item.warnings, "it reads a private table that some of its grants by name do not cover: "+
				"those users and groups get no new rows until they are granted it again")
		}
	}
	lost, err := s.access.UnshareDownstream(ctx, s.who, ids...)
	for _, u := range lost {
		cause := slices.Index(ids, u.Table.ID)
		if cause < 0 {
			cause = max(0, slices.IndexFunc(ids, func(id string) bool { return u.Upstream[id] }))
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
	if errors.Is(err, fault.ErrInvalid) {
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
	item.before, p.set = before, s
	plain := p.lookup
	p.lookup = func(ctx context.Context, name string) (*meta.Table, error) {
		if err := s.saveFirst(ctx, s.itemNamed(name)); err != nil {
			return nil, err
		}
		t, err := plain(ctx, name)
		if !errors.Is(err, fault.ErrNotFound) {
			return t, err
		}
		if err := s.saveFirst(ctx, s.itemLabelled(name, item)); err != nil {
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
	if item.FreshWithin != 0 && shape.Live {
		item.faults.Add("fresh_within", "%s is read live, so it is never stale", item.Name)
	}
	if len(item.faults) > 0 {
		return nil
	}
	item.warnings = shape.Warnings
	item.after, item.change, err = s.write(ctx, p, item.Origin, item.header, shape, before)
	return err
}

// itemNamed returns the definition in the set whose name a reference means, or nil.
func (s *saveSet) itemNamed(text string) *saveItem {
	if earlier := s.byName[naming.Format1Name(text)]; earlier != nil && naming.Name(earlier.written) == naming.Name(text) {
		return earlier
	}
	return s.byName[naming.Name(text)]
}

// itemLabelled returns a definition in the set, other than reader, that has the label, or nil.
func (s *saveSet) itemLabelled(label string, reader *saveItem) *saveItem {
	for _, item := range s.byName {
		if item.Label == label && item != reader {
			return item
		}
	}
	return nil
}

// saveFirst saves an input that is itself in the set. It does nothing for nil.
func (s *saveSet) saveFirst(ctx context.Context, input *saveItem) error {
	if input == nil {
		return nil
	}
	name := input.Name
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

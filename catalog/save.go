package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

const maxDefinitions = 5000

// SaveOptions apply to a whole set of definitions.
type SaveOptions struct {
	// Force allows a column in use to be removed or retyped. The tables that this breaks say so,
	// and do not build until they are mended.
	Force bool `json:"force,omitempty" query:"force"`
	// DryRun does all the checks, and saves nothing.
	DryRun bool `json:"dry_run,omitempty" query:"dry_run"`
}

// Change is what saving did.
type Change string

// The changes.
const (
	Created   Change = "created"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
)

// Saved is the outcome for one definition.
type Saved struct {
	Table    Table    `json:"table"`
	Change   Change   `json:"change"`
	Warnings []string `json:"warnings,omitempty"`
}

var errDryRun = errors.New("dry run")

// Save creates or updates a table. A definition equal to the saved one makes no revision.
func (c *Catalog) Save(ctx context.Context, who access.Principal, space string, def Definition, opts SaveOptions) (Saved, error) {
	saved, err := c.save(ctx, who, space, []Definition{def}, opts, func(int) string { return "" })
	if err != nil {
		return Saved{}, err
	}
	return saved[0], nil
}

// SaveAll saves all of the definitions or none. They may read one another, and come in any order.
// A fault's field starts with its definition's position, as in "[2].name".
func (c *Catalog) SaveAll(ctx context.Context, who access.Principal, space string, defs []Definition, opts SaveOptions) ([]Saved, error) {
	return c.save(ctx, who, space, defs, opts, func(i int) string { return fault.Index("", i) })
}

func (c *Catalog) save(ctx context.Context, who access.Principal, space string, defs []Definition, opts SaveOptions, field func(int) string) (saved []Saved, err error) {
	if len(defs) > maxDefinitions {
		return nil, fault.TooLarge("at most %d definitions are saved at once", maxDefinitions)
	}
	err = c.lock(ctx, space, func(ctx context.Context) error {
		space, err := c.enter(ctx, who, space)
		if err != nil {
			return err
		}
		s := &saveSet{Catalog: c, who: who, space: space, force: opts.Force, byName: map[string]*saveItem{}}
		if saved, err = s.saveAll(ctx, defs, field); err == nil && opts.DryRun {
			return errDryRun
		}
		return err
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return nil, err
	}
	return saved, nil
}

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
	saved := make([]Saved, len(items))
	for i, item := range items {
		t, err := s.tableByID(ctx, item.after.ID)
		if err != nil {
			return nil, err
		}
		level, err := s.require(ctx, s.who, t.resource(), access.Read)
		if err != nil {
			return nil, err
		}
		saved[i] = Saved{t.public(level), item.change, item.warnings}
	}
	return saved, nil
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

// propose checks that who may save def under the name, and returns the table that has it, if any.
func (c *Catalog) propose(ctx context.Context, who access.Principal, space string, def Definition, name string) (*proposal, *tableRow, error) {
	if completer, ok := originAs[contract.Completer](c, def.Origin); ok {
		var err error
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
			return nil, nil, fault.Conflict("%s has been deleted since you began to edit it", name)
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
		return &ConflictError{Field: field, Message: fmt.Sprintf(format, args...), Current: current}
	}
	switch {
	case t.State == Trashed:
		return nil, nil, conflict("name", "%s is in the trash: restore it, or delete it for good", name)
	case def.Base == New || t.Origin != def.Origin:
		return nil, nil, conflict("name", "the name %s is taken by a %s table: choose another", name, t.Origin)
	case def.Base > 0 && def.Base != t.Revision:
		return nil, nil, conflict("base", "%s is at revision %d, and this edit was made to revision %d: read it again", name, t.Revision, def.Base)
	}
	p.Current = &current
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

// stableName gives the "schema.table" that a shape asks for.
func stableName(p *proposal, shape contract.Shape, before *tableRow) (string, error) {
	if shape.Live {
		return "", nil
	}
	if shape.Object == "" {
		return p.Space + "." + p.Name, nil
	}
	schema, table, qualified := strings.Cut(shape.Object, ".")
	if !qualified {
		schema, table = p.Space, shape.Object
	}
	for _, part := range []*string{&schema, &table} {
		var err error
		if *part, err = naming.Declared("object", *part); err != nil {
			return "", err
		}
	}
	object := schema + "." + table
	switch {
	case before != nil && before.Object == object:
	case reservedSchema(schema):
		return "", fault.Invalid("object", "the schema %s is reserved", schema)
	case schema != p.Space && !p.Who.AdminOfInstance():
		return "", fault.Forbidden("only an administrator of the instance puts a table in the schema %s", schema)
	}
	return object, nil
}

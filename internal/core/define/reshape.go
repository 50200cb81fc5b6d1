package define

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// referenceRow says that something such as a consumer, a draft or another table's rule reads a table.
type referenceRow struct {
	bun.BaseModel `bun:"vintage_references"`
	Holder        string `bun:",pk"`
	TableID       string `bun:",pk"`
	Kind          string
	Name          string
	Owner         string
	Columns       []string
}

// reshaping follows a change of columns down the graph, inside the change's transaction. It types
// each dependent again, and collects those that the change would break.
type reshaping struct {
	*Editor
	who access.Principal
	// rewritten tables were saved with the change, changed or not, so their authors have seen it.
	rewritten map[string]bool
	breaks    []string
}

func (e *Editor) newReshaping(who access.Principal) *reshaping {
	return &reshaping{Editor: e, who: who, rewritten: map[string]bool{}}
}

// FollowRows gives t, whose columns are known only by running, those of the version that has become
// current, and saves it. A change that breaks the columns' users is refused unless forced.
func (e *Editor) FollowRows(ctx context.Context, who access.Principal, t *meta.Table, v *meta.Version, force bool) error {
	old := t.Columns
	t.SetColumns(v.Columns, v.KeyColumns)
	if err := e.meta.SaveTable(ctx, t); err != nil {
		return err
	}
	r := e.newReshaping(who)
	if err := r.changed(ctx, t, old); err != nil {
		return err
	}
	return r.refusal(force)
}

// WouldBreak starts a refusal. What follows it names tables as its caller could see them.
const WouldBreak = "the change would break what reads it"

func (r *reshaping) refusal(force bool) error {
	if force || len(r.breaks) == 0 {
		return nil
	}
	slices.Sort(r.breaks)
	return fault.Conflict("%s: %s. Change those first, or force it", WouldBreak, strings.Join(slices.Compact(r.breaks), "; "))
}

// changed is called once t, whose columns were old, has been saved. Labels count, since references use them.
func (r *reshaping) changed(ctx context.Context, t *meta.Table, old warehouse.Schema) error {
	if slices.Equal(t.Columns, old) {
		return nil
	}
	return r.retypeReaders(ctx, t, old)
}

func (r *reshaping) retypeReaders(ctx context.Context, t *meta.Table, old warehouse.Schema) error {
	if err := r.checkReferences(ctx, t, old, t.Columns); err != nil {
		return err
	}
	dependents, err := r.meta.DependentsOf(ctx, t.ID)
	if err != nil {
		return err
	}
	for i := range dependents {
		if err := r.retype(ctx, dependents[i].ID, t, old); err != nil {
			return err
		}
	}
	return nil
}

// CheckRevert refuses to take t's rows back to other columns if that breaks their users. Its definition
// keeps its own columns, so nothing is typed again.
func (e *Editor) CheckRevert(ctx context.Context, who access.Principal, t *meta.Table, old, now warehouse.Schema) error {
	dependents, err := e.meta.DependentsOf(ctx, t.ID)
	if err != nil {
		return err
	}
	r := e.newReshaping(who)
	for i := range dependents {
		if _, _, err := r.checkUses(ctx, &dependents[i], t, old, now); err != nil {
			return err
		}
	}
	if err := r.checkReferences(ctx, t, old, now); err != nil {
		return err
	}
	return r.refusal(false)
}

func (r *reshaping) checkReferences(ctx context.Context, t *meta.Table, old, now warehouse.Schema) error {
	references, err := store.Select[referenceRow](ctx, r.db, "table_id = ?", t.ID)
	if err != nil {
		return err
	}
	levels, err := r.access.Levels(ctx, r.who, []meta.Resource{t.Resource()})
	if err != nil {
		return err
	}
	for _, ref := range references {
		if lost := lostColumns(old, now, ref.Columns); len(lost) > 0 {
			holder, err := r.describeHolder(ctx, r.who, t.Space, ref)
			if err != nil {
				return err
			}
			r.broke(levels[t.ID] != access.None, fmt.Sprintf("%s uses %s of %s", holder, describeLost(old, now, lost), t.Name))
		}
	}
	return nil
}

func (r *reshaping) broke(visible bool, text string) {
	if !visible {
		text = "something that you cannot see depends on it"
	}
	r.breaks = append(r.breaks, text)
}

// checkUses collects and returns the columns that t loses of input, and tells whether the caller can
// see both tables.
func (r *reshaping) checkUses(
	ctx context.Context, t, input *meta.Table, old, now warehouse.Schema,
) (lost []string, visible bool, err error) {
	levels, err := r.access.TableLevels(ctx, r.who, []meta.Table{*t, *input})
	if err != nil {
		return nil, false, err
	}
	visible = levels[t.ID] != access.None && levels[input.ID] != access.None
	for _, use := range t.Shape.Uses {
		if use.Table == input.Name && !r.rewritten[t.ID] {
			lost = meta.Union(lost, lostColumns(old, now, use.Columns))
		}
	}
	if len(lost) > 0 {
		r.broke(visible, fmt.Sprintf("%s uses %s of %s%s", t.Name, describeLost(old, now, lost), input.Name, computedFrom(t, input.Name, lost)))
	}
	return lost, visible, nil
}

func (r *reshaping) retype(ctx context.Context, id string, input *meta.Table, old warehouse.Schema) error {
	t, err := r.meta.TableByID(ctx, id)
	if err != nil {
		return err
	}
	lost, visible, err := r.checkUses(ctx, t, input, widened(old, input.Columns), input.Columns)
	if err != nil {
		return err
	}
	if _, err := r.origins.Find(t.Origin); err != nil {
		if !input.Columns.Equal(old) {
			r.broke(visible, fmt.Sprintf("%s cannot be checked: %v", t.Name, err))
		}
		return nil
	}

	before, facts := t.Columns, t.Shape.Facts
	shape, err := r.recheck(ctx, t)
	if err == nil && !shape.ReadsAs(t.Shape) {
		err = fault.Invalid("", "a name in its definition now means another column or table than when it was saved")
	}
	switch {
	case err == nil:
		t.SetShape(shape)
	case !errors.Is(err, fault.ErrInvalid):
		return err
	default:
		if len(lost) == 0 && t.Broken == "" {
			r.broke(visible, fmt.Sprintf("%s would fail with %s", t.Name, strings.Join(strings.Fields(err.Error()), " ")))
		}
		t.Broken = naming.Storable(err.Error())
	}
	if err := r.meta.SaveTable(ctx, t); err != nil {
		return err
	}
	if !facts.Equal(t.Shape.Facts) {
		return r.retypeReaders(ctx, t, before)
	}
	return r.changed(ctx, t, before)
}

// recheck describes a saved definition again, against its inputs as they now are.
func (e *Editor) recheck(ctx context.Context, t *meta.Table) (meta.Shape, error) {
	p, err := e.savedProposal(ctx, t)
	if err != nil {
		return meta.Shape{}, err
	}
	return e.describe(ctx, t.Origin, p)
}

func (e *Editor) savedProposal(ctx context.Context, t *meta.Table) (*proposal, error) {
	body, err := e.meta.Definition(ctx, t)
	if err != nil {
		return nil, err
	}
	current := t.Public(access.Manage)
	owner, err := e.access.PlainMember(ctx, t.Space, t.Owner)
	if err != nil {
		return nil, err
	}
	p := e.newProposal(owner, t.Space, t.Name, body)
	p.Current, p.Saved, p.Recheck = &current, body, true
	p.lookup = func(ctx context.Context, name string) (*meta.Table, error) {
		input, err := e.meta.TableNamed(ctx, t.Space, name)
		if err == nil && input == nil {
			err = meta.NoTable(name)
		}
		return input, err
	}
	return p, nil
}

// widened returns old with each decimal at its scale in now, where that is larger. A table that reads such
// a column loses nothing, since it is typed again.
func widened(old, now warehouse.Schema) warehouse.Schema {
	wide := slices.Clone(old)
	for i, c := range old {
		if at := now.Index(c.Name); at >= 0 && c.Type.Kind == warehouse.Decimal && now[at].Type.Scale > c.Type.Scale {
			wide[i].Type = now[at].Type
		}
	}
	return wide
}

// lostColumns lists those of the used columns that were in old, and are now gone or retyped.
func lostColumns(old, now warehouse.Schema, used []string) []string {
	var lost []string
	for _, name := range used {
		if was, is := old.Index(name), now.Index(name); was >= 0 && (is < 0 || now[is].Type != old[was].Type) {
			lost = append(lost, name)
		}
	}
	return lost
}

func describeLost(old, now warehouse.Schema, lost []string) string {
	var removed, retyped, parts []string
	for _, name := range lost {
		if is := now.Index(name); is >= 0 {
			retyped = append(retyped, fmt.Sprintf("%s (%s to %s)", name, old[old.Index(name)].Type, now[is].Type))
		} else {
			removed = append(removed, name)
		}
	}
	add := func(kind string, names []string) {
		if last := len(names) - 1; last == 0 {
			parts = append(parts, kind+" "+names[0])
		} else if last > 0 {
			parts = append(parts, kind+"s "+strings.Join(names[:last], ", ")+" and "+names[last])
		}
	}
	add("the removed column", removed)
	add("the retyped column", retyped)
	return strings.Join(parts, " and ")
}

// computedFrom names t's columns that come from the lost ones.
func computedFrom(t *meta.Table, input string, lost []string) string {
	isLost := func(ref warehouse.ColumnRef) bool { return ref.Table == input && slices.Contains(lost, ref.Column) }
	var columns []string
	for _, column := range t.Columns {
		if slices.ContainsFunc(t.Shape.Lineage[column.Name], isLost) {
			columns = append(columns, column.Name)
		}
	}
	if len(columns) == 0 {
		return ""
	}
	return ", for its " + strings.Join(columns, ", ")
}

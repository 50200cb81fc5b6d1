package authz

import (
	"context"
	"maps"
	"slices"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

// versionKey names a version in any table.
type versionKey struct {
	table  string
	number int
}

// guardsAny tells whether any rows could be kept from the reader.
func (w Restrictions) guardsAny() bool { return len(w.restricted) > 0 || !w.audience.admin }

// allowsCount tells whether the reader may know how many rows v has. An administrator may, even if their source keeps them out.
func (w Restrictions) allowsCount(ctx context.Context, v *meta.Version) (bool, error) {
	if len(v.KeptOut) > 0 && !w.audience.admin {
		return false, nil
	}
	return w.Allows(ctx, v.TableID, v.Provenance)
}

// allowedVersions tells, for each of the versions that still exists, whether the reader may know its count.
func (c *Control) allowedVersions(ctx context.Context, w Restrictions, keys []versionKey) (map[versionKey]bool, error) {
	allowed := map[versionKey]bool{}
	for some := range slices.Chunk(keys, 500) {
		pairs := make([]schema.QueryWithArgs, len(some))
		for i, key := range some {
			pairs[i] = bun.SafeQuery("(?, ?)", key.table, key.number)
		}
		versions, err := store.Query[meta.Version](ctx, c.db,
			`SELECT v.table_id, v.number, v.provenance, v.kept_out FROM (VALUES ?) AS wanted
			JOIN vintage_versions AS v ON v.table_id = wanted.column1 AND v.number = wanted.column2`, store.In(pairs))
		if err != nil {
			return nil, err
		}
		var ids []string
		for _, v := range versions {
			if len(v.Provenance) > 1 && !w.audience.admin {
				ids = slices.AppendSeq(ids, maps.Keys(v.Provenance))
			}
		}
		if err := w.audience.load(ctx, meta.Union(ids, nil)); err != nil {
			return nil, err
		}
		for _, v := range versions {
			if allowed[versionKey{v.TableID, v.Number}], err = w.allowsCount(ctx, &v); err != nil {
				return nil, err
			}
		}
	}
	return allowed, nil
}

// WithholdTables takes the count from each table whose current rows who may not read.
func (c *Control) WithholdTables(ctx context.Context, who access.Principal, tables ...*catalogtype.Table) error {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *catalogtype.Table) bool { return t.Version == 0 })
	if len(tables) == 0 {
		return nil
	}
	w, err := c.Restrictions(ctx, who, tables[0].Space)
	if err != nil || !w.guardsAny() {
		return err
	}
	keys := make([]versionKey, len(tables))
	for i, t := range tables {
		keys[i] = versionKey{t.ID, t.Version}
	}
	allowed, err := c.allowedVersions(ctx, w, keys)
	for i, t := range tables {
		if !allowed[keys[i]] {
			t.Rows, t.RowsWithheld = catalogtype.Withheld, true
		}
	}
	return err
}

// ShowTable is t as who may see it.
func (c *Control) ShowTable(ctx context.Context, who access.Principal, t *meta.Table, level access.Level) (catalogtype.Table, error) {
	table := t.Described(level)
	err := c.WithholdTables(ctx, who, &table)
	return table, err
}

// WithholdVersions takes the counts from each shown version whose rows who may not read.
func (c *Control) WithholdVersions(
	ctx context.Context, who access.Principal, space string, rows []meta.Version, shown []catalogtype.Version,
) error {
	w, err := c.Restrictions(ctx, who, space)
	if err != nil {
		return err
	}
	for i := range shown {
		allowed, err := w.allowsCount(ctx, &rows[i])
		if err != nil {
			return err
		}
		if !allowed {
			shown[i].Rows, shown[i].Position, shown[i].RowsWithheld = catalogtype.Withheld, 0, true
		}
	}
	return nil
}

// WithholdRuns takes the count, and whether the rows changed, from each shown run whose rows who may
// not read.
func (c *Control) WithholdRuns(ctx context.Context, who access.Principal, space string, rows []meta.Run, shown []catalogtype.Run) error {
	w, err := c.Restrictions(ctx, who, space)
	if err != nil || !w.guardsAny() {
		return err
	}
	keys := make([]versionKey, len(rows))
	for i, row := range rows {
		keys[i] = versionKey{row.TableID, row.Version}
	}
	versions, err := c.allowedVersions(ctx, w, keys)
	if err != nil {
		return err
	}
	// byHistory is for runs whose version is gone, or is not made yet.
	byHistory := map[string]bool{}
	for i, row := range rows {
		if row.TableID == "" || row.Version == 0 && row.RowCount == 0 {
			continue
		}
		allowed, known := versions[keys[i]]
		if !known {
			allowed, known = byHistory[row.TableID]
		}
		if !known {
			if allowed, err = c.allowsHistory(ctx, w, row.TableID); err != nil {
				return err
			}
			byHistory[row.TableID] = allowed
		}
		if !allowed {
			shown[i].Rows, shown[i].Changed, shown[i].RowsWithheld = catalogtype.Withheld, false, true
			shown[i].Incremental, shown[i].WholeBecause = false, ""
		}
	}
	return nil
}

// allowsHistory tells whether the reader may read all that any definition of a table has led to.
func (c *Control) allowsHistory(ctx context.Context, w Restrictions, tableID string) (bool, error) {
	p := meta.Provenance{tableID: {}}
	for pending := []string{tableID}; len(pending) > 0; {
		revisions, err := store.Query[meta.Revision](ctx, c.db,
			"SELECT table_id, number, inputs FROM vintage_revisions WHERE table_id IN (?)", store.In(pending))
		if err != nil {
			return false, err
		}
		pending = nil
		for _, r := range revisions {
			p.Add(r.TableID, meta.Step{Revisions: []int{r.Number}, Inputs: r.Inputs})
			for _, input := range r.Inputs {
				if _, seen := p[input]; !seen {
					p[input], pending = meta.Step{Private: true}, append(pending, input)
				}
			}
		}
	}
	return w.Allows(ctx, tableID, p)
}

// HideInputs takes the tables that who cannot see out of each list.
func (c *Control) HideInputs(ctx context.Context, who access.Principal, space string, lists ...*[]catalogtype.Input) error {
	if who.AdminOf(space) {
		return nil
	}
	var ids []string
	for _, list := range lists {
		for _, input := range *list {
			ids = append(ids, input.ID)
		}
	}
	visible, err := c.Visible(ctx, who, space, meta.Union(ids, nil))
	for _, list := range lists {
		*list = slices.DeleteFunc(*list, func(input catalogtype.Input) bool { return !visible[input.ID] })
	}
	return err
}

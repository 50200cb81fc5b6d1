package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/format/jsonomit"
	"github.com/vintage-data/vintage/internal/store"
)

// Withheld stands for a count of rows that the caller may not read. JSON leaves such a count out.
const Withheld = -1

// MarshalJSON leaves out a count that is withheld.
func (t Table) MarshalJSON() ([]byte, error) {
	type plain Table
	return jsonomit.Marshal(plain(t), t.RowsWithheld, "rows")
}

// MarshalJSON leaves out a count that is withheld.
func (v Version) MarshalJSON() ([]byte, error) {
	type plain Version
	return jsonomit.Marshal(plain(v), v.RowsWithheld, "rows")
}

// MarshalJSON leaves out what is withheld.
func (r Run) MarshalJSON() ([]byte, error) {
	type plain Run
	return jsonomit.Marshal(plain(r), r.RowsWithheld, "rows", "changed")
}

// versionKey names a version in any table.
type versionKey struct {
	table  string
	number int
}

// guardsAny tells whether any rows could be kept from the reader.
func (w walls) guardsAny() bool { return len(w.restricted) > 0 || !w.audience.admin }

// allowedVersions tells, for each of the versions that still exists, whether the reader may read it.
func (c *Catalog) allowedVersions(ctx context.Context, w walls, keys []versionKey) (map[versionKey]bool, error) {
	allowed := map[versionKey]bool{}
	for some := range slices.Chunk(keys, 500) {
		pairs := make([]schema.QueryWithArgs, len(some))
		for i, key := range some {
			pairs[i] = bun.SafeQuery("(?, ?)", key.table, key.number)
		}
		versions, err := store.Query[versionRow](ctx, c.db,
			`SELECT v.table_id, v.number, v.provenance FROM (VALUES ?) AS wanted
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
		if err := w.audience.load(ctx, union(ids, nil)); err != nil {
			return nil, err
		}
		for _, v := range versions {
			if allowed[versionKey{v.TableID, v.Number}], err = w.allows(ctx, v.TableID, v.Provenance); err != nil {
				return nil, err
			}
		}
	}
	return allowed, nil
}

// withholdTables takes the count from each table whose current rows who may not read.
func (c *Catalog) withholdTables(ctx context.Context, who access.Principal, tables ...*Table) error {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *Table) bool { return t.Version == 0 })
	if len(tables) == 0 {
		return nil
	}
	w, err := c.loadWalls(ctx, who, tables[0].Space)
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
			t.Rows, t.RowsWithheld = Withheld, true
		}
	}
	return err
}

// showTable is t as who may see it.
func (c *Catalog) showTable(ctx context.Context, who access.Principal, t *tableRow, level access.Level) (Table, error) {
	table := t.public(level)
	err := c.withholdTables(ctx, who, &table)
	return table, err
}

// withholdVersions takes the counts from each shown version whose rows who may not read.
func (c *Catalog) withholdVersions(ctx context.Context, who access.Principal, space string, rows []versionRow, shown []Version) error {
	w, err := c.loadWalls(ctx, who, space)
	if err != nil {
		return err
	}
	for i := range shown {
		allowed, err := w.allows(ctx, rows[i].TableID, rows[i].Provenance)
		if err != nil {
			return err
		}
		if !allowed {
			shown[i].Rows, shown[i].Position, shown[i].RowsWithheld = Withheld, 0, true
		}
	}
	return nil
}

// withholdRuns takes the count, and whether the rows changed, from each shown run whose rows who may
// not read.
func (c *Catalog) withholdRuns(ctx context.Context, who access.Principal, space string, rows []runRow, shown []Run) error {
	w, err := c.loadWalls(ctx, who, space)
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
			shown[i].Rows, shown[i].Changed, shown[i].RowsWithheld = Withheld, false, true
		}
	}
	return nil
}

// allowsHistory tells whether the reader may read all that any definition of a table has led to.
func (c *Catalog) allowsHistory(ctx context.Context, w walls, tableID string) (bool, error) {
	p := provenance{tableID: {}}
	for pending := []string{tableID}; len(pending) > 0; {
		revisions, err := store.Query[revisionRow](ctx, c.db,
			"SELECT table_id, number, inputs FROM vintage_revisions WHERE table_id IN (?)", store.In(pending))
		if err != nil {
			return false, err
		}
		pending = nil
		for _, r := range revisions {
			p.add(r.TableID, step{Revisions: []int{r.Number}, Inputs: r.Inputs})
			for _, input := range r.Inputs {
				if _, seen := p[input]; !seen {
					p[input], pending = step{Private: true}, append(pending, input)
				}
			}
		}
	}
	return w.allows(ctx, tableID, p)
}

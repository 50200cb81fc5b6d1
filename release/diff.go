package release

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/jsonomit"
	"github.com/vintage-data/vintage/internal/sql/diff"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// TableDiff is how one member differs between two states of a dataset.
type TableDiff struct {
	Table  string `json:"table"`
	Change Change `json:"change"`
	// Added, Removed and Changed count rows. Without a Key, no row counts as changed.
	Added   int64 `json:"added" required:"false"`
	Removed int64 `json:"removed" required:"false"`
	Changed int64 `json:"changed" required:"false"`
	// Key is what rows were matched by, if both sides have the same one.
	Key      []string      `json:"key,omitempty"`
	Columns  []ColumnDiff  `json:"columns,omitempty"`
	Measures []MeasureDiff `json:"measures,omitempty"`
	// Totals has each measure, and the sum of each column that adds up. A member at one version on both sides has none.
	Totals      []catalog.Total `json:"totals,omitempty"`
	FromVersion int             `json:"from_version,omitempty"`
	ToVersion   int             `json:"to_version,omitempty"`
	// Withheld says why the rows were not compared, in which case the counts are [catalog.Withheld].
	Withheld string `json:"withheld,omitempty"`
}

// MarshalJSON leaves out counts that are withheld.
func (d TableDiff) MarshalJSON() ([]byte, error) {
	type plain TableDiff
	return jsonomit.Marshal(plain(d), d.Withheld != "", "added", "removed", "changed")
}

// ColumnDiff is a column that was added, removed or given another type.
type ColumnDiff struct {
	Column string         `json:"column"`
	Change Change         `json:"change"`
	From   warehouse.Type `json:"from,omitzero"`
	To     warehouse.Type `json:"to,omitzero"`
}

// MeasureDiff is a measure that was added, removed or given another definition.
type MeasureDiff struct {
	Measure string `json:"measure"`
	Change  Change `json:"change"`
}

// RowDiff is a row that differs. Its cells are by column.
type RowDiff struct {
	Change Change `json:"change"`
	// Count is above 1 where, without a key, several equal rows were added or removed.
	Count int64                      `json:"count"`
	Key   map[string]warehouse.Value `json:"key,omitempty"`
	// From and To hold a removed or added row, or just those cells of a changed one that differ.
	From map[string]warehouse.Value `json:"from,omitempty"`
	To   map[string]warehouse.Value `json:"to,omitempty"`
}

// Span is two states of a dataset. Each is a release's label, its number or "latest", or is empty
// for the members as they are now. So is "now", unless a release has that label.
type Span struct {
	From, To string
}

// endpoint is a dataset at one end of a span.
type endpoint struct {
	// scope is nil for the current tables.
	scope   resolve.Scope
	members []version.Status
}

func (r *Releases) endpoints(ctx context.Context, who access.Principal, dataset catalog.Ref, span Span) (ends [2]endpoint, err error) {
	err = r.withDataset(ctx, who, dataset, access.Read, func(ctx context.Context, d *datasetRow) error {
		for i, which := range []string{span.From, span.To} {
			row, err := r.releaseOf(ctx, d, which)
			if err == nil {
				ends[i].scope = r.core.Names.Pinned(row.ID)
				ends[i].members, err = r.pins(ctx, who, row)
			} else if errors.Is(err, catalog.ErrNotFound) && (which == "" || which == "now") {
				ends[i].members, err = r.currentMembers(ctx, who, d)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return ends, err
}

// wants names the table's version at each end. Table is empty for an end that lacks it.
func wants(ends [2]endpoint, table string) (both [2]version.Want) {
	for i, end := range ends {
		if s := statusOf(end.members, table); s != nil {
			both[i] = version.Want{Table: s.Table.Name, Version: s.Version.Number, In: end.scope}
		}
	}
	return both
}

// comparison is the diff of one table, whose versions are held until the lease is closed.
type comparison struct {
	*diff.Diff
	lease *origin.Lease
	// before or after is nil for an end that lacks the table.
	before, after *origin.Source
	key           []string
}

func (r *Releases) compare(ctx context.Context, who access.Principal, space string, both [2]version.Want) (*comparison, error) {
	present := slices.DeleteFunc(slices.Clone(both[:]), func(w version.Want) bool { return w.Table == "" })
	lease, err := r.core.Versions.Hold(ctx, who, space, present...)
	if err != nil {
		return nil, err
	}
	c := &comparison{lease: lease}
	var from, to warehouse.Relation
	if both[0].Table != "" {
		c.before = lease.Sources[0]
		from = c.before.Relation
	}
	if both[1].Table != "" {
		c.after = lease.Sources[len(lease.Sources)-1]
		to = c.after.Relation
	}
	c.key = version.SharedKey(c.before, c.after)
	c.Diff = diff.New(r.wh, from, to, c.key)
	return c, nil
}

// Diff compares, in the warehouse, every table that is at either end of the span. It lists them by
// name. Rows are compared on the columns that both ends have.
func (r *Releases) Diff(ctx context.Context, who access.Principal, dataset catalog.Ref, span Span) ([]TableDiff, error) {
	who = authz.Reading(who)
	ends, err := r.endpoints(ctx, who, dataset, span)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range slices.Concat(ends[0].members, ends[1].members) {
		names = append(names, s.Table.Name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	diffs := make([]TableDiff, len(names))
	for i, name := range names {
		if diffs[i], err = r.diffTable(ctx, who, dataset.Space, ends, name); err != nil {
			return nil, err
		}
	}
	return diffs, nil
}

func (r *Releases) diffTable(ctx context.Context, who access.Principal, space string, ends [2]endpoint, table string) (TableDiff, error) {
	both, from, to := wants(ends, table), statusOf(ends[0].members, table), statusOf(ends[1].members, table)
	result := TableDiff{Table: table, Change: Changed, FromVersion: both[0].Version, ToVersion: both[1].Version}
	switch {
	case from == nil:
		result.Change = Added
	case to == nil:
		result.Change = Removed
	case from.Table.ID == to.Table.ID && result.FromVersion == result.ToVersion:
		result.Change = Unchanged
		return result, nil
	}
	c, err := r.compare(ctx, who, space, both)
	if fault.Refused(err) {
		result.Withheld = err.Error()
		result.Added, result.Removed, result.Changed = catalog.Withheld, catalog.Withheld, catalog.Withheld
		return result, nil
	}
	if err != nil {
		return TableDiff{}, err
	}
	defer c.lease.Close()
	result.Key = c.key
	if result.Totals, err = r.core.Versions.Totals(c.lease.Context(), c.before, c.after); err != nil {
		return TableDiff{}, err
	}
	switch result.Change {
	case Added:
		result.Added = c.after.Version.Rows
		return result, nil
	case Removed:
		result.Removed = c.before.Version.Rows
		return result, nil
	}
	counts, err := c.Count(c.lease.Context())
	if err != nil {
		return TableDiff{}, err
	}
	result.Added, result.Removed, result.Changed = counts.Added, counts.Removed, counts.Changed
	result.Columns = diffColumns(from.Version.Columns, to.Version.Columns)
	result.Measures = diffMeasures(c.before.Stored.Facts.Measures, c.after.Stored.Facts.Measures)
	if counts == (diff.Counts{}) && len(result.Measures) == 0 && from.Version.Columns.Equal(to.Version.Columns) {
		result.Change = Unchanged
	}
	return result, nil
}

func diffMeasures(from, to []meta.Measure) (diffs []MeasureDiff) {
	find := func(among []meta.Measure, m meta.Measure) int {
		return slices.IndexFunc(among, func(other meta.Measure) bool { return other.Name == m.Name })
	}
	for _, m := range from {
		if at := find(to, m); at < 0 {
			diffs = append(diffs, MeasureDiff{m.Name, Removed})
		} else if now := to[at]; now.Expr != m.Expr || now.Aggregate != m.Aggregate || now.Filter != m.Filter || now.Repeats != m.Repeats {
			diffs = append(diffs, MeasureDiff{m.Name, Changed})
		}
	}
	for _, m := range to {
		if find(from, m) < 0 {
			diffs = append(diffs, MeasureDiff{m.Name, Added})
		}
	}
	return diffs
}

func diffColumns(from, to warehouse.Schema) (diffs []ColumnDiff) {
	for _, c := range from {
		if at := to.Index(c.Name); at < 0 {
			diffs = append(diffs, ColumnDiff{Column: c.Name, Change: Removed, From: c.Type})
		} else if to[at].Type != c.Type {
			diffs = append(diffs, ColumnDiff{c.Name, Changed, c.Type, to[at].Type})
		}
	}
	for _, c := range to {
		if from.Index(c.Name) < 0 {
			diffs = append(diffs, ColumnDiff{Column: c.Name, Change: Added, To: c.Type})
		}
	}
	return diffs
}

type diffCursor struct {
	Versions [2]int `json:"v"`
	Offset   int64  `json:"o"`
}

// DiffRows pages through the rows of one table that differ, by key or else by all columns. Later
// pages go on with the versions that the first one read.
func (r *Releases) DiffRows(
	ctx context.Context, who access.Principal, dataset catalog.Ref, span Span, table string, page catalog.Paging,
) (catalog.Page[RowDiff], error) {
	who = authz.Reading(who)
	var none catalog.Page[RowDiff]
	ends, err := r.endpoints(ctx, who, dataset, span)
	if err != nil {
		return none, err
	}
	both := wants(ends, table)
	if both[0].Table == "" && both[1].Table == "" {
		return none, fault.NotFound("%s is a member at neither end of the diff", fault.Quote(table))
	}
	window, err := paging.Open(page, diffCursor{Versions: [2]int{both[0].Version, both[1].Version}})
	if err != nil {
		return none, err
	}
	for i, number := range window.After.Versions {
		if window.After.Offset < 0 || number != both[i].Version && (both[i].In != nil || both[i].Table == "") {
			return none, fault.Invalid("cursor", "belongs to another diff, or the dataset has moved on: start again without it")
		}
		both[i].Version = number
	}
	c, err := r.compare(ctx, who, dataset.Space, both)
	if err != nil {
		return none, err
	}
	defer c.lease.Close()
	rows, err := c.Rows(c.lease.Context(), window.After.Offset, window.Fetch())
	if err != nil {
		return none, err
	}
	next := diffCursor{window.After.Versions, window.After.Offset + int64(window.Limit)}
	return paging.Fill(window, rows, func(*diff.Row) diffCursor { return next }, rowDiff), nil
}

func rowDiff(row *diff.Row) RowDiff {
	return RowDiff{Change: Change(row.Change), Count: row.Count, Key: row.Key, From: row.From, To: row.To}
}

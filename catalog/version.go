package catalog

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// VersionState says whether a version's rows can still be read.
type VersionState string

// The states.
const (
	Kept VersionState = "kept"
	// Erased is a pinned version whose rows an administrator removed. A version that retention
	// removes leaves no trace but its run.
	Erased VersionState = "erased"
)

// Version is a table's rows at one time. They never change.
type Version struct {
	Number  int              `json:"number"`
	State   VersionState     `json:"state"`
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	Rows    int64            `json:"rows" required:"false"`
	// RowsWithheld is set, and Rows is [Withheld], if the caller may not read the rows.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// Position is how far into its log a version of a managed table reaches.
	Position int64 `json:"position,omitempty"`
	// Revision is that of the definition that made it.
	Revision int    `json:"revision"`
	Run      string `json:"run,omitempty"`
	// Inputs are those that the caller can see.
	Inputs       []Input   `json:"inputs,omitempty"`
	CreatedAt    time.Time `json:"created_at"`
	SupersededAt time.Time `json:"superseded_at,omitzero"`
}

// Input is a table as a run found it: a stored one at a Version, or a live one at a Revision.
type Input struct {
	ID       string `json:"id"`
	Table    string `json:"table"`
	Version  int    `json:"version,omitempty"`
	Revision int    `json:"revision,omitempty"`
}

// basis is all that a table's rows depend on, unless it is volatile.
type basis struct {
	Revision int     `json:"revision"`
	Inputs   []Input `json:"inputs,omitempty"`
}

func (b *basis) equal(other *basis) bool {
	return b != nil && other != nil && b.Revision == other.Revision && slices.Equal(b.Inputs, other.Inputs)
}

// segment is a table in the storage schema. A version is a list of them.
type segment struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

type versionRow struct {
	bun.BaseModel `bun:"vintage_versions"`
	TableID       string `bun:",pk"`
	Number        int    `bun:",pk"`
	State         VersionState
	Columns       warehouse.Schema
	KeyColumns    []string
	RowCount      int64
	Segments      []segment
	Position      int64
	Revision      int
	RunID         string
	Inputs        []Input
	Provenance    provenance
	CreatedAt     store.Instant
	SupersededAt  store.Instant
}

func (v *versionRow) public() Version {
	return Version{
		Number: v.Number, State: v.State, Columns: v.Columns, Key: v.KeyColumns, Rows: v.RowCount, Position: v.Position,
		Revision: v.Revision, Run: v.RunID, Inputs: slices.Clone(v.Inputs), CreatedAt: v.CreatedAt.Time(), SupersededAt: v.SupersededAt.Time(),
	}
}

func (v *versionRow) relation() warehouse.Relation {
	r := warehouse.Relation{Schema: v.Columns}
	for _, s := range v.Segments {
		r.Tables = append(r.Tables, storageName(s.Name))
	}
	return r
}

func (c *Catalog) version(ctx context.Context, t *tableRow, number int) (*versionRow, error) {
	v, err := store.Find[versionRow](ctx, c.db, "table_id = ? AND number = ?", t.ID, number)
	switch {
	case err != nil || v != nil:
		return v, err
	case 0 < number && number <= t.LastVersion:
		return nil, fault.NotFound("version %d of %s is past its retention, and has been removed", number, t.Name)
	}
	return nil, fault.NotFound("%s has no version %d", t.Name, number)
}

// Versions lists a table's versions, newest first.
func (c *Catalog) Versions(ctx context.Context, who access.Principal, ref Ref, page Paging) (Page[Version], error) {
	t, _, err := c.find(ctx, who, ref, access.Read)
	if err != nil {
		return Page[Version]{}, err
	}
	window, err := paging.Open(page, math.MaxInt)
	if err != nil {
		return Page[Version]{}, err
	}
	rows, err := store.Select[versionRow](ctx, c.db, "table_id = ? AND number < ? ORDER BY number DESC LIMIT ?", t.ID, window.After, window.Fetch())
	if err != nil {
		return Page[Version]{}, err
	}
	versions := paging.Fill(window, rows, func(v *versionRow) int { return v.Number }, (*versionRow).public)
	if err := c.withholdVersions(ctx, who, t.Space, rows, versions.Items); err != nil {
		return Page[Version]{}, err
	}
	lists := make([]*[]Input, len(versions.Items))
	for i := range lists {
		lists[i] = &versions.Items[i].Inputs
	}
	return versions, c.hideInputs(ctx, who, t.Space, lists...)
}

// hideInputs takes the tables that who cannot see out of each list.
func (c *Catalog) hideInputs(ctx context.Context, who access.Principal, space string, lists ...*[]Input) error {
	if who.AdminOf(space) {
		return nil
	}
	var ids []string
	for _, list := range lists {
		for _, input := range *list {
			ids = append(ids, input.ID)
		}
	}
	visible, err := c.visible(ctx, who, space, union(ids, nil))
	for _, list := range lists {
		*list = slices.DeleteFunc(*list, func(input Input) bool { return !visible[input.ID] })
	}
	return err
}

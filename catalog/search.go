package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

const maxSearchWords = 20

// TableFilter narrows a list of tables. Its zero value lists all that are not in the trash.
type TableFilter struct {
	// Search is words that must each occur, in any case, in the name, label, description, keywords
	// or columns.
	Search string `query:"search"`
	Origin string `query:"origin"`
	Owner  string `query:"owner"`
	// State is active when empty. Trashed lists the trash, and Deleted the tombstones.
	State TableState `query:"state" enum:"active,trashed,deleted"`
}

// Tables lists by name the tables of a space that the caller can see.
func (c *Catalog) Tables(ctx context.Context, who access.Principal, space string, filter TableFilter, page Paging) (Page[Table], error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return Page[Table]{}, err
	}
	// Tombstones can share a name.
	type place struct{ Name, ID string }
	window, err := paging.Open(page, place{})
	if err != nil {
		return Page[Table]{}, err
	}
	if filter.State = cmp.Or(filter.State, Active); !slices.Contains([]TableState{Active, Trashed, Deleted}, filter.State) {
		return Page[Table]{}, fault.Invalid("state", "must be active, trashed or deleted")
	}
	words := strings.Fields(strings.ToLower(naming.Storable(filter.Search)))
	if len(words) > maxSearchWords || len(filter.Search) > 1000 {
		return Page[Table]{}, fault.Invalid("search", "has at most %d words and 1000 bytes", maxSearchWords)
	}
	// The index vintage_tables_search serves this, so that only the tables that match are fetched.
	// SQLite tests the terms in order, so the words come first.
	where, args := "space = ? AND state = ?", []any{space, filter.State}
	for _, word := range words {
		where += " AND search LIKE ? ESCAPE '!'"
		args = append(args, "%"+strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(word)+"%")
	}
	for column, value := range map[string]string{"origin": filter.Origin, "owner": filter.Owner} {
		if value != "" {
			where += " AND " + column + " = ?"
			args = append(args, naming.Storable(value))
		}
	}
	where += " AND (name, id) > (?, ?) AND ? ORDER BY name, id LIMIT ?"
	args = append(args, naming.Storable(window.After.Name), naming.Storable(window.After.ID), granted(who, space, "t", access.Read), window.Fetch())
	rows, err := store.Select[tableRow](ctx, c.db, where, args...)
	if err != nil {
		return Page[Table]{}, err
	}
	levels, err := c.tableLevels(ctx, who, rows)
	if err != nil {
		return Page[Table]{}, err
	}
	found := paging.Fill(window, rows, func(t *tableRow) place { return place{t.Name, t.ID} },
		func(t *tableRow) Table { return t.public(levels[t.ID]) })
	shown := make([]*Table, len(found.Items))
	for i := range shown {
		shown[i] = &found.Items[i]
	}
	return found, c.withholdTables(ctx, who, shown...)
}

// searchText has each word once, since a search reads this for every table.
func (t *tableRow) searchText() string {
	texts := append([]string{t.Name, t.Label, t.Description}, t.Keywords...)
	for _, column := range t.Columns {
		texts = append(texts, column.Name, column.Label)
	}
	words := strings.Fields(strings.ToLower(strings.Join(texts, " ")))
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

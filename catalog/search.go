package catalog

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/paging"
	"github.com/vintage-data/vintage/internal/store"
)

const maxSearchWords = 20

// TableFilter narrows a list of tables. Its zero value lists all that are not in the trash.
type TableFilter struct {
	// Search is words that must each occur, in any case, in the name, label, description, keywords
	// or columns.
	Search string `query:"search"`
	Origin string `query:"origin"`
	Owner  string `query:"owner"`
	// Trashed lists the trash instead.
	Trashed bool `query:"trashed"`
}

// Tables lists by name the tables of a space that the caller can see.
func (c *Catalog) Tables(ctx context.Context, who access.Principal, space string, filter TableFilter, page Paging) (Page[Table], error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return Page[Table]{}, err
	}
	window, err := paging.Open(page, "")
	if err != nil {
		return Page[Table]{}, err
	}
	state := Active
	if filter.Trashed {
		state = Trashed
	}
	where := "space = ? AND state <> 'deleted' AND state = ? AND name > ? AND ?"
	args := []any{space, state, window.After, granted(who, space, "t", access.Read)}
	for column, value := range map[string]string{"origin": filter.Origin, "owner": filter.Owner} {
		if value != "" {
			where += " AND " + column + " = ?"
			args = append(args, naming.Storable(value))
		}
	}
	words := strings.Fields(strings.ToLower(naming.Storable(filter.Search)))
	if len(words) > maxSearchWords || len(filter.Search) > 1000 {
		return Page[Table]{}, fault.Invalid("search", "has at most %d words and 1000 bytes", maxSearchWords)
	}
	for _, word := range words {
		where += " AND search LIKE ? ESCAPE '!'"
		args = append(args, "%"+strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(word)+"%")
	}
	rows, err := store.Select[tableRow](ctx, c.db, where+" ORDER BY name LIMIT ?", append(args, window.Fetch())...)
	if err != nil {
		return Page[Table]{}, err
	}
	levels, err := c.tableLevels(ctx, who, rows)
	return paging.Fill(window, rows, func(t *tableRow) string { return t.Name },
		func(t *tableRow) Table { return t.public(levels[t.ID]) }), err
}

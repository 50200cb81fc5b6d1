package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CountRows counts the rows of tables that are no longer being written. A table that is gone, or that
// the engine cannot open, is left out of the result.
func (w *Warehouse) CountRows(ctx context.Context, tables []Name) (map[Name]int64, error) {
	counts := map[Name]int64{}
	var uncounted []Name
	for _, name := range tables {
		if rows, known := w.counts.Load(name); known {
			counts[name], _ = rows.(int64)
		} else {
			uncounted = append(uncounted, name)
		}
	}
	perStatement := 100
	if w.info.Session != "" && w.info.Encrypted {
		perStatement = 1 // All that one statement reads must fit in memory.
	}
	for some := range slices.Chunk(uncounted, perStatement) {
		if err := w.countInto(ctx, counts, some); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func (w *Warehouse) countInto(ctx context.Context, counts map[Name]int64, tables []Name) error {
	rows, err := w.askCounts(ctx, tables)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrUnavailable), errors.Is(err, ErrTooLarge), errors.Is(err, ErrConflict):
		return err
	case err != nil && len(tables) > 1:
		// One table that cannot be read fails the whole statement, so each half is asked alone.
		half := len(tables) / 2
		if err := w.countInto(ctx, counts, tables[:half]); err != nil {
			return err
		}
		return w.countInto(ctx, counts, tables[half:])
	}
	for _, row := range rows {
		name := tables[row[0].Int()]
		counts[name] = row[1].Int()
		w.rememberCount(name, row[1].Int())
	}
	return nil
}

// askCounts returns each table's position and its count.
func (w *Warehouse) askCounts(ctx context.Context, tables []Name) ([]Row, error) {
	integer := Type{Kind: Integer}
	selects := make([]string, len(tables))
	for i, name := range tables {
		selects[i] = fmt.Sprintf("SELECT %s AS place, %s AS counted FROM %s",
			w.Dialect().cast(fmt.Sprint(i), integer), w.Dialect().cast("count(*)", integer), w.Qualify(name))
	}
	rows, err := w.driver.Query(ctx, Statement{
		SQL:    strings.Join(selects, " UNION ALL "),
		Schema: Schema{{Name: "place", Type: integer}, {Name: "counted", Type: integer}},
		Exact:  true, Short: true, Reads: tables,
	})
	if err != nil {
		return nil, err
	}
	return ReadAll(ctx, rows)
}

// rememberCount caches a count if no other process can change the engine. A server is asked each
// time, since it may have restarted and lost rows.
func (w *Warehouse) rememberCount(name Name, rows int64) {
	if w.info.Session != "" {
		w.counts.Store(name, rows)
	}
}

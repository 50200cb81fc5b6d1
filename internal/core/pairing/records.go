package pairing

import (
	"context"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// lostRecords compares each copy of a log with how far the catalog's log reaches. No module is open
// during a rewind, so it goes by the storage format: a copy's owner names its table, and it has a
// column of positions.
func (p *Pair) lostRecords(ctx context.Context, s Survey) (lost []catalogtype.LostRecords, err error) {
	copies, err := store.Query[struct {
		Segment, Name string
		Position      int64
	}](ctx, p.db, `SELECT s.name AS segment, t.space || '.' || t.name AS name, v.position FROM vintage_segments AS s
		JOIN vintage_tables AS t ON t.id = substr(s.owner, 9, 32)
		JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version
		WHERE s.owner LIKE 'managed %' ORDER BY t.space, t.name, s.name`)
	if err != nil {
		return nil, err
	}
	for _, c := range copies {
		if slices.Contains(s.missing, c.Segment) {
			continue
		}
		rows, err := p.wh.QueryAll(ctx, warehouse.Query{SQL: fmt.Sprintf("SELECT count(DISTINCT _position) AS n FROM %s WHERE _position > %d",
			p.wh.Qualify(StorageName(c.Segment)), c.Position)})
		if err != nil {
			return nil, err
		}
		if changes := rows[0][0].Int(); changes > 0 {
			lost = append(lost, catalogtype.LostRecords{Table: c.Name, Changes: changes})
		}
	}
	return lost, nil
}

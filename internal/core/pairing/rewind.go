package pairing

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Preview says what Rewind would do, and writes nothing.
func (p *Pair) Preview(ctx context.Context) (catalogtype.Loss, error) {
	_, loss, err := p.assess(ctx)
	return loss, err
}

// Rewind makes the two halves belong together, if code is that of their present loss. It calls migrate
// before it writes. The tables that the loss lists become garbage.
func (p *Pair) Rewind(ctx context.Context, code string, migrate func(context.Context) error) error {
	s, loss, err := p.assess(ctx)
	if err != nil {
		return err
	}
	if loss.Code == "" {
		return fault.Conflict("the catalog and the warehouse belong together, so there is nothing to rewind")
	}
	if code != loss.Code {
		return fault.Conflict("that is not the code of what would be lost now: list it again")
	}
	if err := migrate(ctx); err != nil {
		return err
	}
	return p.advance(ctx, s, func(ctx context.Context) error {
		kept, err := store.Query[string](ctx, p.db, "DELETE FROM vintage_segments WHERE owner = ? RETURNING name", unaccounted)
		if err != nil {
			return err
		}
		return p.DiscardTables(ctx, slices.Concat(s.unknown, kept))
	})
}

func (p *Pair) assess(ctx context.Context) (Survey, catalogtype.Loss, error) {
	s, err := settledSurvey(ctx, p.db, p.wh)
	if err != nil {
		return s, catalogtype.Loss{}, err
	}
	if m := s.mismatch(); m == catalogMissing || m == warehouseForeign || m == restoreUnfinished {
		return s, catalogtype.Loss{}, s.refusal() // Another catalog's tables are not this one's to give up.
	}
	if s.catalogID == "" {
		return s, catalogtype.Loss{}, nil
	}
	dropped, err := store.Query[string](ctx, p.db, "SELECT name FROM vintage_segments WHERE owner = ?", unaccounted)
	if err != nil {
		return s, catalogtype.Loss{}, err
	}
	dropped = append(dropped, s.unknown...)
	loss := catalogtype.Loss{Problem: s.problem()}
	if loss.Problem == "" && len(dropped) == 0 {
		return s, loss, nil
	}
	if loss.Problem != "" {
		// Work that was under way when the catalog was copied may have been committed since.
		dropped = append(dropped, s.leased...)
	}
	slices.Sort(dropped)
	if loss.Dropped, err = p.describeRows(ctx, dropped); err != nil {
		return s, catalogtype.Loss{}, err
	}
	if loss.Problem != "" {
		if loss.Records, err = p.lostRecords(ctx, s); err != nil {
			return s, catalogtype.Loss{}, err
		}
	}
	if loss.Forgotten, err = p.forgottenNames(ctx, s); err != nil {
		return s, catalogtype.Loss{}, err
	}
	if loss.Damaged, err = p.damagedTables(ctx, s.missing); err != nil {
		return s, catalogtype.Loss{}, err
	}
	sum := sha256.Sum256(fmt.Append(nil, s.catalogID, s.mismatch(), dropped, s.missing, loss.Records))
	loss.Code = hex.EncodeToString(sum[:4])
	return s, loss, nil
}

func (p *Pair) describeRows(ctx context.Context, tables []string) ([]catalogtype.DroppedRows, error) {
	var described []catalogtype.DroppedRows
	for _, table := range tables {
		name, rows := StorageName(table), catalogtype.DroppedRows{Name: table, Written: writtenAt(table)}
		counts, err := p.wh.CountRows(ctx, []warehouse.Name{name})
		if err != nil {
			return nil, err
		}
		if count, readable := counts[name]; readable {
			columns, err := p.wh.Describe(ctx, warehouse.Query{SQL: "SELECT * FROM " + p.wh.Qualify(name)})
			if err != nil {
				return nil, err
			}
			rows.Rows, rows.Columns = count, columns.Names()
		}
		described = append(described, rows)
	}
	return described, nil
}

func (p *Pair) forgottenNames(ctx context.Context, s Survey) ([]string, error) {
	known, err := store.Set(ctx, p.db, "SELECT object FROM vintage_tables")
	var forgotten []string
	for _, o := range s.Objects {
		if mark, marked := o.ViewMark(); marked && mark.Owner == s.catalogID && !known[o.Name.String()] {
			forgotten = append(forgotten, o.Name.String())
		}
	}
	return forgotten, err
}

func (p *Pair) damagedTables(ctx context.Context, missing []string) ([]string, error) {
	var damaged []string
	for some := range slices.Chunk(missing, 1000) {
		found, err := store.Query[string](ctx, p.db, `SELECT t.space || '.' || t.name FROM vintage_tables AS t
			JOIN vintage_segments AS s ON s.owner = t.id WHERE s.name IN (?)`, store.In(some))
		if err != nil {
			return nil, err
		}
		damaged = append(damaged, found...)
	}
	slices.Sort(damaged)
	return slices.Compact(damaged), nil
}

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

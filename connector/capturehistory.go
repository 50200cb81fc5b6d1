package connector

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// keepHistory refuses a change that would lose what an appending capture has gathered.
func keepHistory(p *origin.Proposal, def Capture, shape *origin.Shape) error {
	var saved Capture
	if p.Current == nil || p.Current.Version == 0 {
		return nil
	}
	if err := json.Unmarshal(p.Saved, &saved); err != nil {
		return err
	}
	const advice = "save it under a new name, and a derived table can join the two"
	switch {
	case saved.Mode != Append && def.Mode == Append && p.Current.Columns.Index(capturedAt) >= 0:
		return fault.Invalid("mode", "the rows of %s have a %s of their own, so they cannot begin a history: %s", p.Name, capturedAt, advice)
	case saved.Mode != Append || p.Current.Columns.Index(capturedAt) < 0:
		return nil
	case def.Mode != Append:
		return fault.Invalid("mode", "replacing would lose the history that %s has gathered: %s", p.Name, advice)
	case shape.Columns == nil || shape.Columns.Equal(p.Current.Columns):
		return nil
	case def.Query == saved.Query && sameJSON(def.Types, saved.Types):
		// The source has changed, and runs go on yielding the columns that the history has.
		shape.Columns = p.Current.Columns
		return nil
	}
	return fault.Invalid("query", "its columns would differ from those of the history that %s has gathered: %s", p.Name, advice)
}

// queryOver is a query of generated SQL, which reads the relation as t.
func queryOver(r warehouse.Relation, schema warehouse.Schema, format string, args ...any) warehouse.Query {
	return warehouse.Query{SQL: fmt.Sprintf(format, args...), With: []warehouse.Binding{{Name: "t", Relation: r}}, Schema: schema}
}

// lastCursor returns the cursor's greatest value so far, or NULL. It comes from committed rows, so a
// failed run cannot move it, and it is recorded before trimming can remove those rows.
func (r *captureRun) lastCursor(ctx context.Context, cursor warehouse.Column) (last warehouse.Value, err error) {
	row, err := store.Find[captureRow](ctx, r.db, "table_id = ?", r.job.Table.ID)
	if err != nil || row == nil {
		return last, err
	}
	if row.CursorColumn == cursor.Name {
		var text string
		if err := json.Unmarshal([]byte(row.CursorValue), &text); err != nil {
			return last, err
		}
		if last, err = warehouse.Parse(cursor.Type, text); err != nil {
			return last, fault.At("cursor", err)
		}
	}
	if r.history == nil {
		return last, nil
	}
	q := queryOver(*r.history, warehouse.Schema{cursor}, "SELECT max(t.%s) AS reached FROM t", r.wh.Dialect().Quote(cursor.Name))
	rows, err := r.wh.QueryAll(ctx, q)
	if err != nil {
		return last, err
	}
	greatest := rows[0][0]
	if greatest.IsNull() || !last.IsNull() && compare(greatest, last) <= 0 {
		return last, nil
	}
	text, err := json.Marshal(greatest.String())
	if err != nil {
		return last, err
	}
	row.CursorColumn, row.CursorValue = cursor.Name, string(text)
	return greatest, r.saveLocked(ctx, row, "cursor_column", "cursor_value")
}

// extend adds a run's rows to the history. Trimming leaves out of the new version each segment that
// has rows past their time, and copies its other rows. Older versions keep their segments, so a
// release loses nothing.
func (r *captureRun) extend(ctx context.Context, out origin.Output) (_ origin.Output, err error) {
	out.Append = true
	added := out.Segments[0]
	if r.KeepRows == 0 || !r.history.Schema.Equal(added.Schema) {
		return out, nil
	}
	cutoff, err := warehouse.TimestampValue(r.job.Started.Add(-time.Duration(r.KeepRows)).Truncate(time.Microsecond))
	if err != nil || r.wh.Check(cutoff) != nil {
		return out, nil //nolint:nilerr // No row can be older than what a warehouse holds.
	}
	bounds := warehouse.Schema{{Name: "oldest", Type: capturedAtColumn.Type}, {Name: "newest", Type: capturedAtColumn.Type}}
	kept := warehouse.Relation{Schema: added.Schema, Tables: added.Tables}
	for _, name := range r.history.Tables {
		segment := warehouse.Relation{Schema: added.Schema, Tables: []warehouse.Name{name}}
		span, err := r.wh.QueryAll(ctx, queryOver(segment, bounds, "SELECT min(t.captured_at) AS oldest, max(t.captured_at) AS newest FROM t"))
		if err != nil {
			return out, err
		}
		if oldest, newest := span[0][0], span[0][1]; !oldest.IsNull() && compare(oldest, cutoff) < 0 {
			out.Without = append(out.Without, name)
			if compare(newest, cutoff) >= 0 {
				kept.Tables = append(kept.Tables, name)
			}
		}
	}
	if len(kept.Tables) > 1 {
		q := queryOver(kept, added.Schema, "SELECT * FROM t WHERE t.captured_at >= %s", r.wh.Dialect().Literal(cutoff))
		out.Segments[0], err = r.job.Build(ctx, q)
	}
	return out, err
}

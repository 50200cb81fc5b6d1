package connector

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

var paddedType = regexp.MustCompile(`(?i)^(bpchar|character|n?char)(\(\d+\))?$`)

// format1Runs works out what the runs of storage format 1 did, which left no state.
func (r *captureRun) format1Runs(ctx context.Context, in reading) (past pastRuns, _ error) {
	for _, f := range in.fields {
		if paddedType.MatchString(f.source.Native) {
			past.padded = append(past.padded, f.Name)
		}
	}
	previous, trims := r.job.Previous, false
	for number := 1; number <= previous.Stored.Revision; number++ {
		revision, err := r.meta.Revision(ctx, previous.Row, number)
		if err != nil {
			return past, err
		}
		var def Capture
		if err := json.Unmarshal([]byte(revision.Definition), &def); err != nil {
			return past, err
		}
		past.edited = past.edited || def.Mode == Append && def.Query != r.Query
		oldEnough := previous.Stored.CreatedAt.Time().Sub(r.job.Table.CreatedAt) > time.Duration(def.KeepRows)
		trims = trims || def.KeepRows > 0 && oldEnough && previous.Stored.Number > 1
	}
	if !trims || r.previous.Schema.Index(in.cursor.Name) < 0 {
		return past, nil
	}
	var err error
	past.trimmed, err = r.format1Trimmed(ctx, in.cursor)
	return past, err
}

// format1Trimmed is the condition that a row may have been trimmed. Each run took only rows above all earlier
// ones, so those are below every row that remains, and no higher than the cursor that the last run recorded.
func (r *captureRun) format1Trimmed(ctx context.Context, cursor warehouse.Column) (string, error) {
	s, ref := r.sets, r.sets.ref(cursor.Name)
	row, err := store.Find[captureRow](ctx, r.db, "table_id = ? AND cursor_column = ?", r.job.Table.ID, cursor.Name)
	if err != nil || row == nil {
		return "", err
	}
	var text string
	if err := json.Unmarshal([]byte(row.CursorValue), &text); err != nil {
		return "", err
	}
	reached, err := warehouse.Parse(cursor.Type, text)
	if err != nil {
		return "", fault.At("cursor", err)
	}
	condition := s.inRanges(cursor.Name, []Range{{UpTo: reached}})
	if least, _ := s.extent(ctx, *r.previous, cursor); !least.IsNull() {
		condition += " AND " + ref + " < " + s.d.Literal(least)
	}
	return condition, s.err
}

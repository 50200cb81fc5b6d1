package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

var paddedType = regexp.MustCompile(`(?i)^(bpchar|character|n?char)(\(\d+\))?$`)

// format1Runs works out what the runs of storage format 1 did, which left no state.
func (r *captureRun) format1Runs(ctx context.Context, in reading) (past pastRuns, _ error) {
	past.unpadded = map[string]string{}
	for _, f := range in.fields {
		if paddedType.MatchString(f.source.Native) && f.Type.Kind == warehouse.String {
			past.unpadded[f.Name] = "trim(TRAILING ' ' FROM " + r.sets.ref(f.Name) + ")"
		}
	}
	previous := r.job.Previous
	var shortest time.Duration
	for number := 1; number <= previous.Stored.Revision; number++ {
		revision, err := r.meta.Revision(ctx, previous.Row, number)
		if err != nil {
			return past, err
		}
		var def Capture
		if err := json.Unmarshal([]byte(revision.Definition), &def); err != nil {
			return past, err
		}
		if def.Mode == Append && def.Query != r.Query {
			r.noteEdit(&past, formulasOf(def.Query), in)
		}
		if keep := time.Duration(def.KeepRows); keep > 0 {
			shortest = min(cmp.Or(shortest, keep), keep)
		}
	}
	if shortest == 0 {
		return past, nil
	}
	// The versions that retention has kept tell exactly what was trimmed after the oldest of them.
	versions, err := r.holdEarlierVersions(ctx)
	if err != nil {
		return past, err
	}
	oldest, stamp := previous.Stored, Append.stamps()[0]
	for _, v := range versions {
		rows := v.Relation()
		if from, _ := r.sets.extent(ctx, oldest.Relation(), stamp); !from.IsNull() {
			rows = r.sets.where(rows, r.sets.ref(capturedAt)+" < "+r.sets.d.Literal(from))
		}
		past.trimmedRows, oldest = append(past.trimmedRows, rows), &v
	}
	couldTrim := oldest.Number > 1 && oldest.CreatedAt.Time().Sub(r.job.Table.CreatedAt) > shortest
	if couldTrim && r.previous.Schema.Index(in.cursor.Name) >= 0 {
		past.trimmed, err = r.format1Trimmed(ctx, in.cursor, r.sets.union(oldest.Relation(), *r.previous))
	}
	return past, cmp.Or(err, r.sets.err)
}

// holdEarlierVersions returns up to ten of the versions before the previous one, from the newest back. It stops at one
// that cannot be read or has other columns.
func (r *captureRun) holdEarlierVersions(ctx context.Context) ([]meta.Version, error) {
	previous := r.job.Previous.Stored
	var versions []meta.Version
	err := r.meta.Lock(ctx, r.job.Table.Space, func(ctx context.Context) (err error) {
		versions, err = store.Select[meta.Version](ctx, r.db,
			"table_id = ?0 AND number < ?1 AND number >= ?1 - 10 AND state = 'kept'", previous.TableID, previous.Number)
		for _, v := range versions {
			err = cmp.Or(err, r.job.Hold(ctx, v.TableID, v.Number))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(versions, func(a, b meta.Version) int { return b.Number - a.Number })
	for i, v := range versions {
		damaged, err := r.versions.DamagedAmong(ctx, []meta.Version{v})
		if err != nil || len(damaged) > 0 || v.Number != previous.Number-1-i || !v.Columns.Equal(previous.Columns) {
			return versions[:i], err
		}
	}
	return versions, nil
}

// format1Trimmed is the condition that a row may have been trimmed before the known ones came. Each run took only rows
// above all earlier ones, so it is below all of those, and no higher than the cursor that the last run recorded.
func (r *captureRun) format1Trimmed(ctx context.Context, cursor warehouse.Column, known warehouse.Relation) (string, error) {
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
	if least, _ := s.extent(ctx, known, cursor); !least.IsNull() {
		condition += " AND " + ref + " < " + s.d.Literal(least)
	}
	return condition, s.err
}

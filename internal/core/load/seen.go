package load

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// maxConfirmed is how many confirmed doubts a table remembers. The oldest go first.
const maxConfirmed = 200

// seenFiles is what has been confirmed for a table's earlier files.
type seenFiles struct {
	// Confirmed has the keys of the misfits whose option was given. They are hashed, as a key may quote a row.
	Confirmed []string `json:"confirmed,omitempty"`
}

// with returns what has been seen once a file is imported with the given options. It refuses a file that a
// remembered option does not suit.
func (s seenFiles) with(file *tabular.Table, given FileOptions) (seenFiles, error) {
	next := seenFiles{Confirmed: slices.Clone(s.Confirmed)}
	var faults fault.List
	advice := "change it, give it again to confirm it, or set forget (--forget)"
	if run.Adds(given.Mode) {
		advice = "change it, or give it again to confirm it"
	}
	refused := map[string]bool{}
	for _, m := range file.Misfits {
		hash := sha256.Sum256([]byte(m.Key))
		key := hex.EncodeToString(hash[:4])
		switch {
		case refused[m.Option] || m.Key != "" && slices.Contains(next.Confirmed, key):
		case !m.IsSetIn(given.Read):
			refused[m.Option] = true
			faults.Add("", "the remembered %s: %s", m.Cause, advice)
		case m.Key != "":
			next.Confirmed = append(next.Confirmed, key)
		}
	}
	next.Confirmed = next.Confirmed[max(0, len(next.Confirmed)-maxConfirmed):]
	return next, faults.Err()
}

// unitsAdvice returns what to say of a column that has come to mean something else, or nil if that is confirmed.
func (o FileOptions) unitsAdvice() func(column string) string {
	switch {
	case o.Forget:
		return nil
	case run.Adds(o.Mode):
		return func(string) string {
			return "convert the file, or if its numbers need no converting, set forget (--forget)"
		}
	}
	return func(string) string { return "if the change is meant, replace the rows with forget (--forget)" }
}

// earlierColumns returns what a table's files said of its columns, and those columns, with no type for any that has had no value.
// The meanings are kept with the version, so that they come back with its rows.
func (q *Queue) earlierColumns(ctx context.Context, t catalogtype.Table) (tabular.Meanings, warehouse.Schema, error) {
	v, err := store.Find[meta.Version](ctx, q.db, "table_id = ? AND number = ?", t.ID, t.Version)
	if err != nil || v == nil {
		return nil, t.Columns, err
	}
	columns := slices.Clone(t.Columns)
	for i, c := range columns {
		if v.Facts.Meanings[c.Name].Untyped {
			columns[i].Type = warehouse.Type{}
		}
	}
	return v.Facts.Meanings, columns, nil
}

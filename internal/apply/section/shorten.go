package section

import (
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/apply/merge"
	"github.com/vintage-data/vintage/internal/core"
)

// shortened returns the fields in which merged would keep versions or rows for less long than stored does.
func shortened(parts *core.Parts, merged, stored merge.Object) (found []merge.Difference) {
	if parts.Versions.ShortensRetention(duration(stored["retention"]), duration(merged["retention"])) {
		found = append(found, merge.Difference{Field: "retention", File: merged["retention"], Store: stored["retention"]})
	}
	// With no keep_rows, a capture keeps its rows for ever.
	if from, to := duration(stored["keep_rows"]), duration(merged["keep_rows"]); to != 0 && (from == 0 || to < from) {
		found = append(found, merge.Difference{Field: "keep_rows", File: merged["keep_rows"], Store: stored["keep_rows"]})
	}
	return found
}

// duration is zero for a field that is not set.
func duration(value any) (d catalogtype.Duration) {
	if text, ok := value.(string); ok {
		_ = d.UnmarshalText([]byte(text)) // It was encoded from a Duration.
	}
	return d
}

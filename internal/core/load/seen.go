package load

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// maxConfirmed is how many confirmed doubts a table remembers. The oldest go first.
const maxConfirmed = 200

// seenFiles is what a table's earlier files showed, which the next must agree with.
type seenFiles struct {
	// Columns has the units and groups that were left out, by column name.
	Columns tabular.Meanings `json:"columns,omitempty"`
	// Confirmed has the keys of the misfits whose option was given. They are hashed, as a key may quote a row.
	Confirmed []string `json:"confirmed,omitempty"`
}

// with returns what has been seen once a file is imported with the given options. It refuses a file that a
// remembered option does not suit, or in which a column means something else.
func (s seenFiles) with(file *tabular.Table, given warehouse.FileOptions) (seenFiles, error) {
	next := seenFiles{Confirmed: slices.Clone(s.Confirmed)}
	var faults fault.List
	refused := map[string]bool{}
	for _, m := range file.Misfits {
		hash := sha256.Sum256([]byte(m.Key))
		key := hex.EncodeToString(hash[:4])
		switch {
		case refused[m.Option] || m.Key != "" && slices.Contains(next.Confirmed, key):
		case !m.IsSetIn(given):
			refused[m.Option] = true
			faults.Add("", "the remembered %s: change it, give it again to confirm it, or set forget (--forget)", m.Cause)
		case m.Key != "":
			next.Confirmed = append(next.Confirmed, key)
		}
	}
	next.Confirmed = next.Confirmed[max(0, len(next.Confirmed)-maxConfirmed):]
	var err error
	next.Columns, err = file.Meanings.After(s.Columns, file.Schema.Names(), func(string) string {
		return "if the change is meant, replace the rows with forget (--forget)"
	})
	faults.Merge("", err)
	return next, faults.Err()
}

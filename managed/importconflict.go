package managed

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// step is a line that would add or update a record, whether or not it is skipped for a conflict.
type step struct {
	number int
	// record is the one that it updates or conflicts with, and before is nil for a new one.
	record      string
	before, row warehouse.Row
	conflict    string
}

// fingerprint stands for every step. With encryption it is keyed, since it travels in an address.
func (d *draft) fingerprint() string {
	sum := sha256.New()
	for _, s := range d.steps {
		fmt.Fprintf(sum, "%d %q %q", s.number, s.record, s.conflict)
		sum.Write(encodeRow(d.tx.columns, s.before))
		sum.Write(encodeRow(d.tx.columns, s.row))
	}
	return digestOf(d.tx.key.Digest(hex.EncodeToString(sum.Sum(nil)), "import "+d.tx.table.ID))
}

// surprise refuses an import that would do what its caller has not seen or chosen.
func (d *draft) surprise(opts ImportOptions) error {
	const listed = 10
	if opts.Expect != "" && !d.repeated && opts.Expect != d.fingerprint() {
		return fault.Conflict("the import would no longer do what its preview showed, so nothing was imported: preview it again")
	}
	if opts.Conflicts != catalog.RefuseConflicts || d.outcome.Skipped == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("nothing was imported, as %d of the file's %d rows would repeat a record or undo a change to one: "+
		"set conflicts (--conflicts) to skip to leave those out, or to accept to import them too", d.outcome.Skipped, len(d.lines))}
	for _, s := range d.steps {
		if s.conflict != "" && len(lines) <= listed {
			lines = append(lines, fmt.Sprintf("line %d: %s", s.number, s.conflict))
		}
	}
	return fault.Conflict("%s", strings.Join(lines, "\n"))
}

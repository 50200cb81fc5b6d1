package contract

import (
	"fmt"

	"github.com/vintage-data/vintage/catalog/access"
)

// Share is access to a table that a reader of a resource gains.
type Share struct {
	// Subject identifies the reader for good, and To shows them.
	Subject string
	To      access.Grant
	// Versions are the pinned ones that they gain, and nil stands for the whole table.
	Versions []int
}

// UnreadablePin tells someone who cannot read a release's table how they can be let in.
func UnreadablePin(id, name, owner string, restricted, deleted bool) string {
	ask := fmt.Sprintf("ask its owner, %s, or an administrator", owner)
	switch {
	case restricted && deleted:
		return fmt.Sprintf("%s is restricted, and has been deleted: %s to grant it to you by its id, %s", name, ask, id)
	case restricted:
		return fmt.Sprintf("%s is restricted: %s to grant it to you", name, ask)
	}
	return fmt.Sprintf("you cannot read the table %s: %s to share this release's tables with the dataset's readers", name, ask)
}

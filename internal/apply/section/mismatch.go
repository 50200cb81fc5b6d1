package section

import (
	"encoding/json"

	"github.com/vintage-data/vintage/catalog"
)

// Mismatch is package apply's, which documents it.
type Mismatch struct {
	Field       string
	File, Store json.RawMessage
	Secret      bool
	State       catalog.TableState
	Hint        string
}

// encode is nil for a field that is not set.
func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	def, _ := catalog.Define("", value) // What was decoded from JSON can be encoded.
	return def.Body
}

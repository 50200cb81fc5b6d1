package section

import (
	"encoding/json"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/define"
)

// Mismatch is package apply's, which documents it.
type Mismatch struct {
	Field       string
	File, Store json.RawMessage
	Secret      bool
	State       catalogtype.TableState
	Hint        string
}

// encode is nil for a field that is not set.
func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	def, _ := define.Encode("", value) // What was decoded from JSON can be encoded.
	return def.Body
}

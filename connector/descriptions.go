package connector

import (
	"encoding/json"

	"github.com/vintage-data/vintage/internal/core/origin"
)

// DescriptionsField implements [origin.Annotated].
func (capturedOrigin) DescriptionsField(json.RawMessage) string { return origin.ColumnsField }

// DescriptionsField implements [origin.Annotated]. An exposed table's columns say how much of it is exposed.
func (exposedOrigin) DescriptionsField(definition json.RawMessage) string {
	if connectionIn(definition) == "" {
		return origin.ColumnsField // It is imported or loaded.
	}
	return "descriptions"
}

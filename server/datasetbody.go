package server

import (
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/release"
)

// datasetDefinition is a definition, or a dataset just as it was read, so that one can be edited and
// sent back. What a save cannot change is ignored.
type datasetDefinition struct {
	Members []memberName `json:"members,omitempty"`
	release.Definition

	Space     string `json:"space,omitempty" hidden:"true"`
	Owner     string `json:"owner,omitempty" hidden:"true"`
	Latest    int    `json:"latest,omitempty" hidden:"true"`
	Access    string `json:"access,omitempty" hidden:"true"`
	CreatedAt string `json:"created_at,omitempty" hidden:"true"`
	UpdatedAt string `json:"updated_at,omitempty" hidden:"true"`
}

func (body datasetDefinition) definition() release.Definition {
	def := body.Definition
	for _, name := range body.Members {
		def.Members = append(def.Members, string(name))
	}
	return def
}

// memberName is a table's name, or a member as it was read.
type memberName string

func (m *memberName) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(m))
	}
	var member release.Member
	err := json.Unmarshal(data, &member)
	*m = memberName(member.Table)
	return err
}

// Schema implements [huma.SchemaProvider]. It checks no type, and documents a string, which keeps
// generated clients plain.
func (memberName) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Extensions: map[string]any{"type": huma.TypeString}}
}

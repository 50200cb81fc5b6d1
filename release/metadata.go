package release

import (
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

const maxListed = 100

// Metadata is what a stranger needs to know of a dataset.
type Metadata struct {
	Label       string    `json:"label,omitempty"`
	Description string    `json:"description,omitempty"`
	Keywords    []string  `json:"keywords,omitempty"`
	License     *License  `json:"license,omitempty"`
	Attribution string    `json:"attribution,omitempty"`
	Creators    []Creator `json:"creators,omitempty"`
}

// License is named by its SPDX id.
type License struct {
	ID string `json:"id,omitempty"`
}

// Creator is a person or organisation that made the data.
type Creator struct {
	Name string `json:"name"`
}

func (m Metadata) check(faults *fault.List) {
	faults.Merge("", naming.CheckText("label", m.Label, 512))
	faults.Merge("", naming.CheckText("description", m.Description, 20_000))
	faults.Merge("", naming.CheckText("attribution", m.Attribution, 20_000))
	if m.License != nil {
		faults.Merge("", naming.CheckText("license.id", m.License.ID, 100))
	}
	if len(m.Keywords) > maxListed || len(m.Creators) > maxListed {
		faults.Add("", "there are at most %d keywords and %[1]d creators", maxListed)
	}
	for i, keyword := range m.Keywords {
		faults.Merge("", naming.CheckText(fault.Index("keywords", i), keyword, 512))
	}
	for i, creator := range m.Creators {
		faults.Merge(fault.Index("creators", i), naming.CheckText("name", creator.Name, 512))
	}
}

package catalogtype

import (
	"github.com/vintage-data/vintage/warehouse"
)

// Lineage is all that a table reads and all that reads it, by today's definitions, directly or not.
// What the caller cannot see is left out.
type Lineage struct {
	Table      LineageTable   `json:"table"`
	Upstream   []LineageTable `json:"upstream"`
	Downstream []LineageTable `json:"downstream"`
	// Consumers read the table or something downstream of it.
	Consumers []Consumer `json:"consumers"`
}

// LineageTable is a node of the graph.
type LineageTable struct {
	Name   string     `json:"name"`
	Origin string     `json:"origin"`
	State  TableState `json:"state"`
	// Reads lists those of its direct inputs that are in the graph.
	Reads []string `json:"reads,omitempty"`

	// These are as in [Table].

	Health          Health `json:"health,omitzero"`
	Outdated        bool   `json:"outdated,omitempty"`
	Restricted      bool   `json:"restricted,omitempty"`
	RestrictedInput bool   `json:"restricted_input,omitempty"`
}

// ColumnLineage is [Lineage] for one column. Where a derived table's SQL cannot be followed, a column
// counts as computed from all that it might be.
type ColumnLineage struct {
	Upstream   []warehouse.ColumnRef `json:"upstream"`
	Downstream []warehouse.ColumnRef `json:"downstream"`
	// Consumers are registered against the column, one computed from it, or the whole of such a table.
	Consumers []Consumer `json:"consumers"`
}

// Consumer is something outside, such as a dashboard, that reads tables. While it is registered,
// those tables cannot be deleted, nor the columns that it names removed or retyped without force.
type Consumer struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	URL   string `json:"url,omitempty"`
	// Reads are those that the caller can see.
	Reads []ConsumerRead `json:"reads"`
	// Owner is whoever registered it.
	Owner string `json:"owner,omitempty" readOnly:"true"`
	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// ID is read with Revision, and tells the consumer from a later one of the same name.
	ID string `json:"id,omitempty"`
}

// ConsumerRead is one table that a consumer reads.
type ConsumerRead struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns,omitempty"`
}

package meta

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// Shape is what a definition makes. It is stored with the table.
type Shape struct {
	// Columns are nil if only running tells, and then follow the current version, as Key does.
	Columns warehouse.Schema `json:"columns,omitempty"`
	Key     []string         `json:"key,omitempty"`
	// ForeignKeys are those that the source declares.
	ForeignKeys []warehouse.ForeignKey `json:"foreign_keys,omitempty"`
	// Order is the order in which pages of rows come, if it is not that of the key.
	Order []warehouse.Sort `json:"order,omitempty"`
	// Uses says how each input is read. An input that is left out may be read whole.
	Uses []Use `json:"uses,omitempty"`
	// Refers lists its rules about tables that are not inputs.
	Refers []Reference `json:"refers,omitempty"`
	// Lineage gives the input columns that each column is computed from, where that is known.
	Lineage map[string][]warehouse.ColumnRef `json:"lineage,omitempty"`
	// Yields gives, for a column that passes on those of live inputs unchanged, which they are. A constant has no Table.
	Yields map[string][]compared.Operand `json:"yields,omitempty"`
	// Descriptions are read from the definition by the core, and not set by its origin.
	Descriptions ColumnDescriptions `json:"descriptions,omitempty"`
	// Facts say how its columns may be aggregated, as far as is known without their rows.
	Facts Facts `json:"facts,omitzero"`

	// Live tables store nothing, and need a binder.
	Live bool `json:"live,omitempty"`
	// Buildable tables are made by a builder.
	Buildable bool `json:"buildable,omitempty"`
	// Unbound says that the builder reads its inputs at their source, so a job's sources are checked
	// but have no relation.
	Unbound bool `json:"unbound,omitempty"`
	// Volatile rows depend on the clock or on something outside, so they always count as moved.
	Volatile bool `json:"volatile,omitempty"`
	// Accumulates says that each version adds to the one before, so going back would lose rows.
	Accumulates bool `json:"accumulates,omitempty"`
	// Narrowed says that the definition keeps some rows or columns from its readers.
	Narrowed bool `json:"narrowed,omitempty"`
	// Paused suspends the schedule.
	Paused bool `json:"paused,omitempty"`
	// Object is the stable name, as "table" or "schema.table", if it is not the table's own.
	Object string `json:"object,omitempty"`
	// Tags are facts that other definitions may ask about.
	Tags []string `json:"tags,omitempty"`

	// Warnings go to whoever saves the definition.
	Warnings []string `json:"-"`
}

// ReadsAs tells whether two shapes of one definition take their columns from the same ones, as far as they say.
func (s Shape) ReadsAs(other Shape) bool {
	sameColumns := func(a, b Use) bool {
		return a.Table == b.Table && slices.Equal(slices.Sorted(slices.Values(a.Columns)), slices.Sorted(slices.Values(b.Columns)))
	}
	if len(s.Lineage) == 0 || len(s.Uses) == 0 {
		return true
	}
	// A rollup reads whatever its model's measures now read.
	sameLineage := s.Facts.Rollup != nil || maps.EqualFunc(s.Lineage, other.Lineage, slices.Equal)
	return sameLineage && slices.EqualFunc(s.Uses, other.Uses, sameColumns)
}

// Use is how a definition reads one input.
type Use struct {
	Table string `json:"table"`
	// Columns are all that it needs. Removing or retyping one of them is refused.
	Columns []string `json:"columns"`
	// Filters and Matches hold for every row that it needs, so a live source may leave the others out.
	Filters []warehouse.Filter `json:"filters,omitempty"`
	Matches []warehouse.Match  `json:"matches,omitempty"`
	// Comparisons are those of live inputs' text whose first operand is one of its columns.
	Comparisons []compared.Comparison `json:"comparisons,omitempty"`
}

// SameJSON ignores spacing and the order of fields.
func SameJSON(a, b []byte) bool {
	decode := func(data []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if decoder.Decode(&v) != nil {
			return string(data)
		}
		return v
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

package warehouse

// ColumnRef is a column of a table in the same space.
type ColumnRef struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

// ForeignKey says that some columns hold the key of another table in the same space.
type ForeignKey struct {
	Columns    []string `json:"columns"`
	Table      string   `json:"table"`
	References []string `json:"references"`
}

// Sort orders rows by one column. NULL comes last either way.
type Sort struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitempty"`
}

// Filter compares a column with a constant.
type Filter struct {
	Column string `json:"column"`
	// Op is one of = <> < <= > >=.
	Op string `json:"op"`
	// Value is text that [Parse] reads as the column's type.
	Value string `json:"value"`
}

// Match tests a column in a way that a [Filter] cannot.
type Match struct {
	Column string  `json:"column"`
	Op     MatchOp `json:"op"`
	// Values are for [In]. Each is text that [Parse] reads as the column's type.
	Values []string `json:"values,omitempty"`
}

// MatchOp is the test of a [Match], as SQL writes it.
type MatchOp string

// The tests. NULL is in no list.
const (
	In        MatchOp = "IN"
	IsNull    MatchOp = "IS NULL"
	IsNotNull MatchOp = "IS NOT NULL"
)

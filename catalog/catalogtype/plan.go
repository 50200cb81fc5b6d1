package catalogtype

import (
	"cmp"
	"math"
	"time"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/format/jsonomit"
	"github.com/vintage-data/vintage/warehouse"
)

// PlanState is how far a plan has got.
type PlanState string

// The states.
const (
	// PlanUnfinished is still being built, or was interrupted. Planning again reuses what it has built.
	PlanUnfinished PlanState = "unfinished"
	// PlanReady can be promoted, unless something has moved since.
	PlanReady PlanState = "ready"
	// PlanFailed has a build, a check or a test that failed.
	PlanFailed   PlanState = "failed"
	PlanPromoted PlanState = "promoted"
	PlanUndone   PlanState = "undone"
)

// PlanRequest asks for a plan of some drafts and definitions, which may read one another.
type PlanRequest struct {
	// Space is the default space when empty.
	Space string `json:"-"`
	// Drafts are the ids of the caller's own. Promoting the plan removes them.
	Drafts      []string     `json:"drafts,omitempty"`
	Definitions []Definition `json:"definitions,omitempty"`
	// Force allows a column in use to be removed or retyped.
	Force bool `json:"force,omitempty"`
	// Private changes who reads saved tables, by name, as the plan is promoted: true keeps one from the rest of the
	// space, and false shares it.
	Private map[string]bool `json:"private,omitempty"`
	// Again is the id of an earlier plan of the caller's. Its request, with its drafts as they now are, takes the
	// place of the other fields.
	Again string `json:"again,omitempty"`
}

// Plan is a set of unsaved definitions, built beside the current tables, as far as the caller may see it.
type Plan struct {
	ID     string    `json:"id"`
	Space  string    `json:"space"`
	Author string    `json:"author"`
	State  PlanState `json:"state"`
	// Tables are those that it changes or builds, each after what it reads. A list of plans leaves them out.
	Tables []PlanTable `json:"tables"`
	// Defines names the tables whose definitions it adds, changes or removes. Only a list of plans has it.
	Defines []string `json:"defines,omitempty"`
	// FailedTests are the project's unit tests that fail.
	FailedTests []FailedTest `json:"failed_tests,omitempty"`
	// Datasets names the datasets that have a table which changes, and Consumers the consumers that read one.
	Datasets  []string `json:"datasets,omitempty"`
	Consumers []string `json:"consumers,omitempty"`
	// Conflicts say which definitions or inputs have changed since the plan was made. It must then be made again.
	Conflicts []string `json:"conflicts,omitempty"`
	// Repeatable is set if the caller can give its id as [PlanRequest.Again].
	Repeatable bool `json:"repeatable,omitempty"`
	// Private is the [PlanRequest.Private] that it was made with. Only its author sees it.
	Private map[string]bool `json:"private,omitempty"`
	// Notes say what else promoting it would do, and what it leaves out. Only its author and administrators see them.
	Notes      []string  `json:"notes,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	PromotedBy string    `json:"promoted_by,omitempty"`
	PromotedAt time.Time `json:"promoted_at,omitzero"`
}

// PlanTable is what a plan does to one table.
type PlanTable struct {
	Table  string `json:"table"`
	Origin string `json:"origin"`
	// Change is removed for a table that goes to the trash, and unchanged for one that was built to the same rows.
	Change Effect `json:"change"`
	// Definition is left out for a mere reader when it names a table that they cannot see.
	Definition []Difference   `json:"definition,omitempty"`
	Columns    []ColumnChange `json:"columns,omitempty"`
	// Added, Removed and Changed count rows. Without a Key, no row counts as changed.
	Added   int64    `json:"added" required:"false"`
	Removed int64    `json:"removed" required:"false"`
	Changed int64    `json:"changed" required:"false"`
	Key     []string `json:"key,omitempty"`
	// Samples are the first rows that differ.
	Samples []RowSample `json:"samples,omitempty"`
	Totals  []Total     `json:"totals,omitempty"`
	// NotCompared says why the rows were not compared, in which case the counts are [Withheld].
	NotCompared string `json:"not_compared,omitempty"`
	// Unbuilt says that the plan has not built it, so it is still to be built after promoting.
	Unbuilt bool `json:"unbuilt,omitempty"`
	// Outdated says that its current rows are behind their inputs or definition, so a build would change them
	// without the plan too.
	Outdated bool `json:"outdated,omitempty"`
	// Reused says that its rows were taken from an earlier plan.
	Reused bool `json:"reused,omitempty"`
	// Unshared says that it would stop being shared with the space.
	Unshared bool `json:"unshared,omitempty"`
	// Private says that some members of the space could not read its rows, before or after.
	Private bool `json:"private,omitempty"`
	// Error says why its build or a check failed. Like the warnings, it is withheld from those who may not read the inputs.
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// MarshalJSON leaves out counts that are withheld.
func (t PlanTable) MarshalJSON() ([]byte, error) {
	type plain PlanTable
	return jsonomit.Marshal(plain(t), t.NotCompared != "", "added", "removed", "changed")
}

// Effect is how a table or a row differs.
type Effect string

// The effects.
const (
	EffectAdded     Effect = "added"
	EffectRemoved   Effect = "removed"
	EffectChanged   Effect = "changed"
	EffectUnchanged Effect = "unchanged"
)

// RowSample is a row that differs. Its cells are by column.
type RowSample struct {
	Change Effect `json:"change"`
	// Count is above 1 where, without a key, several equal rows were added or removed.
	Count int64                      `json:"count"`
	Key   map[string]warehouse.Value `json:"key,omitempty"`
	// From and To hold a removed or added row, or just those cells of a changed one that differ.
	From map[string]warehouse.Value `json:"from,omitempty"`
	To   map[string]warehouse.Value `json:"to,omitempty"`
}

// Total is a measure over a whole table, or the sum of one of its columns, before and after a change.
type Total struct {
	Name string `json:"name"`
	// Before and After are exact text. One is nil where it is NULL, or where that side has no such total.
	Before *string `json:"before"`
	After  *string `json:"after"`
	// Approximate is set for floats, whose last digits can move with the order of the rows.
	Approximate bool `json:"approximate,omitempty"`
	// Note says that the column adds up on only one side, as when a join has come to repeat it.
	Note string `json:"note,omitempty"`
	// Error says why a side has none, such as a sum of more than 38 digits.
	Error string `json:"error,omitempty"`
}

// Moved tells whether the two sides differ.
func (t Total) Moved() bool {
	return (t.Before == nil) != (t.After == nil) || t.Before != nil && *t.Before != *t.After
}

// floatDigits is how many digits of a float can be trusted.
const floatDigits = 15

// Difference is by how much the total has moved, with its sign. It is empty unless both sides are numbers that differ.
func (t Total) Difference() string {
	before, errBefore := decimal.NewFromString(*cmp.Or(t.Before, new("")))
	after, errAfter := decimal.NewFromString(*cmp.Or(t.After, new("")))
	if errBefore != nil || errAfter != nil || before.Equal(after) {
		return ""
	}
	text := after.Sub(before).StringFixed(max(0, -before.Exponent(), -after.Exponent()))
	if t.Approximate {
		larger := decimal.Max(before.Abs(), after.Abs()).InexactFloat64()
		moved := after.Sub(before).Round(floatDigits - 1 - int32(math.Floor(math.Log10(larger))))
		if moved.IsZero() {
			return "only in its last digits"
		}
		text = warehouse.FloatValue(moved.InexactFloat64()).String()
	}
	if after.GreaterThan(before) {
		return "+" + text
	}
	return text
}

// FailedTest is a unit test that fails.
type FailedTest struct {
	Name  string `json:"name"`
	Table string `json:"table"`
	// Problem shows the rows that differ. Only the plan's author and administrators see it.
	Problem string `json:"problem,omitempty"`
}

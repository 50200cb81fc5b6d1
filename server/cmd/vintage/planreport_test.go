package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

func TestDifferenceOfFloatsHasNoFalseDigits(t *testing.T) {
	for _, c := range [][3]string{
		{"33.333333333333336", "66.66666666666667", "+33.3333333333333"},
		{"0.30000000000000004", "0.1", "-0.2"},
		{"0.3", "0.30000000000000004", "only in its last digits"},
		{"NaN", "1", ""},
	} {
		require.Equal(t, c[2], catalog.Total{Before: &c[0], After: &c[1], Approximate: true}.Difference())
	}
}

func TestChangedDefinitionIsShownAsWritten(t *testing.T) {
	table := planTable{PlanTable: catalog.PlanTable{Change: catalog.EffectChanged, Definition: []catalog.Difference{
		{Field: "filters", To: json.RawMessage(`["a \u003c\u003e '\\u003c'"]`)},
		{Field: "sql", From: json.RawMessage(`"SELECT a\nFROM t\n"`), To: json.RawMessage(`"SELECT a\nFROM t\nWHERE a \u003c 2\n"`)},
	}}}
	require.Equal(t, `filters: not set -> ["a <> '\\u003c'"]
sql:
  @@ -1,2 +1,3 @@
   SELECT a
   FROM t
  +WHERE a < 2`, strings.Join(table.changes(), "\n"))
}

package querytree

import (
	"slices"
	"strings"
)

// StoresOwnRows tells whether a table of this ClickHouse engine holds its rows itself, and does not
// stand for other tables.
func StoresOwnRows(engine string) bool {
	return strings.HasSuffix(engine, "MergeTree") ||
		slices.Contains([]string{"Log", "TinyLog", "StripeLog", "Memory", "Set", "Join", "Null", "EmbeddedRocksDB"}, engine)
}

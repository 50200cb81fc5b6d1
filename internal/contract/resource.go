package contract

import (
	"encoding/json"

	"github.com/vintage-data/vintage/catalog/access"
)

// Resource is something of another package's that has an owner and grants, such as a dataset.
type Resource struct {
	ID, Space, Name, Owner string
	// Access is what the caller has been granted.
	Access access.Level
}

// Standing is how a table stands at one version, and with one caller.
type Standing[Table, Version any] struct {
	// Table may be in any state. Its Access is none if the caller cannot see it.
	Table Table
	// Version is zero if the table has none. Its inputs are those that the caller can see.
	Version Version
	// Definition is the body of the revision that made the version. It is not filtered.
	Definition json.RawMessage
	// Restricted is set if the rows are behind a wall, their own or another table's.
	Restricted bool
	// Readable is set if the caller has read access and passes every wall.
	Readable bool
	// Stale is set if the definition or a stored input has moved since the table last ran.
	Stale bool
}

// Step is one table of a build.
type Step[Ref any] struct {
	Table Ref
	// After lists the positions of the earlier steps whose tables it reads.
	After []int
	// Force builds it even if nothing has changed.
	Force bool
}

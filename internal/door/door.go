// Package door lets a public type have a side that only this module can reach.
package door

// Door is embedded in the type, under an unexported name.
type Door struct{ behind any }

// New puts the private side behind a door.
func New(behind any) Door { return Door{behind} }

func (d Door) open() any { return d.behind }

// Open returns what is behind a value's door.
func Open(value interface{ open() any }) any { return value.open() }

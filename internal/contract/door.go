// Package contract is what passes between the catalog and the packages that are built on it. It is
// internal so that it can change: hosts need none of it.
//
// The catalog imports this package, so the catalog's own Table, Version and Ref are type parameters
// here. Package extension fills them in, and is the one that modules import.
package contract

// StorageSchema is the warehouse schema that holds every physical table. A table there is named
// for its catalog and for the lease that wrote it, so the lease is the record of intent.
const StorageSchema = "_vintage"

// Door is embedded in a catalog, under an unexported name, so that only this module can open it.
type Door struct{ behind any }

// NewDoor puts the catalog's side of the contract behind a door.
func NewDoor(behind any) Door { return Door{behind} }

func (d Door) open() any { return d.behind }

// Open returns what is behind a catalog's door.
func Open(catalog interface{ open() any }) any { return catalog.open() }

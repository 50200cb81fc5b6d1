// Package contract is what passes between the catalog and the packages that are built on it. It is
// internal so that it can change: hosts need none of it.
//
// The catalog imports this package, so the catalog's own Table, Version and Ref are type parameters
// here. Package extension fills them in, and is the one that modules import.
package contract

// StorageSchema is the warehouse schema that holds every physical table. A table there is named
// for its catalog and for the lease that wrote it, so the lease is the record of intent.
const StorageSchema = "_vintage"

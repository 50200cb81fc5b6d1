// Package pairing keeps a catalog and its warehouse together, so that one is never used with a
// stranger, or with an older or newer copy of the other.
//
// # Checkpoints
//
// A checkpoint is a number and a random token. The catalog database records it first. An empty table
// in the warehouse, its marker, is then named for it and for the catalog. Last, the catalog confirms
// it, and earlier markers are dropped. So the warehouse always has the marker of the last confirmed
// checkpoint or of a later one, and never a later marker that the catalog does not know.
//
// A checkpoint is made at each opening, and after work that would be missed in an older catalog.
//
// # Garbage
//
// Each other table in the storage schema is named for the lease that wrote it. The catalog knows it
// while that lease lives, while a segment claims it, or while the lease is listed as garbage. Only the
// last kind is ever dropped. A table that the catalog does not know proves that the catalog is the
// older of the two. A table that a read wrote says so in its name, and counts as listed.
//
// # Restores
//
// A restore marks the warehouse before it loads a row, and makes the catalog in a temporary place. That catalog has the
// marker's name, and no other opens with the warehouse. It arrives last, in one step, and its first checkpoint drops the marker.
//
// # Failures
//
// A mismatch is a conflict that says which half is wrong. From then on [Pair.Verify] fails too, which
// keeps every call from the warehouse. Only [Pair.Rewind] accepts a mismatch.
package pairing

// Package compare compares rows exactly, inside the warehouse: whether two relations hold the same
// rows, which rows only one of them has, and whether any rows of one relation share a key. Hashes can
// only prove a difference, so they never decide that rows are equal.
package compare

// Package proof holds the tests that cross every package: failing stores, a full disk, and text that
// must stay text. docs/testing.md gives the method of each.
package proof

// Package check has no code of its own. The packages under it test Vintage as a whole, so they may
// import any other:
//
//   - enginetest opens real engines for tests.
//   - proof injects failures, and tests properties that span packages.
//   - compat compares the Go API, the commands and the OpenAPI document with their records.
package check

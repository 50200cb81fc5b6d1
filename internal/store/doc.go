// Package store is how every package reaches the catalog database, on SQLite and PostgreSQL alike.
//
// A transaction travels in the context, so a call made inside [DB.Update] joins it, whichever
// package makes the call. That is how one apply saves tables and datasets together.
//
// bun writes arguments into the SQL text, and mangles NUL and invalid UTF-8. Check text with
// package naming before it gets here.
package store

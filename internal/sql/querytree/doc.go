// Package querytree reads what ClickHouse's own parser makes of a SELECT, as EXPLAIN QUERY TREE prints
// it, to approve the SELECT and to type its columns. It reaches no server: callers send the EXPLAIN.
//
// Names are printed without escapes, so a user's SQL goes through [CheckTokens] first.
package querytree

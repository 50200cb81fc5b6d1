// Package sql has no code of its own. The packages under it read and write SQL, and know nothing of
// the catalog:
//
//   - expr is the expression language, with the same answer on both engines.
//   - compare tells whether two relations are equal, and whether a key is unique.
//   - diff counts and lists the rows that differ between two relations.
//   - sqltext splits SQL into tokens.
//   - querytree reads ClickHouse's analysis of a query.
package sql

// Package clickhouse is the warehouse beyond one machine: a ClickHouse server, reached by its native
// protocol, which any number of processes can share. It needs no cgo.
//
// Each schema is a database, named by the URL's database, an underscore and the schema's name. A
// table is created and then filled, so a failed write can leave part of one. Builds run inside the
// server, and each write is synced to disk before its call returns. When a context ends, its query is
// stopped there too.
//
// Every statement carries the settings that make ClickHouse answer as standard SQL does, such as
// NULL for the unmatched cells of an outer join, and works in UTC whatever the server's zone. Reads
// are sent in read-only mode.
//
// A server that cannot be reached gives [warehouse.ErrUnavailable], and the next call dials again.
package clickhouse

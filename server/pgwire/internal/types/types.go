// Package types has PostgreSQL's types, and their text and binary forms.
package types

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/vintage-data/vintage/warehouse"
)

// Type is one of PostgreSQL's. Types are compared by pointer, and never changed.
type Type struct {
	OID uint32
	// Name is the one in pg_type, and Title the one in standard SQL.
	Name, Title string
	// Kind is how a warehouse holds it. An array is held as JSON.
	Kind warehouse.Kind
	// Size is in bytes, or -1 if it varies.
	Size int16
	// Category is as in pg_type, but in lower case for a type that mixes with no other there.
	Category byte
	// Element is set for an array, and Array for a type that has one.
	Element, Array *Type
}

func define(oid, arrayOID uint32, name, title string, kind warehouse.Kind, size int16, category byte) *Type {
	t := &Type{OID: oid, Name: name, Title: title, Kind: kind, Size: size, Category: category}
	if arrayOID != 0 {
		t.Array = &Type{OID: arrayOID, Name: "_" + name, Title: title + "[]", Kind: warehouse.String, Size: -1, Category: 'A', Element: t}
	}
	return t
}

// The types. An interval is held as microseconds, and a time as a timestamp on 1 January 1970.
var (
	Bool        = define(16, 1000, "bool", "boolean", warehouse.Boolean, 1, 'B')
	Bytea       = define(17, 1001, "bytea", "bytea", warehouse.Bytes, -1, 'U')
	Char        = define(18, 1002, "char", `"char"`, warehouse.String, 1, 'S')
	Name        = define(19, 1003, "name", "name", warehouse.String, 64, 'S')
	Int8        = define(20, 1016, "int8", "bigint", warehouse.Integer, 8, 'N')
	Int2        = define(21, 1005, "int2", "smallint", warehouse.Integer, 2, 'N')
	Int4        = define(23, 1007, "int4", "integer", warehouse.Integer, 4, 'N')
	Regproc     = define(24, 1008, "regproc", "regproc", warehouse.String, 4, 'S')
	Text        = define(25, 1009, "text", "text", warehouse.String, -1, 'S')
	OID         = define(26, 1028, "oid", "oid", warehouse.Integer, 4, 'N')
	JSON        = define(114, 199, "json", "json", warehouse.String, -1, 'U')
	Float4      = define(700, 1021, "float4", "real", warehouse.Float, 4, 'N')
	Float8      = define(701, 1022, "float8", "double precision", warehouse.Float, 8, 'N')
	Bpchar      = define(1042, 1014, "bpchar", "character", warehouse.String, -1, 'S')
	Varchar     = define(1043, 1015, "varchar", "character varying", warehouse.String, -1, 'S')
	Date        = define(1082, 1182, "date", "date", warehouse.Date, 4, 'D')
	Time        = define(1083, 1183, "time", "time without time zone", warehouse.Timestamp, 8, 'd')
	Timestamp   = define(1114, 1115, "timestamp", "timestamp without time zone", warehouse.Timestamp, 8, 'D')
	Timestamptz = define(1184, 1185, "timestamptz", "timestamp with time zone", warehouse.Timestamp, 8, 'D')
	Interval    = define(1186, 1187, "interval", "interval", warehouse.Integer, 16, 'T')
	Numeric     = define(1700, 1231, "numeric", "numeric", warehouse.Decimal, -1, 'N')

	Regclass     = define(2205, 2210, "regclass", "regclass", warehouse.Integer, 4, 'N')
	Regtype      = define(2206, 2211, "regtype", "regtype", warehouse.Integer, 4, 'N')
	Regnamespace = define(4089, 4090, "regnamespace", "regnamespace", warehouse.Integer, 4, 'N')
	// Int2Vector is an array that counts from 0.
	Int2Vector = &Type{OID: 22, Name: "int2vector", Title: "int2vector", Kind: warehouse.String, Size: -1, Category: 'A', Element: Int2}
	// Record is a pair of an array's item and its position.
	Record = define(2249, 0, "record", "record", warehouse.String, -1, 'P')
	// Unknown is the type of a quoted constant, until its place gives it one.
	Unknown = define(pgtype.UnknownOID, 0, "unknown", "unknown", warehouse.String, -2, 'X')
)

// All lists the types, and then their arrays.
var All = func() []*Type {
	all := []*Type{
		Bool, Bytea, Char, Name, Int8, Int2, Int2Vector, Int4, Regproc, Text, OID, JSON, Float4, Float8, Unknown, Bpchar, Varchar,
		Date, Time, Timestamp, Timestamptz, Interval, Numeric, Regclass, Regtype, Regnamespace, Record,
	}
	for _, t := range all {
		if t.Array != nil {
			all = append(all, t.Array)
		}
	}
	return all
}()

func find(match func(*Type) bool) *Type {
	if i := slices.IndexFunc(All, match); i >= 0 {
		return All[i]
	}
	return nil
}

// ByOID returns nil for a type that is not known.
func ByOID(oid uint32) *Type { return find(func(t *Type) bool { return t.OID == oid }) }

// ByName returns nil for a type that is not known.
func ByName(name string) *Type { return find(func(t *Type) bool { return t.Name == name }) }

// Column is a column of a result.
type Column struct {
	Name string
	Type *Type
	// Modifier has a numeric's precision and scale, and is otherwise -1.
	Modifier int32
}

// ColumnOf returns a warehouse's column as PostgreSQL has it.
func ColumnOf(c warehouse.Column) Column {
	column := Column{Name: c.Name, Modifier: -1, Type: [...]*Type{
		0: Text, warehouse.Boolean: Bool, warehouse.Integer: Int8, warehouse.Decimal: Numeric, warehouse.Float: Float8,
		warehouse.String: Text, warehouse.Bytes: Bytea, warehouse.Date: Date, warehouse.Timestamp: Timestamptz,
	}[c.Type.Kind]}
	if column.Type == Numeric {
		column.Modifier = int32(warehouse.MaxDigits<<16|c.Type.Scale) + 4
	}
	return column
}

// Package datapackage writes and reads Frictionless Data Packages.
//
// A release is exported as a [Package] of version 2. What the standard has no field for goes in properties
// that start with "vintage:", and a descriptor that has any of those is held to all that an export promises.
// Any other, of version 1 or 2, is [Foreign], and is read by its own schemas and dialects.
package datapackage

import (
	"time"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/warehouse"
)

// DescriptorName is the file that makes a folder a package. It is always written last.
const DescriptorName = "datapackage.json"

// The formats of a resource.
const (
	CSV     = "csv"
	Parquet = "parquet"
)

// MediaType returns the media type of a format.
func MediaType(format string) string {
	if format == Parquet {
		return "application/vnd.apache.parquet"
	}
	return "text/csv"
}

// Descriptor is the content of datapackage.json.
type Descriptor struct {
	Profile string `json:"$schema"`
	Name    string `json:"name"`
	// FullName is only in the file, where Name stands in for a name that the validator would reject.
	FullName     string        `json:"vintage:name,omitempty"`
	ID           string        `json:"id,omitempty"`
	Version      string        `json:"version"`
	Title        string        `json:"title,omitempty"`
	Description  string        `json:"description,omitempty"`
	Created      time.Time     `json:"created"`
	Keywords     []string      `json:"keywords,omitempty"`
	Licenses     []License     `json:"licenses,omitempty"`
	Contributors []Contributor `json:"contributors,omitempty"`
	Attribution  string        `json:"vintage:attribution,omitempty"`
	Links        []Link        `json:"vintage:links,omitempty"`
	Resources    []Resource    `json:"resources"`
	// Erased are the members that have no rows left, and so no file.
	Erased []Resource `json:"vintage:erased,omitempty"`
}

// License has an SPDX id for its Name, if there is one.
type License struct {
	Name  string `json:"name,omitempty"`
	Title string `json:"title"`
	Path  string `json:"path"`
}

// Contributor is a person or organisation.
type Contributor struct {
	Title string   `json:"title"`
	Path  string   `json:"path,omitempty"`
	Roles []string `json:"roles"`
}

// Link is a related page.
type Link struct {
	Title string `json:"title,omitempty"`
	URL   string `json:"url"`
}

// Resource is one table.
type Resource struct {
	Name string `json:"name"`
	// FullName is as in a [Descriptor].
	FullName    string `json:"vintage:name,omitempty"`
	Type        string `json:"type"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Path        string `json:"path,omitempty"`
	Format      string `json:"format,omitempty"`
	MediaType   string `json:"mediatype,omitempty"`
	Encoding    string `json:"encoding,omitempty"`
	// Bytes and Hash are those of the file, and Digest is that of the schema and rows.
	Bytes   int64    `json:"bytes,omitempty"`
	Hash    string   `json:"hash,omitempty"`
	Digest  string   `json:"vintage:digest,omitempty"`
	Rows    int64    `json:"vintage:rows"`
	Dialect *Dialect `json:"dialect,omitempty"`
	Schema  Schema   `json:"schema"`
	// Measures describe a model's. An import does not read them.
	Measures []catalogtype.MeasureDescription `json:"vintage:measures,omitempty"`
}

// Dialect spells out what a reader would otherwise guess.
type Dialect struct {
	Header bool `json:"header"`
	*CSVDialect
	// SkipBlankRows is a property of the validator, which rejects a row that has no value at all.
	SkipBlankRows bool `json:"skipBlankRows,omitempty"`
}

// CSVDialect is the part of a dialect that only CSV has.
type CSVDialect struct {
	Delimiter        string `json:"delimiter"`
	LineTerminator   string `json:"lineTerminator"`
	QuoteChar        string `json:"quoteChar"`
	DoubleQuote      bool   `json:"doubleQuote"`
	SkipInitialSpace bool   `json:"skipInitialSpace"`
}

// Schema is a Table Schema.
type Schema struct {
	Fields     []Field  `json:"fields"`
	PrimaryKey []string `json:"primaryKey,omitempty"`
	// UniqueKeys has a key with a value that the standard counts as missing: NULL or empty.
	UniqueKeys [][]string `json:"uniqueKeys,omitempty"`
}

// Field is a column.
type Field struct {
	Name        string         `json:"name"`
	Title       string         `json:"title,omitempty"`
	Description string         `json:"description,omitempty"`
	Type        string         `json:"type"`
	Format      string         `json:"format,omitempty"`
	Exact       warehouse.Type `json:"vintage:type"`
}

// NewSchema describes columns and their key.
func NewSchema(columns warehouse.Schema, key []string) Schema {
	types := map[warehouse.Kind]string{
		warehouse.Boolean: "boolean", warehouse.Integer: "integer", warehouse.Decimal: "number", warehouse.Float: "number",
		warehouse.String: "string", warehouse.Bytes: "string", warehouse.Date: "date", warehouse.Timestamp: "datetime",
	}
	schema := Schema{PrimaryKey: key}
	for _, c := range columns {
		field := Field{Name: c.Name, Title: c.Label, Description: c.Description, Type: types[c.Type.Kind], Exact: c.Type}
		if c.Type.Kind == warehouse.Bytes {
			field.Format = "binary"
		}
		schema.Fields = append(schema.Fields, field)
	}
	return schema
}

// Columns undoes [NewSchema].
func (s Schema) Columns() warehouse.Schema {
	columns := make(warehouse.Schema, len(s.Fields))
	for i, f := range s.Fields {
		columns[i] = warehouse.Column{Name: f.Name, Label: f.Title, Description: f.Description, Type: f.Exact}
	}
	return columns
}

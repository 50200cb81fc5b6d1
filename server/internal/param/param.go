// Package param has the path parameters that many operations share. They are exported because huma
// reads no unexported field, even an embedded one.
package param

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
)

// InSpace is the input of a route under /spaces/{space}.
type InSpace struct {
	Space string `path:"space"`
}

// InTable is the input of a route under /spaces/{space}/tables/{table}.
type InTable struct {
	InSpace
	Table string `path:"table"`
}

// Ref names the table.
func (in InTable) Ref() catalog.Ref { return catalog.Ref{Space: in.Space, Name: in.Table} }

// TableRows is the input of a route that reads a table's rows, as they are or as they were.
type TableRows struct {
	InTable
	Version int    `query:"version" doc:"The current one by default."`
	Release string `query:"release" doc:"In place of version: DATASET@LABEL, DATASET@NUMBER or DATASET@latest."`
}

// Resolve refuses version with release. It also refuses either one if it is empty, which is most
// likely a variable that was not set.
func (in *TableRows) Resolve(ctx huma.Context) (faults []error) {
	address := ctx.URL()
	query := address.Query()
	for _, name := range []string{"version", "release"} {
		if query.Has(name) && query.Get(name) == "" {
			faults = append(faults, &huma.ErrorDetail{Location: "query." + name, Message: "is empty: leave it out to read the current rows"})
		}
	}
	if query.Has("version") && query.Has("release") {
		faults = append(faults, &huma.ErrorDetail{Location: "query.release", Message: "has its own version: give release or version, not both"})
	}
	return faults
}

// InDataset is the input of a route under /spaces/{space}/datasets/{dataset}.
type InDataset struct {
	InSpace
	Dataset string `path:"dataset"`
}

// Ref names the dataset.
func (in InDataset) Ref() catalog.Ref { return catalog.Ref{Space: in.Space, Name: in.Dataset} }

// Formatted is the input of a route that answers with rows.
type Formatted struct {
	Format string `query:"format" enum:"json,typed-json,csv,excel-csv,xlsx,parquet,arrow,table" doc:"Overrides the Accept header."`
	Accept string `header:"Accept"`
}

// InResource is the input of a route that serves tables and datasets alike.
type InResource struct {
	InSpace
	param func(string) string
}

// Resolve implements [huma.Resolver].
func (in *InResource) Resolve(ctx huma.Context) []error {
	in.param = ctx.Param
	return nil
}

// Ref names the resource, whose path parameter is named for its kind.
func (in *InResource) Ref(kind catalog.Kind) catalog.Ref {
	return catalog.Ref{Space: in.Space, Name: in.param(string(kind))}
}

// InDraft is the input of a route under /spaces/{space}/drafts/{draft}.
type InDraft struct {
	InSpace
	Draft string `path:"draft"`
}

// Long is in the input of a route that starts runs.
type Long struct {
	Wait bool `query:"wait" doc:"Answer 200 when the work has ended. It then stops if the caller hangs up."`
}

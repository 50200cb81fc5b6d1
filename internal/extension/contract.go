package extension

import (
	"encoding/json"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/warehouse"
)

// These are the types of package contract, as this catalog has them.
//
//nolint:revive // Each is documented there.
type (
	Source     = contract.Source[catalog.Table, catalog.Version]
	Lease      = contract.Lease[catalog.Table, catalog.Version]
	Job        = contract.Job[catalog.Table, catalog.Version]
	Builder    = contract.Builder[catalog.Table, catalog.Version]
	Binder     = contract.Binder[catalog.Table, catalog.Version]
	Standing   = contract.Standing[catalog.Table, catalog.Version]
	Origin     = contract.Origin[catalog.Table]
	Pointer    = contract.Pointer[catalog.Table]
	Saver      = contract.Saver[catalog.Table]
	Proposal   = contract.Proposal[catalog.Table]
	Module     = contract.Module[catalog.Table]
	Step       = contract.Step[catalog.Ref]
	Chore      = contract.Chore
	Completer  = contract.Completer
	Relative   = contract.Relative
	Withdrawer = contract.Withdrawer
	Shape      = contract.Shape
	Use        = contract.Use
	Want       = contract.Want
	Output     = contract.Output
	Import     = contract.Import
	Importer   = contract.Importer
	Attempt    = contract.Attempt
	Prepared   = contract.Prepared
	Resource   = contract.Resource
)

// StorageSchema is [contract.StorageSchema].
const StorageSchema = contract.StorageSchema

// Decode is [contract.Decode].
func Decode(body json.RawMessage, into any) error { return contract.Decode(body, into) }

// Bindings names each source's relation by its table's name.
func Bindings(sources []*Source) []warehouse.Binding {
	bindings := make([]warehouse.Binding, len(sources))
	for i, s := range sources {
		bindings[i] = warehouse.Binding{Name: s.Table.Name, Relation: s.Relation}
	}
	return bindings
}

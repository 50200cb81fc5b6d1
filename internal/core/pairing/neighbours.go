package pairing

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Neighbours are the other stores that a warehouse can see. A ClickHouse warehouse's name is only a prefix of databases'
// names, so shop sees those of shop_test, as schemas that start with test_. It has such prefixes by their catalogs' ids.
type Neighbours map[string][]string

// FindNeighbours knows them by their storage schemas.
func FindNeighbours(objects []warehouse.Object) Neighbours {
	found := Neighbours{}
	for _, o := range objects {
		prefix, stores := strings.CutSuffix(o.Name.Schema, StorageSchema)
		if owner, _ := Owner(o.Name.Table); owner != "" && stores && strings.HasSuffix(prefix, "_") && !slices.Contains(found[owner], prefix) {
			found[owner] = append(found[owner], prefix)
		}
	}
	return found
}

// Own tells whether a view with a catalog's mark is a neighbour's. The mark alone does not say, since a copy has the same id.
func (n Neighbours) Own(view warehouse.Name, catalogID string) bool {
	return slices.ContainsFunc(n[catalogID], func(prefix string) bool { return strings.HasPrefix(view.Schema, prefix) })
}

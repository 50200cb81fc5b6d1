package catalog

import (
	"strings"

	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// stableName gives the "schema.table" that a shape asks for.
func stableName(p *proposal, shape contract.Shape, before *tableRow) (string, error) {
	if shape.Live {
		return "", nil
	}
	if shape.Object == "" {
		return p.Space + "." + p.Name, nil
	}
	schema, table, qualified := strings.Cut(shape.Object, ".")
	if !qualified {
		schema, table = p.Space, shape.Object
	}
	for _, part := range []*string{&schema, &table} {
		var err error
		if *part, err = naming.Declared("object", *part); err != nil {
			return "", err
		}
	}
	object := schema + "." + table
	switch {
	case before != nil && before.Object == object:
	case reservedSchema(schema):
		return "", fault.Invalid("object", "the schema %s is reserved", schema)
	case schema != p.Space && !p.Who.AdminOfInstance():
		return "", fault.Forbidden("only an administrator of the instance puts a table in the schema %s", schema)
	}
	return object, nil
}

package tableschema_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
)

func TestAHeadingWithAnotherSymbolIsAnotherField(t *testing.T) {
	schema := tableschema.Schema{Fields: []tableschema.Field{{Name: "Price $", Type: "number"}}}
	_, err := schema.Match([]string{"price $"}, false)
	require.NoError(t, err)
	_, err = schema.Match([]string{"Price €"}, false)
	require.ErrorContains(t, err, `is headed "Price €", and the schema has "Price $" there`)
}

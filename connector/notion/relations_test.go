package notion_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/connector/notion"
)

func TestAColumnThatNotionCouldGiveShortIsRefused(t *testing.T) {
	rollup := func(relation, property string) apitest.Column {
		return apitest.Column{Type: "rollup", Config: fmt.Sprintf(`{"relation_property_name":%q,"rollup_property_name":%q}`, relation, property)}
	}
	formula := func(expression string) apitest.Column {
		return apitest.Column{Type: "formula", Config: fmt.Sprintf(`{"expression":%q}`, expression)}
	}
	const unshared, deep = "not shared", "second relation"
	for _, c := range []struct {
		column apitest.Column
		want   string
	}{
		{apitest.Column{Type: "relation"}, ""},
		{apitest.Column{Type: "relation", Config: `{"data_source_id":"ds2"}`}, unshared},
		{rollup("Links", "Price"), ""},
		{rollup("Links", "Doubled"), ""},
		{rollup("Left out", "Price"), unshared},
		{rollup("Private", "Price"), unshared},
		{rollup("Links", "Total"), deep},
		{rollup("Links", "Links"), deep},
		{formula(`prop("Total") + prop("Links").length()`), ""},
		{formula(`{{notion:block_property:rel:0:1}}.map(current.{{notion:block_property:%3Ep:2:1}}).sum()`), ""},
		{formula(`{{notion:block_property:rel:0:1}}.map(current.{{notion:block_property:t:2:1}}).sum()`), deep},
		{formula(`prop("Links").map(current.prop("Links").map(current.prop("Price")))`), deep},
		{formula(`prop("Links").map(current.prop("Created Time")) + {{notion:block_property:created_by:0:1}}`), ""},
		{formula(`prop("Private").length()`), unshared},
		{formula(`{{notion:block_property:gone:0:1}}.length()`), unshared},
	} {
		doubled, total := formula(`prop("Price") * 2`), rollup("Links", "Price")
		c.column.ID, c.column.Name, doubled.ID, doubled.Name, total.ID, total.Name = "zz", "V", "d", "Doubled", "t", "Total"
		service := apitest.NewNotion(t, c.column, doubled, total,
			apitest.Column{ID: "%3Ep", Name: "Price", Type: "number"}, apitest.Column{ID: "rel", Name: "Links", Type: "relation"},
			apitest.Column{ID: "x", Name: "Private", Type: "relation", Config: `{"data_source_id":"ds2"}`})
		source := service.Open(t, notion.Kind(), nil)
		source.Whole.Columns = source.Whole.Columns[len(source.Whole.Columns)-1:]
		if _, err := source.Try(); c.want == "" {
			assert.NoError(t, err, c.column.Config)
		} else {
			assert.ErrorContains(t, err, c.want, c.column.Config)
		}
	}
}

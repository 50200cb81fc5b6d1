package expr_test

import (
	"fmt"

	"github.com/vintage-data/vintage/model/expr"
	"github.com/vintage-data/vintage/warehouse"
)

func ExampleCheck() {
	line := expr.Source{Alias: "line", Columns: warehouse.Schema{
		{Name: "price", Type: warehouse.Type{Kind: warehouse.Decimal, Scale: 2}},
		{Name: "quantity", Type: warehouse.Type{Kind: warehouse.Integer}},
	}}
	fmt.Println(expr.Check("sum(price * quantity)", line))

	_, err := expr.Check("price * qty", line)
	fmt.Println(err)
	// Output:
	// decimal(38,2) <nil>
	// at position 9: there is no column qty; the columns are price, quantity
}

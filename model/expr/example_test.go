package expr_test

import (
	"fmt"
	"log"

	"github.com/vintage-data/vintage/model/expr"
	"github.com/vintage-data/vintage/warehouse"
)

func ExampleCompile() {
	sources := []expr.Source{{Alias: "line", Columns: warehouse.Schema{
		{Name: "price", Type: warehouse.Type{Kind: warehouse.Decimal, Scale: 2}},
		{Name: "quantity", Type: warehouse.Type{Kind: warehouse.Integer}},
	}}}

	revenue, err := expr.Compile("sum(price * quantity)", sources)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(revenue.Type(), revenue.Columns())

	_, err = expr.Compile("price * qty", sources)
	fmt.Println(err)
	// Output:
	// decimal(38,2) [line.price line.quantity]
	// at position 9: there is no column qty; the columns are price, quantity
}

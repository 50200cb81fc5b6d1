package warehouse_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// Text becomes a value exactly, or is refused.
func ExampleParse() {
	money := warehouse.Type{Kind: warehouse.Decimal, Scale: 2}
	fmt.Println(warehouse.Parse(money, "9.5"))
	_, err := warehouse.Parse(money, "9.555")
	fmt.Println(err)
	// Output:
	// 9.50 <nil>
	// "9.555" has more than 2 digits after the point
}

// A struct's fields give the columns. A pointer can be NULL, and a tag makes a time a date.
func ExampleFromStructs() {
	type delivery struct {
		OrderID int64
		Day     time.Time `vintage:",date"`
		Note    *string
	}
	rows, err := warehouse.FromStructs([]delivery{{OrderID: 7, Day: time.Date(2026, time.March, 31, 0, 0, 0, 0, time.UTC)}})
	if err != nil {
		log.Fatal(err)
	}
	for _, column := range rows.Schema() {
		fmt.Println(column.Name, column.Type)
	}
	fmt.Println(warehouse.ReadAll(context.Background(), rows))
	// Output:
	// order_id integer
	// day date
	// note string
	// [[7 2026-03-31 NULL]] <nil>
}

// A host computes the digest that a release would record for some rows. Their order does not matter.
func ExampleDigest() {
	schema := warehouse.Schema{{Name: "item", Type: warehouse.Type{Kind: warehouse.String}}}
	bun, rye := warehouse.Row{warehouse.StringValue("bun")}, warehouse.Row{warehouse.StringValue("rye")}
	fmt.Println(warehouse.Digest(context.Background(), warehouse.FromRows(schema, bun, rye)))
	fmt.Println(warehouse.Digest(context.Background(), warehouse.FromRows(schema, rye, bun)))
	// Output:
	// sha256:70741c9ba8417306947da40def3f9e3107b15f8cad97cf187e55eb45fd00e751 <nil>
	// sha256:70741c9ba8417306947da40def3f9e3107b15f8cad97cf187e55eb45fd00e751 <nil>
}

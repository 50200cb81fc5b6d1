// Command deliveries derives cost per delivery from captures on two databases. Two registered
// consumers read it, and both follow when the definition of cost changes in its one place.
package main

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"log"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/server/embedded"
)

//go:embed definitions.yaml
var definitions string

var consumers = []catalog.Consumer{
	{Name: "board_report", Reads: []catalog.ConsumerRead{{Table: "network_cost_per_delivery", Columns: []string{"cents"}}}},
	{Name: "depot_dashboard", Reads: []catalog.ConsumerRead{{Table: "cost_per_delivery", Columns: []string{"cents"}}}},
}

func main() {
	ctx, me := context.Background(), embedded.Admin()
	store := must(embedded.Open(ctx, embedded.Config{InMemory: true, Connections: connector.Config{
		Kinds:     []connector.Kind{sqlite.Kind()},
		Databases: map[string]*sql.DB{"dispatch": inMemory(ctx, dispatch), "finance": inMemory(ctx, finance)},
	}}))
	defer store.Close()
	cat := store.Catalog
	define := func(text string) error {
		_, err := store.Projects.Apply(ctx, me, apply.Request{Files: []apply.File{{Name: "definitions.yaml", Content: text}}})
		return err
	}
	report := func() {
		must(store.Runner.Build(ctx, me, runner.Request{}))
		for _, consumer := range must(cat.Lineage(ctx, me, catalog.Ref{Name: "depot_costs"})).Consumers {
			query := catalog.Query{SQL: "SELECT cents FROM " + consumer.Reads[0].Table + " ORDER BY cents"}
			fmt.Println(" ", consumer.Name, must(catalog.Select[float64](ctx, cat, me, query)))
		}
	}

	check(define(definitions))
	for _, consumer := range consumers {
		must(cat.SaveConsumer(ctx, me, catalog.DefaultSpace, consumer))
	}
	fmt.Println("Cost is wages:")
	report()

	check(define(strings.Replace(definitions, "expr: c.wages", "expr: c.wages + c.fuel", 1)))
	fmt.Println("Cost is wages and fuel:")
	report()

	fmt.Println("A change that would break a consumer is refused:")
	fmt.Println(" ", define(strings.Replace(definitions, "AS cents FROM depot_costs", "AS amount FROM depot_costs", 1)))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

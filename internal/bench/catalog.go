package main

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
)

// chain is how many models read one another in a row.
const chain = 10

// browsing is a catalog of many tables. One page of them, spread evenly over all the names, has the
// word that is searched for, so that a search cannot stop early.
type browsing struct {
	cat     *catalog.Catalog
	found   catalog.Page[catalog.Table]
	lineage catalog.Lineage
}

func newBrowsing(ctx context.Context, l *lab, tables, matches int) (*browsing, error) {
	cat, err := l.catalog(ctx)
	if err != nil {
		return nil, err
	}
	models, err := model.Open(ctx, cat)
	if err != nil {
		return nil, err
	}
	name := func(i int) string { return fmt.Sprintf("table_%05d", i) }
	var definitions []model.Definition
	for i := range tables {
		m := model.Model{
			Name: name(i), Description: fmt.Sprintf("Orders of branch %d, with what each customer paid", i),
			Sources: []model.Source{{Table: "orders"}},
			Columns: []model.Column{{Name: "id"}, {Name: "customer"}, {Name: "amount"}, {Name: "placed_on"}},
		}
		if i%chain > 0 {
			m.Sources[0].Table = name(i - 1)
		}
		if (i+1)%(tables/matches) == 0 {
			m.Keywords = []string{"refunds"}
		}
		definitions = append(definitions, m)
	}
	const order = "SELECT 1 AS id, 'Ely' AS customer, 9.50 AS amount, DATE '2026-01-01' AS placed_on"
	if err := makeTable(ctx, cat, "orders", order); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(definitions, 1000) {
		if _, err := models.SaveAll(ctx, member, catalog.DefaultSpace, some, catalog.SaveOptions{}); err != nil {
			return nil, err
		}
	}
	return &browsing{cat: cat}, nil
}

// browse acts as a colleague, who sees each table by a grant. It does so ten times, to outlast the
// clock's noise.
func (s *browsing) browse(ctx context.Context) (err error) {
	colleague := member
	colleague.ID = "colleague"
	return repeat(10, func(int) error {
		s.found, err = s.cat.Tables(ctx, colleague, catalog.DefaultSpace, catalog.TableFilter{Search: "refund"}, catalog.Paging{})
		if err == nil {
			s.lineage, err = s.cat.Lineage(ctx, colleague, catalog.Ref{Name: "table_00004"})
		}
		return err
	})
}

func prepareCatalogScale(ctx context.Context, l *lab) (trial, error) {
	matches := l.scaled(100)
	small, err := newBrowsing(ctx, l, chain*matches, matches)
	if err != nil {
		return trial{}, err
	}
	large, err := newBrowsing(ctx, l, 10*chain*matches, matches)
	if err != nil {
		return trial{}, err
	}
	return trial{work: large.browse, baseline: small.browse, check: func(context.Context) error {
		if len(large.found.Items) != matches || len(small.found.Items) != matches {
			return fmt.Errorf("the searches found %d and %d tables, of %d", len(large.found.Items), len(small.found.Items), matches)
		}
		if !reflect.DeepEqual(large.lineage, small.lineage) || len(large.lineage.Upstream)+len(large.lineage.Downstream) != chain {
			return fmt.Errorf("the lineages are %v and %v", large.lineage, small.lineage)
		}
		return nil
	}}, nil
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/warehouse"
)

type service struct {
	http.ServeMux
	db      *bun.DB
	catalog *catalog.Catalog
}

func newService(ctx context.Context, db *bun.DB, wh *warehouse.Warehouse) (_ *service, err error) {
	s := &service{db: db}
	if _, err := db.NewCreateTable().Model((*customer)(nil)).IfNotExists().Exec(ctx); err != nil {
		return nil, err
	}
	if s.catalog, err = catalog.Open(ctx, catalog.Config{DB: db, Warehouse: wh}); err != nil {
		return nil, err
	}
	api, err := server.New(server.Config{Catalog: s.catalog, Authenticate: s.authenticate})
	if err != nil {
		return nil, err
	}
	s.Handle("/v1/", api)
	s.HandleFunc("GET /takings", s.takings)
	return s, nil
}

// takings is a route of the host's own. The same SQL reads a different table for each customer.
func (s *service) takings(w http.ResponseWriter, r *http.Request) {
	who, err := s.authenticate(r)
	if err == nil && who.ID == "" {
		http.Error(w, "send your key as X-Api-Key", http.StatusUnauthorized)
		return
	}
	var total []string
	if err == nil {
		query := catalog.Query{Space: who.Spaces[0], SQL: "SELECT coalesce(sum(amount), 0) FROM sales"}
		total, err = catalog.Select[string](r.Context(), s.catalog, who, query)
	}
	switch {
	case errors.Is(err, catalog.ErrNotFound), errors.Is(err, catalog.ErrInvalid):
		http.Error(w, "first import a table called sales, with a column called amount", http.StatusNotFound)
	case err != nil:
		http.Error(w, "try again later", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(struct {
			Takings string `json:"takings"`
		}{total[0]})
	}
}

package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestEachCustomerSeesOnlyTheirOwnSales(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		stores := p.Config(t, catalog.Config{})
		s, err := newService(t.Context(), stores.DB, stores.Warehouse)
		require.NoError(t, err)
		call := func(key, method, path, body string, status int) string {
			t.Helper()
			request, reply := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
			request.Header.Set("X-Api-Key", key)
			s.ServeHTTP(reply, request)
			require.Equal(t, status, reply.Code, reply.Body.String())
			return reply.Body.String()
		}
		florist, err := s.enrol(t.Context(), "the-florist")
		require.NoError(t, err)
		grocer, err := s.enrol(t.Context(), "grocer")
		require.NoError(t, err)

		_, err = s.enrol(t.Context(), "the_florist")
		require.ErrorIs(t, err, catalog.ErrInvalid)

		call(florist, "POST", "/v1/spaces/the-florist/tables/sales/import?wait=true", "amount\n4.50\n1.25\n", 200)
		call(grocer, "GET", "/takings", "", 404)
		call(grocer, "POST", "/v1/spaces/grocer/tables/sales/import?wait=true", "amount\n0.99\n", 200)
		require.JSONEq(t, `{"takings":"5.75"}`, call(florist, "GET", "/takings", "", 200))
		require.JSONEq(t, `{"takings":"0.99"}`, call(grocer, "GET", "/takings", "", 200))

		call(grocer, "GET", "/v1/spaces/the-florist/tables/sales/rows", "", 404)
		call("a guess", "GET", "/v1/spaces/the-florist/tables/sales/rows", "", 401)
		call("", "GET", "/takings", "", 401)
	})
}

package server_test

import (
	"testing"

	"github.com/vintage-data/vintage/internal/enginetest"
	"github.com/vintage-data/vintage/server"
)

func TestServerWithoutManagedHasNoneOfItsRoutes(t *testing.T) {
	with := newAPI(t, enginetest.Pairing{}, nil)
	with.call("", "GET /openapi.json", "").is(200, "/records", "/managed")

	a := newAPI(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Managed = nil })
	a.LoadText("stops", "id integer", "1")
	a.call("", "GET /openapi.json", "").is(200).lacks("/records", "/managed")
	for _, request := range []string{
		"POST " + space + "/managed", "GET " + space + "/managed/stops", "GET " + tables + "stops/managed-template",
		"GET " + tables + "stops/records", "POST " + tables + "stops/records", "PUT " + tables + "stops/records/1",
		"POST " + tables + "stops/records/1/retract", "GET " + tables + "stops/records/1/revisions", "POST " + tables + "stops/records/import",
	} {
		a.call("admin", request, "{}").is(404)
	}
}

package server_test

import "testing"

func TestAQueryIsDescribedWithoutBeingRun(t *testing.T) {
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("orders", "code string; total decimal(38,2)", "x|9.50")
		const describe, body = "POST " + space + "/query/describe", `{"sql": "SELECT CAST(code AS BIGINT) AS n, total FROM orders"}`
		a.call("member", describe, body).is(200, `{"columns":[{"name":"n","type":"integer"},{"name":"total","type":"decimal(38,2)"}]}`)
		a.call("outsider", describe, body).is(404)
		a.call("member", describe, `{"sql": "DELETE FROM orders"}`).is(422)
	})
}

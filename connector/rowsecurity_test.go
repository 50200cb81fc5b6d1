package connector_test

import (
	"context"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/naming"
)

func TestRowSecurityFailsAReadUnlessItIsMeant(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		role := "r" + naming.NewID()[20:]
		f.do(strings.ReplaceAll(`CREATE ROLE reader LOGIN; CREATE EXTENSION citext;
			CREATE TABLE orders (code citext PRIMARY KEY); INSERT INTO orders VALUES ('a'), ('b');
			CREATE TABLE lines (code citext REFERENCES orders); INSERT INTO lines VALUES ('a');
			CREATE VIEW own AS TABLE orders; ALTER VIEW own OWNER TO reader; CREATE VIEW exempt AS TABLE orders;
			GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader`, "reader", role))
		t.Cleanup(func() {
			_, err := f.source.ExecContext(context.WithoutCancel(t.Context()), "DROP OWNED BY "+role+"; DROP ROLE "+role)
			assert.NoError(t, err)
		})
		address, err := url.Parse(f.line.URL)
		require.NoError(t, err)
		address.User = url.User(role)
		db := connector.Definition{Name: "db", Kind: "postgres", URL: address.String(), Spaces: []string{"default"}}
		f.connect(db)
		f.exposeAll()
		f.capture(connector.Capture{Name: "copy", Query: "TABLE orders"})
		f.build("copy")

		f.do("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
		const cause = "row-level security applies to the connection's account"
		assert.ErrorContains(t, f.refused("SELECT * FROM orders"), cause)
		assert.ErrorContains(t, f.refused("SELECT * FROM own"), cause)
		f.buildFails("copy", cause)
		findings, err := f.connections.Doctor(t.Context(), f.Admin, "", "db")
		require.NoError(t, err)
		require.Len(t, findings, 4)
		assert.Equal(t, "copy", findings[3].Name, "its last run failed")
		for i, name := range []string{"orders", "own"} {
			assert.Equal(t, name, findings[i+1].Name)
			assert.Equal(t, connector.Unusable, findings[i+1].State)
			assert.Contains(t, findings[i+1].Detail, cause)
		}
		assert.Equal(t, []string{"2|2|1"}, f.QueryText("SELECT (SELECT count(*) FROM copy), (SELECT count(*) FROM exempt), count(code) FROM lines"))

		db.Options = map[string]string{connector.OptionRowSecurity: "yes"}
		_, err = f.connections.Save(t.Context(), f.Admin, db)
		require.ErrorIs(t, err, catalog.ErrInvalid)
		db.Options[connector.OptionRowSecurity] = "true"
		f.connect(db)
		f.do("CREATE POLICY some_rows ON orders USING (code = 'b')")
		f.build("copy")
		assert.Equal(t, []string{"b|b"}, f.QueryText("SELECT o.code, c.code FROM orders AS o CROSS JOIN copy AS c"))
	})
}

package catalog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

func TestUpgradeKeepsOnlyTheSharingThatWasDecided(t *testing.T) {
	each(t, func(f *fixture) {
		t := f.t
		f.LoadText("open", "n integer", "1")
		f.LoadText("later", "n integer", "2")
		f.loadSecret("pay", "4711")
		f.derive("decided", "SELECT max(n) AS n FROM pay")
		f.derive("named", "SELECT max(n) AS n FROM pay")
		f.derive("redefined", "SELECT n FROM open")
		f.derive("revoked", "SELECT n FROM later")
		f.derive("beyond", "SELECT n FROM revoked")
		for _, table := range []string{"decided", "redefined", "revoked"} {
			f.give(f.Member, table, everyone)
		}
		f.give(f.Member, "named", access.Grant{User: "bystander", Level: access.Read})
		f.Clock.Advance(time.Minute)
		f.derive("redefined", "SELECT n FROM pay")
		f.makePrivate("later")
		f.build()

		// Format 1 left these shared, and recorded nothing of what a grant covers.
		f.exec("INSERT INTO vintage_grants (object_id, subject, level) SELECT table_id, 'space', 'read' FROM vintage_unsharings")
		f.exec("DELETE FROM vintage_unsharings")
		f.exec("DELETE FROM vintage_covers")
		f.exec("INSERT INTO vintage_upgrades VALUES ('privacy')")

		f = f.another()
		f.loadSecret("pay", "4712")
		f.build()
		require.Equal(t, []string{"decided", "named", "open"}, f.shared())
		require.NoError(t, f.try(bystander, "SELECT * FROM decided, named"))
		why := f.sharing(f.Member, "revoked").Unshared
		require.Equal(t, catalog.Unsharing{Source: "later", At: why.At}, *why)
	})
}

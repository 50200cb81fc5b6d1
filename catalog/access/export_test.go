package access

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
)

// MakeFormat1 gives a database the tables that format 1 had for accounts.
func MakeFormat1(t *testing.T, db *bun.DB) {
	t.Helper()
	for _, statement := range append(strings.Split(migrations[0], ";"),
		"CREATE TABLE vintage_migrations (component TEXT NOT NULL, number BIGINT NOT NULL, PRIMARY KEY (component, number))",
		"INSERT INTO vintage_migrations VALUES ('access', 1)",
	) {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
}

package pgwire_test

import (
	"database/sql"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/release"
)

const everyType = "id integer; yes boolean; big integer; exact decimal(38,10); ratio float; words string; blob bytes; " +
	"day date; at timestamp"

// loadSample makes the table kinds, which is also in the release default.shop.v1.0, two live tables
// with a foreign key, and a table that colleague cannot see.
func (d *door) loadSample() {
	t, ctx := d.t, d.t.Context()
	rows := catalogtest.Rows(t, everyType,
		"1|true|9223372036854775807|1234567890123456789012345678.0123456789|0.1|"+
			"Žofie 🍰 'a' \"b\" \\|AP9c|2026-03-31|2026-03-31T09:30:00.123456Z",
		"2|false|-9223372036854775808|-0.0000000001|-1.7976931348623157e308|||1900-01-01|1969-12-31T23:59:59.999999Z",
		"3|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL")
	must(d.Load(ctx, d.Member, catalog.Ref{Name: "kinds"}, rows, catalog.LoadOptions{Key: []string{"id"}, Description: "One of each."}))(t)
	must(d.Load(ctx, d.Member, catalog.Ref{Name: "secret"}, catalogtest.Rows(t, "pay integer"), catalog.LoadOptions{Private: true}))(t)
	must(d.config.Releases.SaveDataset(ctx, d.Member, "", release.Definition{Name: "shop", Members: []string{"kinds"}}))(t)
	must(d.config.Releases.Create(ctx, d.Member, catalog.Ref{Name: "shop"}, "v1.0"))(t)

	path := filepath.Join(t.TempDir(), "source.sqlite")
	source := must(sql.Open("sqlite", path))(t)
	must(source.ExecContext(ctx, `CREATE TABLE towns (id INTEGER PRIMARY KEY, name TEXT);
		CREATE TABLE shops (code TEXT NOT NULL, id INTEGER NOT NULL, town INTEGER REFERENCES towns (id), PRIMARY KEY (code, id));
		INSERT INTO towns VALUES (1, 'Brno')`))(t)
	require.NoError(t, source.Close())
	connections := must(connector.Open(ctx, d.Catalog, connector.Config{
		Kinds: []connector.Kind{sqlite.Kind()}, SecretsKey: connector.KeyFile(filepath.Join(t.TempDir(), "key")),
	}))(t)
	t.Cleanup(func() { require.NoError(t, connections.Close()) })
	must(connections.Save(ctx, d.Admin, connector.Definition{Name: "db", Kind: "sqlite", URL: path, Spaces: []string{"default"}}))(t)
	must(connections.Expose(ctx, d.Admin, "", "db", []connector.Exposure{{Table: "towns"}, {Table: "shops"}}, catalog.SaveOptions{}))(t)
}

// Debian's packages put the clients here.
const (
	python  = "/usr/bin/python3"
	jdbcJar = "/usr/share/java/postgresql.jar"
)

// Each client lists the tables, describes them, and reads every type. The scripts hold the values that they must get.
func TestRealClients(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		t.Parallel()
		d := newDoor(t, p, nil)
		d.loadSample()
		host, port, _ := net.SplitHostPort(d.address)
		run := func(t *testing.T, needs []string, program string, args ...string) string {
			if _, err := exec.LookPath(program); err != nil {
				enginetest.Missing(t, program+" is not installed; .ci/services start installs it")
			}
			for _, pattern := range needs {
				if found, _ := filepath.Glob(pattern); found == nil {
					enginetest.Missing(t, pattern+" is not installed; .ci/services start installs it")
				}
			}
			cmd := exec.CommandContext(t.Context(), program, args...)
			cmd.Dir, cmd.Env = "testdata/clients", []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C.UTF-8", "TZ=Asia/Tokyo",
				"PGHOST=" + host, "PGPORT=" + port, "PGUSER=colleague", "PGPASSWORD=" + d.tokens["colleague"].Secret, "PGDATABASE=default",
			}
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			return string(out)
		}
		t.Run("psql", func(t *testing.T) {
			want := must(os.ReadFile("testdata/clients/psql.txt"))(t)
			got := run(t, nil, "psql", "-X", "-A", "-v", "ON_ERROR_STOP=1", "-f", "psql.sql")
			require.Equal(t, string(want), got)
		})
		for script, modules := range map[string][]string{
			"psycopg": {"psycopg"}, "sqlalchemy": {"sqlalchemy", "pandas", "psycopg2"}, "odbc": {"pyodbc*", "../../*/odbc/psqlodbcw.so"},
		} {
			t.Run(script, func(t *testing.T) {
				var needs []string
				for _, module := range modules {
					needs = append(needs, filepath.Join("/usr/lib/python3/dist-packages", module))
				}
				require.Equal(t, "ok\n", run(t, needs, python, "-B", "with_"+script+".py"))
			})
		}
		t.Run("jdbc", func(t *testing.T) {
			require.Equal(t, "ok\n", run(t, []string{jdbcJar}, "java", "-XX:TieredStopAtLevel=1", "-cp", jdbcJar, "WithJDBC.java"))
		})
	})
}

package connector_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/check/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/warehouse"
)

var everything = connector.Exposure{Table: connector.AllTables}

// seen lists the tables that a member sees, and fails if one has the marked value.
func (f *fixture) seen() (names []string) {
	f.t.Helper()
	page, err := f.Tables(f.t.Context(), f.Member, "", catalog.TableFilter{}, catalog.Paging{})
	require.NoError(f.t, err)
	for _, table := range page.Items {
		names = append(names, table.Name)
		if !table.Buildable {
			assert.NotContains(f.t, strings.Join(f.QueryText("SELECT * FROM "+table.Name), " "), "secret", table.Name)
		}
	}
	return names
}

// connectTo makes the connection src, of another kind.
func (f *fixture) connectTo(kind connector.Kind, url string) {
	f.config.Kinds = append(f.config.Kinds, kind)
	f.reopen()
	status := f.connect(connector.Definition{Name: "src", Kind: kind.Name, URL: url, Spaces: []string{"default"}}).Status
	require.Empty(f.t, status.Cause)
}

func run(t *testing.T, db *sql.DB, statements string) {
	t.Helper()
	for statement := range strings.SplitSeq(statements, ";") {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err, statement)
	}
}

const partitionedOrders = `
	CREATE TABLE orders (id int, tenant text) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (10);
	CREATE TABLE high PARTITION OF orders FOR VALUES FROM (10) TO (99) PARTITION BY LIST (tenant);
	CREATE TABLE high_rest PARTITION OF high DEFAULT;
	INSERT INTO orders VALUES (1, 'north'), (10, 'north'), (11, 'secret');`

// sources each have the table orders with a marked row, other ways to that row, and the table stops
// with a view. Each returns its connection's name.
var sources = map[string]func(*testing.T, *fixture) string{
	"postgres": func(_ *testing.T, f *fixture) string {
		f.do(partitionedOrders + `
			CREATE VIEW recent AS SELECT * FROM high_rest; CREATE MATERIALIZED VIEW kept AS SELECT * FROM recent;
			CREATE FUNCTION tenants() RETURNS SETOF text LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT tenant FROM orders; END';
			CREATE VIEW called AS SELECT tenants(); CREATE VIEW over_called AS TABLE called;
			CREATE VIEW dumped AS SELECT query_to_xml('TABLE orders', true, true, '')::text AS doc;
			ANALYZE orders; CREATE VIEW common AS SELECT histogram_bounds::text AS bounds FROM pg_stats;
			CREATE TABLE stops (name text); CREATE VIEW named_stops AS SELECT upper(name) AS name FROM stops`)
		return "db"
	},
	"mariadb": func(t *testing.T, f *fixture) string {
		address := sourcetest.Server(t, "VINTAGE_TEST_MYSQL")
		password, _ := address.User.Password()
		server := address.User.Username() + ":" + password + "@tcp(" + address.Host + ")/"
		name := sourcetest.CreateDatabase(t, sourcetest.Pool(t, "mysql", server))
		run(t, sourcetest.Pool(t, "mysql", server+name), `
			CREATE TABLE orders (id int, tenant varchar(9)) ENGINE = MyISAM; INSERT INTO orders VALUES (1, 'north'), (11, 'secret');
			CREATE TABLE merged (id int, tenant varchar(9)) ENGINE = MERGE UNION = (orders);
			CREATE TABLE stops (name text); CREATE VIEW recent AS SELECT * FROM orders;
			CREATE VIEW nested AS SELECT (SELECT max(tenant) FROM recent) AS last;
			CREATE FUNCTION tenants() RETURNS text READS SQL DATA RETURN (SELECT max(tenant) FROM orders);
			CREATE VIEW called AS SELECT tenants() AS last;
			CREATE VIEW named_stops AS SELECT upper(a.name) AS name FROM stops AS a JOIN stops AS b ON a.name = b.name`)
		address.Path = "/" + name
		f.connectTo(mysql.Kind(), address.String())
		return "src"
	},
	"sqlite": func(t *testing.T, f *fixture) string {
		path := filepath.Join(t.TempDir(), "source.sqlite")
		run(t, sourcetest.Pool(t, "sqlite", path), `
			CREATE TABLE orders (id int, tenant text); INSERT INTO orders VALUES (1, 'north'), (11, 'secret');
			CREATE VIEW "re""cent" AS SELECT * FROM [ORDERS]; CREATE VIEW nested AS SELECT * FROM "re""cent";
			CREATE VIRTUAL TABLE search USING fts5(tenant, content='orders');
			CREATE TABLE stops (name text); CREATE VIEW named_stops AS SELECT upper(name) AS name FROM stops`)
		f.connectTo(sqlite.Kind(), path)
		return "src"
	},
	"clickhouse": func(t *testing.T, f *fixture) string {
		address := sourcetest.Server(t, "VINTAGE_TEST_CLICKHOUSE")
		address.Path = ""
		name := sourcetest.CreateDatabase(t, sourcetest.Pool(t, "clickhouse", address.String()))
		address.Path = "/" + name
		run(t, sourcetest.Pool(t, "clickhouse", address.String()+"?async_insert=0"), `
			CREATE TABLE orders (id Int64, tenant String) ENGINE = MergeTree ORDER BY id; CREATE TABLE filled AS orders;
			CREATE MATERIALIZED VIEW fills TO filled AS SELECT * FROM orders;
			CREATE MATERIALIZED VIEW kept ENGINE = Memory AS SELECT * FROM orders;
			INSERT INTO orders VALUES (1, 'north'), (11, 'secret');
			CREATE TABLE merged AS orders ENGINE = Merge(currentDatabase(), '^ord\\w+');
			CREATE TABLE buffered AS orders ENGINE = Buffer(currentDatabase(), orders, 1, 1, 1, 1, 1, 1, 1);
			CREATE VIEW nested AS SELECT * FROM merged; CREATE VIEW called AS SELECT * FROM merge('`+name+`', '^orders');
			CREATE TABLE stops (name String) ENGINE = Memory;
			CREATE TABLE named_stops AS stops ENGINE = Merge(currentDatabase(), '^stops')`)
		f.connectTo(clickhouse.Kind(), address.String())
		return "src"
	},
}

func TestExposingAllReachesNoGuardedRowByAnotherName(t *testing.T) {
	north := connector.Exposure{Table: "orders", Filters: where("tenant", "=", "north")}
	open := []string{"named_stops", "stops"}
	for kind, create := range sources {
		t.Run(kind, func(t *testing.T) {
			f := embedded(t)
			src := create(t, f)

			done := f.report(src, everything, north)
			assert.ElementsMatch(t, append(open, "orders"), f.seen())
			for _, left := range done.LeftOut {
				assert.Contains(t, left.Reason, "can show rows of orders, which is narrowed")
				err := f.tryCapture(connector.Capture{Name: "c", Connection: src, Query: "SELECT * FROM " + left.Table})
				assert.ErrorIs(t, err, catalog.ErrInvalid, left.Table)
			}
			others := len(done.LeftOut)
			require.GreaterOrEqual(t, others, 3)

			// Without the narrowing they all come, and with it they all go again.
			assert.Len(t, f.report(src, whole("orders"), everything).Tables, others+3)
			assert.Len(t, f.report(src, north).Hidden, others)
			assert.ElementsMatch(t, append(open, "orders"), f.seen())

			assert.Len(t, f.report(src, whole("orders"), everything).Tables, others+3)
			assert.Len(t, f.hide(src, "orders"), others+1)
			assert.Len(t, f.report(src, everything).LeftOut, others+1)
			assert.ElementsMatch(t, open, f.seen())

			private := whole("orders")
			private.Private = true
			f.report(src, private, everything)
			assert.ElementsMatch(t, open, f.seen())
		})
	}
}

func TestAPartGuardsItsParentsAndNotItsSiblings(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do(partitionedOrders + `
			CREATE TABLE people (name text); CREATE TABLE staff () INHERITS (people); CREATE TABLE guests () INHERITS (people);
			CREATE TABLE spies () INHERITS (staff); INSERT INTO spies VALUES ('secret');
			CREATE VIEW guest_list AS TABLE guests`)
		f.exposeAll()
		f.capture(connector.Capture{Name: "c", Query: "TABLE high"})

		done := f.report("db", connector.Exposure{Table: "high_rest", Columns: []string{"id"}})
		const reason = "it can show rows of high_rest, which is narrowed"
		assert.Equal(t, []connector.Hidden{
			{Table: "high", Reason: reason, Dependents: []string{"the table c"}}, {Table: "orders", Reason: reason, Dependents: []string{}},
		}, done.Hidden)
		_, err := f.tryBuild("c")
		assert.ErrorContains(t, err, "hidden")
		assert.Len(t, f.hide("db", "spies"), 3)
		assert.Len(t, f.hide("db", "guest_list"), 1, "hiding a view leaves what it reads")
		f.exposeAll()
		assert.ElementsMatch(t, []string{"c", "guests", "high_rest", "low"}, f.seen())

		saved := f.expose(connector.Exposure{Table: "orders"})
		assert.Equal(t, []string{"orders is exposed whole, by name, though " + reason}, saved[0].Warnings)
		f.exposeAll()
		assert.Equal(t, []string{"3"}, f.QueryText("SELECT count(*) FROM orders"), "naming it is asking for just that")
	})
}

func TestASourcesChangesOpenNoWayToGuardedRows(t *testing.T) {
	f := embedded(t)
	f.do(partitionedOrders + "CREATE TABLE next (id int, tenant text)")
	f.expose(connector.Exposure{Table: "orders", As: "ours", Filters: where("tenant", "=", "north")}, everything)
	require.ElementsMatch(t, []string{"next", "ours"}, f.seen())

	f.do("ALTER TABLE orders ATTACH PARTITION next FOR VALUES FROM (99) TO (200); INSERT INTO orders VALUES (100, 'secret')")
	_, err := f.connections.Discover(t.Context(), f.Admin, "db")
	require.NoError(t, err)
	assert.Equal(t, []string{"ours"}, f.seen())

	f.do("ALTER TABLE orders RENAME TO old_orders")
	done := f.report("db", everything)
	assert.Empty(t, done.Tables)
	assert.Len(t, done.LeftOut, 5)
}

func TestAFilterGivenWithAllIsForAll(t *testing.T) {
	f := embedded(t)
	f.do(partitionedOrders)
	f.expose(connector.Exposure{Table: connector.AllTables, Filters: where("tenant", "=", "north")})
	f.do("CREATE TABLE later PARTITION OF orders DEFAULT; INSERT INTO orders VALUES (100, 'secret')")
	f.exposeAll()
	assert.ElementsMatch(t, []string{"orders", "low", "high", "high_rest"}, f.seen())
}

func TestALinkToANarrowedFileIsLeftOut(t *testing.T) {
	f, dir := embedded(t), t.TempDir()
	for _, name := range []string{"orders.csv", "stops.csv"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("id,card\n1,secret\n"), 0o600))
	}
	require.NoError(t, os.Symlink("orders.csv", filepath.Join(dir, "latest.csv")))
	require.NoError(t, os.Link(filepath.Join(dir, "orders.csv"), filepath.Join(dir, "same.csv")))
	f.connectTo(file.Kind(dir), dir)
	f.report("src", connector.Exposure{Table: "orders", Columns: []string{"id"}}, everything)
	assert.ElementsMatch(t, []string{"orders", "stops"}, f.seen())
}

func TestWhatShowsAnotherTableOfTheWarehouseIsLeftOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalogtest.Open(t, enginetest.Pairing{ClickHouse: true}.Config(t, catalog.Config{})))
	wh := f.Config.Warehouse
	_, err := wh.Load(t.Context(), warehouse.Name{Schema: "raw", Table: "stops"}, catalogtest.Rows(t, "id integer", "1"))
	require.NoError(t, err)
	raw, _, _ := strings.Cut(wh.Qualify(warehouse.Name{Schema: "raw"}), ".")
	run(t, clickhousetest.Connect(t), strings.ReplaceAll(`
		CREATE TABLE raw.orders (id Int64, card String) ENGINE = Memory; CREATE TABLE raw.filled AS raw.orders;
		CREATE MATERIALIZED VIEW raw.fills TO raw.filled AS SELECT * FROM raw.orders; INSERT INTO raw.orders VALUES (1, 'secret');
		CREATE VIEW raw.recent AS SELECT * FROM raw.orders;
		CREATE TABLE raw.merged AS raw.orders ENGINE = Merge(raw, 'orders')`, "raw", raw))
	f.connect(connector.Definition{Name: "own", Kind: "warehouse", Spaces: []string{"default"}})
	done := f.report("own", connector.Exposure{Table: "orders", Columns: []string{"id"}}, everything)
	assert.Len(t, done.LeftOut, 4)
	assert.ElementsMatch(t, []string{"orders", "stops"}, f.seen())
}

func TestARefusedCaptureTellsNothingOfAHiddenSQLiteTable(t *testing.T) {
	f := embedded(t)
	src := sources["sqlite"](t, f)
	f.report(src, connector.Exposure{Table: "stops"})
	refusal := func(query string) string {
		err := f.tryCapture(connector.Capture{Name: "c", Connection: src, Query: query})
		require.ErrorIs(t, err, catalog.ErrInvalid)
		return err.Error()
	}
	assert.Equal(t, refusal("SELECT tenant FROM orders"), refusal("SELECT nope FROM orders"))
	assert.Equal(t, refusal("SELECT 1 FROM orders, absent"), strings.ReplaceAll(refusal("SELECT 1 FROM none, absent"), "none", "orders"))
	f.report(src, northOrders())
	assert.Equal(t, refusal("SELECT tenant FROM orders"), refusal("SELECT nope FROM orders"))
	f.capture(connector.Capture{Name: "c", Connection: src, Query: "SELECT name FROM stops"})
}

func TestATableInTheTrashStaysWithdrawnWhenItsSpaceIsLinkedAgain(t *testing.T) {
	f := embedded(t)
	src := sources["sqlite"](t, f)
	f.report(src, connector.Exposure{Table: "orders"}, connector.Exposure{Table: "stops"})
	_, err := f.Trash(t.Context(), f.Admin, catalog.Ref{Name: "orders"})
	require.NoError(t, err)
	f.connect(connector.Definition{Name: src, Kind: "sqlite", Spaces: []string{}})
	f.connect(connector.Definition{Name: src, Kind: "sqlite", Spaces: []string{"default"}})
	f.report(src, everything)
	assert.Contains(t, f.seen(), "stops")
	assert.NotContains(t, f.seen(), "orders")
}

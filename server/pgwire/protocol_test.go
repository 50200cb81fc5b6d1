package pgwire_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestPgxReadsEveryTypeAndSendsItBack(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		d, ctx := newDoor(t, p, nil), t.Context()
		d.loadSample()
		c := connect(t, d.url("colleague", "default.shop.latest"))
		c.gives("SELECT tablename FROM pg_tables", "kinds")
		c.gives("SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'kinds'::regclass AND attnum = 4",
			"exact|numeric(38,10)")

		const sql = `SELECT * FROM kinds WHERE id = ANY ($1) AND yes = $2 AND big = $3 AND exact = $4 AND ratio = $5 AND words = $6
			AND blob = $7 AND day = $8 AND at = $9 LIMIT $10`
		described := must(c.Prepare(ctx, "", sql))(t)
		require.Equal(t, []uint32{1016, 16, 20, 1700, 701, 25, 17, 1082, 1184, 20}, described.ParamOIDs)
		var exact pgtype.Numeric
		require.NoError(t, exact.Scan("1234567890123456789012345678.0123456789"))
		want := []any{
			int64(1), true, int64(1<<63 - 1), exact, 0.1, `Žofie 🍰 'a' "b" \`, []byte{0, 255, '\\'},
			time.Date(2026, 3, 31, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 31, 9, 30, 0, 123456000, time.UTC),
		}
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
			args := append(append([]any{mode, []int64{1, 2}}, want[1:]...), 1)
			rows := must(c.Query(ctx, sql, args...))(t)
			got := must(pgx.CollectExactlyOneRow(rows, pgx.CollectableRow.Values))(t)
			got[8] = got[8].(time.Time).UTC()
			require.Equal(t, want, got, mode)
		}
	})
}

func TestANumericHasTheBytesThatPostgreSQLSends(t *testing.T) {
	t.Parallel()
	vintage, postgres := newDoor(t, enginetest.Pairing{}, nil).connect("member"), connect(t, enginetest.PostgresURL(t))
	numbers := rapid.SliceOfN(rapid.StringMatching(`-?(0|[1-9][0-9]{0,19}|10000)(\.(0{1,9}|0{0,5}[0-9]{1,12}))?`), 300, 300).Example(1)
	sql := "SELECT '" + strings.Join(numbers, "'::numeric, '") + "'::numeric"
	read := func(c client) [][][]byte {
		result := c.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, []int16{1}).Read()
		return must(result.Rows, result.Err)(t)
	}
	require.Equal(t, read(postgres), read(vintage))
}

func TestCopyWritesWhatPostgreSQLDoes(t *testing.T) {
	t.Parallel()
	d, postgres := newDoor(t, enginetest.Pairing{}, nil), connect(t, enginetest.PostgresURL(t))
	loadBoth(d, postgres)
	postgres.gives("SET TIME ZONE 'UTC'")
	const query = `COPY (SELECT *, '' AS "a,b", E'x\t"y"\n;' AS odd FROM s ORDER BY id) TO STDOUT `
	vintage := d.connect("member")
	for _, sql := range []string{
		query, query + "(FORMAT binary)", query + "CSV HEADER", query + "(DELIMITER ';', NULL 'none', HEADER)",
		query + `(FORMAT csv, QUOTE '''', ESCAPE '\', FORCE_QUOTE (id))`, "COPY k (tag, id) TO STDOUT (FORMAT csv, FORCE_QUOTE *)",
		"COPY (SELECT * FROM k WHERE false) TO STDOUT BINARY",
	} {
		var got, want bytes.Buffer
		require.Equal(t, must(postgres.PgConn().CopyTo(t.Context(), &want, sql))(t), must(vintage.PgConn().CopyTo(t.Context(), &got, sql))(t))
		require.Equal(t, want.String(), got.String(), sql)
	}
}

// exchange sends messages and a Sync. It returns the rows, tags and SQLSTATEs of the reply, and "more" for a suspended portal.
func (c client) exchange(messages ...pgproto3.FrontendMessage) (reply []string) {
	frontend := c.PgConn().Frontend()
	for _, m := range append(messages, &pgproto3.Sync{}) {
		frontend.Send(m)
	}
	require.NoError(c.t, frontend.Flush())
	for {
		switch m := must(frontend.Receive())(c.t).(type) {
		case *pgproto3.DataRow:
			reply = append(reply, string(m.Values[0]))
		case *pgproto3.CommandComplete:
			reply = append(reply, string(m.CommandTag))
		case *pgproto3.ErrorResponse:
			reply = append(reply, m.Code)
		case *pgproto3.PortalSuspended:
			reply = append(reply, "more")
		case *pgproto3.ReadyForQuery:
			return reply
		}
	}
}

func TestAPortalIsFetchedInPartsFromOneVersion(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, nil)
	d.LoadText("t", "n integer", "1", "2", "3")
	c := d.connect("member")
	parse, bind := &pgproto3.Parse{Query: "SELECT n FROM t ORDER BY n"}, &pgproto3.Bind{DestinationPortal: "p"}
	two := &pgproto3.Execute{Portal: "p", MaxRows: 2}
	require.Equal(t, []string{"1", "2", "more"}, c.exchange(parse, bind, two))
	require.Equal(t, []string{"34000"}, c.exchange(two, parse, bind, two), "Sync ended the portal, and an error skips the rest")
	c.gives("BEGIN")
	require.Equal(t, []string{"1", "2", "more"}, c.exchange(parse, bind, two))
	d.LoadText("t", "n integer", "7")
	c.gives("SELECT n FROM t", "7")
	require.Equal(t, []string{"3", "SELECT 1", "SELECT 0"}, c.exchange(two, two))

	c.gives("DECLARE c CURSOR WITH HOLD FOR SELECT * FROM generate_series(1, 5); COMMIT; MOVE 1 FROM c; FETCH 2 FROM c", "2", "3")
	c.fails("FETCH BACKWARD 1 FROM c", "0A000")
	c.gives("FETCH ALL FROM c", "4", "5")
	c.fails("CLOSE c; FETCH c", "34000")
}

func TestAStatementIsDescribedWithoutRunningAndKeepsItsTypes(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, nil)
	d.LoadText("t", "n integer", "7")
	c, ctx := d.connect("member"), t.Context()
	must(c.Prepare(ctx, "", "SELECT n / 0 FROM t"))(t)
	_, err := c.Prepare(ctx, "", "SELECT n, count(*) FROM t")
	requireCode(t, "42803", err)

	var half float64
	ask := func() error { return c.QueryRow(ctx, "SELECT n / $1 FROM t", 2).Scan(&half) }
	require.NoError(t, ask())
	require.Equal(t, 3.0, half)
	d.LoadText("t", "n decimal(38,1)", "7.0")
	requireCode(t, "0A000", ask())
	require.NoError(t, ask(), "pgx has prepared it again")
	require.Equal(t, 3.5, half)
}

func TestATypeDoesNotDependOnAParametersValue(t *testing.T) {
	t.Parallel()
	c := newDoor(t, enginetest.Pairing{}, nil).connect("member")
	const sql = `SELECT 6 / ($1::numeric / 2), 6 / round($1::numeric / 2, 1), 6 / $2::float8::numeric, 6 / (2e9 / $3::numeric),
		substring('abc' FROM $4), to_date($5, $6), $7::time, $2::float8 * 2`
	noon := pgtype.Time{Microseconds: 12 * 3600e6, Valid: true}
	rows := must(c.Query(t.Context(), sql, 4, 2.0, 1e9, "b.", "2024/02", "YYYY/MM", noon))(t)
	got := must(pgx.CollectExactlyOneRow(rows, pgx.CollectableRow.Values))(t)
	for _, quotient := range got[:4] {
		require.IsType(t, pgtype.Numeric{}, quotient)
		require.Equal(t, "3.0000000000000000", must(quotient.(pgtype.Numeric).Value())(t))
	}
	require.Equal(t, []any{"bc", time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC), noon, 4.0}, got[4:])
}

func TestEveryWriteIsRefusedAsReadOnly(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, nil)
	d.LoadText("t", "n integer", "1")
	c := d.connect("admin")
	for _, sql := range []string{
		"INSERT INTO t VALUES (2)", "UPDATE t SET n = 2", "DELETE FROM t", "TRUNCATE t", "DROP TABLE t",
		"CREATE TEMP TABLE u (n int DEFAULT 1)",
		"CREATE VIEW v AS SELECT 1", "SELECT * INTO u FROM t", "SELECT * FROM t FOR UPDATE", "WITH w AS (DELETE FROM t RETURNING n) SELECT 1",
		"COPY t FROM STDIN", "COPY (DELETE FROM t RETURNING n) TO STDOUT", "GRANT ALL ON t TO member", "BEGIN READ WRITE; DELETE FROM t",
	} {
		c.fails(sql, "25006")
	}
	c.gives("ROLLBACK; SELECT n FROM t", "1")
	for sql, code := range map[string]string{
		"COPY t TO 'out.csv'": "42501", "SELECT * FROM read_csv('in.csv')": "42883", `SELECT * FROM "in.csv"`: "22000",
		"SELECT * FROM _vintage.t": "42P01", "SELECT * FROM duckdb_tables()": "42883", "SELECT * FROM t, pg_class": "0A000",
		"EXPLAIN SELECT 1": "0A000", "SELECT * FROM t TABLESAMPLE SYSTEM (1)": "0A000", "SELECT $1": "42P02", "SELECT '\xff'": "22021",
		"SELECT 1" + strings.Repeat(" + 1", 20_000): "54000", "SELECT " + strings.Repeat("NOT ", 20_000) + "true": "54000",
		"SELECT n" + strings.Repeat(" / n", 100) + " FROM t": "54000",
	} {
		c.fails(sql, code)
	}
	c.gives("SELECT count(*) FROM t WHERE n IN (-1"+strings.Repeat(", -1::int", 3000)+", 1)", "1")
}

func TestNamesAreFoundInAnyScriptAndAtAnyLength(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		d, long := newDoor(t, p, nil), strings.Repeat("a", 63)
		d.LoadText("Tržby", long+" integer; "+long+"b integer; Výše integer; select string", "1|2|3|x")
		d.connect("member").gives(`SELECT `+long+`, "`+long+`b", výše, "Výše", public.tržby."select" FROM "default".public.tržby`, "1|2|3|3|x")
	})
}

func TestSettingsFollowTransactions(t *testing.T) {
	t.Parallel()
	d := newDoor(t, enginetest.Pairing{}, nil)
	c := connect(t, d.url("member", "default")+"?options=-c%20TimeZone%3DAsia/Tokyo&application_name=app")
	c.gives("SELECT TIMESTAMPTZ '2026-01-01 00:00Z', current_setting('application_name'), current_user", "2026-01-01 09:00:00+09|app|member")
	c.gives("BEGIN; SET LOCAL TIME ZONE 'UTC'; SET application_name = 'kept'; SAVEPOINT s; SET application_name = 'undone'")
	c.fails("SELECT missing", "42703")
	require.EqualValues(t, 'E', c.PgConn().TxStatus())
	c.fails("SELECT 1", "25P02")
	c.gives("ROLLBACK TO s; SHOW timezone", "UTC")
	c.gives("COMMIT; SHOW TIME ZONE", "Asia/Tokyo")
	require.Equal(t, "kept", c.PgConn().ParameterStatus("application_name"))
	c.gives("SELECT set_config('application_name', 'called', false); SHOW application_name", "called")
	c.gives("SET TIME ZONE -5.5; SHOW timezone", "<-05:30>+05:30")
	c.gives("DISCARD ALL; SHOW application_name", "app")
	for sql, code := range map[string]string{
		"SET DateStyle = German": "22023", "SET client_encoding = LATIN1": "22023", "SET TIME ZONE 'Mars/Base'": "22023",
		"SET ROLE admin":                  "22023",
		"SET SESSION AUTHORIZATION admin": "42501", "SET nothing = 1": "42704", "SHOW nothing": "42704", "SAVEPOINT s": "25P01",
	} {
		c.fails(sql, code)
	}
	require.Equal(t, pgconn.CommandTag{}, must(c.Exec(t.Context(), "-- nothing"))(t))
}

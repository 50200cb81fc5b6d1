package pgwire_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

var sales = []string{
	"1|7|2.675|10.00|1.5|Ann|2026-03-29|2026-03-29T00:30:00Z|true",
	"2|-7|-0.005|5.35|-2.5|ann_b|2024-02-29|2026-10-25T00:30:00.25Z|false",
	"3|0|123456789012.345|0.00|0.5|Žofie 100%|1955-04-02|1969-12-31T23:59:59.999999Z|NULL",
	"4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL",
	`5|2|1.000|-99.99|2.675|a\b 'c'|2026-12-31|2026-10-25T01:30:00Z|true`,
}

// loadBoth gives a door and a real PostgreSQL the same tables.
func loadBoth(d *door, postgres client) {
	for _, table := range []struct {
		name, columns string
		rows          []string
	}{
		{"s", "id integer; n integer; rate decimal(38,3); price decimal(38,2); f float; " +
			"name string; day date; at timestamp; ok boolean", sales},
		{"k", "id integer; n integer; tag string", []string{"1|7|x", "1|NULL|y", "2|3|x", "9|2|NULL"}},
		{"odd", "f float", []string{"NaN", "1", "Infinity", "NULL", "-Infinity"}},
	} {
		d.LoadText(table.name, table.columns, table.rows...)
		types := strings.NewReplacer(";", ",", "integer", "bigint", "string", `text COLLATE "default"`, "timestamp", "timestamptz")
		postgres.gives("CREATE TABLE " + table.name + " (" + types.Replace(table.columns) + ")")
		lines := strings.NewReader(strings.ReplaceAll(strings.Join(table.rows, "\n"), `\`, `\\`))
		must(postgres.PgConn().CopyFrom(d.t.Context(), lines, "COPY "+table.name+" FROM STDIN (DELIMITER '|', NULL 'NULL')"))(d.t)
	}
}

// Each paragraph of testdata/meaning.sql must give the names, types and values that PostgreSQL gives, or its SQLSTATE.
// Only after "-- about" may a number differ past 15 digits, or a numeric be a float. ClickHouse must refuse what follows "-- duckdb".
func TestAQueryMeansWhatItDoesInPostgreSQL(t *testing.T) {
	t.Parallel()
	queries := strings.Split(string(must(os.ReadFile("testdata/meaning.sql"))(t)), "\n\n")
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		t.Parallel()
		d, postgres := newDoor(t, p, nil), connect(t, enginetest.PostgresURL(t))
		loadBoth(d, postgres)
		vintage := d.connect("member")
		postgres.gives("SET TIME ZONE 'UTC'; ALTER TABLE s ADD PRIMARY KEY (id)")
		for _, sql := range queries {
			got, want := ask(vintage, sql), ask(postgres, sql)
			if p.ClickHouse && strings.Contains(sql, "-- duckdb") {
				want = answer{code: "0A000"}
			}
			assert.Empty(t, got.differences(want, strings.Contains(sql, "-- about")), sql)
		}
		vintage.fails("SELECT round(12345678901234.56 / sqrt(avg(1)), 2) FROM s", "22003")
		for _, refused := range []string{
			"random() BETWEEN 0.1 AND 0.2 FROM s",
			"extract(day FROM avg(at - day)) FROM s", "day + INTERVAL 'P1M' FROM s",
		} {
			vintage.fails("SELECT "+refused, "0A000")
		}
		inFloats := "SELECT pg_typeof(sqrt(2.0)), pg_typeof(2.0 ^ 2), pg_typeof(ln(avg(id))::numeric), pg_typeof(stddev(n)) FROM s"
		vintage.gives(inFloats, strings.Repeat("|double precision", 4)[1:])
	})
}

type answer struct {
	*pgconn.Result
	code string
	err  error
}

func ask(c client, sql string) answer {
	results, err := c.PgConn().Exec(c.t.Context(), sql).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer{code: failure.Code, err: err}
	}
	require.NoError(c.t, err, sql)
	return answer{Result: results[0]}
}

var engineWords = regexp.MustCompile(`(?i)[a-z] error:|int\d\d|decimal|date32|#\d|<\w{5} `)

func (got answer) differences(want answer, about bool) (found []string) {
	switch {
	case got.code != want.code:
		return []string{fmt.Sprintf("the error %v, in place of %s %v", got.err, want.code, want.err)}
	case got.code != "" && engineWords.MatchString(got.err.Error()):
		return []string{fmt.Sprintf("the engine's words in %v, in place of %v", got.err, want.err)}
	case got.code != "" || len(got.Rows)+len(want.Rows) == 0:
		return nil
	case len(got.Rows) != len(want.Rows) || len(got.FieldDescriptions) != len(want.FieldDescriptions):
		return []string{fmt.Sprintf("%s in place of %s", got.Rows, want.Rows)}
	}
	// Integers are computed in 64 bits, and text has one type.
	family := map[uint32]uint32{pgtype.Int2OID: pgtype.Int8OID, pgtype.Int4OID: pgtype.Int8OID, pgtype.VarcharOID: pgtype.TextOID}
	for c, field := range want.FieldDescriptions {
		own := got.FieldDescriptions[c]
		if about && field.DataTypeOID == pgtype.NumericOID && own.DataTypeOID == pgtype.Float8OID {
			own.DataTypeOID = field.DataTypeOID
		}
		if own.Name != field.Name || own.DataTypeOID != field.DataTypeOID && family[field.DataTypeOID] != own.DataTypeOID {
			found = append(found, fmt.Sprintf("column %d is %s %d, not %s %d", c+1, own.Name, own.DataTypeOID, field.Name, field.DataTypeOID))
		}
		for r := range want.Rows {
			a, b := got.Rows[r][c], want.Rows[r][c]
			numeric := field.DataTypeOID == pgtype.NumericOID || about && field.DataTypeOID == pgtype.Float8OID
			same := slices.Equal(a, b) || numeric && sameNumber(string(a), string(b), about)
			if (a == nil) != (b == nil) || !same {
				found = append(found, fmt.Sprintf("column %d row %d is %q, not %q", c+1, r+1, a, b))
			}
		}
	}
	return found
}

func sameNumber(got, want string, about bool) bool {
	a, errA := decimal.NewFromString(got)
	b, errB := decimal.NewFromString(want)
	allowed := decimal.Max(b.Abs(), decimal.New(1, 0)).Shift(-14)
	return errA == nil && errB == nil && (a.Equal(b) || about && a.Sub(b).Abs().LessThan(allowed))
}

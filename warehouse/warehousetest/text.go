package warehousetest

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

const noonInNewYork = "2024-01-01T07:00:00-05:00"

func (s *suite) texts() {
	s.table("t", "price string; whole string; zoned string; n integer; a decimal(38,2); d date; ts timestamp",
		"9.6|10|"+noonInNewYork+"|10|1.00|2024-01-01|2024-01-01T12:00:00Z")
}

func stringConstants(s *suite) {
	s.texts()
	for columns, want := range map[string]string{
		"n = '10', d = '2024-01-01', ts >= '2024-01-01', a = '1.000', price = '9.6', price IN ('9.60')": "true|true|true|true|true|false",
		"a = '1.004', a >= '1.004', a IN ('1.004', '3'), a NOT IN ('1.004'), a IN ('0.5', '1')":         "false|false|false|true|true",
		"nullif(a, '1.004'), a BETWEEN '1.001' AND '2', n = '9.6'":                                      "1.00|false|false",
		"ts = '" + noonInNewYork + "', ts >= '2024-01-01T12:00:00-05:00'":                               "true|false",
		"ts IN ('" + noonInNewYork + "'), ts BETWEEN '2024-01-01T13:00:00+02:00' AND '2024-01-02'":      "true|true",
		"CAST(zoned AS TIMESTAMP), TIMESTAMP '" + noonInNewYork + "' = ts":                              "2024-01-01T12:00:00Z|true",
		"(zoned || '')::TIMESTAMP": "2024-01-01T12:00:00Z",
	} {
		s.expect("SELECT "+columns+" FROM t", want)
	}
	s.expect("SELECT CAST(zoned AS TIMESTAMP), ts = '"+noonInNewYork+"' FROM t GROUP BY CAST(zoned AS TIMESTAMP), ts = '"+noonInNewYork+"'",
		"2024-01-01T12:00:00Z|true")
	q := s.approve("SELECT ts = $1, ts IN ($1), a IN ($2), ts IN ($3) FROM t", noonInNewYork, "1.004", []string{noonInNewYork})
	assert.Equal(s, []string{"true|true|false|true"}, s.lines(q))
	s.fails("SELECT ts = '2024-01-01 12:00:00.0000001' FROM t", "finer than a microsecond")
	for _, condition := range []string{"n IN ('10.4')", "d = '2024-01-01 12:00:00'", "d >= '2024-01-01 12:00:00'"} {
		if sql := "SELECT " + condition + " FROM t"; s.wh.Dialect() == warehouse.DuckDB {
			s.expect(sql, "false")
		} else {
			s.fails(sql, "Cannot convert")
		}
	}
}

func textColumns(s *suite) {
	s.texts()
	s.expect("SELECT whole IN (2, 10), CAST(price AS DECIMAL(38,6)) = 10 FROM t", "true|false")
	for _, sql := range []string{
		"SELECT 1 FROM t WHERE price = 10", "SELECT price <> 0 FROM t", "SELECT CASE WHEN price = 0 THEN 1 END FROM t",
		"SELECT nullif(price, 0) FROM t", "SELECT 1 FROM t x JOIN t y ON x.price = y.n", "SELECT trim(price) = n FROM t",
		"SELECT 1 FROM (SELECT price AS n FROM t) WHERE n = 10", "SELECT 1 FROM t JOIN (SELECT n AS price FROM t) u USING (price)",
		"SELECT zoned = ts FROM t", "SELECT zoned = d FROM t",
	} {
		s.fails(sql, s.pick("CAST(x AS", "String"))
	}
	_, err := s.wh.QueryAll(s.Context(), s.approve("SELECT 1 FROM t WHERE price = ?", 10))
	require.ErrorIs(s, err, warehouse.ErrInvalid)
	for _, column := range []string{
		"price IN (2, 10)", "price NOT IN (10)", "CASE price WHEN 10 THEN 1 END", "n IN (SELECT price FROM t)", "ts IN (SELECT zoned FROM t)",
	} {
		s.fails("SELECT "+column+" FROM t", "cast")
	}
	s.expect("SELECT price IN (SELECT price FROM t), n + 0 NOT IN (1, 2), CASE whole WHEN 10 THEN 1 END FROM t", "true|true|1")
	s.expect("SELECT count(*) FROM t x JOIN t y ON x.n = y.n AND y.whole IN (10) WHERE (x.n, x.price) IN (SELECT n, price FROM t)", "1")
	if s.wh.Dialect() == warehouse.ClickHouse {
		return
	}
	for _, column := range []string{
		"CASE price WHEN 10 THEN 1 WHEN 1.5 THEN 2 END", "price::VARCHAR = 10", "(price) || '1' = 10",
	} {
		s.fails("SELECT "+column+" FROM t", `the text "9.6`)
	}
	s.expect("SELECT whole = 10, nullif(whole, 0), price = a, CAST(price AS INTEGER), TRY_CAST(price AS TIMESTAMP) FROM t",
		"true|10|false|10|NULL")
	s.expect("SELECT whole = 10, count(*) FROM t GROUP BY whole = 10", "true|1")
	s.expect("SELECT count(*) FROM t x JOIN t y ON x.whole = y.n", "1")
	s.expect("SELECT min(zoned::TIMESTAMP) = min(t.zoned::TIMESTAMP), min(zoned)::TIMESTAMP FROM t", "true|2024-01-01T12:00:00Z")
	schema, err := s.wh.Describe(s.Context(), s.approve("SELECT whole = 10 FROM t"))
	require.NoError(s, err)
	assert.Equal(s, []string{"(whole = 10)"}, schema.Names())
}

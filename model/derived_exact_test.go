package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

func TestADerivedTableIsRightOrFails(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.LoadText("t", "n integer; a decimal(38,2); b decimal(38,2)", "9000000000000000000|2.00|3.00", "9000000000000000000|NULL|NULL")
		total := model.Derived{Name: "total", SQL: "SELECT sum(n) AS total FROM t"}
		s.save(total)
		assert.Regexp(t, "overflow|out of range", s.failed(total))

		s.made(model.Derived{Name: "share", SQL: "SELECT a / b AS share FROM t WHERE a > 0"})
		assert.Equal(t, []string{"0.6666666666666666"}, s.QueryText("SELECT share FROM share"))
	})
}

func TestADerivedTableKeepsANameThatHadItsTable(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.LoadText("t", "id integer; x integer", "1|2")
		const from = " FROM t a JOIN t b ON a.id = b.id JOIN t c ON c.id = a.id"
		assert.Equal(t, []string{"id", "x"}, s.save(model.Derived{Name: "fresh", SQL: "SELECT a.id, b.x" + from}).Table.Columns.Names())
		if enginetest.Parts(s.Catalog).Meta.Warehouse.Dialect() != warehouse.ClickHouse {
			return
		}
		// The alias is the heading that ClickHouse itself gives.
		s.made(model.Derived{Name: "old", SQL: `SELECT a.id AS "a.id", b.x` + from, Key: []string{"a_id"}})
		s.made(model.Derived{Name: "old", SQL: "SELECT a.id, b.x + 1 AS x" + from, Key: []string{"a_id"}})
		assert.Equal(t, []string{"1|3"}, s.QueryText("SELECT a_id, x FROM old"))
	})
}

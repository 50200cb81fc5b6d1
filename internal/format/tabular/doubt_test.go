package tabular_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func TestNumberingIsNotMergedAsDecimals(t *testing.T) {
	var long strings.Builder
	for i := range 600 {
		fmt.Fprintf(&long, "%d.1|", 10+i)
	}
	for _, c := range []struct{ name, was, cells, of string }{
		{"clause", "", "1.1|1.10", "string"},
		{"clause", "", "1.1|1.11", "string"},
		{"version", "", "2|2.0", "string"},
		{"version", "decimal(38,1)", "2|2.5", "decimal(38,1)"},
		{"python", "", "3.9|3.10|3.11", "string"},
		{"icd9", "", "250.0|250.00|250.01", "string"},
		{"v", "", long.String() + "1.1|1.10", "string"},
		{"v", "decimal(38,1)", "1.1|1.10", "string"},
		{"v", "decimal(38,2)", "1.1|1.10", "decimal(38,2)"},
		{"v", "", "1.1|2.25|3.50", "decimal(38,2)"},
		{"v", "", "1.5|1.50|2.05", "decimal(38,2)"},
		{"v", "", "1.5|1.50|-2", "decimal(38,2)"},
		{"unit_price", "", "1.5|1.50", "decimal(38,2)"},
	} {
		var previous warehouse.Schema
		if c.was != "" {
			previous = warehouse.Schema{{Name: c.name, Type: typeNamed(t, c.was)}}
		}
		got, err := read(t, "", c.name+"\n"+lines(c.cells), options{}, previous)
		require.NoError(t, err)
		require.Equal(t, c.name+" "+c.of, got.columns, c.cells)
		if c.of == "string" {
			got.is(t, result{got.columns, lines(c.cells), "look like clauses or versions"})
		}
	}
}

func TestADoubtIsRefusedWithAnOptionThatSettlesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)))
		for _, c := range []struct {
			content, message string
			opts             options
			rows             string
		}{
			{"id,rooms\n1,\"2,3\"\n2,4\n", "(--type rooms=string)", options{Types: types(t, "rooms", "string")}, "1,\"2,3\"\n2,4\n"},
			{"id\tv\n1\t2,3\n2\t4\n", `line 2 has "2,3", which could be a list`, options{DecimalMark: ","}, "1,2.3\n2,4.0\n"},
			{"v\n\"101,102\"\n103\n", "a list or have thousands separators", options{Types: types(t, "v", "integer")}, "101102\n103\n"},
			{`[{"v":"10,11"}]`, "could be a list", options{DecimalMark: ","}, "10.11\n"},
			{"v\n€1.200\n", "set decimal_mark", options{DecimalMark: ","}, "1200\n"},
			{"born\n6/17/47\n3/25/82\n1/2/05\n", `line 2 has "6/17/47", which could be in 1947 or 2047: set century_start (--century-start)`,
				options{CenturyStart: 1947}, "1947-06-17\n1982-03-25\n2005-01-02\n"},
			{"due\n1-Mar-27\n1-Mar-28\n", "line 3", options{CenturyStart: 2000}, "2027-03-01\n2028-03-01\n"},
			{"v\n26/03/24\n26/03/25\n", "its day or its year first", options{DateOrder: "ymd"}, "2026-03-24\n2026-03-25\n"},
			{"order_date,salary\n46085,46085\n", "set types (--type order_date=date), or --type order_date=integer",
				options{Types: types(t, "order_date", "date")}, "2026-03-04,46085\n"},
			{"ean\n4.00638E+12\n4006381333931\n", "a long code without its last digits",
				options{Types: types(t, "ean", "integer")}, "4006380000000\n4006381333931\n"},
		} {
			_, err := read(t, "", c.content, options{}, nil)
			require.ErrorIs(t, err, warehouse.ErrInvalid, c.content)
			require.ErrorContains(t, err, c.message)
			require.Equal(t, c.rows, mustRead(t, "", c.content, c.opts).rows)
		}
	})
}

func TestEvidenceSettlesADoubt(t *testing.T) {
	for content, rows := range map[string]string{
		"id;v\n1;2,3\n2;4\n":           "1,2.3\n2,4.0\n",
		"id,price\n1,\"2,3\"\n2,4\n":   "1,2.3\n2,4.0\n",
		"a,b\n\"2,3\",\"1,05\"\n":      "2.3,1.05\n",
		"id\tv\n1\t$1,200\n":           "1,1200\n",
		"gdp\n2.14332E+13\n47271463\n": "21433200000000\n47271463\n",
		"candidate,due\n46085,46085\n": "46085,46085\n",
	} {
		require.Equal(t, rows, mustRead(t, "", content, options{}).rows)
	}
	previous := warehouse.Schema{{Name: "v", Type: typeNamed(t, "decimal(9,1)")}, {Name: "day", Type: typeNamed(t, "date")}}
	got, err := read(t, "", "v,day\n\"2,3\",46085\n", options{}, previous)
	require.NoError(t, err)
	require.Equal(t, "2.3,2026-03-04\n", got.rows)
}

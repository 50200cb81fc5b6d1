package tabular_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMoneyAndPercentages(t *testing.T) {
	for _, c := range []struct{ cells, of, want, guess string }{
		{"$1,200.50|$9.00", "decimal(38,2)", "1200.50|9.00", "read amounts in $"},
		{"-$5|$-5|($5)|$ (5)|$5-|+$5|6| $-  ", "integer", "-5|-5|-5|-5|-5|5|6|0", "read amounts in $"},
		{"($5)|($6)", "integer", "-5|-6", "as negative"},
		{"£.99|-£1", "decimal(38,2)", "0.99|-1.00", "in £"},
		{"1.200,50 €|-9,5\u00a0€|(3 €)|EUR 4", "decimal(38,2)", "1200.50|-9.50|-3.00|4.00", "in EUR"},
		{"￥１，２００|¥300", "integer", "1200|300", "in ¥"},
		{"1,200円|－３００円", "integer", "1200|-300", "in 円"},
		{"R$ 1.200,00|-R$ 5,00", "decimal(38,2)", "1200.00|-5.00", "in R$"},
		{"Rs.500|Rs. 1,20,000", "integer", "500|120000", "in Rs."},
		{"CHF 1'200|5 CHF", "integer", "1200|5", "in CHF"},
		{"PHP 12.50|PHP 3.00", "decimal(38,2)", "12.50|3.00", "in PHP"},
		{"12%|7.5%", "decimal(38,3)", "0.120|0.075", "percentages as fractions"},
		{"-0,5 %|1 200 %|+3％|(2%)|0", "decimal(38,3)", "-0.005|12.000|0.030|-0.020|0.000", "percentages"},
		{"$5|€6", "string", "", `one unit or currency: line 2 has "$5", and line 3 has "€6"`},
		{"$5|12%", "string", "", "one unit or currency"},
		{"7|12%", "string", "", `line 3 has "12%", and line 2 has "7"`},
		{"TOP 10|TOP 40", "string", "", "look like codes"},
		{"CAD101|CAD-102", "string", "", "look like codes"},
		{"ABC 5|$5$|--$5|$1e3|%5", "string", "", ""},
	} {
		t.Run(c.cells, func(t *testing.T) {
			mustRead(t, "", column(c.cells), options{}).is(t, result{"v " + c.of, lines(cmp.Or(c.want, c.cells)), c.guess})
		})
	}
}

func TestAGivenTypeReadsOneUnit(t *testing.T) {
	given := options{Types: types(t, "v", "decimal(9,3)")}
	require.Equal(t, "0.120\n0.075\n", mustRead(t, "", column("12%|7.5%"), given).rows)
	require.Equal(t, "10.000\n", mustRead(t, "", column("TOP 10"), given).rows)
	for _, cells := range []string{"$5|€6", "12%|7"} {
		_, err := read(t, "", column(cells), given, nil)
		require.ErrorContains(t, err, "line 3: column v: ")
		require.ErrorContains(t, err, "is in another unit than the column, where line 2 has")
	}
}

package tabular_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

var typeNames = strings.NewReplacer(" string", "", " integer", "#", " decimal(38,1)", "#")

func TestHeadings(t *testing.T) {
	for _, c := range []struct {
		text string
		opts options
		// columns have # after each that is numbers.
		columns string
		rows    int
	}{
		{"Shop,Sales,,Costs, / ,Q1,Q2,Q1,Q2 / a,1,2,3,4", options{}, "shop, sales_q1#, sales_q2#, costs_q1#, costs_q2#", 1},
		{",2025,,2026, / Shop,Q1,Q2,Q1,Q2 / a,1,2,3,4", options{}, "shop, _2025_q1#, _2025_q2#, _2026_q1#, _2026_q2#", 1},
		{"Shop,Sales,,Costs, / ,2025,2026,2025,2026 / a,1,2,3,4", options{}, "shop, sales_2025#, sales_2026#, costs_2025#, costs_2026#", 1},
		{"Shop,Sales,Sales / Shop,Q1,Q2 / a,1,2", options{}, "shop, sales_q1#, sales_q2#", 1},
		{"Shop,Sales,,, / ,Q1,Q2,Q3,Q4 / a,1,2,3,4", options{}, "shop, sales_q1#, sales_q2#, sales_q3#, sales_q4#", 1},
		{"A report,, / ,, / Shop,Sales, / ,Q1,Q2 / a,1,2", options{}, "shop, sales_q1#, sales_q2#", 1},
		{"Shop,A,,,B / ,x,,y,x / ,lo,hi,lo,lo / a,1,2,3,4", options{}, "shop, a_x_lo#, a_x_hi#, a_y_lo#, b_x_lo#", 1},
		{"Details,Values, / shop,n,m / a,1,2", options{}, "shop, n#, m#", 1},
		{"Shop,Sales, / ,Q1,Q2 / ,EUR,EUR / a,1,2", options{}, "shop, sales_q1#, sales_q2#", 1},
		{"Shop,Mass,Price / ,kg,(EUR) / a,1.5,2 / b,n/a,3", options{Nulls: []string{"n/a"}}, "shop, mass#, price#", 2},
		{"time,speed / s,m/s / 1,2", options{}, "time#, speed#", 1},
		{"time,temp,temp / s,°C,°F / 1,2,3", options{}, "time_s#, temp__c#, temp__f#", 1},
		{"shop,n / ,- / a,1", options{}, "shop, n#", 1},
		{"shop,n / ----,--- / a,1", options{}, "shop, n#", 1},
		{"Shop,Mass / ,kg / a,1", options{HeaderRows: 2}, "shop, mass_kg#", 1},
		{"Shop,Mass / ,kg / a,1", options{HeaderRows: 1}, "shop, mass", 2},
		{"Shop,Mass / , / a,1", options{HeaderRows: 2}, "shop, mass#", 1},
		{"Who,,What, / a,b,c,d / x,y,1,2", options{HeaderRows: 2}, "who_a, who_b, what_c#, what_d#", 1},
		{"Title /  / Name,,Place, / First,Last,City,Land / w,x,y,z", options{HeaderRows: 2}, "name_first, name_last, place_city, place_land", 1},
		{"x,y / a,b / c,d / e,f", options{HeaderRow: 2, HeaderRows: 2}, "a_c, b_d", 1},

		{"country,score / NA,NA / DE,4", options{}, "country, score", 2},
		{"name,a,b / Ada,refused,refused / Bo,1,2", options{}, "name, a, b", 2},
		{"currency,rate / USD,- / GBP,2", options{}, "currency, rate", 2},
		{"k,n / ,N/A / a,2", options{}, "k, n", 2},
		{"name,size / Ada,M / Bo,42", options{}, "name, size", 2},
		{"state,a,b / AL,(D),(D) / AK,1,2", options{}, "state, a, b", 2},
		{"name,n / North, / a,1", options{}, "name, n#", 2},
		{"name,n, / Ada,1,x / Bo,2,y", options{}, "name, n#, column_3", 2},
		{"shop,2026-01-01,2026-02-01 / a,1,2", options{}, "shop, _2026_01_01#, _2026_02_01#", 1},
		{"Sales /  / shop,2026-01-01,2026-02-01 / a,1,2", options{}, "shop, _2026_01_01#, _2026_02_01#", 1},
		{"shop,202601,202602 / a,1,2", options{}, "shop, _202601#, _202602#", 1},
		{"shop,1,2,3 / a,10,20,30", options{}, "shop, _1#, _2#, _3#", 1},
		{",5,7 / a,1,2", options{}, "column_1, _5#, _7#", 1},
		{"age,5,7 / 30,1,2", options{}, "age#, _5#, _7#", 1},
		{"nan,inf / 1,2", options{}, "nan#, inf#", 1},
		{"shop,5,7 / a,1,2", options{HeaderRow: 1}, "shop, _5#, _7#", 1},
		{"Name;Price, net / x;1,5", options{}, "name, price__net#", 1},
	} {
		t.Run(c.text, func(t *testing.T) {
			got := mustRead(t, "", fileOf(c.text), c.opts)
			require.Equal(t, c.columns, typeNames.Replace(got.columns))
			require.Equal(t, c.rows, strings.Count(got.rows, "\n"))
		})
	}
}

func TestAnUnclearHeadingIsRefused(t *testing.T) {
	const rows, row = "set header_rows (--header-rows) to 2 to join it", "set header_row (--header-row) to 1 if it is the header, or to -1"
	for text, message := range map[string]string{
		"1,a / 2,b":                     row,
		"Ada,1,2,3 / Bo,4,5,6":          row,
		"Ada,1990 / Bo,1985":            row,
		"2026-01-01,5 / 2026-01-02,n/a": row,
		"id,q1,q2 / Response,Your age,Your height / r1,30,180": rows,
		"field,length / ,furlongs / a,1":                       rows,
		",2025,2026 / Shop,Sales,Sales / a,1,2":                rows,
		"Shop,Sales,Costs / ,2025,2025 / a,1,2":                rows,
		"item,mass / name,kg / a,1":                            rows,
		"Name,,Place, / First,Last,City,Land / w,x,y,z":        rows,
		"Name,,Age / First,Last, / Ada,Lee,3":                  rows,
		"a,b;c / 1,2;3":                                        "both ',' and ';' split the rows evenly: set delimiter",
	} {
		_, err := read(t, "", fileOf(text), options{}, nil)
		require.ErrorIs(t, err, warehouse.ErrInvalid, text)
		require.ErrorContains(t, err, message, text)
	}
}

func TestOptionsMadeForAnotherLayoutAreNoticed(t *testing.T) {
	for _, c := range []struct {
		before, text string
		opts         options
		misfit       string
	}{
		{"k,n_kg", "k,n / a,1 / b,2", options{HeaderRows: 2}, "header_rows (--header-rows) takes line 2"},
		{"k,n", "k,n / ,kg / b,2", options{HeaderRows: 2}, ""},
		{"title", "Title / k,n / b,2", options{HeaderRow: 2}, ""},
		{"k,n", "k,n / a,x / b,y", options{HeaderRow: 2}, "header_row (--header-row) picks line 2"},
		{"k,n", "x;y / a;1", options{Delimiter: ";"}, ""},
		{"k,n", "k,n / a,1 / b,2", options{FooterRows: 1}, "footer_rows (--footer-rows) leaves out line 3"},
		{"k,n", "k,n / a,1 / b,2 / Count,2 / Checked by,Ada", options{FooterRows: 2}, ""},
		{"k,n", "k,n / a,1 / b,2 / TRAILER,2", options{FooterRows: 1}, ""},
	} {
		var previous warehouse.Schema
		for name := range strings.SplitSeq(c.before, ",") {
			previous = append(previous, warehouse.Column{Name: name, Type: typeNamed(t, "string")})
		}
		table, err := open(t, "", fileOf(c.text)).Table(t.Context(), c.opts, previous)
		require.NoError(t, err)
		require.Equal(t, c.misfit == "", table.Misfit() == "", "%s: %s", c.text, table.Misfit())
		require.Contains(t, table.Misfit(), c.misfit)
	}
}

package model_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// propColumns are those of every generated table. Values have | between them.
var propColumns = []struct{ name, typ, ordinary, extreme string }{
	{"k", "integer", "0|1|2|3", "-1"},
	{"i", "integer", "0|1|-1|2|7|-25|12|1000", "9223372036854775807|-9223372036854775808|4294967296|9007199254740993|-3037000500"},
	{"d", "decimal(38,2)", "0|1|2.50|-2.50|0.99|-0.01|1234.55", "92233720368547758.08|-123456789012345678901234.56"},
	{"w", "decimal(38,6)", "0|1|0.000001|-0.5|3.141593", "99999999999999999999999999999999.999999|-50000000000000000000000000000000|9007199254.740993"},
	{"f", "float", "0|1|0.5|-2.5|0.1|3|1234.5678", "NaN|-0|Infinity|-Infinity|1e308|5e-324|9223372036854775808|0.49999999999999994|1e22"},
	{"s", "string", "|a|b|ab|A| a b |é|12|-3.50|true|2020-02-29|a,b,c|%|a_", "日本語|😀a|Straße|ΟΔΟΣ|İı|ﬁn|e\u0301|a\\|\\%|it's|a\nb|a\x00b|9223372036854775808|1e5|2021-02-29|1969-12-31 23:59:59.5|2020-01-01T00:00:00+05:30"},
	{"b", "boolean", "true|false", "true|false"},
	{"day", "date", "2020-02-29|2021-01-03|2024-12-31|1999-03-31|1970-01-01", "1900-01-01|1969-12-31|2261-12-31|2299-12-31|2149-06-07|2106-02-08"},
	{"at", "timestamp", "2020-02-29|2024-03-31 01:00|2024-10-27 00:59:59.999999|2001-09-09 01:46:40.25", "1900-01-01|1969-12-31 23:59:59.999999|1950-08-31 12:30:00.5|2261-12-31 23:59:59.999999|2106-02-07 06:28:16"},
}

// propGrammar gives the forms of each symbol. <x> is the symbol being expanded, and <y> is any type,
// the same throughout the form. A form that starts with ! can fail on some row.
var propGrammar = map[string]string{
	"any": "CASE WHEN <bool> THEN <x> ELSE <x> END;CASE WHEN <bool> THEN <x> WHEN <bool> THEN NULL END;CASE <y> WHEN <y> THEN <x> ELSE <x> END;" +
		"coalesce(<x>, <x>);nullif(<x>, <x>);greatest(<x>, <x>);least(<x>, NULL, <x>)",
	"int": "!<int> + <int>;!<int> - <int>;!<int> * <int>;<int> % <int>;!- <int>;!abs(<int>);sign(<number>);!round(<int>, -1);trunc(<int>, -2);" +
		"length(<text>);strpos(<text>, <text>);date_part('<part>', <time>);date_diff('<unit>', <time>, <time>);<date> - <date>;<bool>::integer;" +
		"!round(<number>)::integer;try_cast(<number> AS integer);try_cast(<text> AS integer)",
	"decimal": "!<decimal> + <exact>;!<exact> - <decimal>;!<decimal> * <exact>;!<decimal> % <exact>;- <decimal>;abs(<decimal>);floor(<decimal>);ceil(<decimal>);" +
		"round(<decimal>, 1);!round(<decimal>, -1);trunc(<decimal>, 1);!<exact>::decimal(38,4);!round(<float>, 2)::decimal(38,2);" +
		"!try_cast(<number> AS decimal(38,1));!try_cast(<text> AS decimal(38,2))",
	"float": "<number> / <number>;<float> + <number>;<number> - <float>;<float> * <number>;- <float>;abs(<float>);round(<float>);round(<float>, 2);trunc(<float>, -1);" +
		"floor(<float>);ceil(<float>);sqrt(<number>);ln(<number>);log10(<number>);exp(<number>);power(<number>, <number>);<exact>::float;try_cast(<text> AS float)",
	"text": "<text> || <text>;concat(<text>, <exact>, <bool>);concat_ws('·', <text>, <time>);lower(<text>);upper(<text>);trim(<text>);ltrim(<text>);rtrim(<text>);" +
		"left(<text>, <int>);right(<text>, <int>);substring(<text>, <int>);substring(<text>, <int>, <int>);replace(<text>, <text>, <text>);split_part(<text>, ',', <int>);" +
		`lpad(<text>, 4, 'é-');rpad(<text>, 2, ' ');regexp_extract(<text>, '(\d+)|[^a]', 0);regexp_replace(<text>, '(\pL)\b|^.', '[\1]');` +
		"<exact>::string;<time>::string;format_date(<time>, '%G-%V %a %j %b %y %H:%M:%S.%f')",
	"bool": "<y> = <y>;<y> <> <y>;<y> < <y>;<y> >= <y>;<number> <= <number>;<number> > <number>;<time> < <time>;<y> IS NULL;<y> IS DISTINCT FROM <y>;<bool> IS TRUE;" +
		"<y> IN (<y>, <y>);<int> NOT IN (1, 2, NULL);<text> IN ('a', 'é', '');<y> BETWEEN <y> AND <y>;<bool> AND <bool>;<bool> OR <bool>;NOT <bool>;" +
		"<text> LIKE <text>;<text> ILIKE <text>;<text> LIKE '%!_' ESCAPE '!';contains(<text>, <text>);starts_with(<text>, <text>);ends_with(<text>, <text>);" +
		"regexp_matches(<text>, '^[a-z]+$|[^ -~]');<int>::boolean;try_cast(<text> AS boolean)",
	"date": "!<date> + <int>;!<date> - <int>;!date_add('<days>', <int>, <date>);date_trunc('<days>', <date>);<stamp>::date;!try_cast(<text> AS date);" +
		"!make_date(2000 + <int>, 2, 28 + <int> % 2)",
	"stamp": "!date_add('<unit>', <int>, <stamp>);date_trunc('<unit>', <stamp>);<date>::timestamp;!to_timezone(<stamp>, '<zone>');!try_cast(<text> AS timestamp)",
}

// propLeaves gives each type's columns, and its constants.
var propLeaves = map[string][2]string{
	"int":     {"i;i;k", "0;1;-1;2;3;10;9223372036854775807"},
	"decimal": {"d;d;w", "0.0;1.5;-0.25;100.000"},
	"float":   {"f", "0e0;1e0;-2.5e0;'NaN'::float"},
	"text":    {"s", `'';'a';'é';'%';'_%';'\';'12'`},
	"bool":    {"b", "true;false"},
	"date":    {"day", "DATE '2020-02-29';DATE '1969-12-31'"},
	"stamp":   {"at", "TIMESTAMP '2020-02-29 00:00';TIMESTAMP '1969-12-31 23:59:59.5'"},
}

var propChoices = map[string]string{
	"type":   "int;decimal;float;text;bool;date;stamp",
	"number": "int;decimal;float",
	"exact":  "int;decimal",
	"time":   "date;stamp",
	"days":   "year;quarter;month;week;day",
	"unit":   "year;quarter;month;week;day;hour;minute;second",
	"part":   "year;quarter;month;week;day;hour;minute;second;isoyear;isodow;doy",
	"zone":   "Europe/Paris;America/New_York;Asia/Kolkata;Australia/Lord_Howe;UTC",
}

type propGenerator struct {
	*rand.Rand
	aliases []string
	// safe leaves out all that can fail.
	safe bool
	// parts are the expressions made so far, among which a disagreement's cause is looked for.
	parts []string
}

func (g *propGenerator) pick(list, separator string) string {
	options := strings.Split(list, separator)
	return options[g.IntN(len(options))]
}

// rows makes a table in which about one value in so many is extreme.
func (g *propGenerator) rows(t *testing.T, count, extremeOneIn int) (warehouse.Schema, []warehouse.Row) {
	t.Helper()
	var schema warehouse.Schema
	rows := make([]warehouse.Row, count)
	for _, c := range propColumns {
		typ, err := warehouse.ParseType(c.typ)
		require.NoError(t, err)
		schema = append(schema, warehouse.Column{Name: c.name, Type: typ})
		for r := range rows {
			var v warehouse.Value
			if values := c.ordinary; g.IntN(6) > 0 {
				if g.IntN(extremeOneIn) == 0 {
					values = c.extreme
				}
				v, err = warehouse.Parse(typ, g.pick(values, "|"))
				require.NoError(t, err)
			}
			rows[r] = append(rows[r], v)
		}
	}
	return schema, rows
}

var propSymbol = regexp.MustCompile(`<[a-z]+>`)

func (g *propGenerator) expression(symbol string, depth int) string {
	if choices, ok := propChoices[symbol]; ok {
		if symbol = g.pick(choices, ";"); propGrammar[symbol] == "" {
			return symbol
		}
	}
	if depth == 0 {
		return g.column(symbol)
	}
	form := "!"
	for first := true; first || g.safe && form[0] == '!'; first = false {
		if form = g.pick(propGrammar[symbol], ";"); g.IntN(5) == 0 {
			form = g.pick(propGrammar["any"], ";")
		}
	}
	form = strings.NewReplacer("<x>", "<"+symbol+">", "<y>", "<"+g.pick(propChoices["type"], ";")+">").Replace(strings.TrimPrefix(form, "!"))
	// The first operand reads a column. What has only constants is the table tests' to cover.
	operands := 0
	text := "(" + propSymbol.ReplaceAllStringFunc(form, func(inner string) string {
		inner = strings.Trim(inner, "<>")
		if leaves, ok := propLeaves[inner]; ok {
			if operands++; operands > 1 && g.IntN(4) == 0 {
				return "(" + g.pick(leaves[1], ";") + ")"
			}
		}
		return g.expression(inner, g.IntN(depth))
	}) + ")"
	g.parts = append(g.parts, text)
	return text
}

func (g *propGenerator) column(symbol string) string {
	name := g.pick(propLeaves[symbol][0], ";")
	if g.safe && name == "w" {
		name = "d" // Comparing w with a decimal of a greater scale can overflow.
	}
	return g.aliases[g.IntN(len(g.aliases))] + "." + name
}

// aggregate sums only magnitudes where the order of addition could decide the answer: floats that
// cancel, and decimals whose running total overflows.
func (g *propGenerator) aggregate() string {
	form := g.pick("count(*);count(<type>);count(DISTINCT <type>);min(<type>);max(<type>);sum(<int>);avg(<int>);sum(abs(<number>));avg(abs(<number>));"+
		"sum(<int>) / count(*);max(<int>) - min(<int>);median(<int> % 100);stddev(<int> % 100)", ";")
	return propSymbol.ReplaceAllStringFunc(form, func(inner string) string { return g.expression(strings.Trim(inner, "<>"), g.IntN(3)) })
}

// model joins up to three of the tables. An engine may test a filter before or after a join has
// dropped a row, so with joins the conditions are those that cannot fail.
func (g *propGenerator) model(name string, tables []string) model.Model {
	m := model.Model{Name: name}
	g.aliases = nil
	for i := range 1 + g.IntN(3) {
		source := model.Source{Alias: fmt.Sprint("t", i), Table: tables[g.IntN(len(tables))]}
		g.aliases, g.safe = append(g.aliases, source.Alias), i > 0
		if i > 0 {
			source.Parent, source.Join = g.aliases[g.IntN(i)], model.Join(g.pick("inner;left;right;full", ";"))
			source.Condition = strings.NewReplacer("A.", source.Alias+".", "B.", source.Parent+".").Replace(g.pick(
				"A.k = B.k;A.k = B.k;A.k + 1 = B.k;A.s = B.s;A.f = B.f;A.d = B.k;A.b = B.b AND A.day = B.day;A.at::date = B.day;lower(A.s) = lower(B.s);"+
					"A.k IS NOT DISTINCT FROM B.k;A.k = B.k AND A.at < B.at;(A.k = B.k OR A.s = B.s);A.k < B.k;A.b", ";"))
			if g.IntN(3) == 0 {
				source.Condition += " AND " + g.expression("bool", g.IntN(3))
			}
		}
		m.Sources = append(m.Sources, source)
	}
	for range g.IntN(5) / 2 * g.IntN(2) {
		m.Filters = append(m.Filters, g.expression("bool", g.IntN(3)))
	}
	g.safe = false
	add := func(text string) {
		m.Columns = append(m.Columns, model.Column{Name: fmt.Sprint("c", len(m.Columns)), Expr: text})
	}
	for range g.IntN(3) {
		add(g.expression("type", g.IntN(3)))
	}
	if g.IntN(8) == 0 {
		add(g.pick("1;'a';NULL::date;true", ";"))
	}
	for grouped, n := g.IntN(2) == 0, 1+g.IntN(2); n > 0; n-- {
		if grouped {
			add(g.aggregate())
		} else {
			add(g.expression("type", g.IntN(2)))
		}
	}
	return m
}

package expr_test

import (
	"strings"
	"testing"
)

const (
	most     = "{9223372036854775807}"
	least    = "{-9223372036854775808}"
	nan      = "{'NaN'::float}"
	infinity = "{'Infinity'::float}"
	noInt    = "{NULL::integer}"
	noFloat  = "{NULL::float}"
	noText   = "{NULL::string}"
	noBool   = "{NULL::boolean}"
	overflow = "!overflow|out of range|failed to cast|can.t be cast"
	unfit    = "!does not fit"
)

var (
	nines   = strings.Repeat("9", 38)
	largest = "{" + nines + "}"
)

func TestArithmeticIsExactOrFails(t *testing.T) {
	answers(t, []answer{
		{"{1} + {2} * {3} - -{4}", "11"},
		{"{0.1} + {0.2}", "0.3"},
		{"{0.99} * {3}", "2.97"},
		{"{1.50} * {-0.5}", "-0.750"},
		{"{1.5} - {2}", "-0.5"},
		{most + " + " + least, "-1"},
		{most + " + {1}", overflow},
		{least + " - {1}", overflow},
		{"{4294967296} * {4294967296}", overflow},
		{"{4294967296} * {4294967296} - {1} > 0", overflow},
		{"-" + least, overflow},
		{"abs(" + least + ")", overflow},
		{"abs({-1.50}) + abs({-2})", "3.50"},
		{most + " + {1.0}", "9223372036854775808.0"},
		{largest + " + {1}", overflow},
		{largest + " + " + largest, overflow},
		{"-" + largest + " - " + largest, overflow},
		{largest + " * {-1}", "-" + nines},
		{largest + " * {5}", overflow},
		{"{18446744073709551616} * {18446744073709551616}", overflow},
		{largest + " + {0.1}", unfit},
		{most + " + " + noInt, "NULL"},
		{noInt + " - " + least, "NULL"},
		{"{1e308} * {10}", "Infinity"},
		{infinity + " - " + infinity, "NaN"},
	})
}

func TestDivision(t *testing.T) {
	answers(t, []answer{
		{"{7} / {2}", "3.5"},
		{"{2.00} / {3.00}", "0.6666666666666666"},
		{"{1} / {0}", "NULL"},
		{"{1e0} / {-0e0}", "NULL"},
		{"{1} / " + nan, "NaN"},
		{"{-7} % {2}", "-1"},
		{"mod({7}, {-2})", "1"},
		{"{-7.5} % {2}", "-1.5"},
		{"{7} % {0}", "NULL"},
		{"{7.5} % {0.0}", "NULL"},
		{"{7} % " + noInt, "NULL"},
		{least + " % {-1}", "0"},
	})
}

func TestRoundingSendsHalvesAwayFromZero(t *testing.T) {
	answers(t, []answer{
		{"round({2.5})", "3"},
		{"round({-2.5})", "-3"},
		{"round({2.5e0})", "3"},
		{"round({-0.5e0})", "-1"},
		{"round({0.49999999999999994e0})", "0"},
		{"round({-0.2e0})", "0"},
		{"round({4503599627370497e0})", "4503599627370497"},
		{"round({1.125e0}, 2)", "1.13"},
		{"round({1e308}, 2)", "1e+308"},
		{"round({1250e0}, -2)", "1300"},
		{"round(" + nan + ", 1)", "NaN"},
		{"round({1.005}, 2)", "1.01"},
		{"round({1.5}, 3)", "1.5"},
		{"round({-25}, -1)", "-30"},
		{"round({149.9}, -2)", "100"},
		{"round(" + most + ", -1)", overflow},
		{"round(" + largest + ", -1)", overflow},
		{"round({0." + nines + "})", "1"},
		{"floor({-0." + nines + "})", "-1"},
		{"trunc({-1.99}, 1)", "-1.9"},
		{"trunc({-29}, -1)", "-20"},
		{"trunc({-1.99e0})", "-1"},
		{"floor({-2.5}) || ' ' || ceil({-2.5}) || ' ' || ceil({7})", "-3 -2 7"},
		{"floor({-2.5e0}) + ceil({0.1e0})", "-2"},
	})
}

func TestMathematics(t *testing.T) {
	answers(t, []answer{
		{"sign({-0.01}) || sign({0}) || sign({3e0})", "-101"},
		{"sign(" + nan + ")", "NULL"},
		{"sqrt({2.25})", "1.5"},
		{"sqrt({-1})", "NULL"},
		{"sqrt(" + nan + ")", "NaN"},
		{"ln({0})", "NULL"},
		{"ln({1}) + log10({1000}) + exp({0})", "4"},
		{"exp({1000})", "Infinity"},
		{"power({2}, {10})", "1024"},
		{"power({0.99}, {9e18})", "0"},
		{"power({-2.5}, {9e18})", "Infinity"},
		{"round(power({5e-324}, {-0.01}), 6)", "1710.260059"},
		{"power({0}, {-1}) = power({0}, {0}) * " + infinity, "true"},
		{"power({9e16}, {9e15})", "Infinity"},
		{"power({-10}, {999})", "-Infinity"},
		{"power({-1}, {0.5})", "NaN"},
	})
}

func TestNaNEqualsItselfAndIsGreatest(t *testing.T) {
	answers(t, []answer{
		{nan + " = " + nan, "true"},
		{nan + " = " + infinity + " - " + infinity, "true"},
		{nan + " <> " + nan, "false"},
		{nan + " <> {1e0}", "true"},
		{nan + " > " + infinity, "true"},
		{nan + " > 1", "true"},
		{nan + " < 1", "false"},
		{"NOT (" + nan + " < 1)", "true"},
		{nan + " >= " + nan, "true"},
		{nan + " > " + nan, "false"},
		{nan + " >= " + noFloat, "NULL"},
		{noFloat + " < " + nan, "NULL"},
		{nan + " IN (1, 'NaN'::float)", "true"},
		{nan + " IS DISTINCT FROM " + nan, "false"},
		{"{0e0} = {-0e0}", "true"},
		{"{-0e0} IN (0, 1)", "true"},
		{"{-0e0} < {0e0}", "false"},
		{"nullif(" + nan + ", " + nan + ")", "NULL"},
		{"greatest({1e0}, " + nan + ", " + noFloat + ")", "NaN"},
		{"least(" + nan + ", {1e0})", "1"},
		{"least({-0e0}, {0e0})", "0"},
		{"least(" + noFloat + ", " + noFloat + ")", "NULL"},
	})
}

func TestCastsAmongNumbersLoseNothing(t *testing.T) {
	answers(t, []answer{
		{"{2.00}::integer", "2"},
		{"{2.50}::integer", unfit},
		{"{9223372036854775808}::integer", unfit},
		{"{1.250}::decimal(38,2)", "1.25"},
		{"{1.255}::decimal(38,2)", unfit},
		{"{1}::decimal(38,38)", unfit},
		{most + "::decimal(38,19)", "9223372036854775807.0000000000000000000"},
		{"{2e0}::integer", "2"},
		{"{2.5e0}::integer", unfit},
		{"{9223372036854775808e0}::integer", unfit},
		{"{-9223372036854775808e0}::integer", "-9223372036854775808"},
		{nan + "::integer", unfit},
		{infinity + "::decimal(38,0)", unfit},
		{"{0.1e0}::decimal(38,30)", "0.100000000000000000000000000000"},
		{"{1e-7}::decimal(38,7)", "0.0000001"},
		{"{1e-7}::decimal(38,2)", unfit},
		{"{1e22}::decimal(38,2)", "10000000000000000000000.00"},
		{"({1} / {3})::decimal(38,2)", unfit},
		{"round({1} / {3}, 2)::decimal(38,2)", "0.33"},
		{"{0.1}::float", "0.1"},
		{"{1234567890.12345678901234567890}::float", "1234567890.1234567"},
		{"{9007199254740993}::float", "9007199254740992"},
		{"{true}::integer + {false}::integer", "1"},
		{"{-2}::boolean", "true"},
		{"try_cast({2.50} AS integer)", "NULL"},
		{"try_cast({2.5e0} AS decimal(38,1))", "2.5"},
		{noFloat + "::integer", "NULL"},
	})
}

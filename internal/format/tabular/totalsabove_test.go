package tabular_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const twoGroups = "~North total,30 / a,10 / b,20 / ~South total,70 / c,30 / d,40"

func TestTotalsAboveTheirRowsAreLeftOut(t *testing.T) {
	for _, text := range []string{
		"k,n / " + twoGroups,
		"k,n / " + twoGroups + " / ~Grand total,100",
		"k,n / " + twoGroups + " / ~Total,100 / ~Average,25 / ~ / ~Source: the till",
		"k,n / ~Total,100 / " + twoGroups,
		"k,n / Other,5 / " + twoGroups,
		"k,n / " + twoGroups + " / Other,5",
		"k,n / " + twoGroups + " / ~West total,5 / e,5",
		"k,n / " + twoGroups + " / ~West total,70 / e,30 / f,40",
		"k,n / " + twoGroups + " / ~West total,37 / e,10 / Total Care,7 / f,20",
		"k,n / " + twoGroups + " / ~West total,17 / e,10 / Total Care,7",
		"k,n / ~小計,30 / a,10 / b,20 / ~小計,3 / c,1 / d,2",
		"k,n / ~Total,9 / ~East total,6 / ~Subtotal,3 / a,1 / b,2 / ~Subtotal,3 / c,1 / d,2 / ~West total,3 / ~Subtotal,3 / e,1 / f,2",
		"g,k,n / ~N total,,30 / N,a,10 / N,b,20 / ~S total,,3 / S,a,1 / S,b,2",
		"g,k,n / ~N,Total,30 / N,a,10 / N,b,20 / ~S,Total,3 / S,a,1 / S,b,2 / ~Total,,33",
		"k,n / ~Grand total,199 / ~North total,191 / a,50 / b,60 / c,81 / ~South total,8 / d,2 / e,6",
		"k,n / ~Total,1234 / a,1000 / b,234 / c,0",
		"k,n / ~Total,1234 / a,1000 / b,234 / ~Total,1234",
	} {
		t.Run(text, func(t *testing.T) { requireLeftOut(t, text, "total") })
	}
	group := func(name string) string { return strings.Repeat(" / "+name+",x,7", 151) }
	requireLeftOut(t, "g,k,n / z,x,1 / ~a,a total,1057"+group("a")+" / ~b,b total,1057"+group("b"), "2 rows of totals")
}

func TestLabelledRowsThatAddUpNothingBelowStay(t *testing.T) {
	for _, text := range []string{
		"k,n / Total Care,12 / a,10 / b,20 / Total Wine,45 / c,30 / d,40",
		"k,n / a,3 / Total Care,4.99 / b,4.99",
		"k,n / Total Care,4.99 / a,4.99 / Total Wine,6.5 / b,2 / c,3",
		"k,n / Eni,5 / Total,30 / Shell,10 / BP,20",
		"k,n / Total Care,0 / a,0 / b,0",
		"k,land,n / Total Care,FR,30 / a,UK,10 / b,NL,20 / Total Wine,US,70 / c,UK,30 / d,NL,40",
	} {
		require.Equal(t, mustRead(t, "", fileOf(text), everyRow).rows, mustRead(t, "", fileOf(text), options{}).rows)
	}
}

func TestDoubtfulTotalsAboveTheirRowsAreRefused(t *testing.T) {
	for _, text := range []string{
		"g,k,n / N,Total,30 / N,a,10 / N,b,20 / S,Total,3 / S,a,1 / S,b,2",
		"k,n / North total,30 / a,10 / b,20 / South total,75 / c,30 / d,40",
		"k,n / North total,35 / a,10 / b,20 / South total,70 / c,30 / d,40",
		"k,n / North total,30 / a,30 / South total,70 / c,70",
		"k,n / Subtotal,304 / a,100 / b,200 / Subtotal,708 / c,300 / d,400",
	} {
		_, err := read(t, "", fileOf(text), options{}, nil)
		require.ErrorContains(t, err, "of the rows below: set footer_rows (--footer-rows) to -1 to keep it", text)
		require.Equal(t, strings.Count(text, " / "), strings.Count(mustRead(t, "", fileOf(text), options{FooterRows: -1}).rows, "\n"))
	}
	with, without := withAndWithout("k,n / ~North total,30 / a,10 / b,20 / ~South total,70 / c,30 / d,40 / ~Grand total,101")
	require.Equal(t, mustRead(t, "", without, everyRow).rows, mustRead(t, "", with, options{FooterRows: 1}).rows)
}

func TestAPivotTableNeverCountsARowTwice(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		groups := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(1, 30), 1, 4), 2, 12).Draw(rt, "groups")
		text, whole := "", 0
		for i, numbers := range groups {
			rows, sum := "", 0
			for _, n := range numbers {
				rows, sum = rows+fmt.Sprintf(" / r%d,%d", sum, n), sum+n
			}
			text, whole = text+fmt.Sprintf(" / ~G%d total,%d", i, sum)+rows, whole+sum
		}
		grand := fmt.Sprintf(" / ~Grand total,%d", whole)
		with, without := withAndWithout("k,n" + rapid.SampledFrom([]string{text, grand + text, text + grand}).Draw(rt, "rows"))
		got, err := read(t, "", with, options{}, nil)
		if err != nil {
			require.ErrorContains(rt, err, "footer_rows")
			return
		}
		require.Equal(rt, mustRead(t, "", without, everyRow).rows, got.rows)
	})
}

func TestTotalsThatNoWordMarksAreRefused(t *testing.T) {
	const north, south = "North,30 / a,10 / b,20", "South,70 / c,30 / d,40"
	short, long := strings.Repeat(" / a,7 / b,5", 3), strings.Repeat(" / a,7 / b,5", 80)
	for _, text := range []string{
		"k,n / " + north + " / " + south,
		"k,n / " + north + " / " + south + " / West,5 / e,5 / f,0",
		"k,n / " + north + " / " + south + " / Grand total,100",
		"k,n / World,100 / " + north + " / " + south,
		"k,n / East,30 / " + north + " / West,70 / " + south,
		"k,n / a,10 / b,10 / North,20 / e,5 / West,5 / c,30 / d,40 / South,70 / World,95",
		"g,k,n / North,,30 / ,a,10 / ,b,20 / South,,70 / ,c,30 / ,d,40",
		"k;id;n / North;1;1,5 / a;2;2,5 / b;3;-1,0 / South;4;10,5 / c;5;10,25 / d;6;0,25",
		"k,n / World,1557 / a,1200 / b,310 / c,47",
		"k,n / World,960" + long,
		"k,n" + strings.Repeat(" / North,960"+long, 2),
		"k,n" + strings.Repeat(long+" / North,960", 2),
		"k,n" + strings.Repeat(" / North,36"+short, 30),
		"k,n" + strings.Repeat(short+" / North,36", 30),
	} {
		_, err := read(t, "", fileOf(text), options{}, nil)
		require.ErrorContains(t, err, "footer_rows (--footer-rows) to -1 to keep", text)
		require.Equal(t, strings.Count(text, " / "), strings.Count(mustRead(t, "", fileOf(text), options{FooterRows: -1}).rows, "\n"))
	}
	_, err := read(t, "", fileOf("k,n / "+north+" / "+south+" / Grand total,100"), options{FooterRows: 1}, nil)
	require.ErrorContains(t, err, `line 2: the row with "North" adds up a group of rows`)
}

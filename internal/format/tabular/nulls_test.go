package tabular_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func TestATextIsNullInOneColumnOrInAll(t *testing.T) {
	const content = "Country,Test score\nNA,NA\na=b,<=5\nDE,4\n"
	want := result{"country string, test_score integer", "NA,\n,\nDE,4\n", ""}
	opts := options{Nulls: []string{"Test score=NA", "<=5", "*=a=b"}}
	mustRead(t, "", content, opts).is(t, want)
	mustRead(t, "", content, options{Nulls: []string{"test_score = NA", "test_score=<=5", "a=b"}}).is(t, want)
	mustRead(t, "", `[{"Country":"NA","Test score":"NA"},{"Test score":"<=5"},{"Test score":4,"Country":"DE"}]`, opts).is(t, want)

	table, err := open(t, "", content).Table(t.Context(), options{}, nil)
	require.NoError(t, err)
	var parquet strings.Builder
	require.NoError(t, tabular.WriteParquet(t.Context(), &parquet, table.Rows()))
	require.Equal(t, want.rows, mustRead(t, "", parquet.String(), options{Nulls: []string{"test_score=NA", "<=5", "*=a=b"}}).rows)

	require.NoError(t, tabular.CheckColumns(opts, table.Schema))
	require.ErrorContains(t, tabular.CheckColumns(options{Nulls: []string{"scor=NA"}}, table.Schema), `nulls: the file has no column "scor"`)
}

func TestGivenNullsReplaceOnlyThoseOfTheirColumn(t *testing.T) {
	earlier := options{Nulls: []string{"-", "a=x", "b=x"}}
	require.Equal(t, []string{"-", "b=x", "a=y"}, tabular.Overlay(options{Nulls: []string{"a=y"}}, earlier).Nulls)
	require.Equal(t, []string{"a=x", "b=x", "?"}, tabular.Overlay(options{Nulls: []string{"?"}}, earlier).Nulls)
	require.Empty(t, tabular.Overlay(options{Nulls: []string{}}, earlier).Nulls)
}

func TestMarkersAreNamedWithTheirOptions(t *testing.T) {
	for cells, guess := range map[string]string{
		strings.Repeat("N/A|", 300) + "-|n. d.|4": `it has "N/A", "-", "n. d." among its numbers; to read each as NULL, ` +
			`set nulls and types (--null v=N/A --null v=- --null 'v=n. d.' --type v=integer)`,
		"$1.50|$2|ask":            `(--null v=ask --type 'v=decimal(38,2)')`,
		"?|#DIV/0!|2026-03-04":    `among its dates; to read each as NULL, set nulls and types (--null 'v=?' --null 'v=#DIV/0!' --type v=date)`,
		"small|medium|large|42":   "",
		"N/A|unknown|N/A|007|012": "",
	} {
		for _, previous := range []warehouse.Schema{nil, {{Name: "v", Type: typeNamed(t, "string")}}} {
			got, err := read(t, "", "v\n"+lines(cells), options{}, previous)
			require.NoError(t, err)
			got.is(t, result{"v string", lines(cells), guess})
		}
	}
}

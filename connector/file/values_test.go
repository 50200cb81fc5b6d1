package file_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func TestValuesArriveAsTheyWereMeant(t *testing.T) {
	year := time.Now().Year() - 90
	content := "id,price,share,Country,Test score,clause,rooms,born,note\n" +
		fmt.Sprintf(`1,"$1,200.50",12%%,NA,NA,1.1,"2,3",6/17/%02d,=1+1`, year%100) + "\n" +
		"２,($9.00),7.5%,DE,4,1.10,4,3/25/82,'=2\n"
	want := "id,price,share,country,test_score,clause,rooms,born,note\n" +
		fmt.Sprintf(`1,1200.50,0.120,NA,,1.1,"2,3",%d-06-17,=1+1`, year) + "\n" +
		"2,-9.00,0.075,DE,4,1.10,4,1982-03-25,'=2\n"
	each(t, func(t *testing.T, i importer) {
		_, err := i.try("t", content, file.Options{})
		require.ErrorContains(t, err, "--type rooms=string")
		require.ErrorContains(t, err, "--century-start")
		read := warehouse.FileOptions{CenturyStart: year, Types: map[string]warehouse.Type{"rooms": {Kind: warehouse.String}}}
		run := i.ok("t", content, file.Options{Read: read})
		require.Contains(t, strings.Join(run.Warnings, "\n"), "(--null test_score=NA --type test_score=integer)")

		_, err = i.try("t", content, file.Options{Read: warehouse.FileOptions{Nulls: []string{"score=NA"}}})
		require.ErrorContains(t, err, `the file has no column "score"`)
		read = warehouse.FileOptions{Nulls: []string{"Test score=NA"}, Types: map[string]warehouse.Type{"test_score": {Kind: warehouse.Integer}}}
		i.ok("t", content, file.Options{Read: read})
		require.Equal(t, want, i.csv("SELECT * FROM t ORDER BY id"))
		revision, err := i.Revision(t.Context(), i.Admin, ref("t"), 0)
		require.NoError(t, err)
		require.Contains(t, string(revision.Body), `"nulls":["test_score=NA"]`)

		for _, output := range []tabular.Output{tabular.ExcelCSV, tabular.XLSX} {
			require.False(t, i.ok("t", i.output(output, "SELECT * FROM t"), file.Options{}).Changed, output)
		}
	})
}

func TestANullForAColumnAppliesToTheSheetsThatHaveIt(t *testing.T) {
	each(t, func(t *testing.T, i importer) {
		content := zipped(t, "a.csv", "country,score\nNA,NA\nDE,4\n", "b.csv", "country,n\nNA,1\n")
		_, err := i.try("z", content, file.Options{Read: warehouse.FileOptions{Nulls: []string{"scor=NA"}}})
		require.ErrorContains(t, err, `the file has no column "scor"`)
		i.ok("z", content, file.Options{Read: warehouse.FileOptions{Nulls: []string{"score=NA"}}})
		require.Equal(t, "country,score\nDE,4\nNA,\n", i.csv("SELECT * FROM z_a ORDER BY country"))
		require.Equal(t, "country,n\nNA,1\n", i.csv("SELECT * FROM z_b"))
	})
}

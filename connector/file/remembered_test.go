package file_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/warehouse"
)

func TestALaterFileMustAgreeWithWhatIsRemembered(t *testing.T) {
	type read = warehouse.FileOptions
	comma := read{DecimalMark: ","}
	each(t, func(t *testing.T, i importer) {
		// The first file is imported with the options. Without them, the same is taken, and the other is refused.
		for table, c := range map[string]struct {
			opts                        read
			first, same, other, message string
		}{
			"download": {comma, "k;v/a;1,234", "k;v/a;2,345", "k,v/a,1.234", `decimal_mark (--decimal-mark) is ","`},
			"commas":   {comma, "k;v/a;1,5", "k;v/a;1.234", "k,v/a,1.234/b,2.500", "seems to have the other mark"},
			"grouped":  {comma, "k,v/a,1.234", "k,v/a,2.345", "k,v/a,1.5", "no number with that mark"},
			"dates":    {read{DateOrder: "dmy"}, "k,d/a,03-04-2026", "k,d/a,05-04-2026", "k,d,e/a,03-04-2026,12-25-2026", "seems to be mdy"},
			"days":     {read{DateOrder: "dmy"}, "k,d/a,03-04-2026", "k,d/a,25-04-2026", "k,d/a,04-25-2026", "which is mdy"},
			"totals": {
				read{FooterRows: -1}, "k,v/a,1/b,2/Total Gym,3", "k,v/a,2/b,2/Total Gym,4", "k,v/a,12/b,34/Grand Total,46",
				`keeps line 4 ("Grand Total")`,
			},
			"units":    {read{}, "k,v/,kg/a,1", "k,v/a,2", "k,v/,g/a,1000", `column v: is in "g", and was in "kg"`},
			"currency": {read{}, "k,v/a,$5", "k,v/a,6", "k,v/a,¥500", `column v: is in "¥", and was in "$"`},
			"percent":  {read{}, "k,v/a,7.5%", "k,v/a,0.125", "k,v/a,7.5", "column v: has plain numbers, and had percentages"},
			"small":    {read{}, "k,v/a,0.5%", "k,v/a,0", "k,v/a,0.5", "column v: has plain numbers, and had percentages"},
			"plain":    {read{}, "k,v/a,7.25", "k,v/a,8", "k,v/a,7.25%", "column v: has percentages (7% is stored as 0.07), and had plain"},
			"whole":    {read{}, "k,v/a,7.50", "k,v/a,8", "k,v/a,7%", "column v: has percentages (7% is stored as 0.07), and had plain"},
			"row":      {read{}, "k,v/,USD/a,1", "k,v/,USD/a,$2", "k,v/a,€2", `is in "EUR"`},
			"below":    {read{}, "k,v/a,$1", "k,v/a,2", "k,v/,EUR/a,2", `is in "EUR", and was in "$"`},
			"heading":  {read{}, "k,v ($)/a,1", "k,v ($)/a,$2", "k,v ($)/a,€2", `is in "EUR", and was in "$"`},
			"points":   {read{}, "k,d/a,12.25.2026", "k,d/a,01.01.2026", "k,d/a,03.04.2026", "had its months first in an earlier file"},
			"groups": {
				read{}, "Details,Sales,/k,Q1,Q2/a,1,2", "k,Q1,Q2/a,3,4", "Details,Costs,/k,Q1,Q2/a,1,2", `column q1: is under "costs"`,
			},
		} {
			lines := strings.NewReplacer("/", "\n").Replace
			i.ok(table, lines(c.first), file.Options{Read: c.opts})
			i.ok(table, lines(c.same), file.Options{})
			before := i.csv("SELECT * FROM " + table + " ORDER BY k")
			_, err := i.try(table, lines(c.other), file.Options{})
			require.ErrorContains(t, err, c.message, table)
			require.Equal(t, before, i.csv("SELECT * FROM "+table+" ORDER BY k"))
			i.ok(table, lines(c.other), file.Options{Forget: true})
		}
		require.Equal(t, "v\n3.734\n", i.csv("SELECT sum(v) AS v FROM commas"))
		require.Equal(t, "v\n46\n", i.csv("SELECT sum(v) AS v FROM totals"))
	})
}

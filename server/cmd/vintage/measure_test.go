package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const invoiceMeasures = `
models:
  - name: sales
    published: true
    sources:
      - {alias: l, table: invoiceline}
      - {alias: i, table: invoice, parent: l, join: inner, condition: i.invoiceid = l.invoiceid}
    columns: [{name: track, expr: trackid}, {name: country, expr: billingcountry}, {name: total}]
    measures: [{name: invoiced, expr: total, aggregate: sum}]
datasets: [{name: music, members: [sales]}]
`

func TestChinooksInvoicesAreCountedOnce(t *testing.T) {
	onEachPairing(t, func(t *testing.T, s *shell) {
		for _, table := range []string{"Invoice", "InvoiceLine"} {
			s.ok("import", table, enginetest.Shared(t, "data/chinook/"+table+".csv"))
		}
		s.ok("apply", s.file("sales.yaml", invoiceMeasures+"rollups: [{name: wrong, model: sales, measures: [{name: total, aggregate: sum}]}]"))
		require.Contains(t, s.refused("build"), "because of the inner join of invoice as i to invoiceline as l")
		require.Equal(t, "invoiced\n2328.60\n", s.ok("measure", "sales", "invoiced", "--format", "csv"))
		require.Regexp(t, `total +decimal\(38,2\) +repeats`, s.ok("table", "show", "sales"))

		s.ok("release", "music", "--label", "r1")
		s.ok("table", "trash", "wrong")
		s.ok("apply", s.file("sales.yaml", strings.Replace(invoiceMeasures, "aggregate: sum", "aggregate: max", 1)+
			"rollups: [{name: by_country, model: sales, dimensions: [{name: country}], measures: [{name: invoiced}]}]"))
		s.ok("build")
		asked := s.run("measure", "sales", "invoiced", "--by", "country", "--order", "invoiced desc", "--limit", "1", "--format", "csv")
		require.Equal(t, outcome{0, "country,invoiced\nCzech Republic,25.86\n", "answered from the rollup by_country\n"}, asked)
		require.Equal(t, "invoiced\n2328.60\n", s.ok("measure", "sales", "invoiced", "--release", "music@r1", "--format", "csv"))
		require.Contains(t, s.ok("diff", "music", "r1"), "measure invoiced changed")

		s.ok("release", "music", "--label", "r2")
		s.ok("apply", s.file("sales.yaml", strings.Replace(invoiceMeasures, "aggregate: sum", "aggregate: max, description: The largest.", 1)))
		s.ok("release", "music", "--label", "r3")
	})
}

// yamlBlocks joins the definitions that a page of the manual shows.
func yamlBlocks(t *testing.T, page string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join("../../../docs", page))
	require.NoError(t, err)
	for _, rest := range strings.Split(string(text), "```yaml\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		blocks = append(blocks, block)
	}
	return blocks
}

func TestTheManualSetsActualsBesideTargets(t *testing.T) {
	onEachPairing(t, func(t *testing.T, s *shell) {
		s.ok("import", "orders", s.file("orders.csv", "id,day,town,delivery\n1,2026-01-05,Oslo,10\n2,2026-01-20,Bergen,5\n3,2026-02-01,Oslo,5\n"))
		s.ok("import", "lines", s.file("lines.csv", "id,order_id,product,price,quantity\n1,1,cake,4.50,2\n2,1,bun,1.00,3\n3,2,bun,1.00,8\n4,3,cake,4.50,4\n"))
		for _, block := range yamlBlocks(t, "measures.md") {
			s.ok("apply", s.file("block.yaml", block))
		}
		s.ok("import", "targets", s.file("targets.csv", "month,target\n2026-01-01,25\n2026-03-01,30\n"), "--group", "finance")
		s.ok("build")
		s.ok("release", "monthly_report", "--label", "q1")
		require.Equal(t, []string{"2026-01-01,20.00,25.00,-5.00", "2026-02-01,18.00,,", "2026-03-01,,30.00,-30.00"},
			s.csv("SELECT * FROM against_target ORDER BY month", "--release", "monthly_report@q1"))
	})
}

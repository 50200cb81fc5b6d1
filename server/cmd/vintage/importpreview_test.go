package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADryRunShowsAnImportAndStoresNothing(t *testing.T) {
	onEachPairing(t, func(t *testing.T, s *shell) {
		first := s.file("first.csv", "ID,Price,note\n2,1,b\n1,5,a\n3,7,c\n")
		require.Equal(t, "t  would be created, with 3 rows\n  key: id\n\n"+
			"id       price    note\ninteger  integer  string\n2        1        b\n1        5        a\n3        7        c\n",
			s.ok("import", "t", first, "--key", "ID", "--dry-run"))
		require.Contains(t, s.refused("table", "show", "t"), "no table")

		s.ok("import", "t", first, "--key", "id")
		next := s.file("next.csv", "id,price,town\n1,5.00,x\n2,1.25,y\n4,9,z\n")
		require.Contains(t, s.ok("import", "t", next, "--dry-run"), "t  would take in 3 rows: 1 added, 1 removed, 1 changed\n"+
			"  column price would change from integer to decimal(38,2)\n  column town would be added, as string\n  column note would be removed\n")
		require.Contains(t, s.refused("import", "t", s.file("twice.csv", "id\n1\n1\n"), "--dry-run"), "1 on 2 rows")

		s.ok("apply", s.file("defs.yaml", `
groups: [{name: ops}]
views: [{name: v, sources: [{table: t}], columns: [{name: note}]}]
managed: [{name: m, writers: [ops], columns: [{name: id, type: integer, key: true}, {name: n, type: integer}]}]`))
		require.Contains(t, s.refused("import", "t", next, "--dry-run"), "v uses the removed column note")
		s.ok("import", "t", next, "--dry-run", "--force")
		require.Equal(t, []string{"a", "b", "c"}, s.csv("SELECT note FROM v ORDER BY 1"))
		require.Len(t, s.csv("SELECT * FROM t"), 3)

		s.ok("import", "m", s.file("m.csv", "id,n\n1,1\n2,2\n"), "--group", "ops")
		require.Contains(t, s.ok("import", "m", s.file("m.csv", "n,id\n1,1\n9,2\n3,3\n"), "--group", "ops", "--dry-run"),
			"m  would take in 3 rows: 1 added, 0 removed, 1 changed\n  key: id\n"+
				"  1 unchanged, 0 in conflict\n  line 3 would change n from 2 to 9\n\nn        id\n")
		require.Equal(t, []string{"3"}, s.csv("SELECT sum(n) FROM m"))

		sheets := s.ok("import", "book", s.archive("a.csv", "n\n1\n", "b.csv", "n\n2\n"), "--dry-run")
		require.Regexp(t, `(?s)book_a  would be created.*book_b  would be created`, sheets)
		require.NotContains(t, s.ok("run", "list"), "book")
	})
}

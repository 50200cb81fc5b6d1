package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const depotDefinitions = `
groups: [{name: ops}]
managed:
  - name: Depot Hours
    writers: [ops]
    columns:
      - {name: depot, type: string, key: true}
      - {name: opens, type: integer, required: true}
models:
  - name: openings
    sources:
      - {alias: d, table: depots}
      - {alias: h, table: depot_hours, parent: d, join: left, condition: h.depot = d.depot}
    columns:
      - {name: town, expr: d.town}
      - {name: opens, expr: h.opens}
datasets:
  - {name: network, members: [depot_hours]}
`

func TestImportedRecordsAreJoinedAndReleased(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		s := newShell(t)
		if p.ClickHouse {
			s = newShell(t, "--catalog", enginetest.PostgresURL(t), "--warehouse", enginetest.ClickHouseURL(t))
		}
		s.ok("import", "depots", s.file("depots.csv", "depot,town\nn,North\ns,South\n"))
		s.ok("apply", s.file("depots.yaml", depotDefinitions))

		hours := s.file("hours.csv", "depot,opens\nn,6\n")
		require.Contains(t, s.ok("import", "depot_hours", hours, "--group", "ops"), "1 added, 0 updated, 0 unchanged")
		require.Contains(t, s.ok("import", "depot_hours", hours), "0 added, 0 updated, 1 unchanged")
		require.Contains(t, s.refused("import", "depot_hours", s.file("bad.csv", "depot,opens\nn,5\ns,dawn\n")), "line 3, column opens")
		s.ok("build")
		require.Equal(t, []string{"North,6", "South,"}, s.csv("SELECT * FROM openings ORDER BY town"))
		s.ok("release", "network", "--label", "first")

		s.ok("import", "depot_hours", s.file("later.csv", "depot,opens\nn,7\ns,8\n"))
		s.ok("build")
		require.Equal(t, []string{"North,7", "South,8"}, s.csv("SELECT * FROM openings ORDER BY town"))
		require.Equal(t, []string{"n,6"}, s.csv("SELECT * FROM depot_hours", "--release", "network@first"))

		require.Contains(t, s.ok("import", "depot_hours", hours, "--dry-run", "--conflicts", "skip"), "line 2 would change opens from 7 to 6")
		require.Regexp(t, `^record +depot +opens\n\w+ +s +8\n\w+ +n +7\n$`, s.ok("record", "list", "depot_hours", "--sort", "opens", "--descending"))
		found := strings.Fields(s.ok("record", "list", "depot_hours", "N", "--filter", "opens>=7", "--filter", "opens<9"))
		require.Len(t, found, 6)
		require.Contains(t, s.ok("record", "history", "depot_hours", found[3]), "opens: 6 -> 7")
		require.Contains(t, s.refused("record", "list", "depot_hours", "--filter", "opens=dawn"), "dawn")
	})
}

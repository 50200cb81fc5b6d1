package main

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The kept stores' third space has what format 2 added: masked versions, what incremental builds go on from, measures,
// captures that merge, references between records, a project, a plan and an alert.
const (
	keptWorks = "/v1/spaces/works"
	worksFile = "works.yaml"
	worksYAML = `
connections:
  - {name: plant, kind: sqlite, url: plant.sqlite, spaces: [works], expose: [{table: mixers}]}
captures:
  - {name: mixer_now, connection: plant, query: "SELECT id, speed FROM mixers", mode: merge, key: [id]}
  - {name: mixer_states, connection: plant, query: "SELECT id, speed FROM mixers", mode: history, key: [id]}
files:
  - {name: rounds, path: rounds.csv, key: [id]}
models:
  - name: stops_by_round
    published: true
    sources: [{table: stops}, {table: rounds, parent: stops, join: inner, condition: rounds.id = stops.round}]
    columns: [{name: id, expr: stops.id, key: true}, {name: loaves, description: Left at the stop.}, {name: toll}]
    measures: [{name: tolls, expr: toll, aggregate: sum}, {name: delivered, expr: loaves, aggregate: sum}]
managed:
  - {name: remarks, writers: [bakers], columns: [{name: round, type: integer, reference: {table: rounds, column: id}}]}
alerts:
  - {name: on_call, url: "https://alerts.invalid/hook", secret: "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="}
`
)

func inWorks(s *shell) *shell {
	return &shell{s.t, s.dir, slices.Concat(s.flags, []string{"--space", "works"})}
}

func changeMixers(t *testing.T, statements string) {
	plant, err := sql.Open("sqlite", "plant.sqlite")
	require.NoError(t, err)
	_, err = plant.ExecContext(t.Context(), statements)
	require.NoError(t, errors.Join(err, plant.Close()))
}

// changeStop merges one row into the stops, and requires an incremental build.
func changeStop(s *shell, row string) {
	s.ok("import", "stops", s.file("stop.csv", "id,round,loaves\n"+row+"\n"), "--mode", "merge")
	require.Contains(s.t, s.ok("build"), "incremental")
}

func fillWorks(s *shell) {
	t := s.t
	s.ok("space", "add", "works")
	s = inWorks(s)
	changeMixers(t, "CREATE TABLE mixers (id INTEGER PRIMARY KEY, speed INTEGER); INSERT INTO mixers VALUES (1, 10), (2, 20)")
	var stops strings.Builder
	for id := 1; id <= 30; id++ {
		fmt.Fprintf(&stops, "%d,%d,1\n", id, 1+id%2)
	}
	s.ok("import", "stops", s.file("stops.csv", "id,round,loaves\n"+stops.String()), "--key", "id")
	require.NoError(t, os.WriteFile("rounds.csv", []byte("id,toll\n1,2.50\n2,4.00\n"), 0o600))
	require.NoError(t, os.WriteFile(worksFile, []byte(worksYAML), 0o600))
	s.ok("apply", worksFile)
	s.ok("build")
	changeMixers(t, "UPDATE mixers SET speed = 11 WHERE id = 1; DELETE FROM mixers WHERE id = 2")
	changeStop(s, "1,1,5")
	s.ok("import", "remarks", s.file("remarks.csv", "round\n2\n"), "--group", "bakers")
	s.ok("user", "add", "analyst")
	s.ok("user", "token", "analyst", "--scope", "read", "--name", "dashboard")
	s.ok("plan", s.file("idea.sql", "SELECT count(*) AS n FROM stops"))
}

// worksPaths are the questions whose answers are recorded. Those about the plan are left out, since it expires.
func worksPaths() []string {
	paths := []string{"/v1/users/analyst/tokens", keptWorks + "/alerts", keptWorks + "/tables/remarks/records"}
	for _, table := range strings.Fields("stops stops_by_round mixer_now mixer_states") {
		for _, part := range []string{"", "/rows", "/versions"} {
			paths = append(paths, keptWorks+"/tables/"+table+part)
		}
	}
	return paths
}

// goesOnWorking requires that builds, captures and the project continue from where the store left them.
func goesOnWorking(s *shell) {
	if _, err := os.Stat(worksFile); err != nil {
		return // Format 1 had none of this.
	}
	s = inWorks(s)
	require.NotContains(s.t, s.ok("apply", worksFile), "updated")
	changeMixers(s.t, "UPDATE mixers SET speed = 12")
	changeStop(s, "2,2,7")
	require.Equal(s.t, "tolls,delivered\n6.50,40\n", s.ok("measure", "stops_by_round", "tolls", "delivered", "--format", "csv"))
	require.Equal(s.t, []string{"10", "11", "12", "20"}, s.csv("SELECT speed FROM mixer_states ORDER BY speed"))
}

// withoutHealth removes from a reply what changes with the time at which it is asked for.
func withoutHealth(reply any) any {
	switch reply := reply.(type) {
	case map[string]any:
		delete(reply, "health")
		for _, value := range reply {
			withoutHealth(value)
		}
	case []any:
		for _, value := range reply {
			withoutHealth(value)
		}
	}
	return reply
}

package connector_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/airtable"
	"github.com/vintage-data/vintage/connector/coda"
	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/connector/notion"
	"github.com/vintage-data/vintage/connector/powerbi"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// apiCatalog has the connection api, to a stand-in, and builds the table tasks.
type apiCatalog struct {
	*catalogtest.Env
	t           *testing.T
	connections *connector.Connections
}

func apiConnect(t *testing.T, env *catalogtest.Env, kind connector.Kind, s connector.Settings) apiCatalog {
	connections, err := connector.Open(t.Context(), env.Catalog, connector.Config{
		Kinds: []connector.Kind{kind}, SecretsKey: func() ([]byte, error) { return bytes.Repeat([]byte{1}, 32), nil },
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, connections.Close()) })
	saved, err := connections.Save(t.Context(), env.Admin, connector.Definition{
		Name: "api", Kind: kind.Name, URL: s.URL, Secret: s.Secret, Options: s.Options, Spaces: []string{"default"},
	})
	require.NoError(t, err)
	require.Equal(t, &connector.Status{Online: true}, saved.Status)
	return apiCatalog{env, t, connections}
}

func (c apiCatalog) expose(maxRows int) {
	_, err := c.connections.Expose(c.t.Context(), c.Admin, "", "api", []connector.Exposure{{Table: "Tasks", MaxRows: maxRows}}, catalog.SaveOptions{})
	require.NoError(c.t, err)
}

func (c apiCatalog) build() error {
	_, err := runner.New(c.Catalog, runner.Config{}).Build(c.t.Context(), c.Admin, runner.Request{Tables: []string{"tasks"}})
	return err
}

func (c apiCatalog) answers(sql string, want ...string) {
	c.t.Helper()
	require.Equal(c.t, want, c.QueryText(sql))
}

func TestAPITablesFollowTheirSource(t *testing.T) {
	t.Parallel()
	number := apitest.Column{ID: "n", Name: "Hours", Type: "number"}
	for name, start := range map[string]func(*testing.T) (connector.Kind, *apitest.Server, *apitest.Table, string){
		"airtable": func(t *testing.T) (connector.Kind, *apitest.Server, *apitest.Table, string) {
			s := apitest.NewAirtable(t, number)
			return airtable.Kind(), s.Server, &s.Table, "/listRecords"
		},
		"coda": func(t *testing.T) (connector.Kind, *apitest.Server, *apitest.Table, string) {
			s := apitest.NewCoda(t, number)
			return coda.Kind(), s.Server, &s.Table, "/rows"
		},
		"notion": func(t *testing.T) (connector.Kind, *apitest.Server, *apitest.Table, string) {
			s := apitest.NewNotion(t, number)
			return notion.Kind(), s.Server, &s.Table, "/query"
		},
	} {
		t.Run(name, func(t *testing.T) {
			enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
				kind, server, table, rowsPath := start(t)
				for range 130 {
					table.Add("n", "2")
				}
				c := apiConnect(t, env, server.Timed(kind), server.Settings())
				_, err := c.Table(t.Context(), c.Admin, catalog.Ref{Name: "tasks"})
				require.ErrorIs(t, err, catalog.ErrNotFound, "it starts hidden")
				c.expose(0)
				require.NoError(t, c.build())
				c.answers("SELECT count(*), sum(hours) FROM tasks", "130|260")

				// Another column takes the old name, too.
				table.Name, table.Columns[0].Name, table.Rows = "Jobs", "Effort", table.Rows[10:]
				table.Columns = append(table.Columns, apitest.Column{ID: "m", Name: "Hours", Type: "number"})
				require.NoError(t, c.build())
				c.answers("SELECT count(*), sum(hours), count(hours_2) FROM tasks", "120|240|0")

				table.Rows[0].Cells["n"], table.Rows[119].Cells["n"] = "50", `"many"`
				require.ErrorContains(t, c.build(), `"many"`)
				server.Answer(rowsPath, 503, apitest.Secret)
				require.ErrorContains(t, c.build(), "last of 6 attempts")
				c.answers("SELECT count(*), sum(hours) FROM tasks", "120|240")

				server.Intercept, table.Rows = nil, nil
				require.NoError(t, c.build())
				c.answers("SELECT count(hours) FROM tasks", "0")
			})
		})
	}
}

func TestAPIColumnsComeFromTheSchema(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		service := apitest.NewAirtable(t, apitest.Column{ID: "d", Name: "Done", Type: "checkbox"}, apitest.Column{ID: "m", Name: "Memo", Type: "multilineText"})
		for range 100 {
			service.Add()
		}
		service.Add("m", `"last"`)
		c := apiConnect(t, env, service.Timed(airtable.Kind()), service.Settings())
		c.expose(101)
		require.NoError(t, c.build())
		const counts = "SELECT done, count(*), count(memo), max(memo) FROM tasks GROUP BY done"
		c.answers(counts, "false|101|1|last")

		service.Add()
		require.ErrorContains(t, c.build(), "max_rows")
		c.answers(counts, "false|101|1|last")
	})
}

func TestAPICapturesAreWholeOrFail(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		service := apitest.NewPowerBI(t, `{"Sales[Id]":1}`, `{"Sales[Id]":2,"[Net Sum]":19.99}`, `{"Sales[Id]":3}`)
		c := apiConnect(t, env, service.Timed(powerbi.Kind()), service.Settings())
		capture := connector.Capture{Name: "tasks", Connection: "api", Query: "EVALUATE A EVALUATE B", MaxRows: 3}
		_, err := c.connections.SaveCapture(t.Context(), c.Member, "", capture, catalog.SaveOptions{})
		require.ErrorIs(t, err, catalog.ErrForbidden, "the model has no tables to hide")
		whole, err := connector.Capture{Name: "whole", Connection: "api", Query: "EVALUATE Sales"}.Definition()
		require.NoError(t, err)
		_, err = c.Sample(t.Context(), c.Member, "", whole, 100)
		require.ErrorIs(t, err, catalog.ErrForbidden)
		_, err = c.Save(t.Context(), c.Admin, "", whole, catalog.SaveOptions{})
		require.NoError(t, err)

		options := service.Settings().Options
		options[connector.OptionMembersCapture] = "true"
		_, err = c.connections.Save(t.Context(), c.Admin, connector.Definition{Name: "api", Kind: "powerbi", Options: options})
		require.NoError(t, err)
		_, err = c.connections.SaveCapture(t.Context(), c.Member, "", capture, catalog.SaveOptions{})
		require.ErrorContains(t, err, "exactly one EVALUATE")
		capture.Query = "EVALUATE Sales"
		_, err = c.connections.SaveCapture(t.Context(), c.Member, "", capture, catalog.SaveOptions{})
		require.NoError(t, err)
		partial := func() bool {
			def, err := capture.Definition()
			require.NoError(t, err)
			sample, err := c.Sample(t.Context(), c.Member, "", def, 100)
			require.NoError(t, err)
			require.Len(t, sample.Rows, 3)
			return sample.Partial
		}
		require.False(t, partial())
		require.NoError(t, c.build())

		service.Rows = append(service.Rows, `{"Sales[Id]":4}`)
		require.True(t, partial())
		require.ErrorContains(t, c.build(), "max_rows")
		service.Answer("executeQueries", 200, `{"results":[{"tables":[{"rows":[{"Sales[Id]":1}]}],"error":{"message":"More than 1 rows"}}]}`)
		require.ErrorContains(t, c.build(), "More than 1 rows")
		c.answers("SELECT id, net_sum FROM tasks ORDER BY id", "1|NULL", "2|19.99", "3|NULL")

		service.Intercept, service.Rows = nil, nil
		require.NoError(t, c.build())
		c.answers("SELECT count(id), count(net_sum) FROM tasks", "0|0")
	})
}

package apitest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/warehouse"
)

// Source is a driver, and the one table of its stand-in.
type Source struct {
	connector.Discoverer
	// Whole asks for all of the table, as it was when the source was opened.
	Whole connector.Read

	t *testing.T
}

// Open connects a kind to the server, and discovers its table.
func (s *Server) Open(t *testing.T, kind connector.Kind, options map[string]string) *Source {
	t.Helper()
	settings := s.Settings()
	settings.Options = options
	driver := connectortest.Open(t, s.Timed(kind), settings).(connector.Discoverer)
	tables, err := driver.Discover(t.Context())
	require.NoError(t, err)
	require.Len(t, tables, 1)
	return &Source{driver, connectortest.Whole(tables[0]), t}
}

// Cells returns each row's values by column name, as "type value" or "NULL".
func (s *Source) Cells() (all []map[string]string) {
	s.t.Helper()
	rows, err := s.Try()
	require.NoError(s.t, err)
	for _, row := range rows {
		cells := map[string]string{}
		for i, v := range row {
			cells[s.Whole.Columns[i].Name] = "NULL"
			if !v.IsNull() {
				cells[s.Whole.Columns[i].Name] = v.Type().String() + " " + v.String()
			}
		}
		all = append(all, cells)
	}
	return all
}

// Try reads the table.
func (s *Source) Try() ([]warehouse.Row, error) {
	rows, err := s.Read(s.t.Context(), s.Whole)
	if err != nil {
		return nil, err
	}
	return warehouse.ReadAll(s.t.Context(), rows)
}

// Fails checks that a read ends with an error that has the text.
func (s *Source) Fails(text string) {
	s.t.Helper()
	_, err := s.Try()
	require.ErrorContains(s.t, err, text)
}

// Distinct checks that a read has that many rows, each with its own id.
func (s *Source) Distinct(want int) {
	s.t.Helper()
	rows, err := s.Try()
	require.NoError(s.t, err)
	ids := map[warehouse.Value]bool{}
	for _, row := range rows {
		ids[row[0]] = true
	}
	require.Equal(s.t, [2]int{want, want}, [2]int{len(rows), len(ids)}, "rows, and different ids")
}

// RefusesWrongSecret checks that a kind gives the service's reason, and not the secret.
func (s *Server) RefusesWrongSecret(t *testing.T, kind connector.Kind, settings connector.Settings, reason string) {
	t.Helper()
	settings.Secret = "wrong-secret"
	err := connectortest.Open(t, s.Timed(kind), settings).Ping(t.Context())
	require.ErrorIs(t, err, warehouse.ErrUnavailable)
	require.ErrorContains(t, err, reason)
	require.NotContains(t, err.Error(), settings.Secret)
}

package tabular

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

func TestCellsThatAreParsedDirectlyGiveTheSameValues(t *testing.T) {
	random, direct := rand.New(rand.NewPCG(3, 3)), map[warehouse.Kind]bool{}
	families := [][]string{
		{"0", "-0", "12", "-9223372036854775808", "9223372036854775808", "1.50", "-0.001", "1.0", "012", "1e3", "1.5e-300", "NaN", "$5", "5%", "５", "+5", " 1", `"2"`},
		{"2024-02-29", "2023-02-29", "0001-01-01", "9999-12-31", "2026-1-2", "2026-03-04T09:30:00Z", "2026-03-04 09:30:00.25", "2026-03-04T00:00:00",
			"2026-03-04 09:30:00.1234560000", "2026-03-04T09:30", "2026-03-04T09:30:00+01:00", "2026-03-04T24:00:00"},
		{"true", "false", "TRUE", "yes"}, {"a", " a ", `""`, `" "`, "1"},
	}
	for range 1500 {
		family, content := families[random.IntN(len(families))], "v,n\n,1\n"
		for range 2 {
			content += family[random.IntN(len(family))] + ",1\n"
		}
		f, err := Open(t.Context(), "t.csv", strings.NewReader(content), int64(len(content)))
		require.NoError(t, err)
		table, err := f.Table(t.Context(), Options{}, nil)
		require.NoError(t, err, content)
		quick, err := table.open()
		require.NoError(t, err)
		slow := *quick.(*cellReader)
		again, err := table.open()
		require.NoError(t, err)
		slow.in, slow.parsers = again.(*cellReader).in, []parser{slow.parsers[0], slow.parsers[1]}
		direct[slow.parsers[0].Kind] = direct[slow.parsers[0].Kind] || slow.parsers[0].direct
		slow.parsers[0].direct = false
		for err == nil {
			var want Record
			want, err = slow.next()
			got, _ := quick.next()
			require.Equal(t, want, got, content)
		}
		require.ErrorIs(t, err, io.EOF)
	}
	for _, kind := range []warehouse.Kind{warehouse.Boolean, warehouse.Integer, warehouse.Decimal, warehouse.Float, warehouse.String, warehouse.Date, warehouse.Timestamp} {
		require.True(t, direct[kind], kind)
	}
}

package powerbi

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// FuzzApprove holds that an approved query leaves no quote, comment or bracket open, in which what
// follows it could hide.
func FuzzApprove(f *testing.F) {
	f.Add("DEFINE VAR x = {1} /* EVALUATE */ EVALUATE FILTER('It''s', [a]]b] = \"EVALUATE \"\")\") // @")
	f.Fuzz(func(t *testing.T, query string) {
		approve := func(query string) error {
			_, err := new(driver).Approve(t.Context(), query)
			return err
		}
		if err := approve(query); err != nil {
			require.ErrorIs(t, err, warehouse.ErrInvalid)
			return
		}
		require.NoError(t, approve("/* c */ "+query+"\n// EVALUATE ("))
		for _, next := range []string{"EVALUATE t", ")", "@p", "INFO.TABLES()"} {
			require.Error(t, approve(query+"\n"+next), next)
		}
	})
}

package console

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryPageParses(t *testing.T) {
	pages, err := loadTemplates()
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for name, parse := range pages {
		_, err := parse()
		require.NoError(t, err, name)
	}
}

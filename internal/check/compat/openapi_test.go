package compat

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABreakInTheOpenAPIDocumentIsToldFromAnAddition(t *testing.T) {
	recorded, err := os.ReadFile(recordPath("openapi.json"))
	require.NoError(t, err)
	for change, breaking := range map[[2]string]bool{
		{`"paths": {`, `"paths": {"/v1/new": {"get": {"responses": {"204": {"description": "Done."}}}},`}: false,
		{`"/v1/spaces/{space}/query"`, `"/v1/spaces/{space}/select"`}:                                     true,
		{`"base_revision"`, `"base"`}: true,
	} {
		changed := bytes.ReplaceAll(recorded, []byte(change[0]), []byte(change[1]))
		require.NotEqual(t, recorded, changed)
		require.Equal(t, breaking, len(breaks(t, recorded, changed)) > 0, change)
	}
}

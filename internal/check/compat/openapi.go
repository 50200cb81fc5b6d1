package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// KeepsOpenAPI requires that a document is the recorded one, and tells a break from an addition.
func KeepsOpenAPI(t *testing.T, document []byte) {
	t.Helper()
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, bytes.TrimSpace(document), "", " "))
	indented.WriteByte('\n')
	recorded, err := os.ReadFile(recordPath("openapi.json"))
	require.NoError(t, err)
	if bytes.Equal(recorded, indented.Bytes()) {
		return
	}
	require.Empty(t, breaks(t, recorded, document), "a client of the recorded API would stop working")
	require.True(t, recording(), "the OpenAPI document has changed: %s", advice)
	require.NoError(t, os.WriteFile(recordPath("openapi.json"), indented.Bytes(), 0o644))
}

// breaks lists the changes that oasdiff finds incompatible, or possibly so.
func breaks(t *testing.T, before, after []byte) (found []string) {
	t.Helper()
	program, err := exec.LookPath("oasdiff")
	if err != nil {
		enginetest.Missing(t, "oasdiff is not on the path")
	}
	from, to := filepath.Join(t.TempDir(), "before.json"), filepath.Join(t.TempDir(), "after.json")
	require.NoError(t, os.WriteFile(from, before, 0o600))
	require.NoError(t, os.WriteFile(to, after, 0o600))
	compare := exec.CommandContext(t.Context(), program, "breaking", from, to, "--format", "json")
	compare.Stderr = t.Output()
	report, err := compare.Output()
	require.NoError(t, err)
	var changes []struct{ Operation, Path, Text string }
	require.NoError(t, json.Unmarshal(report, &changes))
	for _, change := range changes {
		found = append(found, change.Operation+" "+change.Path+": "+change.Text)
	}
	return found
}

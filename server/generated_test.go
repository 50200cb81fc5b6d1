package server_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// testdata/client is a module of its own, which pins oapi-codegen and knows nothing of this one.
func TestAGeneratedClientRunsTheMainStory(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it compiles a generator and a client")
	}
	module, dir := filepath.Join(enginetest.Checkout, "server", "testdata", "client"), t.TempDir()
	run := func(t *testing.T, program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		// The race detector would only make these slower to compile.
		cmd.Dir, cmd.Env = module, append(os.Environ(), "GOWORK=off", "GOFLAGS="+strings.ReplaceAll(os.Getenv("GOFLAGS"), "-race", ""))
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	document := newAPI(t, enginetest.Pairing{}, nil).call("", "GET /openapi.json", "").is(200).body
	write := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	code := run(t, "go", "tool", "oapi-codegen", "-generate", "types,client", "-package", "main", write("openapi.json", document))
	// The code is laid over the module, and not copied with it, so that the build cache knows it next time.
	overlay := fmt.Sprintf(`{"Replace": {"api.go": %q}}`, write("api.go", code))
	run(t, "go", "build", "-overlay", write("overlay.json", overlay), "-o", filepath.Join(dir, "client"), ".")

	eachAPI(t, func(t *testing.T, a *api) {
		a.runInBackground()
		link, err := a.config.Accounts.AddSignInLink(t.Context(), a.Admin, "admin", 0)
		require.NoError(t, err)
		require.Equal(t, `orders succeeded 2
refused at body.columns[1].expr
model created
sales succeeded 2
release 1
orders succeeded 3
sales succeeded 3
revenue 7.50
revenue 5.00
added 1 changed 1
verified true
exported sales.csv
exported datapackage.json
second edit: Conflict
note fresh
`, run(t, filepath.Join(dir, "client"), a.url, link.Secret))
	})
}

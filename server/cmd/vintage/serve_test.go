package main

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// served runs a server in a process of its own while use runs, and returns all that it said.
func (s *shell) served(use func(address, said string), flags ...string) string {
	return s.listening(use, append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...)
}

func (s *shell) listening(use func(address, said string), args ...string) string {
	cmd := s.process(args...)
	log, err := cmd.StderrPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if found := regexp.MustCompile(`^Serving on (\S+)\.`).FindStringSubmatch(lines.Text()); found != nil {
			use(found[1], said.String())
			require.NoError(s.t, cmd.Process.Signal(os.Interrupt))
		}
	}
	require.NoError(s.t, cmd.Wait(), said.String())
	return said.String()
}

func TestOnlyTheFirstStartPrintsALink(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	var token string
	said := s.served(func(address, said string) {
		link := regexp.MustCompile(address + `/console/sign-in\?link=\w+`).FindString(said)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, link+"&do=link", nil)
		require.NoError(t, err)
		request.Header.Set("X-Forwarded-For", "192.0.2.1, 192.0.2.2")
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.True(t, response.Cookies()[0].Secure, "the proxy does the TLS")
		token = response.Cookies()[0].Value
		s.remote(address, token).ok("user", "add", "second", "--admin")
	}, "--behind-proxy")
	require.Equal(t, 1, strings.Count(said, "vnl_"))
	require.NotContains(t, said, "vnt_")
	require.Contains(t, said, "user=admin client=192.0.2.2:")

	said = s.served(func(address, _ string) {
		require.Contains(t, s.remote(address, token).refused("query", "SELECT * FROM range(3)"), "limit of 2 rows")
	}, "--max-rows", "2", "--log-format", "json")
	require.NotContains(t, said, "vnl_")
	require.Contains(t, said, `"operation":"query"`)
	require.Empty(t, s.run("query", "SELECT 1").err, "in process, requests are not logged")
}

func TestAProviderIsSetByFlagsAndVariables(t *testing.T) {
	t.Setenv("VINTAGE_OIDC_ISSUER", "http://127.0.0.1:1")
	s := newShell(t)
	require.Contains(t, s.refused("serve"), "oidc.client_id")
	t.Setenv("VINTAGE_OIDC_CLIENT_ID", "vintage")
	require.Contains(t, s.refused("serve", "--oidc-issuer", "ftp://127.0.0.1"), "must be an https URL")
}

func TestTimeAndMemoryLimitsReachTheEngine(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	require.Contains(t, s.refused("--query-time", "50ms", "query", "SELECT max(hash(range)) FROM range(1000000000000)"), "time limit of 50ms")
	const large = "SELECT len(list(range)) FROM range(5000000)"
	require.Equal(t, []string{"5000000"}, s.csv(large))
	require.Contains(t, s.refused("--memory-mib", "16", "query", large), "16.0 MiB")
}

func TestACutReplySaysWhereToLook(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	token := s.ok("user", "add", "ann")
	said := s.served(func(address, _ string) {
		got := s.remote(address, token).run("query", "SELECT * FROM range(100000)", "--format", "csv")
		require.Equal(t, 1, got.status)
		require.Contains(t, got.err, "the server's log says why")
	}, "--max-rows", "50000")
	require.Contains(t, said, "limit of 50000 rows")
}

func TestAnEmptyDataFolderIsMadePrivate(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	folder := filepath.Join(s.dir, "data")
	require.NoError(t, os.Mkdir(folder, 0o700))
	// The second time it has a store, and its owner's choice stands.
	for _, want := range []os.FileMode{0o700, 0o750} {
		require.NoError(t, os.Chmod(folder, 0o750))
		s.ok("sweep")
		info, err := os.Stat(folder)
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm())
	}
}

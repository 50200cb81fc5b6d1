package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/vintage-data/vintage/server/client"
)

// asBinary makes the test binary run main, so that a test can start and kill real processes
// without a second link.
const asBinary = "RUN_AS_VINTAGE"

// shutdownTimeVariable shortens the time that such a process gives its work when it is stopped.
const shutdownTimeVariable = "RUN_WITH_SHUTDOWN_TIME"

func TestMain(m *testing.M) {
	if os.Getenv(asBinary) != "" {
		if short, err := time.ParseDuration(os.Getenv(shutdownTimeVariable)); err == nil {
			shutdownTime = short
		}
		main()
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "VINTAGE_") && !strings.HasPrefix(name, "VINTAGE_TEST_") {
			_ = os.Unsetenv(name) // A developer's own settings must not steer the tests.
		}
	}
	os.Exit(m.Run())
}

// shell runs commands with the same leading flags.
type shell struct {
	t     *testing.T
	dir   string
	flags []string
}

// newShell works on a new data folder, with any further flags.
func newShell(t *testing.T, flags ...string) *shell {
	dir := t.TempDir()
	return &shell{t, dir, append([]string{"--data", filepath.Join(dir, "data")}, flags...)}
}

// file writes a file and returns its path.
func (s *shell) file(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type outcome struct {
	status   int
	out, err string
}

func (s *shell) run(args ...string) outcome {
	var out, errs bytes.Buffer
	status := run(s.t.Context(), slices.Concat(s.flags, args), console{strings.NewReader(""), &out, &errs})
	return outcome{status, out.String(), errs.String()}
}

// ok returns the standard output of a command that must succeed.
func (s *shell) ok(args ...string) string {
	s.t.Helper()
	got := s.run(args...)
	require.Zero(s.t, got.status, "%v\n%s%s", args, got.out, got.err)
	return got.out
}

// refused returns the standard error of a command that must exit 1.
func (s *shell) refused(args ...string) string {
	s.t.Helper()
	got := s.run(args...)
	require.Equal(s.t, 1, got.status, "%v\n%s%s", args, got.out, got.err)
	return got.err
}

// csv returns a query's rows without their header.
func (s *shell) csv(sql string, flags ...string) []string {
	s.t.Helper()
	out := s.ok(append([]string{"query", sql, "--format", "csv"}, flags...)...)
	return strings.Split(strings.TrimSuffix(out, "\n"), "\n")[1:]
}

// process returns a command that runs in a process of its own, and is killed when the test ends.
func (s *shell) process(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(s.t, err)
	cmd := exec.CommandContext(s.t.Context(), self, slices.Concat(s.flags, args)...)
	cmd.Env = append(os.Environ(), asBinary+"=1")
	return cmd
}

// serve runs a server on a free port until the test ends, and returns its URL.
func (s *shell) serve() string {
	s.t.Helper()
	ctx, stop := context.WithCancel(s.t.Context())
	reader, writer := io.Pipe()
	var running sync.WaitGroup
	status := 0
	running.Go(func() {
		defer writer.Close()
		status = run(ctx, slices.Concat(s.flags, []string{"serve", "--addr", "127.0.0.1:0"}), console{nil, io.Discard, writer})
	})
	s.t.Cleanup(func() {
		stop()
		running.Wait()
		require.Zero(s.t, status)
	})
	var said []string
	for lines := bufio.NewScanner(reader); lines.Scan(); said = append(said, lines.Text()) {
		if address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text()); address != "" {
			running.Go(func() { _, _ = io.Copy(io.Discard, reader) })
			return address
		}
	}
	require.FailNow(s.t, "the server did not start", said)
	return ""
}

// remote is a shell that calls a server.
func (s *shell) remote(address, token string) *shell {
	return &shell{s.t, s.dir, []string{"--server", address, "--token", token}}
}

// send is a request whose body is written out already.
func (c *client) send(ctx context.Context, method, path, contentType string, body io.Reader) (*api.Reply, error) {
	if contentType != "application/json" {
		return c.sendJSON(ctx, method, path, body)
	}
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	return c.sendJSON(ctx, method, path, json.RawMessage(text))
}

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

var (
	// fenced matches a page's blocks, each with the name of the file that the sentence before it ends in, if any.
	fenced = regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```")
	planID = regexp.MustCompile(`\b[0-9a-f]{32}\b`)
)

// shown is a command of a page, and what the page says that it prints. There, … stands for any text.
type shown struct{ command, output string }

func commandsOf(block string) (commands []shown) {
	for _, part := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, output, _ := strings.Cut(part, "\n")
		commands = append(commands, shown{command, strings.TrimSpace(output)})
	}
	return commands
}

func (s shown) pattern() string {
	quoted := regexp.QuoteMeta(s.output)
	return "(?s)^" + planID.ReplaceAllString(strings.ReplaceAll(quoted, "…", ".*"), `\w{32}`) + "$"
}

func manualPage(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join("../../..", path))
	require.NoError(t, err)
	return string(text)
}

func freePort(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	_, port, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)
	return port
}

func TestTheTutorialWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("psql"); err != nil {
		enginetest.Missing(t, "psql")
	}
	const end = "-- end of output --"
	dir, port := t.TempDir(), freePort(t)
	script := fmt.Sprintf("vintage() { %s=1 %q \"$@\"; }\n", asBinary, os.Args[0])
	var commands []shown
	for _, block := range fenced.FindAllStringSubmatch(manualPage(t, "docs/tutorial.md"), -1) {
		if file := block[1]; block[2] != "console" {
			script += fmt.Sprintf("mkdir -p %s; cat > %s <<'END'\n%sEND\n", filepath.Dir(file), file, block[3])
			continue
		}
		for _, c := range commandsOf(block[3]) {
			command := planID.ReplaceAllLiteralString(strings.ReplaceAll(c.command, "5433", port), `$(grep -m1 -Eo '\w{32}' last)`)
			if server, background := strings.CutPrefix(command, "vintage serve"); background {
				// The server is the shell's own child, so that it can be stopped.
				command = fmt.Sprintf("%s=1 %q serve%s\ntrap \"kill $!; wait\" EXIT\n", asBinary, os.Args[0], server) +
					"until pg_isready -q -h 127.0.0.1 -p " + port + " || ! kill -0 $!; do sleep 0.05; done"
			}
			script += "{ " + command + "\n} > next 2>&1; mv next last; cat last; echo '" + end + "'\n"
			commands = append(commands, c)
		}
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script)
	shell.Dir, shell.Env = dir, append(os.Environ(), "VINTAGE_ADDR=127.0.0.1:0", "PSQLRC="+os.DevNull)
	printed, err := shell.Output()
	require.NoError(t, err, "%s", printed)

	outputs := strings.Split(regexp.MustCompile(` +\n`).ReplaceAllString(string(printed), "\n"), end)
	require.Len(t, outputs, len(commands)+1)
	for i, c := range commands {
		assert.Regexp(t, c.pattern(), strings.TrimSpace(outputs[i]), c.command)
	}

	for _, block := range fenced.FindAllStringSubmatch(manualPage(t, "README.md"), -1) {
		if block[2] == "console" {
			require.Subset(t, commands, commandsOf(block[3]), "the README quotes the tutorial")
		}
	}
}

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// openTerminal returns what a terminal shows, and the end that a program writes to.
func openTerminal(t *testing.T) (screen io.Reader, terminal *os.File) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = master.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	return master, terminal
}

func TestATerminalSeesWhatIsBeingBuilt(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("apply", s.file("slow.yaml", "derived: [{name: slow, sql: 'SELECT count(DISTINCT range % 7) AS n FROM range(1000000000000)'}]"))
	screen, terminal := openTerminal(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		defer terminal.Close()
		run(ctx, slices.Concat(s.flags, []string{"build"}), console{nil, io.Discard, terminal})
	}()
	shown := bufio.NewReader(screen)
	for line := ""; !strings.Contains(line, eraseLine+"building slow ("); {
		var err error
		line, err = shown.ReadString(')')
		require.NoError(t, err, line)
	}
	interrupt()
	_, _ = io.Copy(io.Discard, shown) // It ends in an error, once the command has.
	require.Contains(t, s.ok("run", "list"), "canceled")
}

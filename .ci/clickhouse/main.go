// Command clickhouse runs ClickHouse's own in-process build, libchdb, as a server for tests.
//
// Usage: clickhouse LIBCHDB.so SERVER_PORT_FILE PUBLIC_PORT_FILE [clickhouse-local arguments...]
//
// It is a module of its own, so that the library does not depend on purego.
package main

import (
	"errors"
	"log"
	"os"
	"runtime"

	"github.com/ebitengine/purego"
)

// ClickHouse keeps state in thread-local storage, so it must stay on one thread.
func init() { runtime.LockOSThread() }

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: clickhouse LIBCHDB.so SERVER_PORT_FILE PUBLIC_PORT_FILE [arguments...]")
	}
	go func() { log.Fatal(relay(os.Args[2], os.Args[3])) }()
	if err := run(os.Args[1], os.Args[4:]); err != nil {
		log.Fatal(err)
	}
}

func run(library string, args []string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return err
	}
	var (
		commandLine func(argc int32, argv **byte) uintptr
		resultError func(result uintptr) string
	)
	purego.RegisterLibFunc(&commandLine, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&resultError, handle, "chdb_result_error")

	var argv []*byte
	for _, arg := range append([]string{"clickhouse"}, args...) {
		argv = append(argv, &append([]byte(arg), 0)[0])
	}
	result := commandLine(int32(len(argv)), &argv[0])
	runtime.KeepAlive(argv)
	if result != 0 {
		if message := resultError(result); message != "" {
			return errors.New(message)
		}
	}
	return nil
}

// Bench measures what Vintage costs over the bare engines. Each benchmark makes its own data, runs
// a piece of work through the public API and then its baseline, in turns, and checks that both gave
// the same rows. docs/performance.md has the method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
)

// benchmarks run in this order.
var benchmarks = slices.Concat(
	graphBenchmarks,
	buildBenchmarks,
	loadBenchmarks,
	releaseBenchmarks,
	exportBenchmarks,
	recordBenchmarks,
	catalogBenchmarks,
	growthBenchmarks,
)

type options struct {
	only    string
	json    bool
	scale   float64
	rounds  int
	dir     string
	data    string
	profile string
}

func main() {
	var opts options
	flag.StringVar(&opts.only, "only", "", "run only the benchmarks with these `names`, separated by commas")
	flag.BoolVar(&opts.json, "json", false, "print the results as JSON")
	flag.Float64Var(&opts.scale, "scale", 1, "multiply the size of the data; the targets are for 1")
	flag.IntVar(&opts.rounds, "rounds", 0, "measure this many pairs, in place of each benchmark's own number")
	flag.StringVar(&opts.dir, "dir", "", "keep the stores under this `folder`, in place of the temporary one")
	flag.StringVar(&opts.data, "data", "", "keep the TPC-H tables in this `folder`, for later runs of the same build")
	flag.StringVar(&opts.profile, "cpuprofile", "", "write a CPU profile to this `file`, with the tag side=work or side=baseline")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run prints results to out, and to notes what it skips. A missed target is a result, not an error.
func run(ctx context.Context, opts options, out, notes io.Writer) error {
	if opts.scale <= 0 || opts.rounds < 0 {
		return errors.New("the scale must be above zero, and the rounds cannot be negative")
	}
	chosen, err := choose(opts.only)
	if err != nil {
		return err
	}
	if opts.data == "" {
		if opts.data, err = os.MkdirTemp(opts.dir, "vintage-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(opts.data)
	}
	if opts.profile != "" {
		file, err := os.Create(opts.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	results := []result{}
	var failures []error
	for _, b := range chosen {
		r, err := b.measure(ctx, opts)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errSkipped):
			fmt.Fprintf(notes, "%s: %v\n", b.name, err)
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
		default:
			if results = append(results, r); !opts.json {
				r.print(out, len(results) == 1)
			}
		}
	}
	if opts.json {
		failures = append(failures, printJSON(out, results))
	}
	return errors.Join(failures...)
}

func choose(only string) ([]benchmark, error) {
	if only == "" {
		return benchmarks, nil
	}
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	var chosen []benchmark
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no benchmark %q: choose from %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, benchmarks[i])
	}
	return chosen, nil
}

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

	"github.com/vintage-data/vintage/release"
)

// benchmarks run in this order.
var benchmarks = []benchmark{
	{name: "dag-cold", target: 1.1, rounds: 15, prepare: prepareColdGraph},
	{name: "dag-unchanged", target: 0.015, prepare: prepareUnchangedGraph},
	{name: "plan-last", target: 0.05, rounds: 11, prepare: preparePlanLast},
	{name: "promote-scale", target: 1.2, rounds: 15, prepare: preparePromoteScale},
	{name: "build-large", target: 0.75, rounds: 3, prepare: buildLarge(copied, false)},
	{name: "build-computed", target: 1.1, rounds: 3, prepare: buildLarge(computed, false)},
	{name: "build-same", target: 1.3, rounds: 3, prepare: buildLarge(copied, true)},
	{name: "build-clickhouse", target: 1.1, rounds: 3, prepare: copied.buildOnClickHouse},
	{name: "build-clickhouse-computed", target: 1.1, rounds: 3, prepare: computed.buildOnClickHouse},
	{name: "page-during-build", target: 0.05, rounds: 3, prepare: preparePageDuringBuild},
	{name: "query-during-apply", target: 0.05, rounds: 3, prepare: askDuring(applyMany, neighbour.query)},
	{name: "query-during-import", target: 0.05, rounds: 3, prepare: askDuring(importMany, neighbour.query)},
	{name: "write-during-apply", rounds: 3, prepare: askDuring(applyMany, neighbour.write)},
	{name: "write-during-import", rounds: 3, prepare: askDuring(importMany, neighbour.write)},
	{name: "change-append", target: 0.1, prepare: prepareChange(addOnePercent)},
	{name: "change-scattered", target: 0.25, prepare: prepareChange(scatterChanges)},
	{name: "change-scale", target: 1.5, rounds: 11, prepare: prepareFixedBatch},
	{name: "read-merged", target: 1.3, rounds: 11, prepare: readMerged(true)},
	{name: "read-unswept", rounds: 11, prepare: readMerged(false)},
	{name: "load-csv", target: 1.2, prepare: loadCSV(plainCSV)},
	{name: "load-spreadsheet", target: 1.5, prepare: loadCSV(spreadsheetCSV)},
	{name: "load-postgres", target: 1.1, prepare: prepareLoadPostgres},
	{name: "live-sum", target: 1.5, rounds: 11, prepare: askLive(liveSumSQL)},
	{name: "live-group", target: 1.5, rounds: 11, prepare: askLive(liveGroupSQL)},
	{name: "read-pgwire", target: 1, prepare: prepareReadOverProtocol},
	{name: "read-release", target: 1.1, rounds: 11, prepare: readRelease("main")},
	{name: "read-narrow", rounds: 3, prepare: readRelease("generated")},
	{name: "query-small", target: 2, rounds: 11, prepare: askSmallQueries(true)},
	{name: "query-small-new", target: 2, rounds: 11, prepare: askSmallQueries(false)},
	{name: "measure-repeated", target: 1.2, prepare: askQuestion()},
	{name: "measure-rollup", target: 0.05, prepare: askQuestion(byPriority)},
	{name: "release-scale", target: 1.2, rounds: 15, prepare: prepareReleaseScale},
	{name: "export-parquet", target: 1.3, rounds: 3, prepare: exportLines("", "lineitem")},
	// Only a first export both sorts the rows and checks them.
	{name: "export-unsorted", target: 1.5, rounds: 1, prepare: exportLines(" ORDER BY l_partkey", sortedLines)},
	{name: "record-write", target: 0.25, prepare: prepareRecordWrite},
	{name: "record-page", target: 1.5, prepare: prepareRecordPage},
	{name: "record-history", target: 1.5, rounds: 11, prepare: prepareRecordHistory},
	{name: "catalog-scale", target: 1.3, rounds: 11, prepare: prepareCatalogScale},
	tenfold("load-scale", growLoad),
	tenfold("export-scale", growExport(release.Parquet)), tenfold("export-csv-scale", growExport(release.CSV)),
	tenfold("diff-scale", growDiff), tenfold("digest-scale", growDigest),
}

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
			results = append(results, r)
			if !opts.json {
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

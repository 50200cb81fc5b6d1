package unittest

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on tests.
const (
	maxTests = 5000
	// maxRows bounds each list of rows in a test.
	maxRows  = 1000
	testTime = time.Minute
)

// Test is an entry of the section "tests".
type Test struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Table is a model, rollup, view or derived table of the project.
	Table string `json:"table"`
	// Given has rows for its inputs, or for tables further upstream, by table. A column that a row leaves out is NULL.
	Given map[string][]Row `json:"given,omitempty"`
	// Types has the types of given columns that the project does not tell, by table and column.
	Types map[string]map[string]warehouse.Type `json:"types,omitempty"`
	// Expect has the rows that must result, in any order. A column that a row leaves out is not compared.
	Expect []Row `json:"expect"`
}

// Row has values by column. Nil is NULL.
type Row map[string]*apply.Scalar

// Scratch opens a catalog database and a warehouse that are empty, and that nothing else uses. [Run] closes both.
// A host with cgo gives SQLite and DuckDB in memory.
type Scratch func(context.Context) (catalog.Config, error)

// Run runs all of a project's tests, and returns a result for each. An error means that the files cannot be read,
// or that the scratch store failed. For a project with no tests it opens nothing.
func Run(ctx context.Context, files apply.Project, open Scratch) (results []Result, err error) {
	tests, err := apply.Entries[Test](files, "tests")
	if err != nil || len(tests) == 0 {
		return nil, err
	}
	if len(tests) > maxTests {
		return nil, fault.TooLarge("a project has at most %d tests", maxTests)
	}
	p, err := readProject(files, tests)
	if err != nil {
		return nil, err
	}
	cfg, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cfg.Warehouse.Close(), cfg.DB.Close()) }()
	r, err := newTester(ctx, cfg, p)
	if err != nil {
		return nil, err
	}
	for i, test := range tests {
		result := Result{Name: test.Value.Name, Table: test.Value.Table}
		err := r.run(ctx, test, "test_"+strconv.Itoa(i), &result)
		if err != nil && (ctx.Err() != nil || !fault.Refused(err)) {
			return nil, errors.Join(context.Cause(ctx), err)
		}
		if err != nil {
			result.Error = err.Error()
		}
		result.Passed = err == nil && len(result.Missing)+len(result.Unexpected) == 0
		results = append(results, result)
	}
	return results, nil
}

// tester runs each test in a space of its own.
type tester struct {
	*project
	cat    *catalog.Catalog
	core   *core.Parts
	models *model.Models
	builds *runner.Runner
	who    access.Principal
	// rows has those of the given tables of the test at hand.
	rows givenOrigin
}

func newTester(ctx context.Context, cfg catalog.Config, p *project) (r *tester, err error) {
	r = &tester{project: p, who: access.Principal{ID: "tester", Admin: true}, rows: givenOrigin{}}
	if r.cat, err = catalog.Open(ctx, cfg); err != nil {
		return nil, err
	}
	if r.models, err = model.Open(ctx, r.cat); err != nil {
		return nil, err
	}
	r.builds = runner.New(r.cat, runner.Config{})
	r.core = (*core.Catalog)(r.cat).Parts()
	return r, r.core.Origins.Register(ctx, origin.Module{Name: "unittest", Origins: map[string]origin.Origin{originGiven: r.rows}})
}

func (r *tester) run(ctx context.Context, test apply.Entry[Test], space string, result *Result) error {
	ctx, cancel := context.WithTimeoutCause(ctx, testTime, fault.TooLarge("the test passed its time limit of %s", testTime))
	defer cancel()
	f, err := r.prepare(ctx, test)
	if err != nil {
		return err
	}
	if _, err := r.cat.CreateSpace(ctx, r.who, space); err != nil {
		return err
	}
	if err := f.save(ctx, space); err != nil {
		return err
	}
	rows, err := f.build(ctx, space)
	if err != nil {
		return err
	}
	return result.compare(ctx, test, rows)
}

package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
	api "github.com/vintage-data/vintage/server/client"
)

// batchRows is the size of most tables of the kill test.
const batchRows = 500

// stepRows are the rows of such a table. Each has a number n, which is the index here, and the step that wrote it.
type stepRows []int

// batchOf is what a step that replaces a table writes.
func batchOf(step int) stepRows { return slices.Repeat(stepRows{step}, batchRows) }

// grownBy is a table to which each step, from 0, has added two rows.
func grownBy(steps int) stepRows {
	rows := make(stepRows, 2*(steps+1))
	for n := range rows {
		rows[n] = n / 2
	}
	return rows
}

// mergedBy is a batch of which each step has rewritten the next five rows.
func mergedBy(steps int) stepRows {
	rows := batchOf(0)
	for i := range 5 * steps {
		rows[i%batchRows] = i/5 + 1
	}
	return rows
}

// file is a CSV file of the rows that a step wrote.
func (r stepRows) file(step int) []byte {
	file := []byte("step,n\n")
	for n := range r {
		if r[n] == step {
			file = fmt.Appendf(file, "%d,%d\n", step, n)
		}
	}
	return file
}

// stepTotal sums up the rows that one step wrote.
type stepTotal struct{ Step, Copies, Total int }

// String is what [caller.rows] gives for these rows.
func (r stepRows) String() string {
	totals := map[int]stepTotal{}
	for n, step := range r {
		totals[step] = stepTotal{step, totals[step].Copies + 1, totals[step].Total + n}
	}
	return fmt.Sprint(slices.SortedFunc(maps.Values(totals), func(a, b stepTotal) int { return a.Step - b.Step }))
}

// caller makes the calls of one step or check. It keeps the first error, and makes no call after that.
type caller struct {
	ctx     context.Context
	api     *api.Client
	address string
	err     error
	// background is set once an import is sent that would outlive its server, and accepted has its runs if it was answered.
	background bool
	accepted   []catalog.Run
}

func newCaller(ctx context.Context, address, token string) *caller {
	c := &caller{ctx: ctx, address: address}
	c.api, c.err = api.New(api.Config{URL: address, Token: token})
	return c
}

func (c *caller) keep(err error) { c.err = cmp.Or(c.err, err) }

// ask sends a request to a path below the space, unless the path starts with a slash.
func ask[T any](c *caller, method, path string, body any) (reply T) {
	if !strings.HasPrefix(path, "/") {
		path = c.api.SpacePath() + "/" + path
	}
	if c.err == nil {
		reply, c.err = api.Call[T](c.ctx, c.api, method, path, body)
	}
	return reply
}

func (c *caller) do(method, path string, body any) { ask[struct{}](c, method, path, body) }
func (c *caller) post(path string, body any)       { c.do(http.MethodPost, path, body) }

// orRefusal returns what read does, or the status with which the server refused it.
func (c *caller) orRefusal(read func() string) string {
	if c.err != nil {
		return ""
	}
	answer := read()
	if refusal, ok := errors.AsType[*api.Error](c.err); ok && refusal.Status < http.StatusInternalServerError {
		c.err = nil
		return fmt.Sprint(refusal.Status)
	}
	return answer
}

const stepTotals = "SELECT step, count(*) AS copies, sum(n) AS total FROM %s GROUP BY step ORDER BY step"

func (c *caller) rows(table string) string {
	return c.totals(api.Query{SQL: fmt.Sprintf(stepTotals, table)})
}

func (c *caller) totals(q api.Query) string {
	return c.orRefusal(func() string {
		totals, err := api.Select[stepTotal](c.ctx, c.api, q)
		c.keep(err)
		return fmt.Sprint(totals)
	})
}

func (c *caller) table(name string) catalog.Table {
	return ask[catalog.Table](c, http.MethodGet, "tables/"+name, nil)
}

func (c *caller) state(table string) string {
	return c.orRefusal(func() string { return string(c.table(table).State) })
}

func (c *caller) build(tables ...string) {
	if c.err == nil {
		_, c.err = c.api.Build(c.ctx, runner.Request{Tables: tables})
	}
}

// load imports a file, and waits. The query is empty, or starts with an ampersand.
func (c *caller) load(table, query string, file []byte) {
	c.post("tables/"+table+"/import?wait=true"+query, bytes.NewReader(file))
}

// loadInBackground sends an import that the server saves before it answers, and then watches its runs.
func (c *caller) loadInBackground(path string, file []byte) {
	c.background = true
	c.accepted = ask[struct{ Runs []catalog.Run }](c, http.MethodPost, path, bytes.NewReader(file)).Runs
	c.wait(c.accepted)
}

func (c *caller) wait(runs []catalog.Run) {
	if c.err == nil {
		_, c.err = c.api.Wait(c.ctx, runs)
	}
}

func (c *caller) zip(files fstest.MapFS) []byte {
	var file bytes.Buffer
	zipper := zip.NewWriter(&file)
	c.keep(errors.Join(zipper.AddFS(files), zipper.Close()))
	return file.Bytes()
}

func startImport(ctx context.Context, c *client, table string, file io.Reader) ([]catalog.Run, error) {
	reply, err := call[struct{ Runs []catalog.Run }](ctx, c, http.MethodPost, c.inSpace("tables", table, "import"), file)
	return reply.Runs, err
}

// watch returns when all of the runs have succeeded.
func watch(ctx context.Context, c *client, runs []catalog.Run) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	_, err := c.api.Wait(ctx, runs)
	return err
}

// pause tells whether ctx goes on after it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

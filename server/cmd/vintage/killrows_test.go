package main

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/managed"
	api "github.com/vintage-data/vintage/server/client"
)

// writePaths is the table of all that the kill test and the soak test do. This file has those that write rows.
func (l *ledger) writePaths() []*writePath {
	return []*writePath{
		importAndBuild(), importZip(), importPackage(), appendRows(), mergeAndBuild(), l.mergeAndCompact(),
		writeRecords(), importRecords(), l.capture(), l.exposeAndSync(),
		applyAndPrune(), planAndPromote(), trashAndDelete(), restoreVersion(), l.releaseAndErase(), l.grantAndRestrict(), addAndDeleteSpace(),
		draftAndSave(), queueBuilds(), l.setUpAndRemove(),
	}
}

// texts prints each of the things that a path shows or wants.
func texts(values ...any) (printed []string) {
	for _, value := range values {
		printed = append(printed, fmt.Sprint(value))
	}
	return printed
}

func (c *caller) loadBatch(table string, step int) { c.load(table, "", batchOf(step).file(step)) }

// retain keeps a table's old versions from piling up.
func (c *caller) retain(table, length string) {
	c.do(http.MethodPatch, "tables/"+table, map[string]string{"retention": length})
}

func importAndBuild() *writePath {
	return &writePath{
		prepare:     func(c *caller) { c.loadBatch("sales", 0); c.retain("sales", "1s") },
		definitions: "derived: [{name: copied, retention: 1s, sql: 'SELECT step, n FROM sales'}]",
		steps: []writeStep{
			{"import a file", func(c *caller, round int) { c.loadBatch("sales", round) }},
			{"build whole", func(c *caller, _ int) { c.build("copied") }},
		},
		shows: func(c *caller) []string { return texts(c.rows("sales"), c.rows("copied")) },
		wants: func(at position) []string { return texts(batchOf(at.times(0)), batchOf(at.times(1))) },
	}
}

// importTwo imports two tables with one file in the background. They commit one by one, and both must arrive.
func importTwo(name, path, prefix string, files fstest.MapFS) *writePath {
	send := func(c *caller, round int) {
		files["a.csv"], files["b.csv"] = &fstest.MapFile{Data: batchOf(round).file(round)}, &fstest.MapFile{Data: batchOf(-round).file(-round)}
		c.loadInBackground(path, c.zip(files))
	}
	return &writePath{
		prepare: func(c *caller) { send(c, 0); c.retain(prefix+"a", "1s"); c.retain(prefix+"b", "1s") },
		steps:   []writeStep{{name, send}},
		shows:   func(c *caller) []string { return texts(c.rows(prefix+"a"), c.rows(prefix+"b")) },
		wants:   func(at position) []string { return texts(batchOf(at.taken), batchOf(-at.taken)) },
	}
}

func importZip() *writePath {
	return importTwo("import a zip", "tables/zipped/import", "zipped_", fstest.MapFS{})
}

func importPackage() *writePath {
	const descriptor = `{"name": "two", "resources": [{"name": "a", "path": "a.csv"}, {"name": "b", "path": "b.csv"}]}`
	files := fstest.MapFS{"datapackage.json": {Data: []byte(descriptor)}}
	return importTwo("import a Data Package", "import-package?prefix=packed_", "packed_", files)
}

func appendRows() *writePath {
	file := func(step int) []byte { return grownBy(step).file(step) }
	return &writePath{
		prepare: func(c *caller) { c.load("journal", "", file(0)); c.retain("journal", "1s") },
		steps: []writeStep{
			{"append", func(c *caller, round int) { c.load("journal", "&mode=append", file(2*round-1)) }},
			{"append in the background", func(c *caller, round int) { c.loadInBackground("tables/journal/import?mode=append", file(2*round)) }},
		},
		shows: func(c *caller) []string { return texts(c.rows("journal")) },
		wants: func(at position) []string { return texts(grownBy(at.taken)) },
	}
}

func mergeInto(table string) writeStep {
	return writeStep{"merge", func(c *caller, round int) { c.load(table, "&mode=merge", mergedBy(round).file(round)) }}
}

func mergeAndBuild() *writePath {
	return &writePath{
		prepare: func(c *caller) { c.load("stock", "&key=n", batchOf(0).file(0)) },
		definitions: `
models: [{name: stocked, published: true, sources: [{table: stock}], columns: [{name: n, key: true}, {name: step}]}]
rollups:
  - {name: steps, model: stocked, dimensions: [{name: step}], measures: [{name: copies, expr: count(*)}, {name: total, expr: sum(n)}]}`,
		steps: []writeStep{
			mergeInto("stock"),
			{"build a model from changes", func(c *caller, _ int) { c.build("stocked") }},
			{"build a rollup from changes", func(c *caller, _ int) { c.build("steps") }},
		},
		shows: func(c *caller) []string {
			return texts(c.rows("stock"), c.rows("stocked"), c.totals(api.Query{SQL: "SELECT step, copies, total FROM steps ORDER BY step"}))
		},
		wants: func(at position) []string {
			return texts(mergedBy(at.times(0)), mergedBy(at.times(1)), mergedBy(at.times(2)))
		},
	}
}

// mergeAndCompact has so short a retention that each sweep copies the table without the rows that the merge hid.
func (l *ledger) mergeAndCompact() *writePath {
	return &writePath{
		prepare: func(c *caller) { c.load("churn", "&key=n", batchOf(0).file(0)); c.retain("churn", "1ms") },
		steps:   []writeStep{mergeInto("churn"), {"sweep and compact", func(c *caller, _ int) { c.post("/v1/sweep", nil) }}},
		shows:   func(c *caller) []string { return texts(c.rows("churn")) },
		wants:   func(at position) []string { return texts(mergedBy(at.times(0))) },
		also: func(c *caller, at position) {
			layered, err := l.count(c.ctx, `vintage_versions AS v JOIN vintage_tables AS t ON t.id = v.table_id AND t.version = v.number
				WHERE t.name = 'churn' AND v.segments LIKE '%},{%'`)
			if c.keep(err); layered > 0 && !at.between(0, 1) {
				c.keep(fmt.Errorf("%w: a sweep left churn in several segments", errWrongRows))
			}
		},
	}
}

const recordColumns = "writers: [ops], columns: [{name: step, type: integer}, {name: n, type: integer, key: true}]"

// writeRecords leaves one more record after each round. A record's step is 0 when it is added, and 1 once it is edited.
func writeRecords() *writePath {
	add := func(c *caller, n int) {
		c.post("tables/notes/records", managed.Addition{Values: managed.Values{"step": 0, "n": n}})
	}
	newest := func(c *caller) string {
		page := ask[catalog.Page[struct{ ID string }]](c, http.MethodGet, "tables/notes/records?descending=true&limit=1", nil)
		if len(page.Items) == 0 {
			c.keep(fmt.Errorf("%w: no record is listed", errWrongRows))
			return ""
		}
		return "tables/notes/records/" + page.Items[0].ID
	}
	return &writePath{
		definitions: "managed: [{name: notes, " + recordColumns + "}]",
		steps: []writeStep{
			{"add a record", func(c *caller, round int) { add(c, round-1) }},
			{"edit a record", func(c *caller, _ int) {
				c.do(http.MethodPatch, newest(c), managed.Edit{BaseRevision: 1, Values: managed.Values{"step": 1}})
			}},
			{"add a record", add},
			{"retract a record", func(c *caller, _ int) { c.post(newest(c)+"/retract", managed.Retraction{BaseRevision: 1}) }},
		},
		shows: func(c *caller) []string { return texts(c.rows("notes")) },
		wants: func(at position) []string {
			rows := make(stepRows, at.times(0)+at.times(2)-at.times(3))
			for n := range at.times(1) {
				rows[n] = 1
			}
			return texts(rows)
		},
	}
}

func importRecords() *writePath {
	return &writePath{
		definitions: "managed: [{name: pairs, " + recordColumns + "}]",
		steps: []writeStep{
			{"import records", func(c *caller, round int) { c.loadInBackground("tables/pairs/import", grownBy(round-1).file(round-1)) }},
		},
		shows: func(c *caller) []string { return texts(c.rows("pairs")) },
		wants: func(at position) []string { return texts(grownBy(at.taken - 1)) },
	}
}

// capture reads one table that grows, and one whose rows change and whose last row comes and goes.
func (l *ledger) capture() *writePath {
	source := filepath.Join(l.dir, "source.sqlite")
	fill := func(c *caller, table string, rows stepRows) {
		db, err := sql.Open("sqlite", source+"?_pragma=journal_mode(WAL)&_pragma=busy_timeout(10000)&_pragma=synchronous(OFF)")
		if c.keep(err); err != nil {
			return
		}
		statements := fmt.Appendf(nil, "BEGIN; CREATE TABLE IF NOT EXISTS %s (step INTEGER, n INTEGER); DELETE FROM %[1]s;", table)
		statements = fmt.Appendf(statements, "INSERT INTO %s VALUES ", table)
		for n, step := range rows {
			statements = fmt.Appendf(statements, "(%d, %d),", step, n)
		}
		_, err = db.ExecContext(c.ctx, string(statements[:len(statements)-1])+"; COMMIT")
		c.keep(errors.Join(err, db.Close()))
	}
	states := func(round int) stepRows { return mergedBy(round)[:batchRows-round%2] }
	return &writePath{
		prepare: func(c *caller) { fill(c, "events", grownBy(0)); fill(c, "states", states(0)) },
		definitions: `
connections: [{name: source, kind: sqlite, url: 'sqlite:` + source + `', spaces: [default], expose: [{table: events}, {table: states}]}]
captures:
  - {name: appended, connection: source, mode: append, cursor: n, retention: 1s, query: 'SELECT step, n FROM events'}
  - {name: followed, connection: source, mode: merge, key: [n], retention: 1s, query: 'SELECT step, n FROM states'}`,
		steps: []writeStep{
			{"capture and append", func(c *caller, round int) { fill(c, "events", grownBy(round)); c.build("appended") }},
			{"capture and merge", func(c *caller, round int) { fill(c, "states", states(round)); c.build("followed") }},
		},
		shows: func(c *caller) []string { return texts(c.rows("appended"), c.rows("followed")) },
		wants: func(at position) []string { return texts(grownBy(at.times(0)), states(at.times(1))) },
	}
}

func (l *ledger) exposeAndSync() *writePath {
	folder := filepath.Join(l.dir, "drop")
	write := func(c *caller, step int) {
		c.keep(errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "synced.csv"), batchOf(step).file(step), 0o600)))
	}
	return &writePath{
		prepare: func(c *caller) { write(c, 0) },
		definitions: `
connections: [{name: drop, kind: file, url: '` + folder + `', spaces: [default], expose: [{table: synced, retention: 1s}]}]`,
		steps: []writeStep{
			{"sync", func(c *caller, round int) { write(c, round); c.build("synced") }},
			{"hide", func(c *caller, _ int) { c.post("connections/drop/hide", jsonText(`{"tables": ["synced"]}`)) }},
			{"expose", func(c *caller, _ int) {
				c.post("connections/drop/expose", jsonText(`{"expose": [{"table": "synced"}]}`))
			}},
		},
		shows: func(c *caller) []string { return texts(c.rows("synced")) },
		wants: func(at position) []string {
			if at.between(1, 2) {
				return texts(http.StatusNotFound)
			}
			return texts(batchOf(at.times(0)))
		},
	}
}

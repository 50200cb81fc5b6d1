package clickhouse

import (
	"context"
	"encoding/hex"
	"maps"
	"strconv"
	"strings"
	"time"

	engine "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/runaway"
	"github.com/vintage-data/vintage/internal/sql/exact"
	"github.com/vintage-data/vintage/warehouse"
)

// standardSQL holds the settings that decide what a SELECT answers. A view carries them too.
var standardSQL = engine.Settings{
	"aggregate_functions_null_for_empty":             1,
	"date_time_overflow_behavior":                    "throw",
	"enable_extended_results_for_datetime_functions": 1,
	"except_default_mode":                            "DISTINCT",
	"group_by_use_nulls":                             1,
	"intersect_default_mode":                         "DISTINCT",
	"join_use_nulls":                                 1,
	// This rewrite loses the rows whose condition is NULL.
	"optimize_rewrite_aggregate_function_with_if": 0,

	"precise_float_parsing":      1,
	"union_default_mode":         "DISTINCT",
	"use_variant_as_common_type": 0,
}

// mode is what a statement is for. Only one that is writing may change anything.
type mode int

const (
	reading mode = iota
	writing
	// probing resolves a query for its types, which runs its scalar subqueries. In sampling they stop after their first rows.
	probing
	sampling
)

func (m mode) settings() engine.Settings {
	settings := engine.Settings{
		"enable_analyzer":              1,
		"enable_global_with_statement": 1,
		"session_timezone":             "UTC",
		// Room for the widest table, with a check on each column.
		"max_query_size":            64 << 20,
		"max_ast_elements":          5_000_000,
		"max_expanded_ast_elements": 5_000_000,
		// A profile may ask for part of a result in place of an error.
		"group_by_overflow_mode": "throw", "join_overflow_mode": "throw", "read_overflow_mode": "throw",
		"result_overflow_mode": "throw", "set_overflow_mode": "throw", "sort_overflow_mode": "throw",
		"distinct_overflow_mode": "throw", "timeout_overflow_mode": "throw",
	}
	maps.Copy(settings, standardSQL)
	if m == probing || m == sampling {
		settings["enable_scalar_subquery_optimization"] = 0 // It would leave some subqueries out of the tree.
	}
	if m == sampling {
		settings["max_rows_to_read"], settings["read_overflow_mode"] = 1, "break"
	}
	if m != writing {
		settings["readonly"] = 1
		return settings
	}
	settings["async_insert"] = 0
	settings["insert_deduplicate"] = 0 // A replicated table would drop a block that repeats another.
	settings["max_table_size_to_drop"] = 0
	return settings
}

// replicaSettings keep a replica from answering with a part of a table: an insert waits for most replicas, and one that
// lacks it refuses to be read. ClickHouse promises that only if a table's inserts take turns.
func (d *driver) replicaSettings(m mode) engine.Settings {
	if strings.HasPrefix(d.engine, "MergeTree") {
		return nil
	}
	settings := engine.Settings{"select_sequential_consistency": 1, "insert_quorum_parallel": 0}
	if m == writing && strings.HasPrefix(d.engine, "Replicated") { // SharedMergeTree always waits.
		settings["insert_quorum"] = "auto"
	}
	return settings
}

// noDeadline ends with its context but hides the deadline, which the client library would turn into
// a setting and a socket timeout that race with it.
type noDeadline struct{ context.Context }

func (noDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }

// prepare returns the context that carries a statement's options, and the statement's id.
func (d *driver) prepare(ctx context.Context, m mode, sql string, params []warehouse.Value) (context.Context, string) {
	id := "vintage-" + naming.NewID()
	settings := m.settings()
	maps.Copy(settings, d.replicaSettings(m))
	maps.Copy(settings, d.currentLimits().settings(ctx))
	if exact.IsMarked(sql) {
		maps.Copy(settings, usersSQL)
		if m == reading {
			settings["max_block_size"] = resultBlockRows
		}
	}
	maps.Copy(settings, d.encryption.querySettings())
	bound := engine.WithParameters(parameters(params))
	return engine.Context(noDeadline{ctx}, engine.WithQueryID(id), engine.WithSettings(settings), bound), id
}

var escaped = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

// parameters binds each value as text, which its placeholder converts.
func parameters(params []warehouse.Value) engine.Parameters {
	bound := make(engine.Parameters, len(params))
	for i, v := range params {
		value := escaped.Replace(v.String())
		switch v.Type().Kind {
		case warehouse.Bytes:
			value = hex.EncodeToString(v.Bytes())
		case warehouse.Timestamp:
			value = v.Time().Format("2006-01-02 15:04:05.000000")
		}
		bound["p"+strconv.Itoa(i+1)] = value
	}
	return bound
}

// exec runs a statement that writes.
func (d *driver) exec(ctx context.Context, sql string, params ...warehouse.Value) error {
	if err := d.checkVersion(ctx); err != nil {
		return err
	}
	sent, id := d.prepare(ctx, writing, sql, params)
	return d.finish(ctx, id, d.conn.Exec(sent, sql))
}

// finish classifies a statement's error. If ctx ended the call, it stops the statement on the server.
func (d *driver) finish(ctx context.Context, id string, err error) error {
	if err != nil && ctx.Err() != nil {
		d.kill(ctx, id)
	}
	return d.classify(ctx, err)
}

// kill waits for an abandoned statement to stop, so that it writes nothing after its call returns. One that goes on is
// followed until it ends, if it is watched. A failure is ignored: the server also stops a statement whose connection is closed.
func (d *driver) kill(ctx context.Context, id string) {
	detached := context.WithoutCancel(ctx)
	stillRunning := func() bool {
		bounded, cancel := context.WithTimeout(detached, replyTimeout/3)
		defer cancel()
		return d.conn.Exec(noDeadline{bounded}, "KILL QUERY WHERE query_id = "+text(id)+" SYNC") != nil && bounded.Err() != nil
	}
	ended, end := context.WithCancel(ctx)
	end() // A reader that is closed early has a context that goes on.
	runaway.Do(ended, func() {
		for stillRunning() && runaway.Watched(ctx) && d.Ping(runaway.Unwatched(detached)) == nil {
			continue
		}
	}, func() {})
}

// each runs a short read, and calls visit after scanning each row into targets.
func (d *driver) each(ctx context.Context, sql string, params []warehouse.Value, visit func(), targets ...any) error {
	if err := d.checkVersion(ctx); err != nil {
		return err
	}
	sent, id := d.prepare(ctx, reading, sql, params)
	return d.finish(ctx, id, d.scanAll(sent, sql, visit, targets))
}

func (d *driver) scanAll(ctx context.Context, sql string, visit func(), targets []any) error {
	rows, err := d.conn.Query(ctx, sql)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

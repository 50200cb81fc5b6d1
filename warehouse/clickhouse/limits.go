package clickhouse

import (
	"cmp"
	"context"
	"time"

	engine "github.com/ClickHouse/clickhouse-go/v2"
)

const (
	defaultMemoryLimit = 4 << 30
	defaultTimeLimit   = 6 * time.Hour
	// resultBlockRows is for a user's query, whose rows may be wide. The client library reads a whole block at once.
	resultBlockRows = 8192
)

// limits bound each statement on the server.
type limits struct {
	memory int64
	time   time.Duration
}

// or fills in those that are zero.
func (l limits) or(other limits) limits {
	return limits{cmp.Or(l.memory, other.memory), cmp.Or(l.time, other.time)}
}

// findLimits asks for those of the user's profile, which a default must not replace.
func (d *driver) findLimits(ctx context.Context) error {
	const sql = "SELECT toInt64(getSetting('max_memory_usage')), toInt64(toFloat64(getSetting('max_execution_time')) * 1e9)"
	var memory, nanoseconds int64
	if err := d.conn.QueryRow(ctx, sql).Scan(&memory, &nanoseconds); err != nil {
		return err
	}
	d.limits.Store(new(d.configured.or(limits{memory, time.Duration(nanoseconds)})))
	return nil
}

func (d *driver) currentLimits() limits {
	return cmp.Or(d.limits.Load(), &d.configured).or(limits{defaultMemoryLimit, defaultTimeLimit})
}

// settings also end a statement soon after ctx does, in case this process dies before it can cancel it.
func (l limits) settings(ctx context.Context) engine.Settings {
	if deadline, ok := ctx.Deadline(); ok {
		l.time = min(l.time, max(time.Until(deadline), 0)+replyTimeout)
	}
	return engine.Settings{
		"max_memory_usage": l.memory, "max_execution_time": l.time.Seconds(),
		// ClickHouse would otherwise spill only when the whole server is short of memory.
		"max_bytes_before_external_group_by": l.memory / 3, "max_bytes_before_external_sort": l.memory / 3,
		"max_bytes_ratio_before_external_sort": 0,
	}
}

// Package clickhouse connects to ClickHouse as a source, over its native protocol.
//
// ClickHouse has no transactions, so each table is read as it stood when its own read began. A
// host's own pool must be one of github.com/ClickHouse/clickhouse-go/v2.
package clickhouse

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	engine "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Kind is the kind "clickhouse", whose URL is clickhouse://USER:PASSWORD@HOST:9440/DATABASE.
func Kind() connector.Kind {
	return connector.Kind{Name: "clickhouse", Options: []string{connector.OptionRowSecurity}, Open: openDriver}
}

func openDriver(settings connector.Settings) (connector.Driver, error) {
	meant, err := sqlsource.RowSecurityMeant(settings)
	if err != nil {
		return nil, err
	}
	d := &driver{policiesMeant: meant}
	dialect := sqlsource.Dialect{
		Begin: d.begin, Classify: classify, Quote: quote, Select: selected, Condition: condition, Decode: decode,
		Comparer: sqlsource.Comparer{Compare: compare, Text: func(text string) string { return text }},
		Admit:    d.admit, Exact: exact(), NoTLS: "secure=false",
	}
	return sqlsource.Open(settings, dialect, d.open, func(s *sqlsource.Source) connector.Driver {
		d.source = s
		return d
	})
}

// driver does not embed its source, since it would then offer a Snapshot that ClickHouse cannot give.
type driver struct {
	source *sqlsource.Source
	// allDatabases says that the URL names no database.
	allDatabases bool
	// policiesMeant is [connector.OptionRowSecurity].
	policiesMeant bool
	// newEnough is set once the server has told its version.
	newEnough atomic.Bool
}

func (d *driver) Ping(ctx context.Context) error { return d.source.Ping(ctx) }
func (d *driver) Close() error                   { return d.source.Close() }

func (d *driver) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	if err := d.checkTests(ctx, r.Tests); err != nil {
		return nil, err
	}
	if r.Survey != nil {
		if err := d.checkTests(ctx, r.Survey.Tests); err != nil {
			return nil, err
		}
	}
	return d.source.Read(ctx, r)
}

func quote(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}

// oldest is the first release with the setting enable_analyzer, whose query tree approves captures.
var oldest = proto.Version{Major: 24, Minor: 8}

// checkVersion sends no setting, since an old server may not know it.
func (d *driver) checkVersion(ctx context.Context, s *sqlsource.Session) error {
	if d.newEnough.Load() {
		return nil
	}
	s.Decorate = func(ctx context.Context) context.Context { return noDeadline{ctx} }
	var version string
	if err := s.Scan(ctx, "SELECT version()", &version); err != nil {
		return err
	}
	if !proto.CheckMinVersion(oldest, proto.ParseVersion(version)) {
		return fault.Unavailable("the server is ClickHouse %s, and a connection needs %d.%d or later: upgrade it",
			version, oldest.Major, oldest.Minor)
	}
	d.newEnough.Store(true)
	return nil
}

func (d *driver) begin(ctx context.Context, s *sqlsource.Session, _ sqlsource.Purpose) error {
	return d.setUp(ctx, s, false)
}

// beginJoining is for a capture that has an outer join. Other reads go without join_use_nulls, under which the
// server refuses a view that was made without it.
func (d *driver) beginJoining(ctx context.Context, s *sqlsource.Session, _ sqlsource.Purpose) error {
	var nulls bool
	if err := d.setUp(ctx, s, true); err != nil {
		return err
	}
	if err := s.Scan(ctx, "SELECT toBool(getSetting('join_use_nulls'))", &nulls); err != nil || nulls {
		return err
	}
	return needsSetting("join_use_nulls", "an outer join would give zeros in place of NULL")
}

func needsSetting(name, otherwise string) error {
	return fault.Conflict("%s, since the account has readonly = 1 and lacks the setting %s: give it %[2]s = 1, or readonly = 2",
		otherwise, name)
}

func (d *driver) setUp(ctx context.Context, s *sqlsource.Session, joinsWithNulls bool) error {
	if err := d.checkVersion(ctx, s); err != nil {
		return err
	}
	// These are the defaults, which even an account that may change no setting can ask for. Under a
	// profile with others, a result could be partial, or a query could change its meaning after approval.
	settings := engine.Settings{
		"enable_analyzer": 1, "enable_global_with_statement": 1, "date_time_output_format": "simple",
		"limit": 0, "offset": 0, "skip_unavailable_shards": 0, "empty_result_for_aggregation_by_empty_set": 0,
		"group_by_overflow_mode": "throw", "join_overflow_mode": "throw", "read_overflow_mode": "throw",
		"result_overflow_mode": "throw", "set_overflow_mode": "throw", "sort_overflow_mode": "throw",
		"distinct_overflow_mode": "throw", "timeout_overflow_mode": "throw", "transfer_overflow_mode": "throw",
	}
	s.Decorate = func(ctx context.Context) context.Context {
		return engine.Context(noDeadline{ctx}, engine.WithSettings(settings))
	}
	var readOnly int
	if err := s.Scan(ctx, "SELECT toInt64(getSetting('readonly'))", &readOnly); err != nil {
		return err
	}
	if readOnly == 0 {
		settings["readonly"] = 1
	}
	if readOnly != 1 { // Otherwise the account may change nothing, and a read that needs these is refused.
		settings["final"] = 1
		if joinsWithNulls {
			settings["join_use_nulls"] = 1
		}
	}
	if deadline, limited := ctx.Deadline(); limited && readOnly != 1 {
		settings["max_execution_time"] = int(time.Until(deadline).Seconds()) + 2
	}
	return nil
}

// noDeadline ends with its context but hides the deadline, which the client library would turn into
// a setting that a read-only account may not make.
type noDeadline struct{ context.Context }

func (noDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }

// messageTail matches the end of a message, which quotes the statement or suggests tables that may be hidden.
var messageTail = regexp.MustCompile(
	`(?is)[.:,]?\s*\b(in scope|in query|while executing|while processing|stack trace|expected one of|maybe you meant)\b.*`)

func classify(err error) error {
	exception, ok := errors.AsType[*engine.Exception](err)
	if !ok {
		return nil
	}
	switch message := messageTail.ReplaceAllString(exception.Message, ""); exception.Code {
	case 16, 47, 60: // No such column or table.
		return fault.NotFound("%s", message)
	case 158, 159, 160, 241, 307, 396: // Too many rows, or too much time or memory.
		return fault.TooLarge("%s", message)
	// The database, the sign-in, the network, or a server that is busy or stopping.
	case 3, 32, 81, 192, 193, 194, 195, 201, 202, 203, 209, 210, 236, 279, 394, 439, 516, 999:
		return fault.Unavailable("%s", message)
	default:
		return fault.Invalid("", "%s", message)
	}
}

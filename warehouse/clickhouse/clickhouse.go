package clickhouse

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	engine "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

const dialect = warehouse.ClickHouse

// Config needs only a URL.
type Config struct {
	// URL is clickhouse://user:password@host:9000/name. The name, vintage if there is none, starts
	// the name of every database that is made. It takes clickhouse-go's options, such as secure=true.
	URL string
	// Engine is the SQL that follows ENGINE in each new table, MergeTree when empty. It must be of
	// the MergeTree family and keep every row, as ReplicatedMergeTree and SharedMergeTree do.
	Engine string
	// StoragePolicy names one of the server's policies for new tables, such as one whose disks are
	// encrypted. Empty leaves the server's default.
	StoragePolicy string
	// Encrypted is for a catalog with a key. No row is read or written until the server has shown that
	// each disk of StoragePolicy is encrypted, and no query spills to disk or enters the query log.
	Encrypted bool
	// MemoryLimit is for each statement, in bytes. Zero means that of the user's settings profile, or else 4 GiB.
	MemoryLimit int64
	// TimeLimit is for each statement, and so for a build. Zero means that of the profile, or else 6 hours.
	// A query also has the catalog's shorter limit.
	TimeLimit time.Duration
}

type driver struct {
	conn   engine.Conn
	prefix string
	// address is the URL without its user, password and options.
	address string
	// engine and policy are for new tables. An empty policy is the server's default.
	engine, policy string
	// encrypted is nil until encryptedPolicies has asked the server.
	encrypted  atomic.Pointer[[]string]
	encryption *encryption
	// configured has the limits of [Config], and limits those in force, once the server has told its version and its own.
	configured limits
	limits     atomic.Pointer[limits]
}

// Open returns a warehouse, which the caller closes. It does not dial, so it succeeds while the
// server is down; [warehouse.Warehouse.Ping] tells.
func Open(_ context.Context, cfg Config) (*warehouse.Warehouse, error) {
	d, err := open(cfg)
	if err != nil {
		return nil, err
	}
	return warehouse.New(d), nil
}

var (
	plainName = regexp.MustCompile(`^\w+$`)
	// The other engines of the family merge rows that share a sorting key, and here all rows do.
	keepsEveryRow = regexp.MustCompile(`^(Replicated|Shared)?MergeTree(\(.*\))?$`)
)

func open(cfg Config) (*driver, error) {
	options, err := engine.ParseDSN(cfg.URL)
	if err != nil {
		// The parser's message can quote a part of the password.
		const form = "clickhouse://USER:PASSWORD@HOST:PORT/NAME, with special characters percent-encoded"
		return nil, fault.Invalid("url", "the warehouse's URL was not understood: write %s", form)
	}
	if options.Protocol != engine.Native {
		return nil, fault.Invalid("url", "use ClickHouse's native protocol, clickhouse://HOST:9000/NAME: over HTTP a query cannot be cancelled")
	}
	d := &driver{prefix: cmp.Or(options.Auth.Database, "vintage") + "_"}
	if !plainName.MatchString(d.prefix) {
		return nil, fault.Invalid("url", "the database name in the warehouse's URL can hold only letters, digits and _")
	}
	d.address = "clickhouse://" + strings.Join(options.Addr, ",") + "/" + strings.TrimSuffix(d.prefix, "_")
	tableEngine := cmp.Or(cfg.Engine, "MergeTree")
	if !keepsEveryRow.MatchString(tableEngine) {
		const engines = "MergeTree, ReplicatedMergeTree or SharedMergeTree"
		return nil, fault.Invalid("engine", "%s is not an engine that keeps every row: use %s", fault.Quote(cfg.Engine), engines)
	}
	if cfg.MemoryLimit < 0 || cfg.TimeLimit < 0 {
		return nil, fault.Invalid("", "ClickHouse's memory and time limits cannot be negative")
	}
	d.configured = limits{cfg.MemoryLimit, cfg.TimeLimit}
	d.engine, d.policy = tableEngine, cfg.StoragePolicy
	if cfg.Encrypted {
		if cfg.StoragePolicy == "" {
			return nil, fault.Invalid("storage_policy", "with a key, ClickHouse needs a storage policy whose disks are encrypted: name one")
		}
		d.encryption = &encryption{policy: cfg.StoragePolicy}
	}

	options.Auth.Database = "" // It is only a prefix, and need not exist.
	options.DialTimeout = cmp.Or(options.DialTimeout, 10*time.Second)
	// This bounds a whole statement, which is its context's job. Keep-alives notice a dead server.
	options.ReadTimeout = cmp.Or(options.ReadTimeout, 365*24*time.Hour)
	options.MaxOpenConns = cmp.Or(options.MaxOpenConns, 256)
	options.MaxIdleConns = cmp.Or(options.MaxIdleConns, 8)
	options.BlockBufferSize = cmp.Or(options.BlockBufferSize, 1) // A block can be as large as the memory limit.
	if d.conn, err = engine.Open(options); err != nil {
		return nil, fault.Invalid("url", "%v", err)
	}
	return d, nil
}

func text(s string) string { return dialect.Literal(warehouse.StringValue(s)) }

// ClickHouse's calendar covers 1900 to 2299. The client library counts a timestamp in nanoseconds,
// which run out during 2262.
var (
	dates = warehouse.Range{
		First: time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC),
		Last:  time.Date(2299, 12, 31, 0, 0, 0, 0, time.UTC),
	}
	timestamps = warehouse.Range{First: dates.First, Last: time.Date(2261, 12, 31, 23, 59, 59, 999_999_000, time.UTC)}
)

func (d *driver) Info() warehouse.Info {
	return warehouse.Info{Dialect: dialect, Address: d.address, Dates: dates, Timestamps: timestamps, Encrypted: d.encryption != nil}
}

// replyTimeout bounds the calls that a working server answers at once.
const replyTimeout = 15 * time.Second

func (d *driver) Ping(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	if err := d.conn.Ping(bounded); err != nil {
		return d.classify(ctx, err)
	}
	return d.checkServer(ctx)
}

func (d *driver) Close() error { return d.conn.Close() }

package clickhouse

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"github.com/vintage-data/vintage/internal/fault"
)

// oldest is the first release with isNotDistinctFrom outside a join, which the expression language needs.
// The next newest thing in use is the list of column names after a subquery's alias, from 24.12.
var oldest = proto.Version{Major: 25, Minor: 10}

// checkVersion refuses a server that is too old, and remembers one that is not. It sends no setting, since
// an old server may not know it.
func (d *driver) checkVersion(ctx context.Context) error {
	if d.limits.Load() != nil {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	var version string
	if err := d.conn.QueryRow(noDeadline{bounded}, "SELECT version()").Scan(&version); err != nil {
		return d.classify(ctx, err)
	}
	if !proto.CheckMinVersion(oldest, proto.ParseVersion(version)) {
		return fault.Conflict("the server is ClickHouse %s, and a warehouse needs %d.%d or later: upgrade it",
			version, oldest.Major, oldest.Minor)
	}
	return d.classify(ctx, d.findLimits(noDeadline{bounded}))
}

// checkServer is called before any statement that touches rows.
func (d *driver) checkServer(ctx context.Context) error {
	if err := d.checkVersion(ctx); err != nil {
		return err
	}
	return d.checkEncryption(ctx)
}

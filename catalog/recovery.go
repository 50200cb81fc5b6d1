package catalog

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/warehouse"
)

type (
	// Swept is what a sweep removed.
	Swept = catalogtype.Swept
	// Damage is a version whose rows are missing from the warehouse, or are not as many as were written.
	Damage = catalogtype.Damage
	// Loss is what catalog.Rewind would give up.
	Loss = catalogtype.Loss
	// DroppedRows is one of the warehouse's stored tables.
	DroppedRows = catalogtype.DroppedRows
	// LostRecords counts the additions, edits and retractions of one table, named as space.table.
	LostRecords = catalogtype.LostRecords
)

// Sweep applies the retention of versions, runs and the audit log in every space that the caller administers, and then does all that
// recovery does. It never removes a version that is current, pinned or being read.
func (c *Catalog) Sweep(ctx context.Context, who access.Principal) (Swept, error) {
	return c.parts().Sweep(ctx, who)
}

// Damage counts the rows of every version in a space, and lists those that are damaged. It is
// for the space's administrators.
func (c *Catalog) Damage(ctx context.Context, who access.Principal, space string) ([]Damage, error) {
	return c.parts().Versions.Damage(ctx, authz.Reading(who), space)
}

// Backup is a backup that has been allowed and recorded, and is ready to be written.
type Backup struct{ parts *core.Parts }

// Backup allows a backup, which [Backup.Stream] then writes. It is for the instance's administrators.
// The copy holds every row, restricted ones too, so it goes in the audit log.
func (c *Catalog) Backup(ctx context.Context, who access.Principal) (*Backup, error) {
	if err := c.parts().AllowBackup(ctx, who); err != nil {
		return nil, err
	}
	return &Backup{c.parts()}, nil
}

// Stream writes the catalog database as it is at one instant, and the warehouse tables that it then has, under the
// catalog's key if it has one. Other work goes on, but no process drops a table meanwhile. After an error, what was
// written cannot be restored.
func (b *Backup) Stream(ctx context.Context, w io.Writer) error { return b.parts.WriteBackup(ctx, w) }

type (
	// RestoreReport is what package embedded's Restore did, or in a dry run what it would do.
	RestoreReport = catalogtype.RestoreReport
	// RestoreFinding is one problem in a [RestoreReport].
	RestoreFinding = catalogtype.RestoreFinding
)

// RestoreBackup writes a backup's SQLite file to database, and loads its tables into an empty warehouse of the engine
// that they came from. The key is that of the catalog that made it, or nil. [Open] on the two completes the work, and
// pauses the alerts. After an error, discard both.
//
// For a backup of PostgreSQL, other engines or a dry run, use Restore in package server/embedded.
func RestoreBackup(ctx context.Context, backup *io.SectionReader, key *warehouse.Key, database io.Writer, wh *warehouse.Warehouse) error {
	return core.RestoreBackup(ctx, backup, key, database, wh)
}

// PreviewRewind lists what [Rewind] would lose, and writes nothing.
func PreviewRewind(ctx context.Context, cfg Config) (Loss, error) {
	return core.PreviewRewind(ctx, meta.Config(cfg))
}

// Rewind takes a catalog and a warehouse that [Open] refuses, and makes them one store as they are: an
// older or moved catalog, or an older or empty warehouse. It drops the rows that the catalog does not
// know, for good, and no other copy of the catalog opens with this warehouse afterwards.
//
// The code is that of the [Loss] which [PreviewRewind] gave, and a stale one is a conflict. Stop every
// other process on the warehouse first. The audit log records that who did this.
func Rewind(ctx context.Context, who access.Principal, cfg Config, code string) error {
	return core.Rewind(ctx, who, meta.Config(cfg), code)
}

package clickhouse

import (
	"context"
	"sync/atomic"

	engine "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/vintage-data/vintage/internal/fault"
)

// encryption is what [Config.Encrypted] asks of the server.
type encryption struct {
	policy string
	// settings keep rows off the server's other disks. They are nil until the policy has been checked.
	settings atomic.Pointer[engine.Settings]
}

// checkEncryption verifies that the policy's disks are encrypted, and remembers a success.
func (d *driver) checkEncryption(ctx context.Context) error {
	e := d.encryption
	if e == nil || e.settings.Load() != nil {
		return nil
	}
	if err := d.checkPolicy(ctx, e.policy); err != nil {
		return err
	}

	// The query log keeps errors, which quote values. Which steps can spill depends on the version.
	settings := engine.Settings{"log_queries": 0}
	var name string
	err := d.each(ctx, "SELECT name FROM system.settings WHERE match(name, '^max_bytes_(ratio_)?before_external_') AND NOT is_obsolete", nil,
		func() { settings[name] = 0 }, &name)
	if err == nil {
		e.settings.Store(&settings)
	}
	return err
}

// checkPolicy refuses a storage policy unless all of its disks are encrypted.
func (d *driver) checkPolicy(ctx context.Context, policy string) error {
	var disk, plainDisk string
	var encrypted, found bool
	err := d.each(ctx, `SELECT name, toBool(is_encrypted) FROM system.disks WHERE name IN
		(SELECT arrayJoin(disks) FROM system.storage_policies WHERE policy_name = `+text(policy)+`)`, nil, func() {
		found = true
		if !encrypted {
			plainDisk = disk
		}
	}, &disk, &encrypted)
	switch {
	case err != nil:
		return err
	case !found:
		return fault.Conflict("ClickHouse has no storage policy %s: add one whose disks are encrypted", fault.Quote(policy))
	case plainDisk != "":
		return fault.Conflict("ClickHouse's storage policy %s has the disk %s, which is not encrypted: name a policy whose disks all are",
			fault.Quote(policy), fault.Quote(plainDisk))
	}
	return nil
}

// querySettings are added to each statement. They are nil for a warehouse that is not encrypted.
func (e *encryption) querySettings() engine.Settings {
	if e == nil || e.settings.Load() == nil {
		return nil
	}
	return *e.settings.Load()
}

package clickhouse

import (
	"context"
	"errors"
	"slices"

	engine "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/vintage-data/vintage/warehouse"
)

// syncSettings put the inserts and merges of a table with that storage policy on disk before they count
// as done. Without them a power cut leaves broken parts, and the table then reads as empty.
func (d *driver) syncSettings(ctx context.Context, policy string) (string, error) {
	const files = "fsync_after_insert = 1, min_rows_to_fsync_after_merge = 1"
	encrypted, err := d.encryptedPolicies(ctx)
	if slices.Contains(encrypted, policy) {
		// Asked to sync a folder on an encrypted disk, ClickHouse fails the insert.
		return files, err
	}
	return files + ", fsync_part_directory = 1", err
}

// encryptedPolicies lists the storage policies that have an encrypted disk, and the empty name if the
// server's default is one. If the user may not ask, the policy that was named is taken to be one.
func (d *driver) encryptedPolicies(ctx context.Context) ([]string, error) {
	if known := d.encrypted.Load(); known != nil {
		return *known, nil
	}
	var policies []string
	var policy string
	var isDefault bool
	sent, _ := d.prepare(ctx, reading, "", nil)
	err := d.scanAll(sent, `SELECT policy_name,
			toBool(policy_name IN (SELECT value FROM system.merge_tree_settings WHERE name = 'storage_policy'))
		FROM system.storage_policies ARRAY JOIN disks AS disk WHERE disk IN (SELECT name FROM system.disks WHERE is_encrypted)`, func() {
		policies = append(policies, policy)
		if isDefault {
			policies = append(policies, "")
		}
	}, []any{&policy, &isDefault})
	if refusal, ok := errors.AsType[*engine.Exception](err); ok && refusal.Code == codeAccessDenied {
		policies = slices.DeleteFunc([]string{d.policy}, func(name string) bool { return name == "" })
	} else if err != nil {
		return nil, d.classify(ctx, err)
	}
	d.encrypted.Store(&policies)
	return policies, nil
}

// RequireSync gives the settings to each table of a schema that lacks them.
func (d *driver) RequireSync(ctx context.Context, schema string) error {
	policyOf := map[string]string{}
	var table, policy string
	err := d.each(ctx, "SELECT name, storage_policy FROM system.tables WHERE database = "+text(d.prefix+schema)+
		" AND endsWith(engine, 'MergeTree') AND position(engine_full, 'fsync_after_insert') = 0",
		nil, func() { policyOf[table] = policy }, &table, &policy)
	if err != nil {
		return err
	}
	for table, policy := range policyOf {
		settings, err := d.syncSettings(ctx, policy)
		if err != nil {
			return err
		}
		name := d.Qualify(warehouse.Name{Schema: schema, Table: table})
		if err := d.exec(ctx, "ALTER TABLE "+name+" MODIFY SETTING "+settings); err != nil {
			return err
		}
	}
	return nil
}

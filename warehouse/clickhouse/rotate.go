package clickhouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// movingPrefix starts the name of a table's other copy during a move. That copy is never the only whole one.
const movingPrefix = "moving_"

// PrepareKey moves a schema's tables to the storage policy, whose disks must be encrypted. The server's own key
// encrypts them, so the catalog's plays no part.
func (d *driver) PrepareKey(ctx context.Context, _ *warehouse.Key, schema string) error {
	if d.policy == "" {
		return fault.Invalid("storage_policy", "with a key, ClickHouse needs a storage policy whose disks are encrypted: name one")
	}
	if err := d.checkPolicy(ctx, d.policy); err != nil {
		return err
	}
	return d.moveToPolicy(ctx, schema)
}

// FinishKey moves any table that a process without the key has made since.
func (d *driver) FinishKey(ctx context.Context, schema string) error {
	if d.encryption == nil {
		return nil
	}
	return d.moveToPolicy(ctx, schema)
}

func (d *driver) moveToPolicy(ctx context.Context, schema string) error {
	var tables []string
	var table string
	err := d.each(ctx, "SELECT name FROM system.tables WHERE database = "+text(d.prefix+schema)+" AND endsWith(engine, 'MergeTree')"+
		" AND (storage_policy != "+text(d.policy)+" OR startsWith(name, "+text(movingPrefix)+")) ORDER BY name",
		nil, func() { tables = append(tables, table) }, &table)
	if err != nil {
		return err
	}
	for _, table := range tables {
		name := warehouse.Name{Schema: schema, Table: table}
		if strings.HasPrefix(table, movingPrefix) {
			err = d.Drop(ctx, warehouse.Object{Name: name})
		} else {
			err = d.move(ctx, name)
		}
		if err != nil {
			return fmt.Errorf("move %s to the storage policy %s: %w", name, fault.Quote(d.policy), err)
		}
	}
	return nil
}

// move copies a table and exchanges the two, since ClickHouse changes a table's policy only to one that has its present disks.
func (d *driver) move(ctx context.Context, name warehouse.Name) error {
	other := warehouse.Name{Schema: name.Schema, Table: movingPrefix + naming.NewID()}
	settings, err := d.syncSettings(ctx, d.policy)
	if err != nil {
		return err
	}
	original, copied := d.Qualify(name), d.Qualify(other)
	for _, sql := range []string{
		fmt.Sprintf("CREATE TABLE %s AS %s ENGINE = %s ORDER BY tuple() SETTINGS %s, fsync_part_directory = 0, storage_policy = %s",
			copied, original, d.engine, settings, text(d.policy)),
		// One thread keeps the rows in their order.
		fmt.Sprintf("INSERT INTO %s SELECT * FROM %s SETTINGS max_threads = 1, max_insert_threads = 1", copied, original),
	} {
		if err := d.exec(ctx, sql); err != nil {
			return err
		}
	}
	const summary = "(SELECT (count(), sum(cityHash64(toString(tuple(*))))) FROM %s)"
	var same bool
	compare := fmt.Sprintf("SELECT toBool(toString("+summary+") = toString("+summary+"))", original, copied)
	if err := d.each(ctx, compare, nil, func() {}, &same); err != nil {
		return err
	}
	if !same {
		return fault.Unavailable("its rows changed while they were copied: stop every server, and try again")
	}
	if err := d.exec(ctx, "EXCHANGE TABLES "+original+" AND "+copied); err != nil {
		return err
	}
	return d.Drop(ctx, warehouse.Object{Name: other})
}

package clickhouse

import (
	"context"

	"github.com/vintage-data/vintage/warehouse"
)

// syncSettings put a table's inserts and merges on disk before they count as done. Without them, a
// power cut leaves broken parts, which the server sets aside, and the table then reads as empty.
const syncSettings = "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"

// RequireSync gives the settings to each table of a schema that lacks them.
func (d *driver) RequireSync(ctx context.Context, schema string) error {
	var lacking []string
	var table string
	err := d.each(ctx, "SELECT name FROM system.tables WHERE database = "+text(d.prefix+schema)+
		" AND endsWith(engine, 'MergeTree') AND position(engine_full, 'fsync_after_insert') = 0",
		nil, func() { lacking = append(lacking, table) }, &table)
	for i := 0; err == nil && i < len(lacking); i++ {
		err = d.exec(ctx, "ALTER TABLE "+d.Qualify(warehouse.Name{Schema: schema, Table: lacking[i]})+" MODIFY SETTING "+syncSettings)
	}
	return err
}

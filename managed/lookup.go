package managed

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// maxAsked bounds the values that are asked for one by one. For more, the whole column is read.
const maxAsked = 100

// matches tells whether two values are equal, whatever their scales.
func matches(v, other warehouse.Value) bool {
	converted, err := v.Convert(other.Type())
	return err == nil && converted == other
}

// findValues tells which of the values a column of a stored table has now. It needs the space's lock, which
// also keeps the current version from being swept.
func (s *session) findValues(ctx context.Context, t *meta.Table, name string, values []warehouse.Value) (map[warehouse.Value]bool, error) {
	source, err := s.core.Names.Resolver().At(ctx, t, 0)
	if err != nil {
		return nil, err
	}
	if err := source.Readable(); err != nil {
		return nil, err
	}
	at := source.Version.Columns.Index(name)
	if at < 0 {
		return nil, fault.Conflict("the current rows of %s have no column %s", t.Name, name)
	}
	column := source.Version.Columns[at]
	if t.Origin == OriginContributed && slices.Equal(t.KeyColumns, []string{name}) {
		other, err := s.load(ctx, s.who, t.ID)
		if err != nil {
			return nil, err
		}
		return newLogTx(other).findKeys(ctx, values)
	}
	// wanted has each value by what it is in that column. One that the column cannot hold is not there.
	wanted, found := map[warehouse.Value]warehouse.Value{}, map[warehouse.Value]bool{}
	for _, v := range values {
		if converted, err := v.Convert(column.Type); err == nil {
			wanted[converted] = v
		}
	}
	var present []warehouse.Value
	if t.Origin == OriginContributed { // The column is about to become its key.
		_, present, err = s.recordsByValue(ctx, t.ID, column)
	} else if len(wanted) > 0 {
		present, err = s.selectWanted(ctx, source.Relation, column, wanted)
	}
	for _, v := range present {
		if given, ok := wanted[v]; ok {
			found[given] = true
		}
	}
	return found, err
}

// selectWanted lists those of the wanted values that a column of some rows has.
func (m *Tables) selectWanted(
	ctx context.Context, rows warehouse.Relation, column warehouse.Column, wanted map[warehouse.Value]warehouse.Value,
) (present []warehouse.Value, _ error) {
	d := m.wh.Dialect()
	q := warehouse.Query{
		SQL:  "SELECT DISTINCT " + d.Quote(column.Name) + ` FROM "#rows"`,
		With: []warehouse.Binding{{Name: "#rows", Relation: rows}}, Schema: warehouse.Schema{column},
	}
	var literals []string
	for v := range wanted {
		if len(wanted) <= maxAsked && len(v.String()) <= maxKeyBytes && m.wh.Check(v) == nil {
			literals = append(literals, d.Literal(v))
		}
	}
	if len(literals) == len(wanted) {
		q.SQL += " WHERE " + d.Quote(column.Name) + " IN (" + strings.Join(literals, ", ") + ")"
	}
	reader, err := m.wh.Query(ctx, q)
	if err != nil {
		return nil, err
	}
	for row, err := range warehouse.All(ctx, reader) {
		if err != nil {
			return nil, err
		}
		if _, ok := wanted[row[0]]; ok {
			present = append(present, row[0])
		}
	}
	return present, nil
}

// findKeys tells which of the values are the key of a current record, in a table with one key column.
// They must match as they do in a join, so spaces around them count.
func (tx *logTx) findKeys(ctx context.Context, values []warehouse.Value) (map[warehouse.Value]bool, error) {
	at := tx.columns.index(tx.table.Key[0])
	keys, row := make([]string, len(values)), make(warehouse.Row, len(tx.columns))
	for i, v := range values {
		var err error
		if row[at], err = v.Convert(tx.columns[at].Type); err == nil {
			keys[i] = tx.keyOf(row)
		}
	}
	if err := tx.loadKeys(ctx, slices.Clone(keys)...); err != nil {
		return nil, err
	}
	found := map[warehouse.Value]bool{}
	for i, v := range values {
		found[v] = slices.ContainsFunc(tx.byKey[keys[i]], func(e *entry) bool { return matches(v, e.row[at]) })
	}
	return found, nil
}

// recordsByValue returns the ids of a table's current records by their value in a column, and those values in the
// order of the records. It leaves out NULL.
func (m *Tables) recordsByValue(
	ctx context.Context, id string, column warehouse.Column,
) (records map[warehouse.Value][]string, values []warehouse.Value, _ error) {
	records = map[warehouse.Value][]string{}
	for e, err := range m.scanHeads(ctx, id, warehouse.Schema{column}) {
		if err != nil {
			return nil, nil, err
		}
		if v := e.row[0]; !v.IsNull() {
			if records[v] == nil {
				values = append(values, v)
			}
			records[v] = append(records[v], e.RecordID)
		}
	}
	return records, values, nil
}

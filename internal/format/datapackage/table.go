package datapackage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Table is the rows of a foreign resource, which can be read any number of times until it is closed.
type Table struct {
	// Columns have their headings as written for names, and their titles for labels.
	Columns warehouse.Schema
	// Key has the positions of the primary key's columns.
	Key []int
	// Notes say what was inferred.
	Notes []string

	resource *ForeignResource
	rows     func(context.Context) iter.Seq2[placedRow, error]
	// grid is set if the resource is split by its dialect, and file if package tabular reads it.
	grid *grid
	file *tabular.File
	// unique has the positions of each set of columns whose values may not repeat.
	unique [][]int
	// count is the number of rows that [Table.Check] found.
	count int64
}

// placedRow is a row's values, and the record that they came from.
type placedRow struct {
	values warehouse.Row
	record
}

// Read checks the resource's size and hash, and reads it through to find its columns. Previous are the
// columns of the table that it will replace, whose types are kept where the resource leaves room for that.
func (r *ForeignResource) Read(ctx context.Context, previous warehouse.Schema) (*Table, error) {
	if err := r.checkHash(ctx); err != nil {
		return nil, err
	}
	t := &Table{resource: r}
	read := t.readBySchema
	if r.schema == nil {
		read = t.infer
	}
	if err := read(ctx, previous); err != nil {
		return nil, errors.Join(cmp.Or(context.Cause(ctx), err), t.Close())
	}
	if t.grid != nil && t.grid.emptyRows > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("left out the rows that have no value, of which there are %d", t.grid.emptyRows))
	}
	return t, nil
}

// Close removes the temporary files.
func (t *Table) Close() error {
	if t.file == nil {
		return nil
	}
	return t.file.Close()
}

// records is what can be read by a schema, any number of times.
type records = func(context.Context) iter.Seq2[record, error]

func (t *Table) textRecords(ctx context.Context) ([]*tableschema.Column, records, error) {
	g, err := t.resource.readGrid(ctx)
	if err != nil {
		return nil, nil, err
	}
	t.grid = g
	columns, err := g.columns()
	return columns, g.records, g.locate(0, err)
}

func (t *Table) readBySchema(ctx context.Context, previous warehouse.Schema) error {
	open := t.textRecords
	if !t.resource.isText() {
		open = t.typedRecords
	}
	columns, all, err := open(ctx)
	if err != nil {
		return err
	}
	for row, err := range all(ctx) {
		if err != nil {
			return err
		}
		for _, c := range columns {
			c.Observe(row.Cells)
		}
	}
	t.Columns = headings(columns)
	for i, named := range t.Columns.NormalizeAfter(previous) {
		var before warehouse.Type
		if at := previous.Index(named.Name); at >= 0 {
			before = previous[at].Type
		}
		columns[i].Settle(before)
		t.Columns[i].Type, t.Notes = columns[i].Stored, append(t.Notes, columns[i].Unchecked...)
		if columns[i].Constraints.Unique {
			t.unique = append(t.unique, []int{i})
		}
	}
	for _, fields := range t.resource.schema.UniqueKeys {
		t.unique = append(t.unique, t.resource.schema.Positions(fields))
	}
	t.Key, t.rows = t.resource.schema.Positions(t.resource.schema.PrimaryKey), func(ctx context.Context) iter.Seq2[placedRow, error] {
		return t.convert(all(ctx), columns)
	}
	return nil
}

// headings returns the columns' names and titles. Where fields would get the same name, a label is all that
// tells them apart at the next import, so a title that they share is left out.
func headings(columns []*tableschema.Column) (schema warehouse.Schema) {
	alike := map[[2]string]int{}
	for _, c := range columns {
		alike[[2]string{naming.Name(c.Name), c.Title}]++
	}
	for _, c := range columns {
		heading := warehouse.Column{Name: strings.TrimSpace(c.Name), Description: c.Description}
		if alike[[2]string{naming.Name(c.Name), c.Title}] == 1 {
			heading.Label = naming.Storable(c.Title)
		}
		schema = append(schema, heading)
	}
	return schema
}

func (t *Table) convert(all iter.Seq2[record, error], columns []*tableschema.Column) iter.Seq2[placedRow, error] {
	return func(yield func(placedRow, error) bool) {
		for from, err := range all {
			row := placedRow{make(warehouse.Row, len(columns)), from}
			for i := 0; i < len(columns) && err == nil; i++ {
				if row.values[i], err = columns[i].Value(from.Cells); err != nil {
					err = t.cellFault(row, i, err)
				}
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func (t *Table) cellFault(row placedRow, column int, err error) error {
	return t.resource.locate(row.part, fault.Invalid(row.Place(), "column %s: %v", naming.Storable(t.Columns[column].Name), err))
}

// Check reads every row. It refuses a value that does not fit its field or that storable refuses, and a key,
// given by the positions of its columns, that is missing or repeats.
func (t *Table) Check(ctx context.Context, key []int, storable func(warehouse.Value) error) error {
	t.count = 0
	for row, err := range t.rows(ctx) {
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		for i, v := range row.values {
			if err := storable(v); err != nil {
				return t.cellFault(row, i, err)
			}
		}
		for _, i := range key {
			if row.values[i].IsNull() {
				return t.cellFault(row, i, errors.New("a key cannot be missing"))
			}
		}
		t.count++
	}
	var err error
	if len(key) > 0 {
		err = t.checkUnique(ctx, key, maxKeyHashes)
	}
	for _, unique := range t.unique {
		if err == nil && !slices.Equal(key, unique) {
			err = t.checkUnique(ctx, unique, maxKeyHashes)
		}
	}
	return cmp.Or(err, context.Cause(ctx))
}

// Rows returns the rows that [Table.Check] has passed, under the columns' final names.
func (t *Table) Rows(ctx context.Context, columns warehouse.Schema) warehouse.Reader {
	next, stop := iter.Pull2(t.rows(ctx))
	left := t.count
	return warehouse.NewReader(columns, func() (warehouse.Row, error) {
		row, err, more := next()
		switch left--; {
		case more:
			return row.values, err
		case left != -1:
			return nil, errChanged()
		}
		return nil, io.EOF
	}, func() error {
		stop()
		return nil
	})
}

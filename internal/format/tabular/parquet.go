package tabular

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// parquetFile has a column for each field at the top. A nested field is JSON text.
type parquetFile struct {
	file *parquet.File
	// schema has the names and types that the file states.
	schema warehouse.Schema
	// leaves read the file's physical columns, by index.
	leaves []leaf
}

// recoverDamage turns the library's panic on a damaged file into an error.
func recoverDamage(err *error) {
	if r := recover(); r != nil {
		*err = damaged("Parquet file", fmt.Errorf("%v", r))
	}
}

func openParquet(r io.ReaderAt, size int64) (_ *parquetFile, err error) {
	defer recoverDamage(&err)
	file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged("Parquet file", err)
	}
	p := &parquetFile{file: file}
	var faults fault.List
	for _, top := range file.Root().Columns() {
		c := warehouse.Column{Name: top.Name(), Type: stringType}
		for _, column := range leavesOf(top) {
			l, err := leafOf(column.Type())
			faults.Merge("column "+fault.Quote(top.Name()), err)
			p.leaves = append(p.leaves, l)
			if isFlat(top) {
				c.Type = l.Type
			}
		}
		p.schema = append(p.schema, c)
	}
	if len(p.leaves) > warehouse.MaxColumns {
		return nil, fault.TooLarge("the file has more than %d columns", warehouse.MaxColumns)
	}
	return p, faults.Err()
}

func isFlat(c *parquet.Column) bool { return c.Leaf() && !c.Repeated() }

func leavesOf(c *parquet.Column) (leaves []*parquet.Column) {
	if c.Leaf() {
		return []*parquet.Column{c}
	}
	for _, child := range c.Columns() {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}

func (r *reading) parquet(data *io.SectionReader) (*Table, error) {
	p, err := openParquet(data, data.Size())
	if err != nil {
		return nil, err
	}
	if p.unpackedBytes() > maxFileBytes {
		return nil, errTooLarge()
	}
	stated := r.name(p.schema)
	schema := slices.Clone(stated)
	kept := map[string]bool{}
	for i, c := range schema {
		t, given := r.Types[c.Name]
		switch at := r.previous.Index(c.Name); {
		case given:
			schema[i].Type = t
		case r.AllText:
			schema[i].Type = stringType
		case at >= 0 && r.previous[at].Type != c.Type:
			schema[i].Type, kept[c.Name] = r.previous[at].Type, true
		}
	}
	if len(kept) == 0 {
		return p.table(schema, r.Options), nil
	}
	for row, err := range p.table(slices.Clone(schema), r.Options).Records(r.ctx) {
		if err != nil {
			return nil, err
		}
		for _, f := range row.Faults {
			if i := schema.Index(f.Field); kept[f.Field] {
				r.guesses.add("column %s: was %s and is now %s, as not every value fits", f.Field, schema[i].Type, stated[i].Type)
				schema[i].Type, kept[f.Field] = stated[i].Type, false
			}
		}
	}
	return p.table(schema, r.Options), nil
}

func (p *parquetFile) unpackedBytes() (size int64) {
	for _, group := range p.file.Metadata().RowGroups {
		size += min(max(group.TotalByteSize, 0), maxFileBytes+1)
	}
	return size
}

// table reads the file as the schema's types.
func (p *parquetFile) table(schema warehouse.Schema, opts Options) *Table {
	return &Table{Schema: schema, Count: p.file.NumRows(), open: func() (recordReader, error) {
		return &parquetReader{parquetFile: p, columns: schema, opts: opts, groups: p.file.RowGroups(),
			buffer: make([]parquet.Row, 64), values: make([][]parquet.Value, len(p.leaves))}, nil
	}}
}

type parquetReader struct {
	*parquetFile
	columns warehouse.Schema
	opts    Options

	groups          []parquet.RowGroup
	rows            parquet.Rows
	drained         bool
	buffer, pending []parquet.Row
	// values are those of the row at hand, by physical column.
	values [][]parquet.Value
	line   int
	slab   slab
}

func (r *parquetReader) next() (_ Record, err error) {
	defer recoverDamage(&err)
	for len(r.pending) == 0 {
		if err := r.fill(); err != nil {
			return Record{}, err
		}
	}
	clear(r.values)
	row := r.pending[0]
	row.Range(func(column int, values []parquet.Value) bool {
		r.values[column] = values
		return true
	})
	r.pending, r.line = r.pending[1:], r.line+1
	tooLong := func(v parquet.Value) bool { return v.Kind() == parquet.ByteArray && len(v.ByteArray()) > maxCellBytes }
	if slices.ContainsFunc(row, tooLong) {
		return Record{}, errLongCell(r.line)
	}
	out := Record{Line: r.line, Row: r.slab.row(len(r.columns))}
	for i, top := range r.file.Root().Columns() {
		v, err := r.value(top, r.columns[i])
		if err != nil {
			out.Faults.Add(r.columns[i].Name, "%v", err)
			continue
		}
		out.Row[i] = v
	}
	return out, nil
}

func (r *parquetReader) fill() error {
	if r.rows == nil || r.drained {
		if err := r.close(); err != nil {
			return err
		}
		if len(r.groups) == 0 {
			if int64(r.line) != r.file.NumRows() {
				return damaged("Parquet file", fmt.Errorf("it has %d of its %d rows", r.line, r.file.NumRows()))
			}
			return io.EOF
		}
		r.rows, r.groups = r.groups[0].Rows(), r.groups[1:]
	}
	n, err := r.rows.ReadRows(r.buffer)
	r.pending, r.drained = r.buffer[:n], errors.Is(err, io.EOF) || n == 0
	if err != nil && !errors.Is(err, io.EOF) {
		return damaged("Parquet file", err)
	}
	return nil
}

func (r *parquetReader) close() error {
	rows := r.rows
	r.rows = nil
	if rows == nil {
		return nil
	}
	return rows.Close()
}

func (r *parquetReader) value(top *parquet.Column, c warehouse.Column) (v warehouse.Value, err error) {
	asText := c.Type == stringType
	if isFlat(top) {
		v, err = r.leaves[top.Index()].value(r.values[top.Index()][0], asText)
	} else {
		v, err = (&nesting{leaves: r.leaves, values: r.values}).text(top)
	}
	switch kind := v.Type().Kind; {
	case err != nil || v.IsNull():
		return v, err
	case kind == warehouse.String:
		return r.fromText(v.String(), c)
	case kind == warehouse.Bytes && asText:
		return warehouse.StringValue(string(v.Bytes())).Convert(c.Type)
	case asText:
		return warehouse.StringValue(v.String()), nil
	}
	return v.Convert(c.Type)
}

// fromText converts a value that the file stores as text, and accepts only Vintage's own spelling. A type
// that was only kept from the last import must give the same text back.
func (r *parquetReader) fromText(text string, c warehouse.Column) (warehouse.Value, error) {
	trimmed := strings.TrimSpace(text)
	if slices.Contains(r.opts.Nulls, trimmed) {
		return warehouse.Value{}, nil
	}
	if r.opts.Trim {
		text = trimmed
	}
	v, err := warehouse.Parse(c.Type, text)
	if _, given := r.opts.Types[c.Name]; err == nil && !given && v.String() != text {
		return warehouse.Value{}, fault.Invalid("", "%s would change as %s", fault.Quote(text), c.Type)
	}
	return v, err
}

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
	data   *io.SectionReader
	footer parquetFooter
	// decoder has the tree of columns, and decodes their pages.
	decoder *parquet.File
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
	p := &parquetFile{data: io.NewSectionReader(r, 0, size)}
	if p.footer, err = readFooter(p.data); err != nil {
		return nil, damaged("Parquet file", err)
	}
	elements := p.footer.leaves()
	if len(elements) > warehouse.MaxColumns {
		return nil, fault.TooLarge("the file has more than %d columns", warehouse.MaxColumns)
	}
	if p.footer.unpackedBytes() > maxFileBytes {
		return nil, errTooLarge()
	}
	if p.decoder, err = p.footer.decoder(); err != nil {
		return nil, damaged("Parquet file", err)
	}
	var faults fault.List
	for _, top := range p.decoder.Root().Columns() {
		c := warehouse.Column{Name: top.Name(), Type: stringType}
		for _, column := range leavesOf(top) {
			l, err := leafOf(column.Type(), elements[column.Index()])
			faults.Merge("column "+fault.Quote(top.Name()), err)
			l.column = column
			p.leaves = append(p.leaves, l)
			if isFlat(top) {
				c.Type = l.Type
			}
		}
		p.schema = append(p.schema, c)
	}
	if len(p.leaves) == 0 {
		return nil, fault.Invalid("", "the Parquet file has no columns")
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
		case at >= 0 && r.previous[at].Type.Kind != 0 && r.previous[at].Type != c.Type:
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

// table reads the file as the schema's types.
func (p *parquetFile) table(schema warehouse.Schema, opts Options) *Table {
	return &Table{Schema: schema, Count: p.footer.Rows, open: func() (recordReader, error) {
		values := make([][]parquet.Value, len(p.leaves))
		return &parquetReader{parquetFile: p, columns: schema, opts: opts, nulls: nullsOf(opts.Nulls, schema),
			groups: p.footer.Groups, values: values}, nil
	}}
}

type parquetReader struct {
	*parquetFile
	columns warehouse.Schema
	opts    Options
	nulls   [][]string

	// groups are those not yet begun. chunks read the one at hand, which has rowsLeft.
	groups   []rowGroup
	chunks   []*chunkReader
	rowsLeft int64
	// values are those of the row at hand, by physical column.
	values [][]parquet.Value
	line   int
	slab   slab
}

func (r *parquetReader) next() (_ Record, err error) {
	defer recoverDamage(&err)
	for r.rowsLeft == 0 {
		if err := r.nextGroup(); err != nil {
			return Record{}, err
		}
	}
	r.rowsLeft, r.line = r.rowsLeft-1, r.line+1
	if err := r.readValues(true); err != nil {
		return Record{}, err
	}
	out := Record{Line: r.line, Row: r.slab.row(len(r.columns))}
	for i, top := range r.decoder.Root().Columns() {
		v, err := r.value(top, r.columns[i])
		if err != nil {
			out.Faults.Add(r.columns[i].Name, "%v", err)
			continue
		}
		out.Row[i] = v
	}
	return out, nil
}

// readValues reads a row of every column. It fails unless all have one, or none does, as expected.
func (r *parquetReader) readValues(expected bool) (err error) {
	for i, chunk := range r.chunks {
		r.values[i], err = chunk.next(r.line)
		if err == nil && len(r.values[i]) > 0 != expected {
			err = fmt.Errorf("column %s has another number of rows than its row group", fault.Quote(r.leaves[i].column.Path()[0]))
		}
		if err != nil {
			return damaged("Parquet file", err)
		}
	}
	return nil
}

func (r *parquetReader) nextGroup() error {
	if err := errors.Join(r.readValues(false), r.close()); err != nil {
		return err
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	group := r.groups[0]
	if len(group.Columns) != len(r.leaves) {
		return damaged("Parquet file", fmt.Errorf("a row group has %d of the %d columns", len(group.Columns), len(r.leaves)))
	}
	for i, decoder := range r.decoder.RowGroups()[0].ColumnChunks() {
		if name := group.Columns[i].File; name != "" {
			return fault.Invalid("", "this Parquet file only lists others, such as %s: import those", fault.Quote(name))
		}
		pages := decoder.(*parquet.FileColumnChunk).PagesFrom(newPageStream(r.data, group.Columns[i].Chunk))
		r.chunks = append(r.chunks, &chunkReader{pages: pages, repeated: r.leaves[i].column.MaxRepetitionLevel() > 0})
	}
	r.groups, r.rowsLeft = r.groups[1:], group.Rows
	return nil
}

func (r *parquetReader) close() (err error) {
	for _, chunk := range r.chunks {
		err = errors.Join(err, chunk.pages.Close())
	}
	r.chunks = nil
	return err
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
	if slices.Contains(r.nulls[r.columns.Index(c.Name)], trimmed) {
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

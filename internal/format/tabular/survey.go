package tabular

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

// survey is the first pass over a table of cells, which gathers evidence on each column.
type survey struct {
	*reading
	// open starts another pass.
	open func() (scanner, error)
	// delimiter is zero unless the file is delimited text.
	delimiter byte
	quotesAll bool
	// headed has what the rows left out of the heading say of each column.
	headed []Meaning
	// ownRow was left out, but may be why the table has text in a column. It is empty if there is none.
	ownRow record

	// mayBeNull are the texts that stand for NULL in some column.
	mayBeNull []string

	columns []evidence
	rows    int64
	// spellings are those of the columns that have one, once their types are decided.
	spellings []bulk.Spelling
}

// read examines every record, and shows each to the watchers too.
func (s *survey) read(in scanner, watchers ...func(record)) error {
	s.mayBeNull = nullTexts(s.Nulls)
	rows := int64(0)
	err := pipe(func() (record, error) {
		row, err := in.next()
		if err != nil {
			return row, err
		}
		rows++
		if rows%bulk.BatchRows != 0 {
			return row, nil
		}
		s.progress(rows, 0)
		return row, context.Cause(s.ctx)
	}, append(watchers, s.examine))
	s.rows = rows
	return err
}

func (s *survey) examine(row record) {
	s.widen(len(row.cells))
	for i, c := range row.cells {
		if text := c.trimmed(); len(s.mayBeNull) > 0 && slices.Contains(s.mayBeNull, text) {
			s.columns[i].held.add(row.line, c, text)
		} else {
			s.columns[i].add(row.line, c, text)
		}
	}
}

func (s *survey) widen(width int) {
	for len(s.columns) < width {
		s.columns = append(s.columns, evidence{years: newShortYears(s.CenturyStart)})
	}
}

// table decides how to read each column. It leaves out those at either side with no heading and no values.
func (s *survey) table(headings []string) (*Table, error) {
	s.widen(len(headings))
	margin := func(i int) bool {
		filled := func(c heldCell) bool { return c.text != "" }
		return headings[i] == "" && s.columns[i].values == 0 && !slices.ContainsFunc(s.columns[i].held, filled)
	}
	first, end := 0, len(headings)
	for end > 1 && margin(end-1) {
		end--
	}
	for first < end-1 && margin(first) {
		first++
	}
	t := &Table{Schema: make(warehouse.Schema, end-first), Count: s.rows}
	for i := range t.Schema {
		t.Schema[i].Name = headings[first+i]
	}
	t.Schema = s.name(t.Schema)
	t.allValid, t.Meanings = len(s.Types) == 0, Meanings{}
	for i, nulls := range nullsOf(s.Nulls, t.Schema) {
		s.columns[first+i].name = t.Schema[i].Name
		s.columns[first+i].setNulls(nulls)
	}
	d := newDecider(s)
	parsers := make([]parser, len(t.Schema))
	var faults fault.List
	for i, c := range t.Schema {
		var err error
		e := &s.columns[first+i]
		parsers[i], err = d.decide(e)
		faults.Merge("column "+c.Name, err)
		t.Schema[i].Type = parsers[i].Type
		if spelling, ok := parsers[i].spelling(e); ok {
			parsers[i].direct, s.spellings = spelling.Plain(), append(s.spellings, spelling)
		}
		t.Meanings[c.Name] = d.meaning(first+i, headings[first+i], parsers[i])
	}
	t.open = func() (recordReader, error) {
		in, err := s.open()
		return &cellReader{in: in, schema: t.Schema, parsers: parsers, first: first, width: len(headings)}, err
	}
	return t, faults.Err()
}

// cellReader is the second pass, which makes values of the cells.
type cellReader struct {
	in           scanner
	schema       warehouse.Schema
	parsers      []parser
	first, width int
	slab         slab
}

func (r *cellReader) next() (Record, error) {
	row, err := r.in.next()
	if err != nil {
		return Record{}, err
	}
	if len(row.cells) > r.width {
		return Record{}, errChanged()
	}
	out := Record{Line: row.line, Row: r.slab.row(len(r.parsers))}
	for i := 0; i < len(r.parsers) && r.first+i < len(row.cells); i++ {
		if out.Row[i], err = r.parsers[i].parse(row.cells[r.first+i]); err != nil {
			out.Faults.Add(r.schema[i].Name, "%v", err)
		}
	}
	return out, nil
}

func (*cellReader) close() error { return nil }

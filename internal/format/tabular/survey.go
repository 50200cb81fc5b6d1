package tabular

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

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
}

// recordBatch is a batch of records, whose cells are in one slice.
type recordBatch struct {
	records []record
	cells   []cell
	size    int
}

// read scans in the caller's goroutine, while another examines the records in their order.
func (s *survey) read(in scanner) (err error) {
	const batches, batchBytes = 4, 128 << 10
	s.mayBeNull = nullTexts(s.Nulls)
	full, empty := make(chan *recordBatch, batches), make(chan *recordBatch, batches)
	for range batches {
		empty <- new(recordBatch)
	}
	var examining sync.WaitGroup
	var failure error
	examining.Go(func() {
		for l := range full {
			if failure == nil {
				failure = fault.Catch(func() error {
					for _, row := range l.records {
						s.examine(row)
					}
					return nil
				})
			}
			empty <- l
		}
	})
	defer func() {
		examining.Wait()
		err = cmp.Or(failure, err)
	}()
	defer close(full)
	for l, rows := <-empty, int64(0); ; {
		row, err := in.next()
		if errors.Is(err, io.EOF) {
			s.rows = rows
			full <- l
			return nil
		}
		if err != nil {
			return err
		}
		l.add(row)
		if l.size >= batchBytes {
			full <- l
			l = <-empty
			*l = recordBatch{records: l.records[:0], cells: l.cells[:0]}
		}
		rows++
		if rows%bulk.BatchRows == 0 {
			s.progress(rows, 0)
			if s.ctx.Err() != nil {
				return context.Cause(s.ctx)
			}
		}
	}
}

func (l *recordBatch) add(row record) {
	first := len(l.cells)
	l.cells = append(l.cells, row.cells...)
	l.records, l.size = append(l.records, record{row.line, l.cells[first:]}), l.size+32
	for i := range row.cells {
		l.size += 24 + len(row.cells[i].text)
	}
}

func (s *survey) examine(row record) {
	s.widen(len(row.cells))
	for i, c := range row.cells {
		if text := c.trimmed(); slices.Contains(s.mayBeNull, text) {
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
	t := &Table{Schema: make(warehouse.Schema, end-first), Count: s.rows, verbatim: end-first == len(headings)}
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
		parsers[i].direct = parsers[i].verbatim(e)
		t.verbatim = t.verbatim && parsers[i].direct
		t.Meanings[c.Name] = d.meaning(first+i, parsers[i])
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

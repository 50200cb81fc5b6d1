package tabular

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

const jsonSpace = " \t\r\n"

var jsonStart = regexp.MustCompile(`^\s*(\[\s*(\]\s*$|\{)|\{\s*["}])`)

// json reads an array of objects, or objects one after another. The columns are all of their keys.
// If the extension says that each line is a row, a lone object is one too.
func (r *reading) json(open func() *window, extension string) (*Table, error) {
	first := &jsonScanner{window: open(), index: map[string]int{}}
	s := survey{reading: r, open: func() (scanner, error) {
		return &jsonScanner{window: open(), keys: slices.Clone(first.keys), index: first.index, fixed: true}, nil
	}}
	if err := s.read(first); err != nil {
		return nil, err
	}
	if len(first.keys) == 0 {
		if !first.inArray && s.rows == 0 {
			return nil, errEmpty()
		}
		if r.previous == nil || s.rows > 0 {
			return nil, fault.Invalid("", "the file has no object with a key, so its columns are unknown")
		}
		schema, meanings := slices.Clone(r.previous), Meanings{}
		for i, c := range schema {
			if c.Type.Kind == 0 {
				schema[i].Type, meanings[c.Name] = stringType, Meaning{Untyped: true}
			}
		}
		return &Table{Schema: schema, Meanings: meanings, open: func() (recordReader, error) {
			in, err := s.open()
			return &cellReader{in: in}, err
		}}, nil
	}
	if s.rows == 1 && !first.inArray && extension != ".jsonl" && extension != ".ndjson" {
		list, err := r.wrappedRows(first)
		if err != nil {
			return nil, err
		}
		if list != nil {
			r.guesses.add("read the rows of the list in %s", fault.Quote(list.key))
			return r.json(func() *window { return &window{rest: list.text, line: list.line, ended: true} }, extension)
		}
	}
	s.columns = first.reorder(r.previous, s.columns)
	return s.table(first.headings())
}

// jsonList is a list of objects, under a key of another object.
type jsonList struct {
	key, text string
	line      int
}

// wrappedRows finds the list that holds the rows of a file that is one object. It is nil if that object is the row.
func (r *reading) wrappedRows(s *jsonScanner) (*jsonList, error) {
	if at := slices.IndexFunc(s.lists, func(list jsonList) bool { return list.key == r.Sheet }); at >= 0 && r.Sheet != "" {
		return &s.lists[at], nil
	}
	columns := slices.Concat(r.previous, r.into)
	for name := range r.Types {
		columns = append(columns, warehouse.Column{Name: naming.Name(name)})
	}
	isColumn := func(list jsonList) bool {
		_, err := columns.Find(list.key)
		return err == nil || columns.Index(naming.Name(list.key)) >= 0
	}
	switch {
	case len(s.lists) == 0 || slices.ContainsFunc(s.lists, isColumn):
		return nil, nil
	case len(s.keys) == 1:
		return &s.lists[0], nil
	}
	key := s.lists[0].key
	return nil, fault.Invalid("", "the file is one object, with a list in %s: "+
		"for the list's rows, set sheet (%s); for one row, set types (%s)",
		fault.Quote(key), shellFlag("sheet", key), shellFlag("type", key+"=string"))
}

func (s *jsonScanner) headings() []string {
	headings := make([]string, len(s.keys))
	for i, key := range s.keys {
		headings[i] = strings.TrimSpace(key)
	}
	return headings
}

// reorder puts the keys, and their evidence, in the order of the same columns before: the order of
// an object's keys means nothing.
func (s *jsonScanner) reorder(previous warehouse.Schema, columns []evidence) []evidence {
	if len(previous) != len(s.keys) {
		return columns
	}
	keys, ordered, index := make([]string, len(s.keys)), slices.Clone(columns), map[string]int{}
	headings := make(warehouse.Schema, len(s.keys))
	for i, heading := range s.headings() {
		headings[i].Name = heading
	}
	for i, c := range headings.NormalizeAfter(previous) {
		at := previous.Index(c.Name)
		if at < 0 || keys[at] != "" {
			return columns
		}
		keys[at], ordered[at], index[s.keys[i]] = s.keys[i], columns[i], at
	}
	s.keys, s.index = keys, index
	return ordered
}

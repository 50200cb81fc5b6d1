package powerbi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// result has every column that any row has, in the order first met.
type result struct {
	columns []*column
	rows    int
}

type column struct {
	// key is Table[Column], or [Column] for a computed one.
	key string
	// cells are by row, and leave out NULL.
	cells map[int]json.RawMessage
}

func readResult(rows []json.RawMessage) (*result, error) {
	res, byKey := &result{rows: len(rows)}, map[string]*column{}
	for i, row := range rows {
		members := json.NewDecoder(bytes.NewReader(row))
		if first, _ := members.Token(); first != json.Delim('{') {
			return nil, webapi.Incomplete("row %d from Power BI is not an object", i+1)
		}
		for members.More() {
			token, _ := members.Token() // The whole reply has been found to be JSON.
			key, _ := token.(string)
			var cell json.RawMessage
			if err := members.Decode(&cell); err != nil {
				return nil, err
			}
			c := byKey[key]
			if c == nil {
				c = &column{key, map[int]json.RawMessage{}}
				res.columns, byKey[key] = append(res.columns, c), c
			}
			if c.cells[i] != nil {
				return nil, fault.Invalid("", "the result has two columns called %s: rename one", fault.Quote(key))
			}
			if !webapi.IsNull(cell) {
				c.cells[i] = cell
			}
		}
	}
	return res, nil
}

func (res *result) reader(q connector.Query) (warehouse.Reader, error) {
	if len(res.columns) == 0 {
		if len(q.Previous) == 0 || res.rows > 0 {
			return nil, fault.Invalid("", "the result is empty, and Power BI names no columns for such a one: run the capture once it has rows")
		}
		return warehouse.FromRows(q.Previous), nil
	}
	schema := make(warehouse.Schema, len(res.columns))
	for i, name := range res.names() {
		var previous warehouse.Type
		if at := slices.IndexFunc(q.Previous, func(c warehouse.Column) bool { return cmp.Or(c.Label, c.Name) == name }); at >= 0 {
			previous = q.Previous[at].Type
		}
		schema[i] = warehouse.Column{Name: name, Type: res.columns[i].inferType(previous)}
	}
	at := -1
	return warehouse.NewReader(schema, func() (row warehouse.Row, err error) {
		at++
		if at >= res.rows {
			return nil, io.EOF
		}
		row = make(warehouse.Row, len(schema))
		for i, c := range res.columns {
			if row[i], err = webapi.Value(schema[i].Type, c.cells[at]); err != nil {
				return nil, fault.Invalid("", "column %s, row %d: %v", fault.Quote(c.key), at+1, err)
			}
		}
		return row, nil
	}, nil), nil
}

// names returns the columns' names, with the table's name in front only where it is needed to tell two apart.
func (res *result) names() []string {
	tables, names, uses := make([]string, len(res.columns)), make([]string, len(res.columns)), map[string]int{}
	for i, c := range res.columns {
		names[i] = c.key
		if table, name, found := strings.Cut(c.key, "["); found {
			tables[i], names[i] = table, strings.TrimSuffix(name, "]")
		}
		uses[naming.Name(names[i])]++
	}
	for i, name := range names {
		if uses[naming.Name(name)] > 1 {
			names[i] = strings.TrimSpace(tables[i] + " " + name)
		}
	}
	return names
}

// The forms that a value takes in a result, which has no types.
var (
	booleanForm = regexp.MustCompile(`^(true|false)$`)
	numberForm  = regexp.MustCompile(`^(-?\d|"(NaN|-?Infinity)"$)`)
	timeForm    = regexp.MustCompile(`^"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z?"$`)
)

// inferType returns the first type that holds every value exactly. The last run's comes first for
// numbers, so that a column of floats stays one when they happen to be whole.
func (c *column) inferType(previous warehouse.Type) warehouse.Type {
	text := warehouse.Type{Kind: warehouse.String}
	var candidates []warehouse.Type
	switch {
	case len(c.cells) == 0:
		return cmp.Or(previous, text)
	case c.all(booleanForm.Match):
		candidates = []warehouse.Type{{Kind: warehouse.Boolean}}
	case c.all(timeForm.Match):
		candidates = []warehouse.Type{{Kind: warehouse.Timestamp}}
	case c.all(numberForm.Match):
		if previous.Kind == warehouse.Integer || previous.Kind == warehouse.Decimal || previous.Kind == warehouse.Float {
			candidates = append(candidates, previous)
		}
		scale := c.scale()
		if scale == 0 {
			candidates = append(candidates, warehouse.Type{Kind: warehouse.Integer})
		}
		candidates = append(candidates, warehouse.Type{Kind: warehouse.Float}, warehouse.Type{Kind: warehouse.Decimal, Scale: scale})
	}
	for _, t := range candidates {
		if c.all(func(cell []byte) bool { _, err := webapi.Value(t, cell); return err == nil }) {
			return t
		}
	}
	return text
}

func (c *column) all(test func([]byte) bool) bool {
	for _, cell := range c.cells {
		if !test(cell) {
			return false
		}
	}
	return true
}

// scale is the most that any number has after its point.
func (c *column) scale() (most int) {
	for _, cell := range c.cells {
		_, fraction, _ := bytes.Cut(cell, []byte("."))
		most = max(most, len(fraction))
	}
	return min(most, warehouse.MaxDigits)
}

package dialect

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
)

// JSON splits a list of lists or of objects into rows. With lines, the items follow one another, in no list.
func (d Dialect) JSON(text io.Reader, lines bool) Rows {
	return func(yield func(Row, error) bool) {
		// Each item has its own allowance, since the decoder holds all of one.
		limited := &io.LimitedReader{R: text, N: maxRowBytes}
		in := json.NewDecoder(limited)
		row := Row{Number: 1}
		var err error
		if !lines {
			err = d.enterList(in)
		}
		for ; err == nil && in.More(); row = (Row{Number: row.Number + 1}) {
			if err = d.readItem(in, &row); err != nil {
				break
			}
			if !yield(row, nil) {
				return
			}
			limited.N = maxRowBytes
		}
		if err == nil {
			err = d.checkEnd(in, lines)
		}
		switch {
		case limited.N <= 0:
			yield(row, errLongRow(row))
		case fault.Refused(err):
			yield(row, err)
		case err != nil:
			yield(row, fault.Invalid(row.Place(), "the JSON is not valid: %v", err))
		}
	}
}

// enterList moves into the list of rows, which is the document or its property.
func (d Dialect) enterList(in *json.Decoder) error {
	token, err := in.Token()
	if d.Property != "" && err == nil {
		for found := false; !found; {
			if token != json.Delim('{') || !in.More() {
				return fault.Invalid("", "the JSON has no property %s", fault.Quote(d.Property))
			}
			key, err := in.Token()
			if found = key == d.Property; err == nil && !found {
				err = in.Decode(new(json.RawMessage))
			}
			if err != nil {
				return err
			}
		}
		token, err = in.Token()
	}
	if err == nil && token != json.Delim('[') {
		return fault.Invalid("", "the JSON is not a list of rows: name the list with the dialect's property")
	}
	return err
}

// checkEnd refuses a list that is cut short, or that has more after it.
func (d Dialect) checkEnd(in *json.Decoder, lines bool) error {
	if !lines {
		if _, err := in.Token(); err != nil || d.Property != "" {
			return err
		}
	}
	_, err := in.Token()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil {
		err = errors.New("more follows the rows")
	}
	return err
}

func (d Dialect) readItem(outer *json.Decoder, row *Row) error {
	var item json.RawMessage
	switch err := outer.Decode(&item); {
	case err != nil:
		return err
	case !utf8.Valid(item):
		return fault.Invalid(row.Place(), "the text is not UTF-8")
	case item[0] == '{':
		row.Keys = []string{}
	case item[0] != '[':
		return fault.Invalid(row.Place(), "is neither a list nor an object")
	}
	in := json.NewDecoder(bytes.NewReader(item))
	_, _ = in.Token() // The item is valid, so reading it cannot fail.
	for in.More() {
		var key json.Token
		var value json.RawMessage
		if row.Keys != nil {
			key, _ = in.Token()
		}
		_ = in.Decode(&value)
		if name, keyed := key.(string); keyed {
			if d.ItemKeys != nil && !slices.Contains(d.ItemKeys, name) {
				continue
			}
			row.Keys = append(row.Keys, name)
		}
		if err := row.add(jsonCell(value)); err != nil {
			return err
		}
	}
	return nil
}

// jsonCell takes a valid value.
func jsonCell(value json.RawMessage) (c tableschema.Cell) {
	switch value[0] {
	case 'n':
		return c
	case '"':
		_ = json.Unmarshal(value, &c.Text)
		c.Form = tableschema.Text
		return c
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value)
	return tableschema.Cell{Text: compact.String(), Form: tableschema.Typed}
}

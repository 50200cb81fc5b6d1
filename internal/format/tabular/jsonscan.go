package tabular

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// jsonScanner splits JSON into objects, tracking their lines. Package json validates each.
type jsonScanner struct {
	*window
	keys  []string
	index map[string]int
	// fixed is set when every key is already known.
	fixed bool

	started, inArray, closed bool
	// lists are the lists of objects in the latest object.
	lists  []jsonList
	cells  []cell
	seen   []bool
	buffer []byte
}

func (s *jsonScanner) next() (record, error) {
	if err := s.toObject(); err != nil {
		return record{}, err
	}
	end := valueEnd(s.rest)
	for ; end < 0 && !s.ended; end = valueEnd(s.rest) {
		if err := s.grow(); err != nil {
			return record{}, err
		}
	}
	if end < 0 {
		end = len(s.rest)
	}
	object, line := s.rest[:end], s.line
	if err := s.checkObject(object); err != nil {
		return record{}, err
	}
	err := s.split(object)
	s.rest, s.line = s.rest[end:], line+lineEnds(object)
	return record{line, s.cells}, err
}

// toObject moves to the next object, or returns io.EOF.
func (s *jsonScanner) toObject() error {
	b, err := s.peek()
	first := !s.started
	s.started = true
	if first && b == '[' {
		s.inArray = true
		b, err = s.advance()
	}
	switch {
	case err != nil || !s.inArray:
	case b == ']':
		s.closed = true
		_, err = s.advance()
		if err == nil {
			return lineFault(s.line, "text follows the end of the array: each row must be an object, in one array or on its own line")
		}
	case !first && b != ',':
		return lineFault(s.line, "a comma is missing between two objects")
	case !first:
		b, err = s.advance()
		if b == ']' {
			return lineFault(s.line, "a comma follows the last object, which JSON does not allow")
		}
	}
	switch {
	case errors.Is(err, io.EOF) && s.inArray && !s.closed:
		return lineFault(s.line, "the array is never closed: the file is cut short")
	case err == nil && b == '/':
		return lineFault(s.line, "JSON does not allow comments")
	case err == nil && b == '`':
		return lineFault(s.line, "this is a Markdown code fence: remove it")
	case err == nil && b != '{':
		start, _, _ := strings.Cut(s.rest, "\n")
		return lineFault(s.line, "each row must be a JSON object, and this begins %s", fault.Quote(start))
	}
	return err
}

func (s *jsonScanner) advance() (byte, error) {
	s.rest = s.rest[1:]
	return s.peek()
}

// peek passes over white space.
func (s *jsonScanner) peek() (byte, error) {
	for {
		rest := strings.TrimLeft(s.rest, jsonSpace)
		if rest == "" && !s.ended {
			if err := s.grow(); err != nil {
				return 0, err
			}
			continue
		}
		s.line += lineEnds(s.rest[:len(s.rest)-len(rest)])
		s.rest = rest
		if rest == "" {
			return 0, io.EOF
		}
		return rest[0], nil
	}
}

func (s *jsonScanner) checkObject(object string) error {
	if err := s.checkEncoding(object); err != nil {
		return err
	}
	s.buffer = append(s.buffer[:0], object...)
	if json.Valid(s.buffer) {
		return nil
	}
	err := json.Unmarshal(s.buffer, new(json.RawMessage))
	line := s.line
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && syntax.Offset > 0 {
		line += lineEnds(object[:syntax.Offset-1])
	}
	return lineFault(line, "this is not valid JSON: %v", err)
}

// split fills cells from an object that is known to be valid.
func (s *jsonScanner) split(object string) error {
	s.cells = append(s.cells[:0], make([]cell, len(s.keys))...)
	s.seen, s.lists = append(s.seen[:0], make([]bool, len(s.keys))...), s.lists[:0]
	for rest := strings.TrimLeft(object[1:], jsonSpace); rest[0] != '}'; rest = strings.TrimLeft(rest, jsonSpace+",") {
		end := valueEnd(rest)
		key, err := s.unquote(rest[:end])
		if err != nil {
			return err
		}
		at, err := s.column(key)
		if err != nil {
			return err
		}
		rest = strings.TrimLeft(rest[end:], jsonSpace+":")
		end = valueEnd(rest)
		if s.cells[at], err = s.cell(rest[:end]); err != nil {
			return err
		}
		if c := s.cells[at]; !s.inArray && !s.fixed && c.form == opaque && strings.HasPrefix(c.text, "[{") {
			s.lists = append(s.lists, jsonList{key, rest[:end], s.line + lineEnds(object[:len(object)-len(rest)])})
		}
		rest = rest[end:]
		if len(s.cells[at].text) > maxCellBytes {
			return errLongCell(s.line)
		}
	}
	return nil
}

func (s *jsonScanner) column(key string) (int, error) {
	at, known := s.index[key]
	switch {
	case known && s.seen[at]:
		return 0, lineFault(s.line, "an object has the key %s twice", fault.Quote(key))
	case known:
		s.seen[at] = true
		return at, nil
	case s.fixed:
		return 0, errChanged()
	case len(s.keys) == warehouse.MaxColumns:
		return 0, errManyColumns(s.line)
	}
	key = strings.Clone(key)
	s.index[key] = len(s.keys)
	s.keys, s.cells, s.seen = append(s.keys, key), append(s.cells, cell{}), append(s.seen, true)
	return len(s.keys) - 1, nil
}

func (s *jsonScanner) cell(value string) (cell, error) {
	switch value[0] {
	case 'n':
		return cell{}, nil
	case 't', 'f':
		return cell{text: value}, nil
	case '"':
		text, err := s.unquote(value)
		return cell{text, textual}, err
	case '[', '{':
		var compact bytes.Buffer
		err := json.Compact(&compact, []byte(value))
		return cell{compact.String(), opaque}, err
	}
	return cell{value, numeric}, nil
}

func (s *jsonScanner) unquote(literal string) (text string, err error) {
	if !strings.Contains(literal, `\`) {
		return literal[1 : len(literal)-1], nil
	}
	err = json.Unmarshal([]byte(literal), &text)
	// Package json puts U+FFFD for half of a surrogate pair.
	found := strings.Count(text, "\uFFFD")
	if found > 0 && found > strings.Count(literal, "\uFFFD")+strings.Count(strings.ToLower(literal), `\ufffd`) {
		return "", lineFault(s.line, "%s has half of a character's escape", fault.Quote(literal))
	}
	return text, err
}

// valueEnd is the length of the JSON value that text begins with, or -1 if it does not end.
func valueEnd(text string) int {
	if b := text[0]; b != '"' && b != '{' && b != '[' {
		return strings.IndexAny(text, jsonSpace+",]}")
	}
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case inString && b == '\\':
			i++
		case inString && b == '\n':
			return i + 1 // It is not valid, and this is the place to say so.
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		}
		if depth == 0 && !inString {
			return i + 1
		}
	}
	return -1
}

package tabular

import (
	"context"
	"errors"
	"io"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// ReadCSV reads a file twice: first all of it, to find the columns' types, and then as rows. A
// column keeps its type in previous if every value fits that.
func ReadCSV(ctx context.Context, file io.ReadSeeker, previous warehouse.Schema) (warehouse.Reader, error) {
	schema, err := inferCSV(ctx, newCSVScanner(file), previous)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	scanner := newCSVScanner(file)
	if _, err := scanner.next(); err != nil {
		return nil, err
	}
	return warehouse.NewReader(schema, func() (warehouse.Row, error) {
		record, err := scanner.row(len(schema))
		if err != nil {
			return nil, err
		}
		row := make(warehouse.Row, len(schema))
		for i, c := range record {
			if c.text == "" && (!c.quoted || schema[i].Type.Kind != warehouse.String) {
				continue
			}
			if row[i], err = warehouse.Parse(schema[i].Type, c.text); err != nil {
				return nil, lineFault(scanner.start, "column %s: %v", schema[i].Name, err)
			}
		}
		return row, nil
	}, nil), nil
}

// row is the next record that is not a blank line. With one column, a blank line is a NULL.
func (s *csvScanner) row(width int) ([]cell, error) {
	for {
		record, err := s.next()
		switch {
		case err != nil || len(record) == width:
			return record, err
		case len(record) > 1 || record[0] != cell{}:
			return nil, lineFault(s.start, "has %d fields, and the header has %d", len(record), width)
		}
	}
}

func inferCSV(ctx context.Context, scanner *csvScanner, previous warehouse.Schema) (warehouse.Schema, error) {
	header, err := scanner.next()
	if errors.Is(err, io.EOF) {
		return nil, fault.Invalid("", "the file is empty: it needs at least a header")
	}
	if err != nil {
		return nil, err
	}
	seen := make([]evidence, len(header))
	for {
		record, err := scanner.row(len(header))
		if errors.Is(err, io.EOF) {
			break
		}
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		for i, c := range record {
			seen[i].add(c.text)
		}
	}
	schema := make(warehouse.Schema, len(header))
	for i, c := range header {
		schema[i] = warehouse.Column{Name: c.text, Type: seen[i].best()}
	}
	schema = schema.Normalize()
	for i, c := range schema {
		if at := previous.Index(c.Name); at >= 0 && seen[i].fits(previous[at].Type) {
			schema[i].Type = previous[at].Type
		}
	}
	return schema, nil
}

package tabular

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// merge is a range of cells that a sheet shows as one. Lines count from 1, and columns from 0.
type merge struct {
	name                     string
	top, bottom, left, right int
}

// readMerges returns a sheet's merged ranges, from the top down. They are stored after the rows, which
// it passes over without parsing them.
func (b *workbook) readMerges(ctx context.Context, location string) ([]merge, error) {
	p, err := b.open(location)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(p.in, 32<<10)
	for ; ; p.resetLimit() {
		tag, err := in.ReadSlice('>')
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, nil // Any damage is reported when the rows are read.
		}
		if bytes.HasSuffix(tag, []byte("sheetData>")) && bytes.Contains(tag, []byte("</")) {
			break
		}
	}
	var merged []merge
	for rest := xml.NewDecoder(in); ; {
		token, err := rest.RawToken()
		if errors.Is(err, io.EOF) {
			slices.SortFunc(merged, func(a, b merge) int { return a.top - b.top })
			return merged, nil
		}
		if err != nil {
			return nil, damaged("workbook", err)
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "mergeCell" {
			if m, ok := parseMerge(attribute(start, "ref")); ok {
				merged = append(merged, m)
			}
		}
	}
}

func parseMerge(name string) (merge, bool) {
	first, last, _ := strings.Cut(name, ":")
	left, top := cutLetters(first)
	right, bottom := cutLetters(last)
	m := merge{name, smallInt(top), smallInt(bottom), columnNumber(left) - 1, columnNumber(right) - 1}
	return m, 0 <= m.left && m.left <= m.right && m.left < warehouse.MaxColumns && 0 < m.top && m.top <= m.bottom
}

// mergeFiller gives a label that is merged over several rows to each of them. It does not repeat a
// number, which would then be counted more than once.
type mergeFiller struct {
	// ahead are the ranges that no row has reached yet.
	ahead []merge
	// labels are by column.
	labels []mergedLabel
}

type mergedLabel struct {
	cell
	bottom int
}

func (f *mergeFiller) fill(row record) []cell {
	for ; len(f.ahead) > 0 && f.ahead[0].top <= row.line; f.ahead = f.ahead[1:] {
		m := f.ahead[0]
		if text := row.text(m.left); m.top == row.line && m.bottom > m.top && text != "" && !isAmountCell(row.cells[m.left]) {
			f.labels = append(f.labels, make([]mergedLabel, max(0, m.left+1-len(f.labels)))...)
			f.labels[m.left] = mergedLabel{row.cells[m.left], m.bottom}
		}
	}
	if len(f.labels) == 0 || filled(row) == 0 {
		return row.cells
	}
	for i, label := range f.labels {
		if row.line <= label.bottom && row.text(i) == "" {
			row.cells = append(row.cells, make([]cell, max(0, i+1-len(row.cells)))...)
			row.cells[i] = label.cell
		}
	}
	return row.cells
}

func isAmountCell(c cell) bool { return c.form != opaque && kindOf(c.trimmed()).isNumber() }

package duckdb

import (
	"errors"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// registerSizes gives the engine the functions with which a statement asks for memory before it takes it:
//
//   - vintage_bytes(x) is about how much a copy of x takes, and vintage_items(x) how many items are in its lists.
//   - vintage_room(times, bytes, ...) tells whether there is room for so many times all those bytes, of all the rows at hand.
//   - vintage_room_each(x, ...) fails unless each row has room for its own copy of those values, even if all rows share them.
func (d *driver) registerSizes() error {
	conn, err := d.queries.get()
	if err != nil {
		return err
	}
	defer d.queries.put(conn, false)
	return errors.Join(
		goFunction{"vintage_bytes", mapping.TypeAny, mapping.TypeDouble, false, d.measuring(func(s size) int { return s.bytes })}.register(conn),
		goFunction{"vintage_items", mapping.TypeAny, mapping.TypeDouble, false, d.measuring(d.countItems)}.register(conn),
		goFunction{"vintage_room", mapping.TypeDouble, mapping.TypeBoolean, false, d.room}.register(conn),
		goFunction{"vintage_room_each", mapping.TypeAny, mapping.TypeBoolean, true, d.roomForEach}.register(conn),
	)
}

func (d *driver) measuring(part func(size) int) func(mapping.DataChunk, int, unsafe.Pointer) error {
	return func(input mapping.DataChunk, rows int, results unsafe.Pointer) error {
		// DuckDB has copied any list that a join repeats, to show it here. TRY answers this error by going row by row.
		if rows > 1 && !d.memory.hasRoom(0) {
			return d.noRoom()
		}
		measure := measureOf(mapping.DataChunkGetVector(input, 0))
		for row := range rows {
			*element[float64](results, row) = float64(part(measure(row)))
		}
		return nil
	}
}

func (d *driver) countItems(s size) int {
	if int64(s.items) > d.memory.share()/8 {
		d.memory.refusals.Add(1)
	}
	return s.items
}

func (d *driver) room(input mapping.DataChunk, rows int, results unsafe.Pointer) error {
	var times, bytes float64
	for i := range mapping.DataChunkGetColumnCount(input) {
		v := vectorOf(mapping.DataChunkGetVector(input, i))
		for row := range rows {
			if i == 0 {
				times = *element[float64](v.data, row)
			} else if !v.isNull(row) {
				bytes += *element[float64](v.data, row)
			}
		}
	}
	fits := d.memory.hasRoom(times * bytes)
	for row := range rows {
		*element[bool](results, row) = fits
	}
	return nil
}

func (d *driver) roomForEach(input mapping.DataChunk, rows int, results unsafe.Pointer) error {
	bytes := 0
	for i := range mapping.DataChunkGetColumnCount(input) {
		measure := measureOf(mapping.DataChunkGetVector(input, i))
		for row := range rows {
			bytes += measure(row).bytes
			*element[bool](results, row) = true
		}
	}
	if !d.memory.hasRoom(float64(bytes)) {
		return d.noRoom()
	}
	return nil
}

func (d *driver) noRoom() error { return errors.New("'" + overLimit + d.memory.problem() + "'") }

type size struct{ bytes, items int }

// measureOf returns what measures each value of a vector.
func measureOf(of mapping.Vector) func(row int) size {
	const bytesPerValue = 8
	t, v := mapping.VectorGetColumnType(of), vectorOf(of)
	defer mapping.DestroyLogicalType(&t)
	var fields []func(int) size
	var item func(int) size
	var place func(row int) (start, count uint64)
	isText := false
	switch mapping.GetTypeId(t) {
	case mapping.TypeVarchar, mapping.TypeBlob, mapping.TypeBit, mapping.TypeBigNum, mapping.TypeGeometry:
		isText = true
	case mapping.TypeList, mapping.TypeMap:
		item = measureOf(mapping.ListVectorGetChild(of))
		place = func(row int) (uint64, uint64) {
			return mapping.ListEntryMembers(element[mapping.ListEntry](v.data, row))
		}
	case mapping.TypeArray:
		count := uint64(mapping.ArrayTypeArraySize(t))
		item = measureOf(mapping.ArrayVectorGetChild(of))
		place = func(row int) (uint64, uint64) { return uint64(row) * count, count }
	default:
		for i := range mapping.StructTypeChildCount(t) {
			fields = append(fields, measureOf(mapping.StructVectorGetChild(of, i)))
		}
	}
	return func(row int) size {
		total := size{bytes: bytesPerValue}
		switch {
		case v.isNull(row):
		case isText:
			total.bytes += int(element[varchar](v.data, row).length)
		case item != nil:
			start, count := place(row)
			for i := range count {
				part := item(int(start + i))
				total = size{total.bytes + part.bytes, total.items + part.items + 1}
			}
		default:
			for _, field := range fields {
				part := field(row)
				total = size{total.bytes + part.bytes, total.items + part.items}
			}
		}
		return total
	}
}

package connector

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/connector/internal/exact"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// maxRanges bounds the ranges that a capture remembers, and so the size of the SQL that checks them.
	maxRanges = 128
	// minRangeRows is the size below which a range is not worth cutting.
	minRangeRows = 256
)

// checksum stands for the rows that the source had in one range.
type checksum struct {
	Rows int64  `json:"rows"`
	Hash uint64 `json:"hash"`
}

func (c *checksum) add(other checksum) { c.Rows, c.Hash = c.Rows+other.Rows, c.Hash+other.Hash }

// checksums has one for each range of a cursor, numbered as in [RangeSnapshot.Sum].
type checksums struct {
	bounds []warehouse.Value
	sums   []checksum
}

func newChecksums(bounds []warehouse.Value) checksums {
	return checksums{bounds, make([]checksum, len(bounds)+2)}
}

// rangeOf returns the number of the range that a value is in.
func (c checksums) rangeOf(v warehouse.Value) int {
	if v.IsNull() {
		return 0
	}
	at, _ := slices.BinarySearchFunc(c.bounds, v, compare)
	return at + 1
}

// ranges returns those that are picked, with neighbours joined.
func (c checksums) ranges(picked []bool) (ranges []Range) {
	if picked[0] {
		ranges = append(ranges, Range{Null: true})
	}
	ends := slices.Concat([]warehouse.Value{{}}, c.bounds, []warehouse.Value{{}})
	for i := 1; i < len(picked); i++ {
		switch {
		case !picked[i]:
		case i > 1 && picked[i-1]:
			ranges[len(ranges)-1].UpTo = ends[i]
		default:
			ranges = append(ranges, Range{After: ends[i-1], UpTo: ends[i]})
		}
	}
	return ranges
}

// shrink joins the smallest neighbours until there are few enough. The last range stays apart, for new rows.
func (c *checksums) shrink() {
	for len(c.bounds) > maxRanges {
		at := 1
		for i := 2; i < len(c.bounds); i++ {
			if c.sums[i].Rows+c.sums[i+1].Rows < c.sums[at].Rows+c.sums[at+1].Rows {
				at = i
			}
		}
		c.sums[at+1].add(c.sums[at])
		c.bounds, c.sums = slices.Delete(c.bounds, at-1, at), slices.Delete(c.sums, at, at+1)
	}
}

// rangeCheck is one run's comparison of the source with the checksums of the run before.
type rangeCheck struct {
	// told is what the source says of each range, and read marks those whose rows the run must see.
	told checksums
	read []bool
	// seen is made from the rows as they arrive, over finer ranges.
	seen checksums
}

// newRangeCheck picks the ranges that differ from the last run's, and those that overlap any of wanted.
// Without a last run's checksums, it picks all.
func newRangeCheck(last checksums, sums []RangeSum, wanted []Range) *rangeCheck {
	c := &rangeCheck{told: newChecksums(last.bounds), read: make([]bool, len(last.bounds)+2)}
	var total int64
	for _, s := range sums {
		c.told.sums[s.Range] = checksum{s.Rows, s.Hash}
		total += s.Rows
	}
	for i, told := range c.told.sums {
		c.read[i] = last.sums == nil || told != last.sums[i]
	}
	for _, w := range wanted {
		for i := last.rangeOf(w.After); i <= last.rangeOf(w.UpTo); i++ {
			c.read[i] = true
		}
	}
	bounds := slices.Clone(last.bounds)
	for _, s := range sums {
		if !c.read[s.Range] || s.Least.IsNull() || s.Greatest.IsNull() {
			continue
		}
		bounds = append(bounds, cuts(s.Least, s.Greatest, s.Rows/max(minRangeRows, 2*total/maxRanges))...)
		if s.Range > len(last.bounds) {
			bounds = append(bounds, s.Greatest)
		}
	}
	slices.SortFunc(bounds, compare)
	c.seen = newChecksums(slices.Compact(bounds))
	return c
}

// cuts returns values that divide the span from least to greatest into about that many equal parts.
func cuts(least, greatest warehouse.Value, parts int64) (values []warehouse.Value) {
	t := least.Type()
	for i := int64(1); i < parts; i++ {
		var v warehouse.Value
		var err error
		if t.Kind == warehouse.Date || t.Kind == warehouse.Timestamp {
			from, to := least.Time().Unix(), greatest.Time().Unix()
			at := time.Unix(from+(to-from)*i/parts, 0).UTC()
			if t.Kind == warehouse.Date {
				at = at.Truncate(24 * time.Hour)
			}
			v, err = warehouse.TimestampValue(at)
		} else {
			step := greatest.Decimal().Sub(least.Decimal()).Mul(decimal.NewFromInt(i)).Div(decimal.NewFromInt(parts))
			v, err = warehouse.DecimalValue(least.Decimal().Add(step).Truncate(0))
		}
		if err == nil {
			v, err = v.Convert(t)
		}
		if err == nil && compare(least, v) <= 0 && compare(v, greatest) < 0 {
			values = append(values, v)
		}
	}
	return values
}

// result returns the checksums for the next run. It returns false if the rows that arrived are not those that
// the source told of, as when a query is random, or when the source puts a value in another range than Vintage does.
func (c *rangeCheck) result() (checksums, bool) {
	next, arrived := newChecksums(slices.Clone(c.seen.bounds)), newChecksums(c.told.bounds)
	for i, seen := range c.seen.sums {
		within := len(c.told.sums) - 1
		if i == 0 {
			within = 0
		} else if i <= len(c.seen.bounds) {
			within = c.told.rangeOf(c.seen.bounds[i-1])
		}
		arrived.sums[within].add(seen)
		if next.sums[i] = seen; !c.read[within] { // Such a range has not been cut.
			next.sums[i] = c.told.sums[within]
		}
	}
	for i, sum := range arrived.sums {
		if c.read[i] && sum != c.told.sums[i] || !c.read[i] && sum.Rows > 0 {
			return checksums{}, false
		}
	}
	next.shrink()
	return next, true
}

// summingReader takes each row's hash out, and adds it to the checksum of the row's range.
type summingReader struct {
	warehouse.Reader
	into checksums
	// cursor and hash are positions in a row.
	cursor, hash int
	cursorType   warehouse.Type
}

func (r summingReader) Schema() warehouse.Schema {
	return slices.Delete(slices.Clone(r.Reader.Schema()), r.hash, r.hash+1)
}

func (r summingReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	for i, row := range batch {
		// A cursor that does not fit its type fails the scan, which names the column.
		at, _ := exact.Convert(row[r.cursor], r.cursorType)
		r.into.sums[r.into.rangeOf(at)].add(checksum{1, uint64(row[r.hash].Int())}) //nolint:gosec // Sums wrap.
		batch[i] = slices.Delete(row, r.hash, r.hash+1)
	}
	return batch, err
}

package translate

import (
	"strconv"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

func (s *scope) window(name string) *tree.Window {
	if s.windows[name] == nil {
		panic(fail(sqlstate.UndefinedObject, "window %s does not exist", fault.Quote(name)))
	}
	return s.windows[name]
}

// inherit completes a window that names another.
func inherit(w *tree.Window, in *scope) *tree.Window {
	if w.Refname == "" {
		return w
	}
	base, whole := in.window(w.Refname), *w
	if whole.PartitionClause = base.PartitionClause; whole.OrderClause == nil {
		whole.OrderClause = base.OrderClause
	}
	return &whole
}

// The bits of a window's FrameOptions. Each bound has one bit as the start, and the next as the end.
const (
	frameWritten = 0x1
	frameRows    = 0x4
	frameGroups  = 0x8
	frameExclude = 0x38000
)

var frameBounds = map[int]string{
	0x20: "UNBOUNDED PRECEDING", 0x80: "UNBOUNDED FOLLOWING", 0x200: "CURRENT ROW", 0x800: " PRECEDING", 0x2000: " FOLLOWING",
}

func (t *translator) window(w *tree.Window, in *scope) (sql string) {
	if sql = t.windowKeys(w, in); w.FrameOptions&frameWritten == 0 {
		return sql
	}
	if w.FrameOptions&(frameGroups|frameExclude) != 0 {
		panic(unsupported("GROUPS or EXCLUDE in a window"))
	}
	var bounds [2]string
	for end, offset := range (tree.Nodes{w.StartOffset, w.EndOffset}) {
		if offset != nil && w.FrameOptions&frameRows == 0 {
			bounds[end] = t.rangeOffset(w, t.expr(offset, in), in)
		} else if offset != nil {
			bounds[end] = strconv.FormatInt(t.constantInt(t.expr(offset, in), 0), 10)
		}
		for bit, words := range frameBounds {
			if w.FrameOptions&(bit<<end) != 0 {
				bounds[end] += words
			}
		}
	}
	unit := map[bool]string{true: " ROWS", false: " RANGE"}[w.FrameOptions&frameRows != 0]
	return sql + unit + " BETWEEN " + bounds[0] + " AND " + bounds[1]
}

func (t *translator) windowKeys(w *tree.Window, in *scope) (sql string) {
	defer func(was bool) { t.inWindowKey = was }(t.inWindowKey)
	t.inWindowKey = true
	if keys := t.exprs(w.PartitionClause, in); len(keys) > 0 {
		sql = "PARTITION BY " + t.list(t.allCanonical(keys), ", ")
	}
	sql += t.orderBy(w.OrderClause, in, nil)
	if !t.onClickHouse() && isRandom(expr{text: sql}) {
		panic(randomRefused("in the keys of a window"))
	}
	return sql
}

// rangeOffset is how far a frame reaches from the value by which its window is ordered.
func (t *translator) rangeOffset(w *tree.Window, offset expr, in *scope) string {
	t.requireDuckDB("RANGE with an offset")
	if len(w.OrderClause) != 1 {
		panic(fail(sqlstate.Windowing, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column"))
	}
	key := t.expr(w.OrderClause[0].SortBy.Node, in)
	if key.typ.Category != 'D' {
		if key.typ.Category != 'N' || !converts(offset, types.Int8) {
			panic(unsupported("RANGE with an offset, except a whole number for numbers or an interval for dates and timestamps,"))
		}
		return strconv.FormatInt(t.constantInt(offset, 0), 10)
	}
	if offset = t.coerce(offset, types.Interval); offset.param != 0 {
		offset = parseInterval("1 hour")
	}
	if offset.span == nil {
		panic(unsupported("an offset of RANGE that is NULL or not a constant"))
	}
	for _, part := range offset.span.parts() {
		if part.typ != nil && t.constantInt(*part, 0) < 0 {
			panic(unsupported("an offset of RANGE that has a negative part"))
		}
	}
	if key.typ == types.Timestamptz && t.Zone != time.UTC && (offset.span.months.typ != nil || offset.span.days.typ != nil) {
		panic(unsupported("outside UTC, RANGE with days or months for a timestamp with a time zone (order by its date)"))
	}
	return t.sql(t.engineInterval(*offset.span))
}

package translate

import (
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

// ClickHouse holds only these years, and queries often say 9999-12-31 for no end. So a choice among times that has such
// a constant is far: the engine holds it as microseconds since 1970. It can be compared, grouped, sorted and sent as it is.
// For anything else it becomes a time again, which fails on a row that is out of range.
const firstYear, lastYear = 1900, 2299

// counted gives times as microseconds, with their common type, if one of them is far or out of range. Otherwise the type is nil.
func (t *translator) counted(items []expr) ([]expr, *types.Type) {
	common := commonType(items)
	if !t.onClickHouse() || common == nil || common.Category != 'D' {
		return items, nil
	}
	counts := make([]expr, len(items))
	for i, e := range items {
		counts[i] = t.cast(e, common)
	}
	if !slices.ContainsFunc(counts, func(e expr) bool {
		return e.far || e.constant && !e.isNull() && (e.value.Time().Year() < firstYear || e.value.Time().Year() > lastYear)
	}) {
		return items, nil
	}
	for i, e := range counts {
		switch {
		case e.far:
			counts[i] = e.held()
		case e.isNull():
			counts[i] = null(types.Int8)
		case e.constant:
			counts[i] = integer(e.value.Time().UnixMicro())
		default:
			counts[i] = t.call(sinceEpoch, types.Int8, t.castInEngine(e, expr{typ: types.Timestamp}))
		}
	}
	return counts, common
}

// oneOf applies a choice among values, which gets them in one type.
func (t *translator) oneOf(items []expr, choose func([]expr) expr) expr {
	items, far := t.counted(items)
	e := choose(t.branches(items))
	if far != nil {
		return expr{text: t.sql(e), typ: far, far: true}
	}
	return e
}

// held is e as the engine holds it.
func (e expr) held() expr {
	if e.far {
		return expr{text: e.text, typ: types.Int8}
	}
	return e
}

// near makes an ordinary time of a far one.
func (t *translator) near(e expr) expr {
	if !e.far {
		return e
	}
	startOf := func(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() }
	inRange := t.guard(check{
		fmt.Sprintf("$1 < %d OR $1 >= %d", startOf(firstYear), startOf(lastYear+1)), sqlstate.DatetimeOverflow,
		fmt.Sprintf("date out of range: a ClickHouse warehouse computes with the years %d to %d", firstYear, lastYear),
	}, e.held())
	return t.castInEngine(t.call(fromEpoch, types.Timestamp, inRange), expr{typ: e.typ}).named(e.name)
}

package warehouse

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/vintage-data/vintage/internal/sql/recall"
)

// memoBytes bounds each memo. One that is full starts again.
const memoBytes = 8 << 20

// memo remembers answers about statements, since asking the engine costs as much as running a small query.
type memo[T any] struct {
	mu      sync.Mutex
	answers map[memoKey]T
	bytes   int
}

type memoKey [sha256.Size]byte

func keyOf(sql string, params []Value, tables []Binding) memoKey {
	sum := sha256.New()
	fmt.Fprintln(sum, len(sql), sql)
	for _, v := range params {
		text := v.String()
		fmt.Fprintln(sum, v.Type(), len(text), text)
	}
	for _, table := range tables {
		for _, c := range table.Relation.Schema {
			sum.Write([]byte{byte(c.Type.Kind), byte(c.Type.Scale)})
		}
	}
	return memoKey(sum.Sum(nil))
}

func (m *memo[T]) get(key memoKey) (answer T, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	answer, known = m.answers[key]
	return answer, known
}

func (m *memo[T]) put(key memoKey, answer T, size int) {
	const overhead = 256
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bytes += size + overhead; m.answers == nil || m.bytes > memoBytes {
		m.answers, m.bytes = map[memoKey]T{}, size+overhead
	}
	m.answers[key] = answer
}

// inspectOnce has the driver inspect a statement, unless that has passed before.
func (w *Warehouse) inspectOnce(ctx context.Context, s Statement) (found Inspection, err error) {
	params := s.Params
	if w.Dialect() == DuckDB {
		params = nil // Its parser is not given them.
	}
	key := keyOf(s.SQL, params, nil)
	found, known := w.inspections.get(key)
	if !known {
		found, err = recall.Do(ctx, func() memoKey { return key }, func() (Inspection, error) { return w.driver.Inspect(ctx, s) })
		if err != nil {
			return found, err
		}
		w.inspections.put(key, found, len(s.SQL)+len(found.SQL)+len(found.Written))
	}
	found.Tables, found.Cast = slices.Clone(found.Tables), slices.Clone(found.Cast)
	return found, nil
}

// describedOnce is described, but remembers a user's query. A column's type can depend on a parameter's value, as
// in round(x, ?), so the values are part of the key. It could depend on the clock too, so a volatile query is left out.
func (w *Warehouse) describedOnce(ctx context.Context, q Query) (s Statement, err error) {
	if !q.approved || q.volatile || q.Schema != nil {
		return w.described(ctx, q)
	}
	key := keyOf(w.statement(q).SQL, q.Params, q.With)
	s, known := w.descriptions.get(key)
	if !known {
		if s, err = w.described(ctx, q); err != nil {
			return s, err
		}
		const columnBytes = 128
		s.Params = nil
		w.descriptions.put(key, s, len(s.SQL)+columnBytes*len(s.Schema))
	}
	s.Params, s.Schema = q.Params, slices.Clone(s.Schema)
	return s, nil
}

// recalled is [recall.Do] for a question about a query that is bound only to columns, as a definition's is.
func recalled[T any](ctx context.Context, w *Warehouse, q Query, ask func() (T, error)) (T, error) {
	if !q.approved || slices.ContainsFunc(q.With, func(b Binding) bool { return len(b.Relation.Tables) > 0 || b.Relation.Query != nil }) {
		return ask()
	}
	return recall.Do(ctx, func() memoKey { return keyOf(fmt.Sprint(len(q.Schema), " ", w.statement(q).SQL), q.Params, q.With) }, ask)
}

package duckdb

import (
	"context"
	"encoding/json"
	"errors"
	"math/bits"
	"reflect"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// guardedSQL is a user's statement as it runs.
type guardedSQL struct {
	sql string
	// repeats says that many rows of its result may share one long value.
	repeats bool
}

type guardKey struct {
	sql        string
	paramBytes int
}

// guardMemo remembers statements, since to guard one costs more than to run a small one. One that is full starts again.
type guardMemo struct {
	mu    sync.Mutex
	known map[guardKey]guardedSQL
	bytes int
}

// guarded returns a user's statement as [guard] writes it, and any other as it is.
func (d *driver) guarded(ctx context.Context, s warehouse.Statement) (_ warehouse.Statement, repeats bool, err error) {
	const memoBytes = 8 << 20
	if !s.Approved {
		return s, false, nil
	}
	key, memo := guardKey{s.SQL, 64}, &d.guards
	for _, v := range s.Params {
		key.paramBytes = max(key.paramBytes, 1<<bits.Len(uint(len(v.String()))))
	}
	memo.mu.Lock()
	found, known := memo.known[key]
	memo.mu.Unlock()
	if !known {
		if found, err = d.writeGuarded(ctx, s, key.paramBytes); err != nil {
			return s, false, err
		}
		memo.mu.Lock()
		if memo.bytes += len(s.SQL) + len(found.sql); memo.known == nil || memo.bytes > memoBytes {
			memo.known, memo.bytes = map[guardKey]guardedSQL{}, len(s.SQL)+len(found.sql)
		}
		memo.known[key] = found
		memo.mu.Unlock()
	}
	s.SQL = found.sql
	return s, found.repeats, nil
}

func (d *driver) writeGuarded(ctx context.Context, s warehouse.Statement, paramBytes int) (guardedSQL, error) {
	// A statement with fewer operands, and nothing that grows or repeats a value, makes a small multiple of what it reads.
	const fewOperands = 8
	statement, err := d.parse(ctx, s)
	if err != nil {
		return guardedSQL{}, err
	}
	original := plainTree(statement)
	g := guard{paramBytes: paramBytes, repeaters: len(findAll(original, repeatsLists)), factor: 1}
	tree, _ := g.rewrite(original).(node)
	plain := guardedSQL{s.SQL, g.grows || g.operands > fewOperands || len(findAll(original, repeats)) > 0}
	if !plain.repeats || alike(tree, original) {
		return plain, nil
	}
	s.SQL, err = d.print(ctx, tree, g.renamed)
	if err == nil {
		err = d.bindGuarded(ctx, s)
	}
	switch {
	case !errors.Is(err, fault.ErrInvalid):
		return guardedSQL{s.SQL, true}, err
	case g.mayMake(d.memory.share()):
		return plain, fault.Invalid("", "the query could not be held to the memory limit: make its lists and long texts in a WITH (%v)", err)
	}
	return plain, nil // Only a long value that is stored can cost much here.
}

// bindGuarded checks that a guarded statement binds. DuckDB computes constants as it binds, and hides their errors. One that has
// no room is refused here, before the statement is bound without its guard. A second try rules out another statement's refusal.
func (d *driver) bindGuarded(ctx context.Context, s warehouse.Statement) error {
	for range 2 {
		before := d.memory.refusals.Load()
		_, err := d.all(ctx, "SELECT column_name FROM (DESCRIBE "+s.SQL+")", s.Params, warehouse.String)
		if d.memory.refusals.Load() == before {
			return err
		}
	}
	return fault.TooLarge("%s; a list has at most %d items", d.memory.problem(), d.memory.share()/8)
}

// print writes a syntax tree as SQL that has just that tree. The renamed columns get back the names that they had.
func (d *driver) print(ctx context.Context, tree node, renamed [][2]node) (string, error) {
	var selects []node
	for _, column := range renamed {
		selects = append(selects, selectNode(column[0], node{"type": "EMPTY"}))
	}
	names, err := d.deserialize(ctx, selects...)
	if err != nil {
		return "", err
	}
	for i, name := range names {
		renamed[i][1]["alias"] = strings.TrimPrefix(name[0].String(), "SELECT ")
	}
	printed, err := d.deserialize(ctx, tree)
	if err != nil {
		return "", err
	}
	sql := printed[0][0].String()
	again, err := d.parse(ctx, warehouse.Statement{SQL: sql})
	if err == nil && !reflect.DeepEqual(plainTree(again), any(tree)) {
		return "", fault.Invalid("", "DuckDB prints it with another meaning")
	}
	return sql, err
}

func (d *driver) deserialize(ctx context.Context, statements ...node) ([]warehouse.Row, error) {
	if len(statements) == 0 {
		return nil, nil
	}
	var texts []string
	for _, statement := range statements {
		serialized, err := json.Marshal(node{"statements": []node{statement}})
		if err != nil {
			return nil, err
		}
		texts = append(texts, text(string(serialized)))
	}
	return d.all(ctx, "SELECT json_deserialize_sql(unnest(["+strings.Join(texts, ", ")+"]))", nil, warehouse.String)
}

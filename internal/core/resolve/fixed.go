package resolve

import (
	"context"
	"sync"

	"github.com/vintage-data/vintage/internal/core/meta"
)

// Fixed is the scope of the saved tables, in which some stay at a given version whatever becomes current.
// All else about a table, such as its state and its definition, is as it stands. It is safe for concurrent use.
type Fixed struct {
	saved
	mu    sync.Mutex
	fixed map[string]meta.Current
}

// Fixed returns such a scope, with no table fixed yet.
func (n *Names) Fixed() *Fixed { return &Fixed{saved: saved{n.meta}, fixed: map[string]meta.Current{}} }

// Fix sets the version that a table has in the scope. The caller holds that version.
func (f *Fixed) Fix(tableID string, current meta.Current) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fixed[tableID] = current
}

// Current returns what a table is fixed at, if it is.
func (f *Fixed) Current(tableID string) (meta.Current, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	current, fixed := f.fixed[tableID]
	return current, fixed
}

// Lookup implements [Scope].
func (f *Fixed) Lookup(ctx context.Context, space, name string) (*meta.Table, int, error) {
	t, _, err := f.saved.Lookup(ctx, space, name)
	if err != nil {
		return nil, 0, err
	}
	return t, 0, f.move(ctx, t)
}

// InputsOf implements [Scope].
func (f *Fixed) InputsOf(ctx context.Context, tableID string) ([]meta.Table, error) {
	inputs, err := f.saved.InputsOf(ctx, tableID)
	for i := 0; err == nil && i < len(inputs); i++ {
		err = f.move(ctx, &inputs[i])
	}
	return inputs, err
}

// move changes a row that was just read to what it would be if the fixed version were current.
func (f *Fixed) move(ctx context.Context, t *meta.Table) error {
	current, fixed := f.Current(t.ID)
	if !fixed {
		return nil
	}
	moved := current.Version != t.Version
	t.Current = current
	if !moved || t.Version == 0 || t.Shape.Columns != nil {
		return nil
	}
	v, err := f.Version(ctx, t, t.Version)
	if err == nil {
		t.SetColumns(v.Columns, v.KeyColumns)
	}
	return err
}

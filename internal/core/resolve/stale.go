package resolve

import (
	"context"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
)

// Stale tells whether t's definition or a stored input has moved since it was last built.
func (n *Names) Stale(ctx context.Context, t *meta.Table) (bool, error) {
	return n.stale(ctx, n.Saved(), t)
}

func (n *Names) stale(ctx context.Context, scope Scope, t *meta.Table) (bool, error) {
	if !t.Shape.Buildable || t.Version == 0 || t.State == catalogtype.Deleted {
		return false, nil
	}
	r := n.In(scope)
	if _, err := r.Inputs(ctx, t); err != nil {
		return false, err
	}
	now, _ := r.Basis(t)
	return !t.Basis.Equal(now), nil
}

// OutOfDate lists those of the named tables that are stale in a scope, or read one that is, directly or not.
func (n *Names) OutOfDate(ctx context.Context, scope Scope, space string, names []string) (found []string, _ error) {
	known := map[string]bool{}
	for _, name := range names {
		t, _, err := scope.Lookup(ctx, space, name)
		if err != nil {
			return nil, err
		}
		behind, err := n.outOfDate(ctx, scope, t, known)
		if err != nil {
			return nil, err
		}
		if behind {
			found = append(found, name)
		}
	}
	return found, nil
}

func (n *Names) outOfDate(ctx context.Context, scope Scope, t *meta.Table, known map[string]bool) (bool, error) {
	if behind, seen := known[t.ID]; seen {
		return behind, nil
	}
	behind, err := n.stale(ctx, scope, t)
	if err != nil {
		return false, err
	}
	inputs, err := scope.InputsOf(ctx, t.ID)
	for i := 0; err == nil && !behind && i < len(inputs); i++ {
		behind, err = n.outOfDate(ctx, scope, &inputs[i], known)
	}
	known[t.ID] = behind
	return behind, err
}

// Package tenant says which text means which space. The catalog and the built-in accounts share it.
//
// The naming rule gives one name to many texts, such as a-b and a_b. Those are different tenants, so a
// space belongs only to the text that it was created with.
package tenant

import (
	"cmp"
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Space is the stored row of a space.
type Space struct {
	bun.BaseModel `bun:"vintage_spaces"`
	Name          string `bun:",pk"`
	Label         string
	// JoinByName is set on a space of storage format 1, whose members were listed by its Name.
	JoinByName bool
	CreatedAt  store.Instant
}

// Find returns the space that text means, or else the one that has the name which the rule gives to text, or nil.
func Find(ctx context.Context, db *store.DB, text string) (*Space, error) {
	spaces, err := store.Select[Space](ctx, db, "name = ? OR name = ? AND label = ? ORDER BY name",
		naming.Name(text), naming.Format1Name(text), naming.Storable(text))
	if err != nil || len(spaces) == 0 {
		return nil, err
	}
	return &spaces[max(0, slices.IndexFunc(spaces, func(s Space) bool { return s.Addressed(text) }))], nil
}

// Written is the text that the space was created with.
func (s *Space) Written() string { return cmp.Or(s.Label, s.Name) }

// Addressed tells whether text, in a route or a reference, means the space.
func (s *Space) Addressed(text string) bool { return text == s.Name || text == s.Written() }

// Joined tells whether text, in a list of someone's spaces, means the space.
func (s *Space) Joined(text string) bool {
	return text == s.Written() || s.JoinByName && text == s.Name
}

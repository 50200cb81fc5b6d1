package version

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// maxTried bounds the near names that are looked up in a query's scope.
const maxTried = 20

// explainUnknown adds to the refusal of a table that was not found its place in the SQL, and the nearest name. It considers
// only tables that who can see, so the answer is the same for a hidden table as for none.
func (m *Manager) explainUnknown(ctx context.Context, who access.Principal, q catalogtype.Query, wants []Want, refusal error) error {
	if !errors.Is(refusal, fault.ErrNotFound) {
		return refusal
	}
	missing := func(want Want) bool {
		_, err := m.resolveUnheld(ctx, who, q.Space, []Want{{Table: want.Table, In: want.In}})
		return errors.Is(err, fault.ErrNotFound)
	}
	at := slices.IndexFunc(wants, missing)
	space, err := m.access.Enter(ctx, who, q.Space)
	if at < 0 || err != nil {
		return refusal
	}
	visible, err := store.Query[string](ctx, m.db, "SELECT name FROM vintage_tables AS t WHERE space = ? AND state = ? AND ? ORDER BY name",
		space, catalogtype.Active, authz.Granted(who, space, "t", access.Read))
	if err != nil {
		return refusal
	}
	unknown, near := &fault.UnknownName{Name: wants[at].Table}, naming.Near(visible, wants[at].Table)
	for _, name := range near[:min(len(near), maxTried)] {
		if !missing(Want{Table: name, In: wants[at].In}) {
			unknown.Nearest = name
			break
		}
	}
	for _, mention := range sqltext.Of(string(m.meta.Warehouse.Dialect())).Mentions(q.SQL) {
		named := mention.Before == "FROM" || mention.Before == "JOIN"
		if naming.Same(mention.Name, wants[at].Table) && (named || mention.Before == "," && mention.After != ".") {
			if unknown.Line, unknown.Column, unknown.Length = mention.Line, mention.Column, mention.Length; named {
				break
			}
		}
	}
	return fmt.Errorf("%w%w", refusal, unknown)
}

// amongAllColumns looks again for the column nearest to an unknown one, since a live table is bound with only those that
// the query names. The query's tables are bound in the order of the sources.
func (m *Manager) amongAllColumns(ctx context.Context, q warehouse.Query, sources []*origin.Source, refusal error) error {
	if _, unknown := errors.AsType[*fault.UnknownName](refusal); !unknown {
		return refusal
	}
	q.With = slices.Clone(q.With)
	for i, s := range sources {
		q.With[i].Relation = warehouse.Relation{Schema: columnsOf(s)}
	}
	_, err := m.meta.Warehouse.Describe(ctx, q)
	if _, unknown := errors.AsType[*fault.UnknownName](err); unknown {
		return err
	}
	return refusal
}

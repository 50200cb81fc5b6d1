package connector

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Hidden is a table that has been withdrawn from a space.
type Hidden struct {
	Table string `json:"table"`
	// Reason is set for a table that the call did not name: [AllTables] had exposed it, and it shows
	// the rows of another that is now narrowed, private or hidden.
	Reason string `json:"reason,omitempty"`
	// Dependents describe what reads it. Views stop working, and stored tables stop being built.
	Dependents []string `json:"dependents"`
	// Warnings name the tables that a recall makes unreadable, and the releases that still hold its rows.
	Warnings []string `json:"warnings,omitempty"`
}

// Hide withdraws tables from a space at once: by their names there or at the source, or with
// [AllTables]. Tables that AllTables exposed and that show the same rows go with them. What was built from them keeps
// its rows. Exposing one again by name brings back its narrowing, grants and history. It is for administrators of the instance.
func (c *Connections) Hide(ctx context.Context, who access.Principal, space, connection string, tables ...string) ([]Hidden, error) {
	return c.hideNamed(ctx, who, space, connection, define.Hidden, tables)
}

// Recall is [Connections.Hide] for tables that should never have been exposed, and may be hidden already. What was built
// from them cannot be read until they are exposed again, and published releases of it are withdrawn.
func (c *Connections) Recall(ctx context.Context, who access.Principal, space, connection string, tables ...string) ([]Hidden, error) {
	return c.hideNamed(ctx, who, space, connection, define.Recalled, tables)
}

func (c *Connections) hideNamed(
	ctx context.Context, who access.Principal, space, connection string, to define.Visibility, tables []string,
) (hidden []Hidden, err error) {
	row, space, err := c.adminConnectionIn(ctx, who, "hides a table", space, connection)
	if err != nil {
		return nil, err
	}
	err = c.meta.Lock(ctx, space, func(ctx context.Context) (err error) {
		var ids []string
		for _, name := range tables {
			found, err := c.exposedAs(ctx, row, space, name)
			if err != nil {
				return err
			}
			ids = append(ids, found...)
		}
		if hidden, err = c.hide(ctx, who, to, "table_id IN (?)", store.In(ids)); err != nil {
			return err
		}
		_, err = c.db.Exec(ctx, "UPDATE vintage_exposures SET hidden_on_request = true WHERE table_id IN (?)", store.In(ids))
		if err != nil {
			return err
		}
		others, err := c.hideOverlapping(ctx, who, to, row.ID, space)
		hidden = append(hidden, others...)
		return err
	})
	return hidden, err
}

// exposedAs returns the ids of the tables that text names.
func (c *Connections) exposedAs(ctx context.Context, connection *connectionRow, space, text string) (ids []string, err error) {
	rows, err := store.Select[exposureRow](ctx, c.db, "connection_id = ? AND space = ?", connection.ID, space)
	if err != nil {
		return nil, err
	}
	named, _, err := c.meta.TableDeclared(ctx, space, text)
	if err != nil && !fault.Refused(err) {
		return nil, err
	}
	if named != nil && text != AllTables && slices.ContainsFunc(rows, func(row exposureRow) bool { return row.TableID == named.ID }) {
		return []string{named.ID}, nil
	}
	for _, row := range rows {
		source, err := c.sourceOf(ctx, &row)
		if err != nil {
			return nil, err
		}
		if text == AllTables || source.isCalled(text) || source.Described.ID != "" && source.Described.ID == text {
			ids = append(ids, row.TableID)
		}
	}
	if ids == nil && text != AllTables {
		return nil, fault.NotFound("%s has exposed no table %s in the space %s", connection.Name, fault.Quote(text), space)
	}
	return ids, nil
}

// hide hides the exposures that match. It needs the locks of their spaces.
func (c *Connections) hide(ctx context.Context, who access.Principal, to define.Visibility, where string, args ...any) ([]Hidden, error) {
	tables, err := c.selectTables(ctx, "vintage_exposures", where, args...)
	if err != nil {
		return nil, err
	}
	hidden := make([]Hidden, len(tables))
	for i, t := range tables {
		if hidden[i], err = c.hideTable(ctx, who, t, to, ""); err != nil {
			return nil, err
		}
	}
	return hidden, nil
}

// hideTable hides one table. Overlap, if set, says why "*" may no longer show it.
func (c *Connections) hideTable(
	ctx context.Context, who access.Principal, t exposedTable, to define.Visibility, overlap string,
) (Hidden, error) {
	// Hiding takes a table out of the trash, and "*" must not bring it back then.
	t.HiddenOnRequest = t.withdrawal() != ""
	var reason string
	if overlap != "" {
		reason = "* had exposed it, and " + overlap
	}
	users, err := c.setVisibility(ctx, who, &t.exposureRow, to, reason)
	hidden := Hidden{Table: t.Name, Reason: overlap, Dependents: append([]string{}, users...)}
	if err != nil || to != define.Recalled {
		return hidden, err
	}
	found, err := c.definitions.Remnants(ctx, t.TableID)
	hidden.Warnings = builtWarnings(found, t.Name, "it is exposed again")
	return hidden, err
}

// setVisibility hides a table or brings it back, and returns what reads it. The reason goes to the audit log.
func (c *Connections) setVisibility(
	ctx context.Context, who access.Principal, row *exposureRow, to define.Visibility, reason string,
) ([]string, error) {
	hidden := to != define.Exposed
	if hidden && !row.Hidden {
		row.Hidings++
	}
	row.Hidden, row.HiddenOnRequest = hidden, hidden && row.HiddenOnRequest
	if err := c.db.Save(ctx, row, "hidden", "hidden_on_request", "hidings"); err != nil {
		return nil, err
	}
	c.cache.forgetTable(row.TableID)
	return c.definitions.SetVisibility(ctx, who, row.TableID, to, reason)
}

package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// provisionTime bounds shipping that a caller waits for but does not need.
const provisionTime = 30 * time.Second

// care is how much shipping takes on trust.
type care int

const (
	// catchUp trusts that what was shipped is still there.
	catchUp care = iota
	// verify asks the warehouse for every position.
	verify
	// repair also looks at the view.
	repair
)

var errPartMoved = errors.New("another process changed the log's copy")

// provision leaves its outcome in the table's state.
func (m *Tables) provision(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeoutCause(ctx, provisionTime, fault.Unavailable("the warehouse did not finish in %s", provisionTime))
	defer cancel()
	if err := m.ship(ctx, id, repair); err != nil {
		m.ext.Logger().WarnContext(ctx, "a managed table is not up to date in the warehouse; its next read tries again", "table", id, "error", err)
	}
}

// shipPending is the chore that keeps outside SQL tools up to date.
func (m *Tables) shipPending(ctx context.Context) error {
	return m.shipEach(ctx, catchUp, "shipped < position OR state = ?", Provisioning)
}

// checkAll is the chore that mends the copies that nobody is reading or writing.
func (m *Tables) checkAll(ctx context.Context) error { return m.shipEach(ctx, repair, "true") }

func (m *Tables) shipEach(ctx context.Context, how care, where string, args ...any) error {
	ids, err := store.Query[string](ctx, m.db, "SELECT table_id FROM vintage_managed_tables WHERE "+where, args...)
	if err != nil || len(ids) == 0 {
		return err
	}
	if err := m.wh.Ping(ctx); err != nil {
		return err
	}
	var failures []error
	for _, id := range ids {
		failures = append(failures, m.ship(ctx, id, how))
	}
	return errors.Join(failures...)
}

// ship brings a table's copy up to date, and then its view and its state. Only a failure of the copy
// is an error, since reads do not go through the view.
func (m *Tables) ship(ctx context.Context, id string, how care) error {
	lane, leave := m.shipping.join(id)
	defer leave()
	select {
	case lane.turn <- struct{}{}:
		defer func() { <-lane.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		// The row is read before the parts, so each position up to its own is in its final part.
		row, err := store.Find[tableRow](ctx, m.db, "table_id = ?", id)
		if err != nil || row == nil {
			return err
		}
		made, err := m.shipParts(ctx, row, how)
		if errors.Is(err, errPartMoved) {
			continue
		}
		if err != nil {
			if row.State == Ready && errors.Is(err, fault.ErrUnavailable) || errors.Is(context.Cause(ctx), context.Canceled) {
				return err // Nothing is known to be wrong with the table.
			}
			return errors.Join(err, m.settle(ctx, row, row.Shipped, err))
		}
		if made || how == repair || row.State != Ready {
			err = m.repoint(ctx, id)
		}
		return m.settle(ctx, row, row.Position, err)
	}
}

func (m *Tables) repoint(ctx context.Context, id string) error {
	table, _, err := m.ext.Table(ctx, id)
	if err != nil {
		return err
	}
	return m.ext.Repoint(ctx, table)
}

// settle records how shipping ended, unless the columns have changed since row was read.
func (m *Tables) settle(ctx context.Context, row *tableRow, shipped int64, failure error) error {
	state, text := Ready, ""
	if failure != nil {
		state, text = Failed, naming.Storable(failure.Error())
	}
	if shipped == row.Shipped && state == row.State && text == row.Failure {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), provisionTime)
	defer cancel()
	return m.ext.Update(ctx, row.Space, func(ctx context.Context) error {
		now, err := store.Find[tableRow](ctx, m.db, "table_id = ?", row.TableID)
		if err != nil || now == nil || now.Shape.Revision != row.Shape.Revision {
			return err
		}
		now.Shipped, now.State, now.Failure = max(now.Shipped, shipped), state, text
		return m.db.Save(ctx, now, "shipped", "state", "failure")
	})
}

// shipParts tells whether it made a table.
func (m *Tables) shipParts(ctx context.Context, row *tableRow, how care) (made bool, err error) {
	parts, err := m.parts(ctx, row.TableID)
	if err != nil {
		return false, err
	}
	for i, p := range parts {
		after, end := p.Follows, endOf(parts, i, row.Position)
		if how == catchUp {
			after = max(after, row.Shipped)
		}
		if p.Name != "" {
			if how == catchUp && after >= end {
				continue
			}
			if err = m.topUp(ctx, p, after, end); err == nil {
				continue
			}
			if exists, listErr := m.exists(ctx, p); exists || listErr != nil {
				return made, err
			}
		}
		if err := m.create(ctx, row.Space, p, end); err != nil {
			return made, err
		}
		made = true
	}
	return made, nil
}

func (m *Tables) exists(ctx context.Context, p part) (bool, error) {
	if p.Name == "" {
		return false, nil
	}
	objects, err := m.wh.List(ctx, p.table())
	return len(objects) > 0, err
}

// held returns the position up to which a part's table has every entry, between after and end.
func (m *Tables) held(ctx context.Context, p part, after, end int64) (int64, error) {
	integer := warehouse.Type{Kind: warehouse.Integer}
	rows, err := m.wh.QueryAll(ctx, warehouse.Query{
		SQL:    fmt.Sprintf("SELECT CAST(count(DISTINCT %[1]s) AS %[2]s), max(%[1]s) FROM log WHERE %[1]s > %[3]d AND %[1]s <= %[4]d", columnPosition, m.wh.Dialect().TypeName(integer), after, end),
		With:   []warehouse.Binding{{Name: "log", Relation: p.relation()}},
		Schema: warehouse.Schema{{Name: "entries", Type: integer}, {Name: "last", Type: integer}},
	})
	if err != nil {
		return 0, err
	}
	if count, last := rows[0][0].Int(), rows[0][1].Int(); last == after+count {
		return last, nil
	}
	return after, nil
}

// topUp appends what a part's table lacks. After a gap it appends all again, which reads allow for.
func (m *Tables) topUp(ctx context.Context, p part, after, end int64) error {
	held, err := m.held(ctx, p, after, end)
	if err != nil || held >= end {
		return err
	}
	rows := m.logReader(ctx, p, held, end)
	_, err = m.wh.Append(ctx, p.table(), rows)
	return cmp.Or(err, rows.Close())
}

// create loads a new table for a part that has none, or has lost it. Of several processes that do so
// at once, the first keeps its table.
func (m *Tables) create(ctx context.Context, space string, p part, end int64) error {
	lease, err := m.ext.HoldUnchecked(ctx, space)
	if err != nil {
		return err
	}
	defer lease.Close()
	ctx = lease.Context()
	rows := m.logReader(ctx, p, p.Follows, end)
	stored, err := lease.Load(ctx, rows)
	if err := cmp.Or(err, rows.Close()); err != nil {
		return err
	}
	return m.ext.Update(ctx, space, func(ctx context.Context) error {
		won, err := m.db.Exec(ctx, "UPDATE vintage_managed_parts SET name = ? WHERE table_id = ? AND revision = ? AND name = ?",
			stored.Tables[0].Table, p.TableID, p.Revision, p.Name)
		if err != nil || won == 0 {
			return cmp.Or(err, errPartMoved)
		}
		if err := m.ext.Discard(ctx, p.owner()); err != nil {
			return err
		}
		return lease.Keep(ctx, p.owner(), stored.Tables...)
	})
}

// logReader gives entries as a part's table holds them.
func (m *Tables) logReader(ctx context.Context, p part, after, end int64) warehouse.Reader {
	next, stop := iter.Pull2(m.scanLog(ctx, p.TableID, after, end))
	return warehouse.NewReader(logSchema(p.Columns), func() (warehouse.Row, error) {
		e, err, more := next()
		if err != nil || !more {
			return nil, cmp.Or(err, io.EOF)
		}
		row, err := decodeRow(e, p.Columns)
		return append(warehouse.Row{warehouse.IntValue(e.Position), warehouse.IntValue(e.Added), warehouse.BoolValue(e.Retracted)}, row...), err
	}, func() error {
		stop()
		return nil
	})
}

package managed

import (
	"context"
	"errors"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// provisionTime bounds shipping that a caller waits for but does not need.
const provisionTime = 30 * time.Second

// shipMode says how much of the warehouse's copy a shipment checks.
type shipMode int

const (
	// catchUp trusts that what was shipped is still there.
	catchUp shipMode = iota
	// verify asks the warehouse for every position.
	verify
	// repair also looks at the view.
	repair
)

// provision ships and repairs a table, and records the outcome in its state.
func (m *Tables) provision(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeoutCause(ctx, provisionTime, fault.Unavailable("the warehouse did not finish in %s", provisionTime))
	defer cancel()
	if err := m.ship(ctx, id, repair); err != nil {
		m.log.WarnContext(ctx, "a managed table is not up to date in the warehouse; its next read tries again", "table", id, "error", err)
	}
}

// shipPending is the background task that keeps outside SQL tools up to date.
func (m *Tables) shipPending(ctx context.Context) error {
	return m.shipEach(ctx, catchUp, "shipped < position OR state = ?", Provisioning)
}

// checkAll is the background task that repairs the copies that nobody is reading or writing.
func (m *Tables) checkAll(ctx context.Context) error { return m.shipEach(ctx, repair, "true") }

func (m *Tables) shipEach(ctx context.Context, mode shipMode, where string, args ...any) error {
	ids, err := store.Query[string](ctx, m.db, "SELECT table_id FROM vintage_managed_tables WHERE "+where, args...)
	if err != nil || len(ids) == 0 {
		return err
	}
	if err := m.wh.Ping(ctx); err != nil {
		return err
	}
	var failures []error
	for _, id := range ids {
		failures = append(failures, m.ship(ctx, id, mode))
	}
	return errors.Join(failures...)
}

// ship brings a table's copy up to date, and then its view and its state. Only a failure of the copy
// is an error, since reads do not go through the view.
func (m *Tables) ship(ctx context.Context, id string, mode shipMode) error {
	q, leave := m.shipping.join(id)
	defer leave()
	select {
	case q.lock <- struct{}{}:
		defer func() { <-q.lock }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		// The row is read before the parts, so each position up to its own is in its final part.
		row, err := store.Find[tableRow](ctx, m.db, "table_id = ?", id)
		if err != nil || row == nil {
			return err
		}
		made, err := m.shipParts(ctx, row, mode)
		if errors.Is(err, errPartMoved) {
			continue
		}
		if err != nil {
			if row.State == Ready && errors.Is(err, fault.ErrUnavailable) || errors.Is(context.Cause(ctx), context.Canceled) {
				return err // Nothing is known to be wrong with the table.
			}
			return errors.Join(err, m.saveState(ctx, row, row.Shipped, err))
		}
		if made || mode == repair || row.State != Ready {
			err = m.updateStableName(ctx, id)
		}
		firstShipment := row.Shipped == 0 && row.Position > 0
		if err := m.saveState(ctx, row, row.Position, err); err != nil || !firstShipment {
			return err
		}
		// From its first shipment on, the view knows that the copy cannot be empty.
		if err := m.updateStableName(ctx, id); err != nil {
			m.log.WarnContext(ctx, "a stable name was not updated; the next sweep tries again", "table", id, "error", err)
		}
		return nil
	}
}

func (m *Tables) updateStableName(ctx context.Context, id string) error {
	table, _, err := m.core.Meta.TableWithDefinition(ctx, id)
	if err != nil {
		return err
	}
	return m.core.Versions.Point(ctx, table.StableName)
}

// saveState records how shipping ended, unless the columns have changed since row was read.
func (m *Tables) saveState(ctx context.Context, row *tableRow, shipped int64, failure error) error {
	state, text := Ready, ""
	if failure != nil {
		state, text = Failed, naming.Storable(failure.Error())
	}
	if shipped == row.Shipped && state == row.State && text == row.Failure {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), provisionTime)
	defer cancel()
	return m.core.Meta.Lock(ctx, row.Space, func(ctx context.Context) error {
		now, err := store.Find[tableRow](ctx, m.db, "table_id = ?", row.TableID)
		if err != nil || now == nil || now.Shape.Revision != row.Shape.Revision {
			return err
		}
		now.Shipped, now.State, now.Failure = max(now.Shipped, shipped), state, text
		return m.db.Save(ctx, now, "shipped", "state", "failure")
	})
}

// shipParts brings each part up to date, and reports whether it made a table.
func (m *Tables) shipParts(ctx context.Context, row *tableRow, mode shipMode) (made bool, err error) {
	parts, err := m.parts(ctx, row.TableID)
	if err != nil {
		return false, err
	}
	for i, p := range parts {
		after, end := p.Follows, endOf(parts, i, row.Position)
		if mode == catchUp {
			after = max(after, row.Shipped)
		}
		if p.Name != "" {
			if mode == catchUp && after >= end {
				continue
			}
			err := m.appendMissing(ctx, p, after, end)
			if err == nil {
				continue
			}
			// Only a table that has diverged, or is known to be gone, is made again.
			if exists, listErr := m.exists(ctx, p); !errors.Is(err, errDiverged) && (exists || listErr != nil) {
				return made, err
			}
		}
		if err := m.createPart(ctx, row.Space, p, end); err != nil {
			return made, err
		}
		made = true
	}
	return made, nil
}

package alert

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/health"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// stateRow is what an alert was last told of a table. There is none once it has been told of the recovery.
type stateRow struct {
	bun.BaseModel `bun:"vintage_alert_states"`
	TableID       string `bun:",pk"`
	AlertID       string `bun:",pk"`
	State         catalogtype.HealthState
	// Outage names a connection if the table failed because that could not be reached, and Since is when it did.
	Outage string
	Since  store.Instant
	// Untold is set if the message about another table has told of that outage. Nothing is sent about this one.
	Untold bool
}

// standsForAny tells whether the message about this table has told of an outage that still has another one failed.
func (s stateRow) standsForAny(states []stateRow) bool {
	return s.Outage != "" && !s.Untold && slices.ContainsFunc(states, func(other stateRow) bool {
		return other.Untold && other.AlertID == s.AlertID && other.Outage == s.Outage
	})
}

// change is something that an alert has not been told.
type change struct {
	alertID string
	last    stateRow
	health.Verdict
}

// HealthChanged implements [meta.Watcher].
func (m *Manager) HealthChanged(ctx context.Context, space string, tableIDs []string, failed bool) error {
	alerts, err := m.alertsOf(ctx, space)
	if err != nil || len(alerts) == 0 {
		return err
	}
	downstream, err := store.Query[string](ctx, m.db, meta.WithDownstream+"SELECT id FROM reached", store.In(tableIDs))
	if err != nil {
		return err
	}
	hasFailed := func(id string) bool { return failed && slices.Contains(tableIDs, id) }
	return m.report(ctx, space, alerts, meta.Union(tableIDs, downstream), hasFailed)
}

// Check reports what no transaction has, in every space that has an alert.
func (m *Manager) Check(ctx context.Context) error {
	spaces, failures := store.Query[string](ctx, m.db, "SELECT DISTINCT space FROM vintage_alerts")
	for _, space := range spaces {
		failures = errors.Join(failures, m.check(ctx, space))
	}
	return failures
}

// check looks at the whole space without its lock, and takes that only to look again at what has changed.
func (m *Manager) check(ctx context.Context, space string) error {
	alerts, err := m.alertsOf(ctx, space)
	if err != nil || len(alerts) == 0 {
		return err
	}
	found, err := m.changes(ctx, space, alerts, nil, never)
	if err != nil || len(found) == 0 {
		return err
	}
	var ids []string
	for _, c := range found {
		// A table that missed its schedule has not recovered just because its run has now been recorded.
		if c.State != "" || !c.Running {
			ids = append(ids, c.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return m.meta.Lock(ctx, space, func(ctx context.Context) error {
		if alerts, err = m.alertsOf(ctx, space); err != nil {
			return err
		}
		return m.report(ctx, space, alerts, meta.Union(ids, nil), never)
	})
}

// changes compares the health of some tables, or for nil of all, with what each alert was last told.
//
// A failure counts for a table that hasFailed picks, and for one that the alert believes to be in another bad state. Any
// other that shows as failed now was blocked when its run ended, so that run was a result of what has already been reported.
func (m *Manager) changes(
	ctx context.Context, space string, alerts, ids []string, hasFailed func(id string) bool,
) (found []change, _ error) {
	verdicts, err := m.health.Verdicts(ctx, space, ids)
	if err != nil {
		return nil, err
	}
	states, err := store.Select[stateRow](ctx, m.db, "alert_id IN (?)", store.In(alerts))
	if err != nil {
		return nil, err
	}
	told := map[[2]string]stateRow{}
	for _, row := range states {
		told[[2]string{row.AlertID, row.TableID}] = row
	}
	for _, v := range verdicts {
		failed, anew := v.State == catalogtype.HealthFailed, hasFailed(v.ID)
		for _, alertID := range alerts {
			last := told[[2]string{alertID, v.ID}]
			switch {
			case v.Undecided, failed && !anew && last.State == "":
			case v.Unwatched && last.standsForAny(states): // Its recovery would say that the outage is over.
			case last.State != v.State, failed && anew && (last.Untold || v.Outage != "" && v.Outage != last.Outage):
				found = append(found, change{alertID, last, v})
			}
		}
	}
	return found, nil
}

// report records a message for each of the [Manager.changes]. It needs the space's lock.
func (m *Manager) report(ctx context.Context, space string, alerts, ids []string, hasFailed func(id string) bool) error {
	found, err := m.changes(ctx, space, alerts, ids, hasFailed)
	if err != nil || len(found) == 0 {
		return err
	}
	for _, c := range found {
		if err := m.reportChange(ctx, space, c); err != nil {
			return err
		}
	}
	if err := m.markAlerted(ctx, space); err != nil || !slices.ContainsFunc(found, func(c change) bool { return c.last.Untold }) {
		return err
	}
	// A table that is no longer watched may have been waiting for the last of these.
	waiting, err := store.Query[string](ctx, m.db,
		"SELECT DISTINCT table_id FROM vintage_alert_states WHERE alert_id IN (?) AND outage <> '' AND NOT untold", store.In(alerts))
	if err != nil || len(waiting) == 0 {
		return err
	}
	return m.report(ctx, space, alerts, waiting, never)
}

func never(string) bool { return false }

// reportChange stores a table's new state, and records a message unless another table's covers it. Whatever is told
// of a table is followed by its recovery, and nothing else is.
func (m *Manager) reportChange(ctx context.Context, space string, c change) error {
	covered, err := m.outageTold(ctx, space, c)
	wasTold := c.last.State != "" && !c.last.Untold
	if err != nil || covered && wasTold && c.last.State == c.State {
		return err
	}
	if _, err := m.db.Exec(ctx, "DELETE FROM vintage_alert_states WHERE table_id = ? AND alert_id = ?", c.ID, c.alertID); err != nil {
		return err
	}
	message := catalogtype.AlertMessage{
		Type: "table.recovered", Text: c.Text, Data: catalogtype.AlertData{Space: space, Table: c.Name, Run: c.Run},
	}
	if c.State != "" {
		message.Type = "table." + string(c.State)
		err = m.db.Insert(ctx, &stateRow{
			TableID: c.ID, AlertID: c.alertID, State: c.State, Outage: c.Outage, Since: c.Ended, Untold: covered && !wasTold,
		})
	}
	if err != nil || covered || c.State == "" && !wasTold {
		return err
	}
	return m.record(ctx, c.alertID, c.ID, message)
}

// outageTold tells whether a failure is part of an outage that the alert has been told of. That is so if it was told
// of another table's failure, since when this table has not reached the source. It is also so if the run was slow to
// fail, and the outage has ended meanwhile.
func (m *Manager) outageTold(ctx context.Context, space string, c change) (bool, error) {
	if c.Outage == "" {
		return false, nil
	}
	told, err := store.Query[bool](ctx, m.db, `SELECT EXISTS (SELECT 1 FROM vintage_alert_states
			WHERE alert_id = ?0 AND outage = ?1 AND NOT untold AND since >= ?2)
		OR EXISTS (SELECT 1 FROM vintage_runs AS r JOIN vintage_tables AS t ON t.id = r.table_id
			WHERE r.space = ?3 AND r.outage = ?1 AND r.outage <> '' AND r.ended_at >= ?2 AND t.as_of > ?4 AND t.as_of > r.ended_at)`,
		c.alertID, c.Outage, c.AsOf, space, c.Started)
	return err == nil && told[0], err
}

// markAlerted brings [meta.Table.Alerted] into line with what the space's alerts have been told.
func (m *Manager) markAlerted(ctx context.Context, space string) error {
	_, err := m.db.Exec(ctx, `UPDATE vintage_tables SET alerted = false
		WHERE alerted AND space || '' = ? AND id NOT IN (SELECT table_id FROM vintage_alert_states)`, space)
	if err != nil {
		return err
	}
	_, err = m.db.Exec(ctx, `UPDATE vintage_tables SET alerted = true
		WHERE id IN (SELECT table_id FROM vintage_alert_states) AND NOT alerted AND space || '' = ?`, space)
	return err
}

// Announce implements [meta.Watcher]. It needs the space's lock.
func (m *Manager) Announce(ctx context.Context, message catalogtype.AlertMessage) error {
	alerts, err := m.alertsOf(ctx, message.Data.Space)
	for i := 0; err == nil && i < len(alerts); i++ {
		err = m.record(ctx, alerts[i], naming.NewID(), message)
	}
	return err
}

// record stores a message, behind any others about the same subject.
func (m *Manager) record(ctx context.Context, alertID, subject string, message catalogtype.AlertMessage) error {
	last, err := store.Query[int64](ctx, m.db, "SELECT coalesce(max(position), 0) FROM vintage_alert_messages WHERE alert_id = ?", alertID)
	if err != nil {
		return err
	}
	m.meta.Changed(ctx)
	return m.db.Insert(ctx, &messageRow{
		ID: naming.NewID(), AlertID: alertID, Subject: subject, Position: last[0] + 1, Body: m.encode(message),
		CreatedAt: m.meta.Stamp(), DueAt: m.meta.Stamp(),
	})
}

func (m *Manager) encode(message catalogtype.AlertMessage) string {
	if message.Data.Space != catalogtype.DefaultSpace {
		message.Text = "in " + message.Data.Space + ", " + message.Text
	}
	message.Timestamp, message.Text = m.meta.Now(), strings.Join(strings.Fields(message.Text), " ")
	body, _ := json.Marshal(message) // Its fields always encode.
	return string(body)
}

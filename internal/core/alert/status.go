package alert

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/store"
)

// Status is [health.Monitor.Status] with the space's failed deliveries, for its administrators. It also
// reports what it finds, which is how a store with no server comes to tell of stale tables.
func (m *Manager) Status(ctx context.Context, who access.Principal, space string) (catalogtype.Status, error) {
	status, err := m.health.Status(ctx, who, space)
	if err != nil {
		return status, err
	}
	if space, err = m.meta.SpaceName(ctx, space); err != nil || !who.AdminOf(space) {
		return status, err
	}
	if err := m.check(ctx, space); err != nil {
		return status, err
	}
	status.PausedAlerts, err = store.Query[string](ctx, m.db,
		"SELECT name FROM vintage_alerts WHERE space = ? AND paused ORDER BY name", space)
	if err != nil {
		return status, err
	}
	failing, err := store.Query[struct {
		Name, Error string
		Messages    int
		Since       store.Instant
	}](ctx, m.db, `SELECT a.name, count(*) AS messages, min(w.created_at) AS since,
		(SELECT error FROM vintage_alert_messages WHERE alert_id = a.id AND error <> '' ORDER BY position LIMIT 1) AS error
		FROM vintage_alerts AS a JOIN vintage_alert_messages AS w ON w.alert_id = a.id
		WHERE a.space = ? GROUP BY a.id, a.name HAVING max(w.error) <> '' ORDER BY a.name`, space)
	for _, row := range failing {
		failed := catalogtype.FailedDelivery{Alert: row.Name, Messages: row.Messages, Since: row.Since.Time()}
		if who.Admin {
			failed.Error = row.Error
		}
		status.FailedDeliveries = append(status.FailedDeliveries, failed)
	}
	return status, err
}

// Undelivered counts the messages of every space that have failed, and wait to be tried again.
func (m *Manager) Undelivered(ctx context.Context) (int, error) {
	counts, err := store.Query[int](ctx, m.db, "SELECT count(*) FROM vintage_alert_messages WHERE error <> ''")
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

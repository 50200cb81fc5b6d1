package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// AlertDefinition is a webhook that is told when a table stops being healthy, and when it recovers.
	AlertDefinition = catalogtype.AlertDefinition
	// Alert is a saved [AlertDefinition], without its address and its secret.
	Alert = catalogtype.Alert
	// AlertMessage is the body of a webhook.
	AlertMessage = catalogtype.AlertMessage
	// AlertData says what an [AlertMessage] is about.
	AlertData = catalogtype.AlertData
	// FailedDelivery is an alert that has messages which it has not accepted.
	FailedDelivery = catalogtype.FailedDelivery
)

// SaveAlert creates an alert in a space, or replaces its address and secret. It is for the instance's administrators,
// and needs [Config.SecretsKey]. A new alert is told of each table that is already not healthy. A runner sends the messages.
func (c *Catalog) SaveAlert(ctx context.Context, who access.Principal, space string, def AlertDefinition) (Alert, error) {
	return c.parts().Alerts.Save(ctx, who, space, def)
}

// Alerts lists a space's alerts by name, for its administrators.
func (c *Catalog) Alerts(ctx context.Context, who access.Principal, space string, page Paging) (Page[Alert], error) {
	return c.parts().Alerts.List(ctx, authz.Reading(who), space, page)
}

// DeleteAlert deletes an alert and the messages that wait for it. It is for the instance's administrators.
func (c *Catalog) DeleteAlert(ctx context.Context, who access.Principal, ref Ref) error {
	return c.parts().Alerts.Delete(ctx, who, ref)
}

// TestAlert sends a trial message now, once. The error is [ErrUnavailable] if the receiver does not accept it.
// It is for the instance's administrators.
func (c *Catalog) TestAlert(ctx context.Context, who access.Principal, ref Ref) error {
	return c.parts().Alerts.Test(ctx, who, ref)
}

// ResumeAlert restarts an alert that a restore paused. The messages that have waited are sent first. It is for the
// instance's administrators.
func (c *Catalog) ResumeAlert(ctx context.Context, who access.Principal, ref Ref) error {
	return c.parts().Alerts.Resume(ctx, who, ref)
}

package apply

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/naming"
)

const alertsSection = "alerts"

// alertDefinition is an entry of the section "alerts".
type alertDefinition struct {
	Name   string `json:"name"`
	URL    string `json:"url,omitempty" doc:"Where messages are posted."`
	Secret string `json:"secret,omitempty" doc:"The key that signs them: whsec_ and then base64."`
}

// alertSection is of the stage of connections, since it too holds credentials, which a plan must not keep.
func alertSection() Section {
	s := section.Open(section.Simple(alertsSection, section.Connections, applyAlert))
	s.NameOf = func(_ context.Context, e *section.Entry) (string, error) {
		return naming.Declared("name", e.Declared.Name)
	}
	s.Removal = &section.Removal{
		Find: func(ctx context.Context, scope *section.Scope, name string) (string, access.Level, error) {
			administrator := access.Principal{ID: scope.Who.ID, Admin: true}
			id, _, err := scope.Core.Alerts.Stored(ctx, administrator, catalog.Ref{Space: scope.Space, Name: name})
			if id == "" || !scope.Who.AdminOfInstance() {
				return id, access.None, err
			}
			return id, access.Manage, err
		},
		Delete: func(ctx context.Context, scope *section.Scope, name string) error {
			return scope.Core.Alerts.Delete(ctx, scope.Who, catalog.Ref{Space: scope.Space, Name: name})
		},
	}
	return section.Exported(s, exportAlerts)
}

func applyAlert(ctx context.Context, e *section.Entry, file alertDefinition) error {
	id, stored, err := e.Core.Alerts.Stored(ctx, e.Who, e.Ref())
	file.Name = e.Name
	if err != nil || id != "" && file.URL == "" && file.Secret == "" { // A name alone leaves the alert as it is.
		return err
	}
	if err := e.Core.Alerts.Validate(catalog.AlertDefinition(file)); err != nil {
		return err
	}
	subject := section.Subject[alertDefinition]{File: file, Secrets: []string{"url", "secret"}, Vault: e.Core.Meta.Secrets}
	if id != "" {
		subject.Stored = new(alertDefinition(stored))
	}
	plan, err := section.Reconcile(e, subject)
	if err != nil || plan.Gone || len(e.Conflicts) > 0 || id != "" && plan.Value == *subject.Stored {
		return err
	}
	e.Change = catalog.Updated
	if id == "" {
		e.Change = catalog.Created
	}
	_, err = e.Core.Alerts.Save(ctx, e.Who, e.Space, catalog.AlertDefinition(plan.Value))
	return err
}

func exportAlerts(ctx context.Context, scope *section.Scope) (definitions []alertDefinition, _ error) {
	if !scope.Who.AdminOfInstance() {
		return nil, nil
	}
	alerts, err := section.All(func(page catalog.Paging) (catalog.Page[catalog.Alert], error) {
		return scope.Core.Alerts.List(ctx, scope.Who, scope.Space, page)
	})
	for _, alert := range alerts {
		definitions = append(definitions, alertDefinition{Name: alert.Name})
	}
	if len(alerts) > 0 {
		scope.Omitted = append(scope.Omitted, "each alert's url and secret are left out: to use one in another store, add them")
	}
	return definitions, err
}

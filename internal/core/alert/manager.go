package alert

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/health"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

const (
	maxAlerts      = 20
	maxURLBytes    = 2000
	maxSecretBytes = 200
)

// Manager keeps the alerts of one catalog.
type Manager struct {
	db     *store.DB
	meta   *meta.Store
	access *authz.Control
	health *health.Monitor
}

// New returns the alerts of one catalog, and makes them its store's watcher.
func New(m *meta.Store, control *authz.Control, monitor *health.Monitor) *Manager {
	manager := &Manager{m.DB, m, control, monitor}
	m.Watcher = manager
	return manager
}

type alertRow struct {
	bun.BaseModel `bun:"vintage_alerts"`
	ID            string `bun:",pk"`
	Space         string
	Name          string
	// Sealed is the [endpoint], encrypted with the secrets key.
	Sealed    string
	Paused    bool
	UpdatedAt store.Instant
}

func (r *alertRow) public() catalogtype.Alert {
	return catalogtype.Alert{ID: r.ID, Space: r.Space, Name: r.Name, Paused: r.Paused, UpdatedAt: r.UpdatedAt.Time()}
}

// endpoint is where an alert's messages go. The address is a secret too, since many services put a token in it.
type endpoint struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// check never quotes a value.
func (e endpoint) check() error {
	var faults fault.List
	address, err := url.Parse(e.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || len(e.URL) > maxURLBytes {
		faults.Add("url", "must start with https:// or http:// and a host, and have at most %d bytes", maxURLBytes)
	}
	if _, err := webhooks.NewWebhook(e.Secret); err != nil || len(e.Secret) > maxSecretBytes {
		faults.Add("secret", `must be whsec_ and then a key in base64, in at most %d bytes: "openssl rand -base64 32" makes such a key`,
			maxSecretBytes)
	}
	return faults.Err()
}

// Validate refuses a definition that could not be saved, whatever its name.
func (m *Manager) Validate(def catalogtype.AlertDefinition) error {
	if err := (endpoint{def.URL, def.Secret}).check(); err != nil {
		return err
	}
	return m.meta.Secrets.Check()
}

func (m *Manager) endpointOf(row *alertRow) (e endpoint, _ error) {
	if err := m.meta.Secrets.Check(); err != nil {
		return e, err
	}
	plain, err := m.meta.Secrets.Open(row.Sealed, row.place())
	if err != nil {
		return e, fault.Unavailable("its address was encrypted with another secrets key: put that key back, or save the alert again")
	}
	return e, json.Unmarshal([]byte(plain), &e)
}

// find returns the alert of a name, or a new row with no id. It is for the instance's administrators, since
// an address receives the names of all the space's tables, and makes the server reach into its own network.
func (m *Manager) find(ctx context.Context, who access.Principal, ref catalogtype.Ref) (*alertRow, error) {
	space, err := m.access.Enter(ctx, who, ref.Space)
	if err != nil {
		return nil, err
	}
	if !who.AdminOfInstance() {
		return nil, fault.Forbidden("only an administrator of the instance sets, tests or deletes an alert")
	}
	name, err := naming.Declared("name", ref.Name)
	if err != nil {
		return nil, err
	}
	row, err := store.Find[alertRow](ctx, m.db, "space = ? AND name = ?", space, name)
	return cmp.Or(row, &alertRow{Space: space, Name: name}), err
}

func (m *Manager) existing(ctx context.Context, who access.Principal, ref catalogtype.Ref) (*alertRow, error) {
	row, err := m.find(ctx, who, ref)
	if err == nil && row.ID == "" {
		err = meta.NotVisible("alert", ref.Name)
	}
	return row, err
}

// Stored returns an alert's id and its definition, for apply to compare. The id is empty if there is no such alert.
// An address and a secret that cannot be decrypted count as none, so that a file replaces them.
func (m *Manager) Stored(ctx context.Context, who access.Principal, ref catalogtype.Ref) (string, catalogtype.AlertDefinition, error) {
	row, err := m.find(ctx, who, ref)
	if err != nil || row.ID == "" {
		return "", catalogtype.AlertDefinition{}, err
	}
	e, _ := m.endpointOf(row)
	return row.ID, catalogtype.AlertDefinition{Name: row.Name, URL: e.URL, Secret: e.Secret}, nil
}

// Save creates an alert, or replaces its address and secret.
func (m *Manager) Save(
	ctx context.Context, who access.Principal, space string, def catalogtype.AlertDefinition,
) (saved catalogtype.Alert, err error) {
	err = m.meta.Lock(ctx, space, func(ctx context.Context) error {
		row, err := m.find(ctx, who, catalogtype.Ref{Space: space, Name: def.Name})
		if err != nil {
			return err
		}
		if err := m.Validate(def); err != nil {
			return err
		}
		write := m.replace
		if row.ID == "" {
			row.ID, write = naming.NewID(), m.create
		}
		plain, _ := json.Marshal(endpoint{def.URL, def.Secret}) // Strings always encode.
		if row.Sealed, err = m.meta.Secrets.Seal(string(plain), row.place()); err != nil {
			return err
		}
		row.UpdatedAt = m.meta.Stamp()
		if err := write(ctx, row); err != nil {
			return err
		}
		saved = row.public()
		return m.meta.Audit(ctx, who, row.Space, "alert.save", row.Name, "")
	})
	return saved, err
}

func (m *Manager) create(ctx context.Context, row *alertRow) error {
	others, err := m.alertsOf(ctx, row.Space)
	if err != nil {
		return err
	}
	if len(others) >= maxAlerts {
		return fault.TooLarge("a space has at most %d alerts: delete one first", maxAlerts)
	}
	if err := m.db.Insert(ctx, row); err != nil {
		return err
	}
	// The rest of an apply may still mend some tables.
	return m.db.BeforeCommit(ctx, "new alert "+row.ID, func(ctx context.Context) error {
		return m.report(ctx, row.Space, []string{row.ID}, nil, func(string) bool { return true })
	})
}

func (m *Manager) replace(ctx context.Context, row *alertRow) error {
	if err := m.db.Save(ctx, row); err != nil {
		return err
	}
	return m.retryNow(ctx, row.ID)
}

func (m *Manager) alertsOf(ctx context.Context, space string) (ids []string, _ error) {
	return store.Query[string](ctx, m.db, "SELECT id FROM vintage_alerts WHERE space = ?", space)
}

// List returns a space's alerts by name, for its administrators.
func (m *Manager) List(
	ctx context.Context, who access.Principal, space string, page paging.Request,
) (paging.Page[catalogtype.Alert], error) {
	space, err := m.access.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[catalogtype.Alert]{}, err
	}
	if !who.AdminOf(space) {
		return paging.Page[catalogtype.Alert]{}, fault.Forbidden("only an administrator of the space lists its alerts")
	}
	rows, err := paging.Select(ctx, m.db, page, paging.Ascending("name", func(r *alertRow) string { return r.Name }), "space = ?", space)
	return paging.Map(rows, (*alertRow).public), err
}

// Delete removes an alert, and the messages that wait for it.
func (m *Manager) Delete(ctx context.Context, who access.Principal, ref catalogtype.Ref) error {
	return m.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		row, err := m.existing(ctx, who, ref)
		if err != nil {
			return err
		}
		if err := m.remove(ctx, row.ID); err != nil {
			return err
		}
		if err := m.markAlerted(ctx, row.Space); err != nil {
			return err
		}
		return m.meta.Audit(ctx, who, row.Space, "alert.delete", row.Name, "")
	})
}

// DeleteSpace removes a space's alerts, in the transaction that deletes it.
func (m *Manager) DeleteSpace(ctx context.Context, space string) error {
	return m.remove(ctx, bun.SafeQuery("SELECT id FROM vintage_alerts WHERE space = ?", space))
}

func (m *Manager) remove(ctx context.Context, ids any) error {
	return m.meta.DeleteWhere(ctx, ids, "vintage_alert_messages.alert_id", "vintage_alert_states.alert_id", "vintage_alerts.id")
}

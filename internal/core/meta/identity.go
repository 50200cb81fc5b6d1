package meta

import (
	"context"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/applied"
	"github.com/vintage-data/vintage/internal/store/audit"
	"github.com/vintage-data/vintage/internal/store/tenant"
	"github.com/vintage-data/vintage/warehouse"
)

// Key encrypts whatever the catalog database keeps of a row. It is nil, and changes nothing, in a catalog
// that is not encrypted.
func (m *Store) Key() *crypt.Key { return m.key }

// keyCheck is stored with the catalog's id, to tell its key from any other. It is empty for no key.
func (m *Store) keyCheck(key *warehouse.Key) string {
	return (*crypt.Key)(key).Digest("", "catalog "+m.ID)
}

func (m *Store) checkKey(stored string) error {
	switch {
	case stored == m.keyCheck(m.Config.Key):
		return nil
	case stored == "":
		return fault.Conflict("this catalog was made without a key: open it without one, " +
			"or give it this one with vintage rotate key (in Go, Catalog.RotateKey)")
	case m.Config.Key == nil:
		return fault.Conflict("this catalog is encrypted: give its key")
	}
	return fault.Conflict("this catalog was encrypted with another key: give that one")
}

// CheckEncryption refuses to encrypt only one of the two stores.
func CheckEncryption(key *warehouse.Key, wh *warehouse.Warehouse) error {
	switch encrypted := wh.Info().Encrypted; {
	case key != nil && !encrypted:
		return fault.Invalid("key", "the warehouse would store rows in the clear: give DuckDB the key too, or set Encrypted for ClickHouse")
	case key == nil && encrypted:
		return fault.Invalid("key", "the warehouse is encrypted, so the catalog needs a key too")
	}
	return (*crypt.Key)(key).Check()
}

// CheckStoredKey refuses a key other than the catalog's. It passes a database
// that has no catalog yet, and writes nothing.
func (m *Store) CheckStoredKey(ctx context.Context) error {
	steps, err := m.DB.Applied(ctx, "catalog")
	if err != nil || steps == 0 {
		return err
	}
	_, err = m.readIdentity(ctx)
	return err
}

// readIdentity reads the catalog's id and checks its key, or tells that it has neither yet.
func (m *Store) readIdentity(ctx context.Context) (found bool, err error) {
	rows, err := store.Query[struct{ ID, KeyCheck string }](ctx, m.DB, "SELECT id, key_check FROM vintage_catalog")
	if err != nil || len(rows) == 0 {
		return false, err
	}
	m.ID = rows[0].ID
	return true, m.checkKey(rows[0].KeyCheck)
}

// Migrate creates or upgrades the catalog's tables.
func (m *Store) Migrate(ctx context.Context) error {
	if err := m.DB.Migrate(ctx, "catalog", migrations); err != nil {
		return err
	}
	for _, migrate := range []func(context.Context, *store.DB) error{audit.Migrate, applied.Migrate, pairing.Migrate} {
		if err := migrate(ctx, m.DB); err != nil {
			return err
		}
	}
	return m.DB.Update(ctx, "migrations", m.readKeys)
}

// identify gives a new catalog its id and its default space.
func (m *Store) identify(ctx context.Context) error {
	if found, err := m.readIdentity(ctx); found || err != nil {
		return err
	}
	id := naming.NewID()
	m.ID = id[len(id)-10:]
	if _, err := m.DB.Exec(ctx, "INSERT INTO vintage_catalog VALUES (?, ?)", m.ID, m.keyCheck(m.Config.Key)); err != nil {
		return err
	}
	if err := m.Pair.Begin(ctx); err != nil {
		return err
	}
	return m.DB.Insert(ctx, &tenant.Space{Name: catalogtype.DefaultSpace, CreatedAt: m.Stamp()})
}

package plan

import (
	"context"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
)

// fingerprintPlace sets fingerprints apart from other keyed digests.
const fingerprintPlace = "plan"

// RotateKey converts the stored plans.
func (m *Manager) RotateKey(ctx context.Context, keys crypt.KeyChange) error {
	if err := store.Reseal[planRow](ctx, m.db, keys); err != nil {
		return err
	}
	if err := store.Reseal[tableRow](ctx, m.db, keys); err != nil {
		return err
	}
	return store.Rewrite(ctx, m.db, "fingerprint <> ''", func(row *tableRow) error {
		row.Fingerprint = keys.Redigest(row.Fingerprint, fingerprintPlace)
		return nil
	})
}

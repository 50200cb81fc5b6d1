package alert

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
)

// place ties the encrypted endpoint to its alert.
func (r *alertRow) place() string { return "alert " + r.ID }

// RotateSecretsKey converts each alert's endpoint, and names the alerts that neither key opens.
func (m *Manager) RotateSecretsKey(ctx context.Context, keys *crypt.SecretsChange) (unreadable []string, err error) {
	err = store.Rewrite(ctx, m.db, "true", func(row *alertRow) (err error) {
		if row.Sealed, err = keys.Reseal(row.Sealed, row.place()); errors.Is(err, crypt.ErrNeitherKey) {
			unreadable, err = append(unreadable, "alert "+row.Space+"."+row.Name), nil
		}
		return err
	})
	return unreadable, err
}

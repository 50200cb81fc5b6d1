package connector

import (
	"context"
	"errors"
	"strings"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
)

func (c *Connections) rotateKey(ctx context.Context, keys crypt.KeyChange) error {
	if err := store.Reseal[captureRow](ctx, c.db, keys); err != nil {
		return err
	}
	return store.Reseal[captureStateRow](ctx, c.db, keys)
}

func (c *Connections) rotateSecretsKey(ctx context.Context, keys *crypt.SecretsChange) (unreadable []string, err error) {
	err = store.Rewrite(ctx, c.db, "sealed <> ''", func(row *connectionRow) error {
		sealed, err := keys.Reseal(strings.TrimPrefix(row.Sealed, sealedFormat), row.ID)
		if errors.Is(err, crypt.ErrNeitherKey) {
			unreadable = append(unreadable, "connection "+row.Name)
			return nil
		}
		row.Sealed = sealedFormat + sealed
		return err
	})
	return unreadable, err
}

package applied

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
)

// Place ties an encrypted definition to its record.
func (r *Record) Place() string { return "applied " + r.Space + "/" + r.Section + "/" + r.Name }

// Requote marks the record of an import for the store to encrypt, since a guess at the file could be checked against its digest.
func (r *Record) Requote(change func(text, place string) string) {
	if r.Section == Imports {
		r.Definition = change(r.Definition, r.Place())
	}
}

// RotateSecretsKey converts the definitions that have a secret. One that neither key opens counts as unknown, as before.
func RotateSecretsKey(ctx context.Context, db *store.DB, keys *crypt.SecretsChange) error {
	return store.Rewrite(ctx, db, "sealed", func(r *Record) (err error) {
		if r.Definition, err = keys.Reseal(r.Definition, r.Place()); errors.Is(err, crypt.ErrNeitherKey) {
			return nil
		}
		return err
	})
}

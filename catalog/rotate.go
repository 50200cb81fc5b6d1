package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/warehouse"
)

// RotateKey puts the store's rows, with all their history, under a new key, or under its first. It is for the instance's
// administrators. Open each package that the store has used first.
//
// It takes effect in one transaction, and other writes wait for that. Until then the store opens with its former key,
// and afterwards only with the new one. No Catalog that was open can write again, this one included. So close the
// warehouse and open everything with the new key, which removes from the disk what the former key protected.
//
// Given the key that the store has, RotateKey only does that removal, if opening could not, and returns its error.
func (c *Catalog) RotateKey(ctx context.Context, who access.Principal, key *warehouse.Key) error {
	return c.parts().RotateKey(ctx, who, key)
}

// RotateSecretsKey is [Catalog.RotateKey] for [Config.SecretsKey], which the store refuses from then on. It can be
// repeated with the same two keys.
//
// It names the connections and alerts that neither key opens, and leaves those as they are. If that is all of them, the
// present key is taken to be the wrong one, and nothing changes.
func (c *Catalog) RotateSecretsKey(ctx context.Context, who access.Principal, key func() ([]byte, error)) (unreadable []string, _ error) {
	return c.parts().RotateSecretsKey(ctx, who, key)
}

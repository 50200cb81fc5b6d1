package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/applied"
	"github.com/vintage-data/vintage/warehouse"
)

// A rotation has one moment at which it happens: the commit of the transaction that converts the catalog database.
// Before that the warehouse is made ready for the new key, and stays as it was for the old one. After it, whoever opens
// the store with the new key removes what the old key protected.

// RotateKey puts all stored rows under a new key. If the store has that key already, it finishes that rotation.
func (p *Parts) RotateKey(ctx context.Context, who access.Principal, key *warehouse.Key) error {
	if err := allowRotation(who); err != nil {
		return err
	}
	if key == nil {
		return fault.Invalid("key", "a new key is required: a store cannot go back to the clear")
	}
	keys := crypt.KeyChange{From: p.Meta.Key(), To: (*crypt.Key)(key)}
	if err := keys.To.Check(); err != nil {
		return err
	}
	if err := p.finishRotation(ctx); err != nil || keys.To.Same(keys.From) {
		return err
	}
	if err := p.Meta.Pair.Verify(ctx); err != nil {
		return err
	}
	return p.Meta.Rotate(ctx, meta.Rotation{FormerDigests: keys.From.DigestSecret()}, func(ctx context.Context) error {
		err := p.eachModule(ctx, func(m origin.Module) error {
			if m.RotateKey == nil {
				return nil
			}
			return m.RotateKey(ctx, keys)
		})
		if err != nil {
			return err
		}
		// No version can be committed during this transaction, so the warehouse's copy misses none.
		if err := p.Meta.PrepareWarehouseKey(ctx, key); err != nil {
			return err
		}
		if err := p.Meta.SaveKeyCheck(ctx, key); err != nil {
			return err
		}
		return p.Meta.Audit(ctx, who, "", "instance.rotate_key", "", "")
	})
}

// RotateSecretsKey puts all credentials under a new secrets key, and names those that neither key opens.
func (p *Parts) RotateSecretsKey(ctx context.Context, who access.Principal, key func() ([]byte, error)) (unreadable []string, err error) {
	if err := allowRotation(who); err != nil {
		return nil, err
	}
	// These vaults take a key that has been retired, so that a rotation can be repeated or reversed.
	keys := &crypt.SecretsChange{From: crypt.NewVault(p.Meta.Config.SecretsKey), To: crypt.NewVault(key)}
	former, formerErr := keys.From.Fingerprint()
	next, err := keys.To.Fingerprint()
	if err := cmp.Or(formerErr, err); err != nil {
		return nil, err
	}
	if former == next {
		return nil, fault.Invalid("key", "the new secrets key is the same as the present one")
	}
	err = p.Meta.Rotate(ctx, meta.Rotation{RetiredSecrets: former}, func(ctx context.Context) error {
		err := p.eachModule(ctx, func(m origin.Module) error {
			if m.RotateSecretsKey == nil {
				return nil
			}
			names, err := m.RotateSecretsKey(ctx, keys)
			unreadable = append(unreadable, names...)
			return err
		})
		if err != nil {
			return err
		}
		if len(unreadable) > 0 && keys.Converted+keys.Done == 0 {
			return fault.Conflict("the present secrets key opens none of the store's credentials: give the one that they were saved with")
		}
		if _, err := p.Meta.DB.Exec(ctx, "UPDATE vintage_rotations SET retired_secrets = '' WHERE retired_secrets = ?", next); err != nil {
			return err
		}
		return p.Meta.Audit(ctx, who, "", "instance.rotate_secrets_key", "", "")
	})
	if err != nil {
		return nil, err
	}
	return unreadable, nil
}

func allowRotation(who access.Principal) error {
	if !who.AdminOfInstance() {
		return cmp.Or(who.CheckScope(), fault.Forbidden("only an administrator of the instance rotates a key"))
	}
	return nil
}

// coreComponents have tables, but are no module. What they seal, the module "catalog" converts.
var coreComponents = []string{"access", "apply", "audit", "pairing"}

// eachModule refuses a store that has the tables of a package which this program has not opened.
func (p *Parts) eachModule(ctx context.Context, visit func(origin.Module) error) error {
	components, err := p.Meta.DB.Components(ctx)
	if err != nil {
		return err
	}
	modules := p.Origins.Modules()
	for _, name := range components {
		opened := slices.ContainsFunc(modules, func(m origin.Module) bool { return m.Name == name })
		if !opened && !slices.Contains(coreComponents, name) {
			return fault.Conflict("this store has the tables of package %s: open that package before rotating a key", name)
		}
	}
	for _, m := range modules {
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}

func (p *Parts) rotateOwnRows(ctx context.Context, keys crypt.KeyChange) error {
	for _, reseal := range []func(context.Context, *store.DB, crypt.KeyChange) error{
		store.Reseal[meta.Rotation], store.Reseal[meta.Table], store.Reseal[meta.Run], store.Reseal[meta.Import],
		store.Reseal[define.Draft], store.Reseal[applied.Record],
	} {
		if err := reseal(ctx, p.Meta.DB, keys); err != nil {
			return err
		}
	}
	return p.Plans.RotateKey(ctx, keys)
}

func (p *Parts) rotateOwnSecrets(ctx context.Context, keys *crypt.SecretsChange) (unreadable []string, _ error) {
	if err := applied.RotateSecretsKey(ctx, p.Meta.DB, keys); err != nil {
		return nil, err
	}
	return p.Alerts.RotateSecretsKey(ctx, keys)
}

// finishRotation removes what a former key protected, or what was in the clear, if that has not been done.
func (p *Parts) finishRotation(ctx context.Context) error {
	unfinished, err := store.Select[meta.Rotation](ctx, p.Meta.DB, "NOT finished")
	if err != nil || len(unfinished) == 0 {
		return err
	}
	if slices.ContainsFunc(unfinished, func(r meta.Rotation) bool { return r.RetiredSecrets == "" }) {
		// The warehouse must be known to be the catalog's before its other copy goes.
		if err := p.Meta.Ping(ctx); err != nil {
			return err
		}
		if err := p.Meta.FinishWarehouseKey(ctx); err != nil {
			return err
		}
	}
	if err := p.Meta.DB.Scrub(ctx); err != nil {
		return err
	}
	return p.Meta.DB.Update(ctx, "rotation", func(ctx context.Context) error {
		_, err := p.Meta.DB.Exec(ctx, "UPDATE vintage_rotations SET finished = true")
		return err
	})
}

package core

import (
	"context"
	"strconv"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
)

// PreviewRewind lists what [Rewind] would lose, and writes nothing.
func PreviewRewind(ctx context.Context, cfg meta.Config) (catalogtype.Loss, error) {
	p, err := assemble(ctx, cfg)
	if err != nil {
		return catalogtype.Loss{}, err
	}
	if err := p.Meta.CheckStoredKey(ctx); err != nil {
		return catalogtype.Loss{}, err
	}
	return p.Meta.Pair.Preview(ctx)
}

// Rewind makes one store of a catalog and a warehouse that [Open] refuses, if code is that of their
// present loss.
func Rewind(ctx context.Context, who access.Principal, cfg meta.Config, code string) error {
	if !who.AdminOfInstance() {
		return fault.Forbidden("only an administrator of the instance rewinds a store")
	}
	p, err := assemble(ctx, cfg)
	if err != nil {
		return err
	}
	if err := p.Meta.CheckStoredKey(ctx); err != nil {
		return err
	}
	if err := p.Meta.Pair.Rewind(ctx, code, p.migrate); err != nil {
		return err
	}
	if err := p.Leases.EndDead(ctx); err != nil {
		return err
	}
	dropped, err := p.Versions.RepairWarehouse(ctx)
	if err != nil {
		return err
	}
	return p.Meta.DB.Update(ctx, "rewind", func(ctx context.Context) error {
		return p.Meta.Audit(ctx, who, "", "instance.rewind", "", "tables dropped: "+strconv.Itoa(dropped))
	})
}

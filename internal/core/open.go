package core

import (
	"context"
	"errors"
	"time"

	"github.com/vintage-data/vintage/internal/core/alert"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/health"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/core/plan"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/store/applied"
	"github.com/vintage-data/vintage/internal/tempdir"
)

// Catalog is the type from which package catalog defines its own. That one has none of these methods, so a
// host sees only the front, while this module's packages convert it back:
//
//	parts := (*core.Catalog)(cat).Parts()
type Catalog struct{ parts *Parts }

// Parts returns the catalog's parts.
func (c *Catalog) Parts() *Parts { return c.parts }

// Parts are those of one catalog. A method of theirs that takes no principal checks no access, and leaves
// that to its caller.
type Parts struct {
	Meta        *meta.Store
	Leases      *lease.Manager
	Origins     *origin.Registry
	Names       *resolve.Names
	Access      *authz.Control
	Versions    *version.Manager
	Definitions *define.Editor
	Runs        *run.Executor
	Imports     *load.Queue
	Plans       *plan.Manager
	Health      *health.Monitor
	Alerts      *alert.Manager
}

// Open checks that the two stores belong together, migrates the catalog, and recovers from what a dead
// process left.
func Open(ctx context.Context, cfg meta.Config) (*Catalog, error) {
	p, err := assemble(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := p.check(ctx); err != nil {
		return nil, err
	}
	if err := p.migrate(ctx); err != nil {
		return nil, err
	}
	// An upgrade unshares tables too, but must not touch a warehouse that has yet to be verified.
	p.Access.SharingChanged = p.Versions.FollowSharing
	if err := p.Leases.EndDead(ctx); err != nil {
		return nil, err
	}
	if err := p.recoverWarehouse(ctx); errors.Is(err, pairing.ErrMismatch) {
		return nil, err
	} else if err != nil {
		p.Meta.Logger.WarnContext(ctx, "the warehouse was not recovered; the next sweep tries again", "error", err)
	}
	if err := p.finishRotation(ctx); err != nil {
		p.Meta.Logger.WarnContext(ctx, "what the former key protected is still on disk; the next opening tries again", "error", err)
	}
	if _, err := tempdir.Sweep(""); err != nil {
		p.Meta.Logger.WarnContext(ctx, "a killed backup's copy of the catalog is still in the temporary folder", "error", err)
	}
	return &Catalog{p}, nil
}

func (p *Parts) recoverWarehouse(ctx context.Context) error {
	// This checkpoint covers whatever this opening goes on to do without the warehouse.
	p.Meta.Pair.Changed()
	if err := p.Meta.Pair.Verify(ctx); err != nil {
		return err
	}
	if p.Meta.Pair.Restored() {
		if _, err := p.Alerts.PauseAll(ctx); err != nil {
			return err
		}
	}
	p.Meta.Checkpoint(ctx)
	_, err := p.Versions.RepairWarehouse(ctx)
	return err
}

// Check gives the refusal that [Open] would give, and writes nothing.
func Check(ctx context.Context, cfg meta.Config) error {
	p, err := assemble(ctx, cfg)
	if err != nil {
		return err
	}
	return p.check(ctx)
}

// assemble puts the parts together. It reads and writes nothing.
func assemble(ctx context.Context, cfg meta.Config) (*Parts, error) {
	m, err := meta.New(cfg)
	if err != nil {
		return nil, err
	}
	p := &Parts{Meta: m, Leases: lease.NewManager(m), Origins: origin.NewRegistry(m.DB)}
	p.Names = resolve.New(m, p.Origins)
	p.Access = authz.New(m, p.Origins, p.Names)
	p.Versions = version.New(m, p.Leases, p.Origins, p.Names, p.Access)
	p.Definitions = define.New(m, p.Origins, p.Names, p.Access, p.Versions)
	p.Runs = run.New(m, p.Leases, p.Origins, p.Names, p.Access, p.Versions, p.Definitions)
	p.Imports = load.New(m, p.Leases, p.Origins, p.Access, p.Definitions, p.Runs)
	p.Plans = plan.New(m, p.Leases, p.Origins, p.Names, p.Access, p.Versions, p.Definitions, p.Runs)
	p.Health = health.New(m, p.Access, p.Versions, p.Definitions, p.Runs)
	p.Alerts = alert.New(m, p.Access, p.Health)
	var checking health.Pace
	return p, p.Origins.Register(ctx, origin.Module{
		Name:      "catalog",
		Importers: p.Imports.Importers(),
		Tasks: []origin.Task{
			{Name: "end dead leases", Every: m.Config.LeaseTime, Do: p.Leases.EndDead},
			{Name: "make a checkpoint", Every: meta.CheckpointInterval, Do: m.Pair.Checkpoint},
			{Name: "look for damage", Every: 5 * time.Minute, Do: p.Health.FindDamage},
			{Name: "check health for alerts", Every: 2 * time.Second, Do: func(ctx context.Context) error {
				return checking.Do(func() error { return p.Alerts.Check(ctx) })
			}},
			{Name: "send alerts", Every: time.Second, Do: p.Alerts.Send},
			{Name: "remove old history", Every: 6 * time.Hour, Do: func(ctx context.Context) error {
				return p.removeOldHistory(ctx, func(string) bool { return true })
			}},
			{Name: "sweep", Every: 10 * time.Minute, Do: func(ctx context.Context) error {
				_, err := p.sweep(ctx, func(string) bool { return true })
				return err
			}},
		},
		RotateKey: p.rotateOwnRows, RotateSecretsKey: p.rotateOwnSecrets,
		DeleteSpace: func(ctx context.Context, space string) error { return applied.DeleteSpace(ctx, m.DB, space) },
	})
}

func (p *Parts) migrate(ctx context.Context) error {
	if err := p.Meta.Migrate(ctx); err != nil {
		return err
	}
	if err := p.Meta.Upgrade(ctx, "written names", p.Meta.RecordWrittenNames); err != nil {
		return err
	}
	return p.Meta.Upgrade(ctx, "privacy", p.Access.UpgradePrivacy)
}

func (p *Parts) check(ctx context.Context) error {
	if err := p.Meta.CheckStoredKey(ctx); err != nil {
		return err
	}
	return p.Meta.Pair.Check(ctx)
}

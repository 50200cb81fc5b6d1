package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
)

// buildAndCreate builds the members in a snapshot, and releases the versions that they have there.
func (r *Releases) buildAndCreate(ctx context.Context, who access.Principal, dataset catalog.Ref, opts CreateOptions) (Release, error) {
	var names []string
	err := r.withDataset(ctx, who, dataset, access.Edit, func(ctx context.Context, d *datasetRow) error {
		members, err := r.someMembers(ctx, who, d)
		if err != nil {
			return err
		}
		names = tableNames(members)
		// The others are checked once they are built, which may be all that they lack.
		unbuilt := slices.DeleteFunc(members, func(s version.Status) bool { return s.Table.Buildable && s.Table.Access != access.None })
		if err := checkMembers(unbuilt); err != nil {
			return err
		}
		return r.checkLabelFree(ctx, d, opts.Label)
	})
	if err != nil {
		return Release{}, err
	}
	snapshot, err := r.core.Runs.TakeSnapshot(ctx, who, dataset.Space, names)
	if err != nil {
		return Release{}, err
	}
	defer snapshot.Close()
	runs, err := snapshot.Build(ctx, who, r.builds)
	if err != nil {
		return Release{}, buildFailed(ctx, runs, err)
	}
	release, err := r.create(ctx, who, dataset, opts, snapshot)
	if err != nil {
		return Release{}, err
	}
	release.Warnings = slices.Concat(release.Warnings, snapshot.Warnings, warningsOf(runs))
	return release, nil
}

// buildFailed makes a conflict of a run's own failure, such as a failed check, since the request was not at fault.
func buildFailed(ctx context.Context, runs []catalog.Run, cause error) error {
	const prefix = "nothing was released, since the members were not built"
	if runs == nil || ctx.Err() != nil || errors.Is(cause, fault.ErrUnavailable) || errors.Is(cause, fault.ErrForbidden) {
		return fmt.Errorf("%s: %w", prefix, cause)
	}
	return fault.Conflict("%s: %v", prefix, cause)
}

// warningsOf returns what the runs have to tell their caller.
func warningsOf(runs []catalog.Run) (warnings []string) {
	for _, run := range runs {
		for _, warning := range run.Warnings {
			warnings = append(warnings, run.Table+": "+warning)
		}
		for _, table := range run.Unshared {
			warnings = append(warnings, table+" is no longer shared with the space, since it is built from a private table")
		}
	}
	return warnings
}

// membersIn returns the members at the versions that they have in a snapshot.
func (r *Releases) membersIn(
	ctx context.Context, who access.Principal, d *datasetRow, members []version.Status, snapshot *run.Snapshot,
) ([]version.Status, error) {
	pins := make([]meta.Pin, len(members))
	for i, s := range members {
		current, fixed := snapshot.Scope.Current(s.Table.ID)
		if !fixed || current.Version == 0 && s.Version.Number != 0 {
			return nil, fault.Conflict("the members of %s changed while they were being built: try again", d.resource.Name)
		}
		pins[i] = meta.Pin{TableID: s.Table.ID, Version: current.Version}
	}
	return r.core.Versions.InspectVersions(ctx, who, d.Space, pins)
}

package release

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// checkAgreement refuses members that were built from different versions of the same table. If the release
// is forced, it returns the warnings to keep instead. Those name only members, since all its readers see them.
func (r *Releases) checkAgreement(
	ctx context.Context, who access.Principal, space string, members []version.Status, opts CreateOptions,
) (warnings []string, _ error) {
	found, err := r.core.Runs.Disagreement(ctx, pinsOf(members))
	if err != nil || found == nil {
		return nil, err
	}
	var behind []string
	for _, s := range members {
		if slices.Contains(found.Behind, s.Table.ID) {
			behind = append(behind, s.Table.Name)
			warnings = append(warnings, "it was released by force, although "+s.Table.Name+" did not agree with the rest: "+
				"the members were built from different versions of the same table")
		}
	}
	if opts.Force {
		return warnings, nil
	}
	return nil, r.refuseDisagreement(ctx, who, space, found, strings.Join(behind, ", "), opts.Build)
}

func (r *Releases) refuseDisagreement(
	ctx context.Context, who access.Principal, space string, found *run.Disagreement, behind string, built bool,
) error {
	disputed, err := r.describeTables(ctx, who, space, found.Disputed)
	if err != nil {
		return err
	}
	advice := "build " + behind + " first, or release with build"
	switch {
	case len(found.Restored) > 0:
		restored, err := r.describeTables(ctx, who, space, found.Restored)
		if err != nil {
			return err
		}
		advice = "build " + behind + " first. An older version of " + restored + " was restored, which only a forced build replaces"
	case built:
		advice = "build " + behind + " first, with the tables upstream that are disabled or that you may not build"
	case found.Live:
		advice = "release with build, which reads each live table once for all of them"
	}
	return fault.Conflict("the members were built from different versions of %s, so their totals may contradict each other: %s. "+
		"To release them as they are, force it", disputed, advice)
}

// describeTables names those of the tables that who can see, and says only that there are others.
func (r *Releases) describeTables(ctx context.Context, who access.Principal, space string, ids []string) (string, error) {
	visible, err := r.core.Access.Visible(ctx, who, space, ids)
	if err != nil {
		return "", err
	}
	tables, err := store.Select[meta.Table](ctx, r.db, "id IN (?) ORDER BY name", store.In(ids))
	var names []string
	for _, t := range tables {
		if visible[t.ID] && t.Findable() {
			names = append(names, t.Name)
		}
	}
	if len(names) < len(ids) {
		names = append(names, "a table that you cannot see")
	}
	return strings.Join(names, ", "), err
}

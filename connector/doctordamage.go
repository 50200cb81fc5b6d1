package connector

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
)

// withDamage adds a finding for each damaged version: of the whole space, or with a name, of that table
// and all that it reads. They take the place of a finding that says that the table is ready.
func (d *doctor) withDamage(ctx context.Context, findings []Finding, name string) ([]Finding, error) {
	var concerned []string
	if name != "" {
		table, err := d.cat.Table(ctx, d.who, catalog.Ref{Space: d.space, Name: name})
		if fault.Refused(err) {
			return findings, nil
		} else if err != nil {
			return nil, err
		}
		if concerned, err = d.meta.UpstreamIDs(ctx, table.ID); err != nil {
			return nil, err
		}
		concerned = append(concerned, table.ID)
	}
	all, err := d.cat.Damage(ctx, d.who, d.space)
	if errors.Is(err, catalog.ErrUnavailable) {
		offline := finding(Offline, "check that the warehouse is up", "%v", err)
		return append(findings, offline.of("warehouse", string(d.wh.Dialect()))), nil
	}
	for _, damage := range all {
		if name != "" && !slices.Contains(concerned, damage.TableID) {
			continue
		}
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Kind == "table" && f.Name == damage.Table && f.State == OK })
		findings = append(findings, damageFinding(damage).of("table", damage.Table))
	}
	return findings, err
}

func damageFinding(damage catalog.Damage) Finding {
	which, advice := "an older one", "import or build the same rows again, or restore a backup"
	switch {
	case damage.Current && damage.Released:
		which = "which is current and in a release"
	case damage.Current:
		which = "which is current"
	case damage.Released:
		which = "which is in a release"
	default:
		advice = "restore a backup if you need this version, or else leave it to the table's retention"
	}
	return finding(Damaged, advice,
		"the warehouse no longer has the rows that were written for version %d, %s", damage.Version, which)
}

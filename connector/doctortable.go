package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// table gives a catalog table's finding, and then one for each source that it reads which is stuck.
func (d *doctor) table(ctx context.Context, name string) ([]Finding, error) {
	var exposure *exposureRow
	named, err := d.meta.TableNamed(ctx, d.space, name)
	if named != nil {
		exposure, err = d.exposureOf(ctx, named.ID)
	}
	if err != nil {
		return nil, err
	}
	if exposure != nil {
		f, err := d.exposure(ctx, exposure)
		return []Finding{f}, err
	}
	table, err := d.cat.Table(ctx, d.who, catalog.Ref{Space: d.space, Name: name})
	if err != nil {
		return nil, err
	}
	stuck, err := d.upstream(ctx, table)
	if err != nil {
		return nil, err
	}
	f := usable(table)
	if len(stuck) > 0 && f.State != Unusable {
		f = finding(Unusable, "fix that first", "it reads the %s %s, which is stuck", stuck[0].Kind, stuck[0].Name)
	}
	return append([]Finding{f.of("table", table.Name)}, stuck...), nil
}

// upstream examines the exposed tables, hidden or not, and the captures' connections behind a table.
func (d *doctor) upstream(ctx context.Context, table catalog.Table) (stuck []Finding, err error) {
	upstream, err := d.meta.UpstreamIDs(ctx, table.ID)
	if err != nil {
		return nil, err
	}
	behind := store.In(append(upstream, table.ID))
	connections, err := store.Select[connectionRow](ctx, d.db,
		"id IN (SELECT connection_id FROM vintage_captures WHERE table_id IN (?)) ORDER BY name", behind)
	if err != nil {
		return nil, err
	}
	for _, row := range connections {
		f, err := d.probe(ctx, &row)
		if err != nil {
			return nil, err
		}
		if f.State != OK {
			stuck = append(stuck, f.of("connection", row.Name))
		}
	}
	exposures, err := store.Select[exposureRow](ctx, d.db, "table_id IN (?) ORDER BY name", behind)
	if err != nil {
		return nil, err
	}
	return d.addStuck(ctx, stuck, exposures)
}

// usable examines the last stage.
func usable(table catalog.Table) Finding {
	switch {
	case table.State == catalog.Trashed:
		return finding(Unusable, "restore it", "it is in the trash")
	case table.Broken != "":
		return finding(Unusable, "fix its definition", "it %s: %s", meta.HowBroken(table.Broken), table.Broken)
	case table.Buildable && table.Version == 0:
		return finding(NotBuilt, "build it", "it has no rows until it is built")
	}
	return finding(OK, "", "it is a %s table, and ready", table.Origin)
}

func (d *doctor) exposure(ctx context.Context, e *exposureRow) (f Finding, err error) {
	defer func() { f = f.of("table", e.Name) }()
	table, def, err := d.savedExposure(ctx, e.TableID)
	if err != nil {
		return f, err
	}
	b := &binding{exposed: def, row: e, columns: table.Columns}
	if b.connection, err = d.existing(ctx, def.Connection); err != nil {
		return f, err
	}
	if f, err = d.probe(ctx, b.connection); err != nil || f.State != OK {
		return f, err
	}
	b.source, err = d.sourceOf(ctx, e)
	switch {
	case errors.Is(err, catalog.ErrConflict) || err == nil && b.source.Gone:
		return finding(Gone, "put it back or let the account read it; or expose the table that took its place as "+e.Name+"; or hide it",
			"%s no longer has the table %s", b.connection.Name, def.Table), nil
	case err != nil:
		return f, err
	case e.Hidden:
		return hiddenFinding(b.connection, b.source), nil
	case len(b.source.Described.Columns) == 0:
		return usable(table), nil
	}
	l, misfit := b.layOut()
	if misfit != nil {
		detail := strings.ReplaceAll(misfit.Error(), "\n", "; ")
		return finding(ChangedShape, "expose it again, without the columns that have gone", "%s", detail), nil
	}
	if changes := shapeChanges(table.Columns, l.shown.schema()); changes != nil {
		advice := "expose it again to take the new shape"
		if table.Buildable {
			advice = "build it to take the new shape"
		}
		return finding(ChangedShape, advice, "at the source, %s", listed(changes)), nil
	}
	if refusal := d.checkRead(ctx, b.connection, l); refusal != nil {
		const advice = "change the source, the connection or the exposure as the refusal says"
		return finding(Unusable, advice, "a read is refused: %v", refusal), nil
	}
	return usable(table), nil
}

// checkRead returns the error that a read of the table would have, if the driver can tell.
func (d *doctor) checkRead(ctx context.Context, connection *connectionRow, l *layout) error {
	return d.use(connection, func(s *session) error {
		checker, ok := s.Driver.(Checker)
		if !ok {
			return nil
		}
		ctx, cancel := s.withTimeout(ctx, approvalTime)
		defer cancel()
		return s.failure(ctx, checker.Check(ctx, l.scan().request(l.table, func(string, string) {})))
	})
}

func shapeChanges(saved, now warehouse.Schema) (changes []string) {
	for _, c := range saved {
		if at := now.Index(c.Name); at < 0 {
			changes = append(changes, "the column "+c.Name+" has gone")
		} else if now[at].Type != c.Type {
			changes = append(changes, fmt.Sprintf("the column %s has changed from %s to %s", c.Name, c.Type, now[at].Type))
		}
	}
	for _, c := range now {
		if saved.Index(c.Name) < 0 {
			changes = append(changes, "the column "+c.Name+" is new")
		}
	}
	return changes
}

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

// withHealth gives each finding about a table that table's health. An unhealthy one of which nothing worse has been
// found gets that as its finding: in the whole space, or with a name, among the tables that have been examined
// and all that is built on a connection of that name.
func (d *doctor) withHealth(ctx context.Context, findings []Finding, name string) ([]Finding, error) {
	fed, err := d.fedBy(ctx, name)
	if err != nil {
		return nil, err
	}
	status, err := d.cat.Status(ctx, d.who, d.space)
	for _, table := range status.Tables {
		at := slices.IndexFunc(findings, func(f Finding) bool { return f.Kind == "table" && f.Name == table.Table })
		own := finding(State(table.State), healthAdvice(table.Health), "%s", table.Cause).of("table", table.Table)
		switch {
		case at < 0 && name != "" && !fed[table.Table]:
			continue
		case at < 0:
			at, findings = len(findings), append(findings, own)
		case findings[at].State == OK || findings[at].State == NotBuilt:
			findings[at] = own
		}
		findings[at].Health = table.Health
	}
	return findings, err
}

// fedBy names the tables that get rows from a connection, directly or not. It is empty if none has the name.
func (d *doctor) fedBy(ctx context.Context, name string) (map[string]bool, error) {
	connections, err := store.Select[connectionRow](ctx, d.db, "true")
	at := slices.IndexFunc(connections, func(row connectionRow) bool { return naming.Same(row.Name, name) })
	if at < 0 {
		return nil, err
	}
	id := connections[at].ID
	direct, err := store.Query[meta.Table](ctx, d.db, `SELECT id, name, state FROM vintage_tables WHERE space = ? AND id IN (
		SELECT table_id FROM vintage_exposures WHERE connection_id = ? UNION SELECT table_id FROM vintage_captures WHERE connection_id = ?)`,
		d.space, id, id)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(direct))
	for i, t := range direct {
		ids[i] = t.ID
	}
	downstream, err := d.meta.DownstreamOf(ctx, ids...)
	fed := map[string]bool{}
	for _, t := range slices.Concat(direct, downstream) {
		if t.State == catalog.Active {
			fed[t.Name] = true
		}
	}
	return fed, err
}

func healthAdvice(health catalog.Health) string {
	switch {
	case health.Upstream != "":
		return "fix " + health.Upstream + " first"
	case health.State == catalog.HealthBroken:
		return "fix its definition"
	case health.State == catalog.HealthStale:
		return "build it or import its rows again, and keep a server running for its schedule"
	}
	return "mend that cause, and then build it or import its rows again"
}

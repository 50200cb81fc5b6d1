package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// State is where a connection or a table stands.
type State string

// The states, grouped by the stage at which they stop a table.
const (
	OK State = "ok"

	Offline   State = "offline"
	NotLinked State = "not_linked"

	Empty State = "empty"
	Gone  State = "gone"

	NothingExposed State = "nothing_exposed"
	NotExposed     State = "hidden"
	ChangedShape   State = "changed_shape"

	NotBuilt State = "not_built"
	Unusable State = "unusable"
	Damaged  State = "damaged"
	// Overloaded is a warehouse that is running queries which could not be stopped.
	Overloaded State = "overloaded"
	// These are the states of a table's health, where the doctor has nothing more exact to say.
	Failed  = State(catalog.HealthFailed)
	Broken  = State(catalog.HealthBroken)
	Blocked = State(catalog.HealthBlocked)
	Stale   = State(catalog.HealthStale)
)

func (s State) stage() int {
	switch s {
	case Offline, NotLinked:
		return 1
	case Empty, Gone:
		return 2
	case NothingExposed, NotExposed, ChangedShape:
		return 3
	}
	return 4
}

// Finding is what the doctor says of one name.
type Finding struct {
	// Kind is "connection", "table" or "warehouse".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Stage is the one that it has reached: 1 connect, 2 discover, 3 expose, 4 use.
	Stage  int    `json:"stage"`
	State  State  `json:"state"`
	Detail string `json:"detail"`
	// Advice says what to do, unless the state is OK.
	Advice string `json:"advice,omitempty"`
	// Health is that of a table, as the catalog's Status gives it.
	Health catalog.Health `json:"health,omitzero"`
}

func finding(state State, advice, format string, args ...any) Finding {
	return Finding{Stage: state.stage(), State: state, Detail: fmt.Sprintf(format, args...), Advice: advice}
}

func (f Finding) of(kind, name string) Finding {
	f.Kind, f.Name = kind, name
	return f
}

// doctor is one examination, which asks each source once.
type doctor struct {
	*Connections
	who   access.Principal
	space string
	// probed has the result of probe, by connection id.
	probed map[string]Finding
}

// Doctor asks the sources, and says at which stage a name is stuck in a space and what to do. The
// name is a connection's, a table's, or that of a source's table; without one, it examines every
// connection, and each table's health and versions. It is for administrators of the instance.
func (c *Connections) Doctor(ctx context.Context, who access.Principal, space, name string) (findings []Finding, err error) {
	who = authz.Reading(who)
	if err := requireAdmin(who, "runs the doctor"); err != nil {
		return nil, err
	}
	d := &doctor{Connections: c, who: who, probed: map[string]Finding{}}
	if d.space, err = c.access.Enter(ctx, who, space); err != nil {
		return nil, err
	}
	if findings, err = d.examine(ctx, name); err != nil {
		return nil, err
	}
	if findings, err = d.withDamage(ctx, findings, name); err != nil {
		return nil, err
	}
	if count, users := d.meta.Runaways.Running(); count > 0 && name == "" {
		const advice = "wait for them to end, or restart the engine: Vintage for DuckDB, or else the ClickHouse server"
		running := finding(Overloaded, advice, "queries that could not be stopped: %d, of %s", count, strings.Join(users, ", "))
		findings = append(findings, running.of("warehouse", string(d.wh.Dialect())))
	}
	return d.withHealth(ctx, findings, name)
}

func (d *doctor) examine(ctx context.Context, name string) (findings []Finding, err error) {
	connections, err := store.Select[connectionRow](ctx, d.db, "true ORDER BY name")
	if err != nil {
		return nil, err
	}
	findings = []Finding{}
	for _, row := range connections {
		if name == "" || naming.Same(row.Name, name) {
			found, err := d.connection(ctx, &row)
			if err != nil {
				return nil, err
			}
			findings = append(findings, found...)
		}
	}
	if name == "" || len(findings) > 0 {
		return findings, nil
	}
	if findings, err = d.table(ctx, name); !errors.Is(err, catalog.ErrNotFound) {
		return findings, err
	}
	return d.sourceTable(ctx, connections, name)
}

// probe examines the first stage, once for each connection. If the source answers, its tables are
// discovered again.
func (d *doctor) probe(ctx context.Context, row *connectionRow) (f Finding, err error) {
	if f, done := d.probed[row.ID]; done {
		return f, nil
	}
	offline := d.use(row, func(s *session) error { return s.ping(ctx) })
	if offline == nil {
		_, offline = d.rediscover(ctx, row)
	}
	spaces, err := d.spacesOf(ctx, row.ID)
	switch {
	case offline != nil:
		f = finding(Offline, "check that the source is up, and that the connection's url and secret are right", "%v", offline)
	case !slices.Contains(spaces, d.space):
		f = finding(NotLinked, "add "+d.space+" to the connection's spaces", "%s is online, but not linked to the space %s", row.Name, d.space)
	default:
		f.State = OK
	}
	d.probed[row.ID] = f
	return f, err
}

// connection gives its own finding, and then one for each of its exposed tables that is stuck.
func (d *doctor) connection(ctx context.Context, row *connectionRow) ([]Finding, error) {
	f, err := d.probe(ctx, row)
	if err != nil || f.State != OK {
		return []Finding{f.of("connection", row.Name)}, err
	}
	sources, err := d.presentSources(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	exposures, err := store.Select[exposureRow](ctx, d.db, "connection_id = ? AND space = ? AND NOT hidden ORDER BY name", row.ID, d.space)
	if err != nil {
		return nil, err
	}
	hasTables := false
	err = d.use(row, func(s *session) error {
		_, hasTables = s.Driver.(Discoverer)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case !hasTables:
		f = finding(OK, "", "online, and ready for captures")
	case len(sources) == 0:
		f = finding(Empty, "check that the url names the right database, and that its account may read the tables",
			"online, but it shows no tables")
	case len(exposures) == 0:
		f = finding(NothingExposed, "list the tables to use under the connection's expose",
			"online, and all of its tables are hidden: %s", listSources(sources))
	default:
		f = finding(OK, "", "online; tables exposed: %d; at the source: %d", len(exposures), len(sources))
	}
	return d.addStuck(ctx, []Finding{f.of("connection", row.Name)}, exposures)
}

// addStuck appends a finding for each of the exposures that is not OK.
func (d *doctor) addStuck(ctx context.Context, findings []Finding, exposures []exposureRow) ([]Finding, error) {
	for _, e := range exposures {
		f, err := d.exposure(ctx, &e)
		if err != nil {
			return nil, err
		}
		if f.State != OK {
			findings = append(findings, f)
		}
	}
	return findings, nil
}

// sourceTable looks for a name that the catalog lacks among the sources' own.
func (d *doctor) sourceTable(ctx context.Context, connections []connectionRow, name string) (findings []Finding, err error) {
	var unreached []string
	for _, row := range connections {
		reached, err := d.probe(ctx, &row)
		if err != nil {
			return nil, err
		}
		if reached.State == Offline {
			unreached = append(unreached, row.Name)
		}
		sources, err := store.Select[sourceRow](ctx, d.db, "connection_id = ? ORDER BY name", row.ID)
		if err != nil {
			return nil, err
		}
		for _, source := range slices.DeleteFunc(sources, func(s sourceRow) bool { return !s.isCalled(name) }) {
			f, err := d.source(ctx, &row, &source, reached)
			if err != nil {
				return nil, err
			}
			findings = append(findings, f)
		}
	}
	if findings != nil {
		return findings, nil
	}
	text := fmt.Sprintf("no connection, table or source's table is called %s", fault.Quote(name))
	if unreached != nil {
		text += "; these connections are offline: " + strings.Join(unreached, ", ")
	}
	return nil, fault.NotFound("%s", text)
}

func (d *doctor) source(ctx context.Context, row *connectionRow, source *sourceRow, reached Finding) (Finding, error) {
	exposure, err := store.Find[exposureRow](ctx, d.db,
		"connection_id = ? AND source = ? AND space = ? ORDER BY hidden, name", row.ID, source.Source, d.space)
	switch {
	case err != nil || reached.State != OK:
		return reached.of("table", source.Name), err
	case exposure != nil:
		return d.exposure(ctx, exposure)
	}
	return hiddenFinding(row, source).of("table", source.Name), nil
}

func hiddenFinding(row *connectionRow, source *sourceRow) Finding {
	return finding(NotExposed, "list it under the expose of "+row.Name, "%s has the table %s, and it is hidden", row.Name, source.Name)
}

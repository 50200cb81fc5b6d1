package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// Exposed is the result of [Connections.ExposeAndReport].
type Exposed struct {
	Tables []catalog.Saved `json:"tables"`
	// LeftOut are the source's tables that [AllTables] did not expose.
	LeftOut []LeftOut `json:"left_out,omitempty"`
	// Hidden are the tables that AllTables had exposed before, and that were hidden now.
	Hidden []Hidden `json:"hidden,omitempty"`
}

// Notes says in sentences what was left out and what was hidden.
func (e Exposed) Notes() (notes []string) {
	var reasons []string
	tables := map[string][]string{}
	for _, left := range e.LeftOut {
		if tables[left.Reason] == nil {
			reasons = append(reasons, left.Reason)
		}
		tables[left.Reason] = append(tables[left.Reason], left.Table)
	}
	for _, reason := range reasons {
		notes = append(notes, fmt.Sprintf("* left out %s: %s", listed(tables[reason]), reason))
	}
	for _, hidden := range e.Hidden {
		note := fmt.Sprintf("%s, which * had exposed, is now hidden: %s", hidden.Table, hidden.Reason)
		if len(hidden.Dependents) > 0 {
			note += "; it is used by " + listed(hidden.Dependents)
		}
		notes = append(notes, note)
	}
	return notes
}

// Expose is [Connections.ExposeAndReport] for a caller who needs only the tables. The first has
// [Exposed.Notes] among its warnings.
func (c *Connections) Expose(
	ctx context.Context, who access.Principal, space, connection string, tables []Exposure, opts catalog.SaveOptions,
) ([]catalog.Saved, error) {
	done, err := c.ExposeAndReport(ctx, who, space, connection, tables, opts)
	if len(done.Tables) > 0 {
		done.Tables[0].Warnings = append(done.Tables[0].Warnings, done.Notes()...)
	}
	return done.Tables, err
}

// ExposeAndReport registers tables of a connection in a space that it is linked to, all or none. It
// asks the source for its tables first, so exposing a table again takes in a change of shape. A
// fault's field starts with its exposure's position, as in "expose[2].table". It is for
// administrators of the instance.
func (c *Connections) ExposeAndReport(
	ctx context.Context, who access.Principal, space, connection string, tables []Exposure, opts catalog.SaveOptions,
) (done Exposed, err error) {
	row, space, err := c.adminConnectionIn(ctx, who, "exposes a table", space, connection)
	if err != nil {
		return Exposed{}, err
	}
	_, offline := c.rediscover(ctx, row)
	if offline != nil && (row.DiscoveredAt == 0 || ctx.Err() != nil) {
		return Exposed{}, offline
	}
	requests := make([]exposeRequest, len(tables))
	for i, e := range tables {
		requests[i] = exposeRequest{e, fault.Index("expose", i)}
	}
	err = c.meta.Attempt(ctx, space, opts.DryRun, func(ctx context.Context) (err error) {
		done, err = c.exposeInSpace(ctx, who, space, connection, requests, opts.Force)
		return err
	})
	if err != nil {
		return Exposed{}, err
	}
	if offline != nil {
		for i, table := range done.Tables {
			done.Tables[i].Warnings = append(table.Warnings, fmt.Sprintf("it was exposed as it was last discovered: %v", offline))
		}
	}
	return done, nil
}

// exposeRequest is an exposure, with the path at which its faults are reported.
type exposeRequest struct {
	Exposure
	path string
}

// exposing is the state of one call that exposes tables, under its space's lock.
type exposing struct {
	*Connections
	who        access.Principal
	space      string
	connection *connectionRow
	force      bool
	// known are the connection's tables in the space before the call, whatever their state.
	known   []exposedTable
	saved   []catalog.Saved
	leftOut []LeftOut
}

// exposeInSpace exposes the tables, and hides those that "*" may no longer show. It needs the space's lock.
func (c *Connections) exposeInSpace(
	ctx context.Context, who access.Principal, space, connection string, requests []exposeRequest, force bool,
) (done Exposed, err error) {
	x := &exposing{Connections: c, who: who, space: space, force: force, saved: []catalog.Saved{}}
	if x.connection, err = c.linked(ctx, space, connection); err != nil {
		return Exposed{}, err
	}
	if x.known, err = c.exposedTables(ctx, x.connection.ID, space); err != nil {
		return Exposed{}, err
	}
	if err := x.exposeEach(ctx, requests); err != nil {
		return Exposed{}, err
	}
	if done.Hidden, err = c.hideOverlapping(ctx, who, define.Recalled, x.connection.ID, space); err != nil {
		return Exposed{}, err
	}
	done.LeftOut = x.leftOut
	done.Tables, err = x.finish(ctx)
	return done, err
}

// finish does the work that depends on all the tables of the call, and returns those that were saved.
func (x *exposing) finish(ctx context.Context) ([]catalog.Saved, error) {
	if err := x.warnOfOverlaps(ctx); err != nil {
		return nil, err
	}
	return x.saved, x.refreshForeignKeys(ctx)
}

// exposeEach saves the tables in phases. It leaves x.saved in the order of the requests, with the tables
// of "*" last.
func (x *exposing) exposeEach(ctx context.Context, requests []exposeRequest) error {
	errs, position := make([]error, len(requests)), map[string]int{}
	for phase := range wildcardPhase + 1 {
		for i, r := range requests {
			if r.phase() != phase {
				continue
			}
			expose, place, before := x.exposeOne, i, len(x.saved)
			if phase == wildcardPhase {
				expose, place = x.exposeAll, len(requests)
			}
			errs[i] = expose(ctx, r.Exposure)
			if errs[i] != nil && !errors.Is(errs[i], catalog.ErrInvalid) {
				return errs[i]
			}
			for _, saved := range x.saved[before:] {
				position[saved.Table.ID] = place
			}
		}
	}
	slices.SortStableFunc(x.saved, func(a, b catalog.Saved) int { return position[a.Table.ID] - position[b.Table.ID] })
	var faults fault.List
	for i, err := range errs {
		faults.Merge(requests[i].path, err)
	}
	return faults.Err()
}

const wildcardPhase = 2

// phase orders the work of one call. Private tables come second, so that they do not force privacy on
// another name in the same call. "*" comes last, so that a narrowed table is not also exposed whole.
func (e Exposure) phase() int {
	switch {
	case e.Table == AllTables:
		return wildcardPhase
	case e.Private:
		return 1
	}
	return 0
}

func (x *exposing) exposeOne(ctx context.Context, e Exposure) (err error) {
	def := exposed{Name: e.As, Connection: x.connection.Name, Exposure: e}
	def.As, def.Revision, def.TableID = "", 0, ""
	if def.Name == "" {
		if def.Name, err = x.defaultName(ctx, e.Table); err != nil {
			return err
		}
	}
	current := x.knownAs(def.Name)
	if err := checkRevision(naming.Name(def.Name), e, current); err != nil {
		return err
	}
	if current != nil {
		def.Private = def.Private || current.def.Private && current.private
		def.keepNarrowing(current.def.Exposure)
		if e.Revision == 0 {
			def.keepUnnamed(current.def.Exposure)
		}
		return x.save(ctx, def, false)
	}

	source, err := x.sourceNamed(ctx, x.connection, e.Table)
	if err != nil {
		return err
	}
	warnings, err := def.inherit(otherNames(x.known, source.Source, def.Name))
	if err != nil {
		return err
	}
	warnings = append(warnings, def.inheritPrivacy(namesOf(x.known, source.Source))...)
	// Names that are first given in one call do not narrow one another: the caller wrote them all.
	narrowed, _, err := x.guardsOn(ctx, source, x.space)
	if err != nil {
		return err
	}
	if narrowed {
		def.Columns, def.Filters = append([]string{}, def.Columns...), append([]warehouse.Filter{}, def.Filters...)
	}
	if err := x.save(ctx, def, false); err != nil {
		return err
	}
	saved := &x.saved[len(x.saved)-1]
	saved.Warnings = append(saved.Warnings, warnings...)
	_, err = x.db.Exec(ctx, "DELETE FROM vintage_deleted_exposures WHERE connection_id = ? AND space = ? AND source = ?",
		x.connection.ID, x.space, source.Source)
	return err
}

// defaultName is the source's own, unless the table already has another in the space.
func (x *exposing) defaultName(ctx context.Context, table string) (string, error) {
	source, err := x.sourceNamed(ctx, x.connection, table)
	if err != nil {
		return "", err
	}
	names := slices.DeleteFunc(namesOf(x.known, source.Source), exposedTable.deleted)
	switch {
	case len(names) == 0 || x.knownAs(source.Described.Name) != nil:
		return source.Described.Name, nil
	case len(names) > 1:
		return "", severalNames(source.Name, names)
	}
	return names[0].def.Name, nil
}

func severalNames(table string, names []exposedTable) error {
	return fault.Invalid("as", "%s has several names in this space: say which of %s is meant", table, listNames(names))
}

func nameUsedTwice(name string) error {
	return fault.Invalid("as", "two tables would be called %s: give one another name with as", name)
}

// checkRevision refuses an exposure that was edited from another revision than current's.
func checkRevision(name string, edited Exposure, current *exposedTable) error {
	sameTable := current != nil && (edited.TableID == "" || edited.TableID == current.table.ID)
	switch revision := edited.Revision; {
	case revision == 0, current == nil && revision == catalog.BaseNew, sameTable && revision == current.settings().Revision:
		return nil
	case current == nil:
		return fault.Conflict("%s has been deleted since it was read", name)
	}
	now, change := current.settings(), "changed"
	if current.Hidden {
		change = "been changed or hidden"
	}
	return &fault.ConflictError{Field: "revision", Current: now, Message: fmt.Sprintf(
		"%s has %s since it was read, and is now at revision %d: read it again", name, change, now.Revision)}
}

// knownAs returns the table that had the name before the call, or nil.
func (x *exposing) knownAs(name string) *exposedTable {
	if at := slices.IndexFunc(x.known, func(t exposedTable) bool { return t.answersTo(name) && !t.deleted() }); at >= 0 {
		return &x.known[at]
	}
	return nil
}

// save exposes one table. Wildcard says whether it is, or remains, one that only "*" has asked for.
func (x *exposing) save(ctx context.Context, def exposed, wildcard bool) error {
	name, current := naming.Name(def.Name), x.knownAs(def.Name)
	if current != nil {
		name = current.Name
	}
	if slices.ContainsFunc(x.saved, func(s catalog.Saved) bool { return s.Table.Name == name }) {
		return nameUsedTwice(name)
	}
	var before catalog.Table
	narrower := false
	if current != nil {
		before, narrower = current.table, storedColumns(nil).wider(current.def.Exposure, def.Exposure)
		if err := x.prepareToReplace(ctx, &current.exposureRow, def); err != nil {
			return err
		}
	}
	originName := OriginLive
	if x.kinds[x.connection.Kind].Lands {
		originName = OriginLanded
	}
	definition, err := catalog.Define(originName, def)
	if err != nil {
		return err
	}
	saved, err := x.cat.Save(ctx, x.who, x.space, definition, catalog.SaveOptions{Force: x.force})
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok && conflict.Field == "name" {
		return fault.Invalid("as", "%s", conflict.Message)
	}
	if err != nil {
		return err
	}
	if saved.Change == catalog.Unchanged {
		// The same definition may now name a source table that has replaced the old one.
		if err := (exposedOrigin{Connections: x.Connections}).Save(ctx, x.who, saved.Table, definition.Body); err != nil {
			return err
		}
		if before.State == catalog.Hidden || !before.Columns.Equal(saved.Table.Columns) {
			saved.Change = catalog.Updated
		}
	}
	if narrower {
		if err := x.warnOfRemnants(ctx, &saved); err != nil {
			return err
		}
	}
	x.saved = append(x.saved, saved)
	return x.db.Save(ctx, &exposureRow{TableID: saved.Table.ID, Wildcard: wildcard}, "wildcard")
}

// prepareToReplace approves the narrowing of def, and brings the table back if it is hidden.
func (x *exposing) prepareToReplace(ctx context.Context, row *exposureRow, def exposed) error {
	row.Approved = new(def.narrowing())
	if err := x.db.Save(ctx, row, "approved"); err != nil || !row.Hidden {
		return err
	}
	_, err := x.setVisibility(ctx, x.who, row, define.Exposed, "")
	return err
}

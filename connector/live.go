package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// maxSourcesAtOnce bounds the connections that one read works on together.
const maxSourcesAtOnce = 4

type liveOrigin struct{ exposedOrigin }

// liveRead is what a read needs of one live table.
type liveRead struct {
	*origin.Source
	scan
	table SourceTable
	cache time.Duration
	// complete says that the scan has every one of the reader's conditions.
	complete bool
}

// group is the tables of one connection that a read needs. It is cached and shared only as a
// whole, so its tables always come from the same moment.
type group struct {
	connection *connectionRow
	reads      []liveRead
}

// Bind implements [origin.Binder].
func (o liveOrigin) Bind(ctx context.Context, lease *origin.Lease, sources []*origin.Source) error {
	groups := map[string]*group{}
	byID := func(a, b *origin.Source) int { return strings.Compare(a.Table.ID, b.Table.ID) }
	for _, source := range slices.SortedFunc(slices.Values(sources), byID) {
		b, err := o.bound(ctx, source.Table, source.Definition)
		if err != nil {
			return err
		}
		behind, err := o.tablesBehind(ctx, b.connection.ID, b.source.Described.Reads)
		if err != nil {
			return err
		}
		read, err := planRead(source, b, behind)
		if err != nil {
			return changedShape(source.Table.Name, err)
		}
		if groups[b.connection.ID] == nil {
			groups[b.connection.ID] = &group{connection: b.connection}
		}
		groups[b.connection.ID].reads = append(groups[b.connection.ID].reads, read)
	}
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(maxSourcesAtOnce)
	for _, g := range groups {
		running.Go(func() (err error) {
			defer fault.Recover(ctx, o.meta.Logger, &err)
			return o.bindGroup(ctx, lease, g)
		})
	}
	return running.Wait()
}

func changedShape(table string, cause error) error {
	return fault.Conflict("%s is gone from its source, or has changed shape there (%v): an administrator can run doctor on it", table, cause)
}

// planRead takes the tables behind the source's, if that is a view.
func planRead(source *origin.Source, b *binding, behind []SourceTable) (read liveRead, err error) {
	l, err := b.layOut()
	if err != nil {
		return read, err
	}
	saved := source.Table.Columns
	wanted := slices.DeleteFunc(slices.Clone(saved), func(c warehouse.Column) bool {
		return source.Columns != nil && !slices.Contains(source.Columns, c.Name)
	})
	counting := len(wanted) == 0
	if counting {
		// Counting rows takes a column. An integer is small, and can always be read.
		at := max(slices.IndexFunc(saved, func(c warehouse.Column) bool { return c.Type.Kind == warehouse.Integer }), 0)
		wanted = saved[at : at+1]
	}
	read = liveRead{Source: source, scan: l.scan(), table: l.table, cache: time.Duration(b.Cache), complete: true}
	if read.fields, err = l.shown.pick(wanted); err != nil {
		return read, err
	}
	if !counting {
		read.references = read.fields.references(l.table.Columns, append(behind, l.table))
	}
	for _, filter := range source.Filters {
		if c, ok := readerCondition(l, saved, filter); ok {
			read.conditions = append(read.conditions, c)
		} else {
			read.complete = false
		}
	}
	for _, m := range source.Matches {
		if resolved, ok := read.fields.match(m); ok {
			read.matches = append(read.matches, resolved)
		} else {
			read.complete = false
		}
	}
	if read.complete && len(source.SortBy) == 0 {
		read.limit = source.Limit
	}
	return read, nil
}

// readerCondition resolves one of the reader's own filters. The reader applies it again, so one that
// cannot be resolved may be skipped.
func readerCondition(l *layout, saved warehouse.Schema, filter warehouse.Filter) (condition, bool) {
	column, err := saved.Select(filter.Column)
	if err != nil || column[0].Type.Kind == warehouse.Float {
		return condition{}, false
	}
	picked, err := l.shown.pick(column)
	if err != nil {
		return condition{}, false
	}
	c, err := picked.condition(filter)
	c.role = readerFilter
	return c, err == nil
}

// key is the same for two groups only if the same rows would do for both.
func (g *group) key() string {
	var key strings.Builder
	key.WriteString(g.connection.settings())
	for _, r := range g.reads {
		fmt.Fprintf(&key, "\n%s %d %q %#v", r.Table.ID, r.Table.Revision, r.table.identity(), r.scan)
		fmt.Fprintf(&key, " %t %d %#v", r.complete, r.Limit, r.SortBy)
		if r.Summary != nil {
			fmt.Fprintf(&key, " %#v", r.Summary.Totals)
		}
	}
	for _, q := range g.questions() {
		key.WriteString("\n" + q.key())
	}
	return key.String()
}

// cacheTime is the shortest of the tables' cache times.
func (g *group) cacheTime() time.Duration {
	return slices.MinFunc(g.reads, func(a, b liveRead) int { return cmp.Compare(a.cache, b.cache) }).cache
}

// staged is a group's rows, copied into warehouse tables that a lease owns.
type staged struct {
	relations []warehouse.Relation
	findings
}

// findings are what reading a group has shown, beside its rows.
type findings struct {
	warnings []string
	// summarized says that the one relation has its reader's totals, in place of rows.
	summarized bool
	// doubted says that the source may disagree with one of the readers' comparisons.
	doubted bool
}

func (c *Connections) bindGroup(ctx context.Context, lease *origin.Lease, g *group) (err error) {
	if g.connection.Kind == warehouseKindName && g.bindInPlace(c.wh) {
		return nil
	}
	var result staged
	key := g.key()
	read := func() (staged, error) {
		if cached := c.cache.get(key); cached != nil { // The read that this one waited for may have filled it.
			return cached.stage(ctx, lease)
		}
		return c.stage(ctx, lease, g, key)
	}
	if cached := c.cache.get(key); cached != nil {
		result, err = cached.stage(ctx, lease)
	} else {
		result, err = c.flights.share(ctx, key, read,
			func(r warehouse.Relation) (warehouse.Stored, error) { return lease.Build(ctx, c.wh.Scan(r)) })
	}
	if err != nil {
		return err
	}
	for i, r := range g.reads {
		r.Relation, r.Summarized = result.relations[i], result.summarized
	}
	if result.doubted {
		g.reads[0].Confirm = func(ctx context.Context) error { return c.confirm(ctx, lease, g) }
	}
	for _, warning := range result.warnings {
		lease.Warn("%s", warning)
	}
	return nil
}

// stage reads a group from its source. The source orders or totals the rows where it can do so exactly.
func (c *Connections) stage(ctx context.Context, lease *origin.Lease, g *group, key string) (result staged, err error) {
	var recording *cacheEntry
	err = c.use(g.connection, func(s *session) error {
		source, ok := s.Driver.(TableReader)
		if !ok {
			return fault.Conflict("the connection %s has no tables", s.name)
		}
		var warnings driverWarnings
		read := func(r liveRead, request Read, sc scan) error {
			rows, err := source.Read(ctx, request)
			if err != nil {
				return readFailure(r.Table.Name, r.hideValue(s.failure(ctx, err)))
			}
			stored, err := s.load(ctx, lease, rows, request.Columns, sc, recording.tap)
			if err != nil {
				return readFailure(r.Table.Name, err)
			}
			result.relations, result.summarized = append(result.relations, stored.Relation), request.Totals != nil
			warnings.report(s.redact, func(format string, args ...any) {
				result.warnings = append(result.warnings, r.Table.Name+": "+fmt.Sprintf(format, args...))
			})
			return nil
		}
		if computer, ok := s.Driver.(Computer); ok && len(g.reads) == 1 {
			if request, sc, ok := g.reads[0].computed(warnings.add); ok && computer.Computes(request) {
				recording = c.cache.record(key, g)
				// If a total does not fit, or a column has changed its type, the rows themselves decide.
				if err := read(g.reads[0], request, sc); !errors.Is(err, fault.ErrInvalid) {
					return err
				}
			}
		}
		recording = c.cache.record(key, g)
		if snapshotter, ok := s.Driver.(Snapshotter); ok && len(g.reads) > 1 {
			snapshot, err := snapshotter.Snapshot(ctx)
			if err != nil {
				return s.failure(ctx, err)
			}
			defer snapshot.Close()
			source = snapshot
		}
		for _, r := range g.reads {
			if len(g.reads) > 1 {
				r.limit = 0 // Leaving a reader early may end the snapshot.
			}
			warnings = driverWarnings{}
			if err := read(r, r.request(r.table, warnings.add), r.scan); err != nil {
				return err
			}
		}
		return nil
	})
	if questions := g.questions(); err == nil && len(questions) > 0 {
		err = c.use(g.connection, func(s *session) (err error) {
			result.doubted, err = s.doubts(ctx, questions)
			return err
		})
	}
	if err == nil {
		c.cache.put(recording, result)
	}
	return result, err
}

// readFailure adds the table's name to an error. It turns "not found" into a conflict, which would
// otherwise read as if the catalog lacked the table.
func readFailure(table string, err error) error {
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return changedShape(table, err)
	case errors.Is(err, fault.ErrInvalid):
		return fault.Invalid("", "%s: %v", table, err)
	}
	return fmt.Errorf("%s: %w", table, err)
}

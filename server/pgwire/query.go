package pgwire

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/system"
	"github.com/vintage-data/vintage/server/pgwire/internal/translate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// systemQueryTime limits a query of the system catalog, which no time limit of the library's covers.
const systemQueryTime = time.Minute

// errResultChanged has the words by which drivers know to prepare a statement again.
var errResultChanged = sqlstate.NotSupported.Errorf("cached plan must not change result type")

// tables returns where the transaction's queries go. The first one of a repeatable-read transaction takes its snapshot.
func (c *session) tables(ctx context.Context, r *gate.Request) (_ tables, err error) {
	c.tx.queried = true
	switch isolation := c.settings["transaction_isolation"]; {
	case c.database.release != nil:
		return c.database.release, nil
	case isolation != "repeatable read" && isolation != "serializable":
		return c.server.config.Catalog, nil
	case c.tx.snapshot == nil:
		// It outlasts this statement, and the session closes it.
		c.tx.snapshot, err = c.server.config.Catalog.Snapshot(context.WithoutCancel(ctx), r.Who, c.database.space)
	}
	return c.tx.snapshot, err
}

func (c *session) translate(ctx context.Context, r *gate.Request, p *portal) (*translate.Plan, error) {
	definitions, err := c.server.system()
	if err != nil {
		return nil, err
	}
	source, err := c.tables(ctx, r)
	if err != nil {
		return nil, err
	}
	plan, err := translate.Select(p.query(), translate.Env{
		Dialect: c.server.config.Catalog.Dialect(), System: &definitions.System,
		Columns: func(table string) (warehouse.Schema, error) {
			return source.Columns(ctx, r.Who, catalog.Ref{Space: c.database.space, Name: table})
		},
		User: c.user, Database: c.database.name, ProcessID: c.id, Zone: c.zone(), Now: c.tx.began, Setting: c.settings.get,
		SearchPath: c.settings.searchPath(), ParamTypes: p.paramTypes, Params: p.params, Unbound: p.unbound,
	})
	if err == nil && plan.System && c.server.options.SystemEngine == nil {
		return nil, sqlstate.NotSupported.Errorf("this server has no system catalog: its host can give it one with Options.SystemEngine")
	}
	return plan, err
}

func (c *session) libraryQuery(plan *translate.Plan) catalog.Query {
	return catalog.Query{Space: c.database.space, SQL: plan.SQL, Columns: plan.Tables}
}

// approve has the library check a plan, unless its parameters are still to come.
func (c *session) approve(ctx context.Context, r *gate.Request, plan *translate.Plan) error {
	if plan.System || len(plan.ParamTypes) > 0 {
		return nil
	}
	source, err := c.tables(ctx, r)
	if err == nil {
		err = r.AcquireSlot(ctx)
	}
	if err == nil {
		_, err = source.DescribeQuery(ctx, r.Who, c.libraryQuery(plan))
	}
	return err
}

// plan translates a portal's query for its tables as they now are. Its types must be those that the client has been told.
func (c *session) plan(p *portal) error {
	plan, err := c.translate(p.ctx, p.request, p)
	if err != nil {
		return err
	}
	for _, told := range [][]types.Column{p.statement.columns, p.columns} {
		if told != nil && !slices.Equal(told, plan.Columns) {
			return errResultChanged
		}
	}
	p.plan, p.columns = plan, plan.Columns
	return p.formats.check(len(p.columns))
}

// start runs a portal's query. If it is running already, start checks that the user may still read its tables.
func (c *session) start(p *portal) (err error) {
	if p.rows != nil {
		return c.recheck(p)
	}
	if p.plan == nil {
		if err := c.plan(p); err != nil {
			return err
		}
	}
	for _, change := range p.plan.Changes {
		if err := c.change(change.Name, change.Value, change.Local); err != nil {
			return err
		}
	}
	read := func() (warehouse.Reader, error) { return c.read(p) }
	if p.rows, err = p.request.Read(p.ctx, read); !errors.Is(err, catalog.ErrConflict) {
		return err
	}
	// A build may have changed a table's columns since the query was translated.
	if before := p.plan.Tables; c.plan(p) == nil && !maps.EqualFunc(before, p.plan.Tables, warehouse.Schema.Equal) {
		p.rows, err = p.request.Read(p.ctx, read)
	}
	return err
}

func (c *session) recheck(p *portal) error {
	if p.plan.System {
		return nil
	}
	var source tables = c.server.config.Catalog
	if c.database.release != nil {
		source = c.database.release
	}
	for table := range p.plan.Tables {
		if _, err := source.Columns(p.ctx, p.request.Who, catalog.Ref{Space: c.database.space, Name: table}); err != nil {
			return err
		}
	}
	return nil
}

func (c *session) read(p *portal) (warehouse.Reader, error) {
	ctx, who := p.ctx, p.request.Who
	if !p.plan.System {
		source, err := c.tables(ctx, p.request)
		if err != nil {
			return nil, err
		}
		return source.Query(ctx, who, c.libraryQuery(p.plan))
	}
	definitions, err := c.server.system()
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(systemQueryTime, func() { p.cancel(errTimeout) }).Stop() // DuckDB computes all the rows first.
	return definitions.Query(ctx, c.server.options.SystemEngine, p.plan, system.Seen{
		User: c.user, Settings: c.settings, SearchPath: c.settings.searchPath(),
		Readable:  func(table catalog.TableSchema) (bool, error) { return c.server.readable(ctx, who, c.database, table) },
		Tables:    func() ([]catalog.TableSchema, error) { return c.server.schemas(ctx, who, c.database) },
		Databases: func() ([]string, error) { return c.server.databases(ctx, who, c.database) },
	})
}

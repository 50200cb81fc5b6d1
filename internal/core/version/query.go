package version

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Query approves q, and runs it over the tables of a scope. Nil means the saved tables.
func (m *Manager) Query(ctx context.Context, who access.Principal, q catalogtype.Query, in resolve.Scope) (warehouse.Reader, error) {
	return m.Timed(ctx, who, q.Timeout, func(ctx context.Context) (warehouse.Reader, error) {
		approved, wants, err := m.approve(ctx, who, q, in)
		if err != nil {
			return nil, err
		}
		lease, err := m.hold(ctx, &who, q.Space, wants, &approved)
		if err != nil {
			return nil, m.explainUnknown(ctx, who, q, wants, err)
		}
		// Each name is bound exactly as it is written, or the engine would look for it elsewhere.
		for i, s := range lease.Sources {
			approved.With = append(approved.With, warehouse.Binding{Name: wants[i].Table, Relation: s.Relation})
		}
		if len(lease.Sources) == 1 && lease.Sources[0].Summarized {
			approved = lease.Sources[0].Summary.Answer(m.meta.Warehouse.Dialect(), lease.Sources[0].Relation)
		}
		rows, err := lease.Query(approved)
		if err != nil && slices.ContainsFunc(lease.Sources, isLive) {
			err = m.amongAllColumns(ctx, approved, lease.Sources, err)
		}
		return rows, fault.At("sql", err)
	})
}

// approve returns q as the warehouse will run it once its tables are bound, and those tables.
func (m *Manager) approve(
	ctx context.Context, who access.Principal, q catalogtype.Query, in resolve.Scope,
) (approved warehouse.Query, _ []Want, err error) {
	if _, err := m.access.Enter(ctx, who, q.Space); err != nil {
		return approved, nil, err
	}
	if _, planned := in.(*resolve.Planned); q.Plan != "" && !planned {
		return approved, nil, fault.Invalid("plan", "a query reads a release or a plan, and not both")
	}
	approved, inspection, err := m.meta.Warehouse.Approve(ctx, q.SQL, q.Params)
	if err != nil {
		return approved, nil, err
	}
	wants, err := wantsOf(q, inspection.Tables, in)
	return approved, wants, err
}

// CheckTableInSQL refuses a name in a query that looks like the path of a file.
func CheckTableInSQL(name string) error {
	if strings.ContainsAny(name, `./\`) {
		return fault.Invalid("sql", "%s is not the name of a table: a query reads only the catalog's tables, and no files", fault.Quote(name))
	}
	return nil
}

func wantsOf(q catalogtype.Query, tables []string, in resolve.Scope) ([]Want, error) {
	wants := make([]Want, len(tables))
	for i, name := range tables {
		if err := CheckTableInSQL(name); err != nil {
			return nil, err
		}
		wants[i] = Want{Table: name, Version: q.Versions[name], In: in, Columns: q.Columns[name]}
	}
	for name := range q.Versions {
		if in != nil {
			return nil, fault.Invalid("versions", "a release, a plan or a snapshot fixes the versions already")
		}
		if !slices.Contains(tables, name) {
			return nil, fault.Invalid("versions", "the query does not read %s", fault.Quote(name))
		}
	}
	return wants, nil
}

// TimeLimit is the catalog's limit on a query, or a shorter one. The caller is answered soon after it even if the engine
// does not stop, and is refused while it has too many such queries.
func (m *Manager) TimeLimit(ctx context.Context, who access.Principal, limit time.Duration) (context.Context, context.CancelFunc, error) {
	ctx, err := m.meta.Runaways.Watch(ctx, who.ID)
	if err != nil {
		return nil, nil, err
	}
	if limit <= 0 || limit > m.meta.Config.QueryTimeout {
		limit = m.meta.Config.QueryTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fault.TooLarge(
		"the query passed its time limit of %s: make it do less, or save it as a table", limit))
	return ctx, cancel, nil
}

// Timed opens a reader under a time limit.
func (m *Manager) Timed(
	ctx context.Context, who access.Principal, limit time.Duration, open func(context.Context) (warehouse.Reader, error),
) (warehouse.Reader, error) {
	ctx, cancel, err := m.TimeLimit(ctx, who, limit)
	if err != nil {
		return nil, err
	}
	rows, err := open(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	return timedReader{rows, cancel}, nil
}

type timedReader struct {
	warehouse.Reader
	cancel context.CancelFunc
}

func (r timedReader) Close() error {
	defer r.cancel()
	return r.Reader.Close()
}

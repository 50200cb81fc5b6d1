package console

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// A page shows this much of a result. A download has all of it.
	shownRows  = 500
	shownBytes = 4 << 20
	// pickedReleases is how many releases of each dataset are offered.
	pickedReleases = 25
)

// result is the start of a query's rows.
type result struct {
	Grid    grid
	Partial bool
	Took    catalog.Duration
}

func (c *console) queryRoutes() {
	c.page(inSpace+"query", func(v *visit) error { return c.showQuery(v, nil) }, actions{
		"run": readOnly(c.runQuery),
		"download": func(v *visit) error {
			rows, err := c.query(v)
			if err != nil {
				return err
			}
			return v.download("query", v.value("format"), rows)
		},
	})
}

func (c *console) query(v *visit) (warehouse.Reader, error) {
	rows, err := v.request.Read(v.ctx, func() (warehouse.Reader, error) { return c.startQuery(v) })
	if unknown, ok := errors.AsType[*fault.UnknownName](err); ok && errors.Is(err, catalog.ErrNotFound) {
		err = fault.Because(fault.Invalid("sql", "%v", err), unknown) // It goes beside the editor, as an unknown column does.
	}
	return rows, err
}

func (c *console) startQuery(v *visit) (warehouse.Reader, error) {
	q, release := catalog.Query{Space: v.Space, SQL: v.value("sql"), Plan: v.Query("plan")}, v.value("release")
	switch {
	case release == "":
		return c.Catalog.Query(v.ctx, v.Who, q)
	case c.Releases == nil:
		return nil, fault.Invalid("release", "this server keeps no releases")
	}
	return c.Releases.Query(v.ctx, v.Who, release, q)
}

func (c *console) runQuery(v *visit) error {
	started := time.Now()
	rows, err := c.query(v)
	if err != nil {
		return err
	}
	found, size := result{Grid: grid{Columns: rows.Schema()}}, 0
	for row, err := range warehouse.All(v.ctx, rows) {
		if err != nil {
			return err
		}
		if len(found.Grid.Rows) == shownRows || size > shownBytes {
			found.Partial = true
			break
		}
		found.Grid.Rows, size = append(found.Grid.Rows, row), size+row.Size()
	}
	found.Took = catalog.Duration(time.Since(started))
	return c.showQuery(v, &found)
}

// queryPage is the editor, with the tables that it can read.
type queryPage struct {
	*visit
	Dialect  warehouse.Dialect
	Release  string
	Releases []option
	Tables   []catalog.TableSchema
	Result   *result
	// Unknown is the name for which the query was refused, if its place is known.
	Unknown *fault.UnknownName
}

func (c *console) showQuery(v *visit, found *result) (err error) {
	page := queryPage{visit: v, Dialect: c.Catalog.Dialect(), Release: v.Query("release"), Result: found}
	if v.did != "" {
		page.Release = v.value("release")
	}
	if unknown, ok := errors.AsType[*fault.UnknownName](v.refusal); ok && unknown.Line > 0 {
		page.Unknown = unknown
	}
	if page.Releases, err = c.releaseOptions(v, ""); err != nil {
		return err
	}
	if page.Release == "" || c.Releases == nil {
		page.Tables, err = c.Catalog.Schemas(v.ctx, v.Who, v.Space)
	} else {
		page.Tables, err = c.Releases.Schemas(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: page.Release})
	}
	if err != nil && !fault.Refused(err) { // Running the query says what is wrong with the release.
		return err
	}
	return v.show("query", page)
}

// sqlTool is what a tool needs to connect over PostgreSQL's protocol.
type sqlTool struct{ Host, Port, Database, URL string }

// SQLTool is nil if the server does not speak that protocol.
func (p queryPage) SQLTool() *sqlTool {
	host, port, err := net.SplitHostPort(p.c.PgAddr)
	if err != nil {
		return nil
	}
	if base, err := url.Parse(p.baseURL()); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		host = base.Hostname()
	}
	database := p.Space
	if dataset, which := naming.SplitRelease(p.Release); which != "" {
		database += "." + dataset + "." + which
	}
	address := url.URL{Scheme: "postgresql", User: url.User(p.Who.ID), Host: net.JoinHostPort(host, port), Path: database}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		address.RawQuery = "sslmode=verify-full"
	}
	return &sqlTool{host, port, database, address.String()}
}

// QueryRoute is the API's address for queries.
func (p queryPage) QueryRoute() string {
	return p.baseURL() + "/v1/spaces/" + url.PathEscape(p.Space) + "/query"
}

// releaseOptions offers the current versions and each dataset's latest releases, or only those of datasets that have some member.
func (c *console) releaseOptions(v *visit, member string) ([]option, error) {
	choices := options("=Current versions")
	if c.Releases == nil {
		return choices, nil
	}
	datasets, err := v.datasets()
	for _, dataset := range datasets {
		if dataset.Latest == 0 {
			continue
		}
		ref := catalog.Ref{Space: v.Space, Name: dataset.Name}
		if member != "" {
			whole, err := c.Releases.Dataset(v.ctx, v.Who, ref)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(whole.Members, func(m release.Member) bool { return m.Table == member }) {
				continue
			}
		}
		releases, err := c.Releases.Releases(v.ctx, v.Who, ref, catalog.Paging{Limit: pickedReleases})
		if err != nil {
			return nil, err
		}
		for _, r := range releases.Items {
			name := dataset.Name + "@" + cmp.Or(r.Label, strconv.Itoa(r.Number))
			choices = append(choices, option{name, name})
		}
	}
	return choices, err
}

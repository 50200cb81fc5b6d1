package console

import (
	"cmp"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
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
		"run": c.runQuery,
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
	return v.request.Read(v.ctx, func() (warehouse.Reader, error) { return c.startQuery(v) })
}

func (c *console) startQuery(v *visit) (warehouse.Reader, error) {
	q, release := catalog.Query{Space: v.Space, SQL: v.value("sql")}, v.value("release")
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

func (c *console) showQuery(v *visit, found *result) error {
	releases, err := c.releaseOptions(v)
	if err != nil {
		return err
	}
	return v.show("query", struct {
		*visit
		Releases []option
		Result   *result
	}{v, releases, found})
}

func (c *console) releaseOptions(v *visit) ([]option, error) {
	choices := options("=Current versions")
	if c.Releases == nil {
		return choices, nil
	}
	datasets, err := v.datasets()
	for _, dataset := range datasets {
		if dataset.Latest == 0 {
			continue
		}
		releases, err := c.Releases.Releases(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: dataset.Name}, catalog.Paging{Limit: pickedReleases})
		if err != nil {
			return nil, err
		}
		for _, release := range releases.Items {
			name := dataset.Name + "@" + cmp.Or(release.Label, strconv.Itoa(release.Number))
			choices = append(choices, option{name, name})
		}
	}
	return choices, err
}

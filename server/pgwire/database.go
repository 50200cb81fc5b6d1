package pgwire

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/warehouse"
)

// tables is where queries go: a catalog, a snapshot of one, or a release.
type tables interface {
	Query(context.Context, access.Principal, catalog.Query) (warehouse.Reader, error)
	DescribeQuery(context.Context, access.Principal, catalog.Query) (warehouse.Schema, error)
	Columns(context.Context, access.Principal, catalog.Ref) (warehouse.Schema, error)
}

// database is a space, or one of its releases.
type database struct {
	name, space string
	// release is nil for a space.
	release *pinned
}

// pinned is a release. It goes by its number, so that latest stays the same for a connection.
type pinned struct {
	releases *release.Releases
	name     string
}

func (p *pinned) Query(ctx context.Context, who access.Principal, q catalog.Query) (warehouse.Reader, error) {
	return p.releases.Query(ctx, who, p.name, q)
}

func (p *pinned) DescribeQuery(ctx context.Context, who access.Principal, q catalog.Query) (warehouse.Schema, error) {
	return p.releases.DescribeQuery(ctx, who, p.name, q)
}

func (p *pinned) Columns(ctx context.Context, who access.Principal, table catalog.Ref) (warehouse.Schema, error) {
	return p.releases.Columns(ctx, who, p.name, table)
}

// open finds a database by name. Of its three parts, only a label can have a dot.
func (s *Server) open(ctx context.Context, who access.Principal, name string) (database, error) {
	space, rest, isRelease := strings.Cut(name, ".")
	db := database{name: name, space: space}
	_, err := s.config.Catalog.Tables(ctx, who, space, catalog.TableFilter{}, catalog.Paging{Limit: 1})
	if dataset, label, _ := strings.Cut(rest, "."); err == nil && isRelease && (label == "" || s.config.Releases == nil) {
		err = fault.NotFound("write SPACE, or SPACE.DATASET.LABEL for a release")
	} else if err == nil && isRelease {
		var found release.Release
		found, err = s.config.Releases.Release(ctx, who, catalog.Ref{Space: space, Name: dataset + "@" + label})
		db.release = &pinned{s.config.Releases, found.Dataset + "@" + strconv.Itoa(found.Number)}
	}
	if errors.Is(err, catalog.ErrNotFound) || errors.Is(err, catalog.ErrInvalid) {
		err = sqlstate.UnknownDatabase.Errorf("database %s does not exist: %v", fault.Quote(name), err)
	}
	return db, err
}

func (s *Server) schemas(ctx context.Context, who access.Principal, db database) ([]catalog.TableSchema, error) {
	if db.release != nil {
		return s.config.Releases.Schemas(ctx, who, catalog.Ref{Space: db.space, Name: db.release.name})
	}
	return s.config.Catalog.Schemas(ctx, who, db.space)
}

// readable tells whether who may read the rows of a table that they can see. For a view, that depends on the tables under it.
func (s *Server) readable(ctx context.Context, who access.Principal, db database, table catalog.TableSchema) (bool, error) {
	if table.Stored {
		return table.Rows != catalog.Withheld, nil
	}
	_, err := s.config.Catalog.Columns(ctx, who, catalog.Ref{Space: db.space, Name: table.Name})
	for _, refusal := range []error{catalog.ErrForbidden, catalog.ErrNotFound, catalog.ErrInvalid, catalog.ErrConflict} {
		if errors.Is(err, refusal) {
			return false, nil
		}
	}
	return err == nil, err
}

// databases names the spaces and releases that who can open. The current one is also there as the client wrote it.
func (s *Server) databases(ctx context.Context, who access.Principal, current database) ([]string, error) {
	names := []string{current.name}
	err := each(func(page catalog.Paging) (catalog.Page[catalog.Space], error) {
		return s.config.Catalog.Spaces(ctx, who, page)
	}, func(space catalog.Space) error {
		if names = append(names, space.Name); s.config.Releases == nil {
			return nil
		}
		return each(func(page catalog.Paging) (catalog.Page[release.Dataset], error) {
			return s.config.Releases.Datasets(ctx, who, space.Name, "", page)
		}, func(dataset release.Dataset) error {
			return each(func(page catalog.Paging) (catalog.Page[release.Release], error) {
				return s.config.Releases.Releases(ctx, who, catalog.Ref{Space: space.Name, Name: dataset.Name}, page)
			}, func(r release.Release) error {
				names = append(names, space.Name+"."+dataset.Name+"."+cmp.Or(r.Label, strconv.Itoa(r.Number)))
				return nil
			})
		})
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

// each visits the items of every page of a list.
func each[T any](list func(catalog.Paging) (catalog.Page[T], error), visit func(T) error) error {
	for next := (catalog.Paging{Limit: paging.MaxLimit}); ; {
		page, err := list(next)
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = visit(page.Items[i])
		}
		if next.Cursor = page.NextCursor; err != nil || next.Cursor == "" {
			return err
		}
	}
}

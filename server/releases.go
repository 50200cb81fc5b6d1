package server

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

const releasePath = datasetPath + "/releases/{release}"

type releaseBody struct {
	Label string `json:"label,omitempty"`
	Build bool   `json:"build,omitempty" doc:"First build the members from one snapshot of their inputs. The reply waits for that."`
	Force bool   `json:"force,omitempty" doc:"Release members that were built from different versions of the same table."`
}

type datasetDiff struct {
	Tables []release.TableDiff `json:"tables"`
}

type verification struct {
	OK     bool            `json:"ok" doc:"No table failed."`
	Tables []release.Check `json:"tables"`
}

func (s *server) releaseRoutes() {
	s.sharingRoutes(release.KindDataset, datasetPath)
	s.datasetRoutes()
	s.datasetMemberRoutes()
	route(s, create(datasetPath+"/releases", "create-release", "Release a dataset"),
		func(ctx context.Context, who access.Principal, in *datasetBody[*releaseBody]) (*reply[release.Release], error) {
			return respond(s.Releases.CreateWith(ctx, who, in.Ref(), release.CreateOptions(*cmp.Or(in.Body, &releaseBody{}))))
		})
	route(s, get(datasetPath+"/releases", "list-releases", "List a dataset's releases"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			catalog.Paging
		}) (*reply[catalog.Page[release.Release]], error) {
			return respond(s.Releases.Releases(ctx, who, in.Ref(), in.Paging))
		})
	route(s, get(releasePath, "get-release", "Get a release"),
		func(ctx context.Context, who access.Principal, in *param.InRelease) (*reply[release.Release], error) {
			return respond(s.Releases.Release(ctx, who, in.Ref()))
		})
	s.diffRoutes()
	s.digestRoutes()
	s.exportRoutes()
	s.publishRoutes()
	s.publicRoutes()
}

func (s *server) diffRoutes() {
	// A cell is any JSON value.
	s.api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[warehouse.Value](), reflect.TypeFor[json.RawMessage]())
	route(s, get(releasePath+"/drift", "get-release-drift", "Show how each member has changed since a release"),
		func(ctx context.Context, who access.Principal, in *param.InRelease) (*reply[catalog.Page[release.Drift]], error) {
			return onePage(s.Releases.Drift(ctx, who, in.Ref()))
		})
	readRoute(s, get(datasetPath+"/diff", "diff-dataset", "Compare two releases, or a release and now"),
		func(ctx context.Context, who access.Principal, in *param.InDiff) (*reply[datasetDiff], error) {
			tables, err := s.Releases.Diff(ctx, who, in.Ref(), in.Span())
			return respond(datasetDiff{tables}, err)
		})
	readRoute(s, get(datasetPath+"/diff/{table}", "diff-dataset-rows", "Page through the rows of one member that differ"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDiff
			catalog.Paging
			Table string `path:"table"`
		}) (*reply[catalog.Page[release.RowDiff]], error) {
			return respond(s.Releases.DiffRows(ctx, who, in.Ref(), in.Span(), in.Table, in.Paging))
		})
}

func (s *server) digestRoutes() {
	readRoute(s, post(releasePath+"/digests", "record-release-digests", "Compute and record a release's missing digests"),
		func(ctx context.Context, who access.Principal, in *param.InRelease) (*reply[release.Release], error) {
			return respond(s.Releases.RecordDigests(ctx, who, in.Ref()))
		})
	readRoute(s, post(releasePath+"/verify", "verify-release", "Read a release's rows, and compare them with their digests"),
		func(ctx context.Context, who access.Principal, in *param.InRelease) (*reply[verification], error) {
			checks, err := s.Releases.Verify(ctx, who, in.Ref())
			failed := slices.ContainsFunc(checks, func(c release.Check) bool { return c.Verdict == release.Failed })
			return respond(verification{!failed, checks}, err)
		})
	route(s, post(releasePath+"/tables/{table}/erase", "erase-pinned-rows", "Permanently remove a table's rows from a release"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InRelease
			Table  string         `path:"table"`
			Copies release.Copies `query:"copies" enum:"all,past,none" doc:"Which other versions with these rows are erased too."`
		}) (*reply[release.Release], error) {
			return respond(s.Releases.Erase(ctx, who, in.Ref(), in.Table, release.EraseOptions{Copies: in.Copies}))
		})
	route(s, post(tablePath+"/versions/{version}/erase", "erase-version", "Permanently remove the rows of one version of a table"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InTable
			Version int            `path:"version"`
			Copies  release.Copies `query:"copies" enum:"all,past,none" doc:"Which other versions with these rows are erased too."`
		}) (*reply[release.Erasure], error) {
			return respond(s.Releases.EraseVersion(ctx, who, in.Ref(), in.Version, release.EraseOptions{Copies: in.Copies}))
		})
}

package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/param"
)

const datasetPath = spacePath + "/datasets/{dataset}"

type releaseBody struct {
	Label string `json:"label,omitempty"`
}

func (s *server) releaseRoutes() {
	s.sections = append(s.sections, s.Releases.Sections()...)
	s.sharingRoutes(release.KindDataset, datasetPath)
	route(s, get(spacePath+"/datasets", "list-datasets", "List datasets"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[release.Dataset]], error) {
			return respond(s.Releases.Datasets(ctx, who, in.Space, in.Paging))
		})
	route(s, get(datasetPath, "get-dataset", "Get a dataset"),
		func(ctx context.Context, who access.Principal, in *param.InDataset) (*reply[release.Dataset], error) {
			return respond(s.Releases.Dataset(ctx, who, in.Ref()))
		})
	route(s, put(datasetPath, "save-dataset", "Create or update a dataset"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			Body release.Definition
		}) (*reply[release.Dataset], error) {
			if err := sameName(in.Dataset, in.Body.Name); err != nil {
				return nil, err
			}
			dataset, _, err := s.Releases.SaveDataset(ctx, who, in.Space, in.Body)
			return respond(dataset, err)
		})
	route(s, create(datasetPath+"/releases", "create-release", "Release a dataset"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			Body releaseBody
		}) (*reply[release.Release], error) {
			return respond(s.Releases.Create(ctx, who, in.Ref(), in.Body.Label))
		})
	route(s, get(datasetPath+"/releases", "list-releases", "List a dataset's releases"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			catalog.Paging
		}) (*reply[catalog.Page[release.Release]], error) {
			return respond(s.Releases.List(ctx, who, in.Ref(), in.Paging))
		})
	route(s, get(datasetPath+"/releases/{release}", "get-release", "Get a release"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			Release string `path:"release" doc:"A label, a number or latest."`
		}) (*reply[release.Release], error) {
			return respond(s.Releases.Release(ctx, who, catalog.Ref{Space: in.Space, Name: in.Dataset + "@" + in.Release}))
		})
}

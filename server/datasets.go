package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/param"
)

const datasetPath = spacePath + "/datasets/{dataset}"

// tableNames is a body that names tables.
type tableNames struct {
	Tables []string `json:"tables"`
}

type membersBody struct {
	Members []string `json:"members"`
}

// whole answers with a list that is never longer than one page.
func whole[T any](items []T, err error) (*reply[catalog.Page[T]], error) {
	return respond(catalog.Page[T]{Items: items}, err)
}

func (s *server) datasetRoutes() {
	route(s, get("/v1/licenses", "list-licenses", "List the licenses that a dataset can name by id"),
		func(context.Context, access.Principal, *struct{}) (*reply[catalog.Page[release.License]], error) {
			return whole(release.Licenses(), nil)
		})
	route(s, get(spacePath+"/datasets", "list-datasets", "List datasets"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			catalog.Paging
			Scope release.Scope `query:"scope" enum:"mine,shared" doc:"Only your own, or only those shared with you."`
		}) (*reply[catalog.Page[release.Dataset]], error) {
			return respond(s.Releases.Datasets(ctx, who, in.Space, in.Scope, in.Paging))
		})
	route(s, get(datasetPath, "get-dataset", "Get a dataset"),
		func(ctx context.Context, who access.Principal, in *param.InDataset) (*reply[release.Dataset], error) {
			return respond(s.Releases.Dataset(ctx, who, in.Ref()))
		})
	route(s, put(datasetPath, "save-dataset", "Create or update a dataset"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			Body datasetDefinition
		}) (*reply[release.Dataset], error) {
			if err := sameName(in.Dataset, in.Body.Name); err != nil {
				return nil, err
			}
			saved, err := s.Releases.SaveDataset(ctx, who, in.Space, in.Body.definition())
			return respond(saved.Dataset, err)
		})
	route(s, remove(datasetPath, "delete-dataset", "Delete a dataset that has no release"),
		func(ctx context.Context, who access.Principal, in *param.InDataset) (*struct{}, error) {
			return done(s.Releases.DeleteDataset(ctx, who, in.Ref()))
		})
}

func (s *server) datasetMemberRoutes() {
	route(s, post(spacePath+"/check-members", "check-dataset-members", "Tell which tables could be added to a dataset, and why others cannot"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Body tableNames
		}) (*reply[catalog.Page[release.Candidate]], error) {
			return whole(s.Releases.Candidates(ctx, who, in.Space, in.Body.Tables...))
		})
	route(s, post(datasetPath+"/members", "add-dataset-members", "Add tables to a dataset: all of them, or none"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			Body membersBody
		}) (*reply[release.Dataset], error) {
			return respond(s.Releases.AddMembers(ctx, who, in.Ref(), in.Body.Members...))
		})
	route(s, remove(datasetPath+"/members/{table}", "remove-dataset-member", "Take a table out of a dataset"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			Table string `path:"table"`
		}) (*reply[release.Dataset], error) {
			return respond(s.Releases.RemoveMember(ctx, who, in.Ref(), in.Table))
		})
	route(s, post(datasetPath+"/share-tables", "share-dataset-tables", "Let a dataset's readers read the members that you own"),
		func(ctx context.Context, who access.Principal, in *param.InDataset) (*reply[tableNames], error) {
			shared, err := s.Releases.ShareTables(ctx, who, in.Ref())
			return respond(tableNames{shared}, err)
		})
}

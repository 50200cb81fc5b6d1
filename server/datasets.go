package server

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/param"
)

const datasetPath = spacePath + "/datasets/{dataset}"

type datasetBody[T any] struct {
	param.InDataset
	Body T
}

// tableNames is a body that names tables.
type tableNames struct {
	Tables []string `json:"tables"`
}

type membersBody struct {
	Members []string `json:"members"`
}

// onePage answers with a list that always fits in one page.
func onePage[T any](items []T, err error) (*reply[catalog.Page[T]], error) {
	return respond(catalog.Page[T]{Items: items}, err)
}

// datasetAsDefinition converts the reply of get-dataset to a definition, which lists members by name.
func (s *server) datasetAsDefinition() func(members) members {
	trim := writable[release.Dataset, release.Definition](s, "owner")
	return func(reply members) members {
		var list []json.RawMessage
		if trim(reply) == nil {
			return nil
		}
		if json.Unmarshal(reply["members"], &list) != nil {
			return reply
		}
		for i, item := range list {
			var member members
			if json.Unmarshal(item, &member) == nil && member["table"] != nil {
				list[i] = member["table"]
			}
		}
		reply["members"], _ = json.Marshal(list) // They were decoded from JSON.
		return reply
	}
}

func (s *server) datasetRoutes() {
	route(s, get("/v1/licenses", "list-licenses", "List the licenses that a dataset can name by id"),
		func(context.Context, access.Principal, *struct{}) (*reply[catalog.Page[release.License]], error) {
			return onePage(release.Licenses(), nil)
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
	save := put(datasetPath, "save-dataset", "Create or update a dataset")
	route(s, acceptsReply(save, "the reply of get-dataset", s.datasetAsDefinition()),
		func(ctx context.Context, who access.Principal, in *datasetBody[release.Definition]) (*reply[release.Dataset], error) {
			if err := sameName(in.Dataset, in.Body.Name); err != nil {
				return nil, err
			}
			saved, err := s.Releases.SaveDataset(ctx, who, in.Space, in.Body)
			return respond(saved.Dataset, err)
		})
	route(s, remove(datasetPath, "delete-dataset", "Delete a dataset that has no release"),
		func(ctx context.Context, who access.Principal, in *param.InDataset) (*struct{}, error) {
			return done(s.Releases.DeleteDataset(ctx, who, in.Ref()))
		})
}

func (s *server) datasetMemberRoutes() {
	route(s, post(spacePath+"/check-members", "check-dataset-members", "Check which tables can be added to a dataset, and why others cannot"),
		func(ctx context.Context, who access.Principal, in *spaceBody[tableNames]) (*reply[catalog.Page[release.Candidate]], error) {
			return onePage(s.Releases.Candidates(ctx, who, in.Space, in.Body.Tables...))
		})
	route(s, post(datasetPath+"/members", "add-dataset-members", "Add tables to a dataset: all of them, or none"),
		func(ctx context.Context, who access.Principal, in *datasetBody[membersBody]) (*reply[release.Dataset], error) {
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
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDataset
			release.ShareOptions
		}) (*reply[release.Share], error) {
			return respond(s.Releases.Share(ctx, who, in.Ref(), in.ShareOptions))
		})
	route(s, post(releasePath+"/share-tables", "share-release-tables",
		"Let a dataset's readers read what a release pins of the tables that you manage"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InRelease
			release.ShareOptions
		}) (*reply[release.Share], error) {
			return respond(s.Releases.Share(ctx, who, in.Ref(), in.ShareOptions))
		})
}

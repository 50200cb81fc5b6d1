package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

const draftPath = spacePath + "/drafts/{draft}"

type sampleReply struct {
	Columns  warehouse.Schema `json:"columns"`
	Items    []object         `json:"items" doc:"An object for each row."`
	Partial  bool             `json:"partial" doc:"There are more rows than these."`
	Warnings []string         `json:"warnings,omitempty"`
}

func respondSample(sample catalog.Sample, err error) (*reply[sampleReply], error) {
	return respond(sampleReply{sample.Columns, objects(sample.Columns, sample.Rows), sample.Partial, sample.Warnings}, err)
}

func (s *server) draftRoutes() {
	route(s, post(spacePath+"/describe", "describe-definition", "Check a definition of any origin and give its columns, without running it"),
		func(ctx context.Context, who access.Principal, in *spaceBody[catalog.Definition]) (*reply[catalog.Shape], error) {
			return respond(s.Catalog.Describe(ctx, who, in.Space, in.Body))
		})
	readRoute(s, post(spacePath+"/sample", "sample-definition", "Show some rows of a definition, without saving it"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Limit int `query:"limit"`
			Body  catalog.Definition
		}) (*reply[sampleReply], error) {
			return respondSample(s.Catalog.Sample(ctx, who, in.Space, in.Body, in.Limit))
		})
	route(s, get(spacePath+"/drafts", "list-drafts", "List your drafts"),
		func(ctx context.Context, who access.Principal, in *spacePage) (*reply[catalog.Page[catalog.Draft]], error) {
			return respond(s.Catalog.Drafts(ctx, who, in.Space, in.Paging))
		})
	route(s, create(spacePath+"/drafts", "create-draft", "Start a draft of any origin"),
		func(ctx context.Context, who access.Principal, in *spaceBody[catalog.Definition]) (*reply[catalog.Draft], error) {
			return respond(s.Catalog.CreateDraft(ctx, who, in.Space, in.Body))
		})
	route(s, get(draftPath, "get-draft", "Get a draft"),
		func(ctx context.Context, who access.Principal, in *param.InDraft) (*reply[catalog.Draft], error) {
			return respond(s.Catalog.Draft(ctx, who, in.Space, in.Draft))
		})
	update := put(draftPath, "update-draft", "Replace a draft's definition")
	route(s, acceptsReply(update, "the reply of get-draft", writable[catalog.Draft, catalog.Definition](s, "id")),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDraft
			Body catalog.Definition
		}) (*reply[catalog.Draft], error) {
			return respond(s.Catalog.UpdateDraft(ctx, who, in.Space, in.Draft, in.Body))
		})
	route(s, remove(draftPath, "delete-draft", "Delete a draft and its preview"),
		func(ctx context.Context, who access.Principal, in *param.InDraft) (*struct{}, error) {
			return done(s.Catalog.DeleteDraft(ctx, who, in.Space, in.Draft))
		})
	route(s, post(draftPath+"/save", "save-draft", "Save a draft as a revision, or with dry_run validate it"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDraft
			catalog.SaveOptions
		}) (*reply[catalog.Saved], error) {
			return respond(s.Catalog.SaveDraft(ctx, who, in.Space, in.Draft, in.SaveOptions))
		})
	readRoute(s, post(draftPath+"/preview", "preview-draft", "Run a draft, and keep some of its rows"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InDraft
			Limit int `query:"limit"`
		}) (*reply[sampleReply], error) {
			return respondSample(s.Catalog.PreviewDraft(ctx, who, in.Space, in.Draft, in.Limit))
		})
	readRoute(s, get(draftPath+"/preview", "get-draft-preview", "Get the rows of a draft's last preview"),
		func(ctx context.Context, who access.Principal, in *param.InDraft) (*reply[sampleReply], error) {
			return respondSample(s.Catalog.LastPreview(ctx, who, in.Space, in.Draft))
		})
}

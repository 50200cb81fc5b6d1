package server

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/server/internal/param"
)

type importInput struct {
	param.InTable
	Filename string   `query:"filename" doc:"The file's name, for errors."`
	Key      []string `query:"key" doc:"Columns that must be unique together and never NULL."`
	Private  bool     `query:"private" doc:"Keep a new table from the rest of its space."`
	Force    bool     `query:"force" doc:"Allow a column in use to be removed or retyped."`

	content io.Reader
}

// Resolve takes the body as a stream, which huma would otherwise read into memory.
func (in *importInput) Resolve(ctx huma.Context) []error {
	in.content = ctx.BodyReader()
	return nil
}

// upload documents that op's body is a file.
func upload(op huma.Operation) huma.Operation {
	op.RequestBody = &huma.RequestBody{Description: "The file.", Content: map[string]*huma.MediaType{
		"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}
	return op
}

func (s *server) importRoutes() {
	route(s, upload(post(tablePath+"/import", "import-file", "Make a file a new version of a table")),
		func(ctx context.Context, who access.Principal, in *importInput) (*reply[catalog.Run], error) {
			return respond(file.Import(ctx, s.Catalog, who, in.Ref(), in.content, file.Options{
				Name: in.Filename, LoadOptions: catalog.LoadOptions{Key: in.Key, Private: in.Private, Force: in.Force},
			}))
		})
}

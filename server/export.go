package server

import (
	"context"
	"io"
	"mime"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
)

const zipType = "application/zip"

// fileOperation documents that op answers with a file.
func fileOperation(op huma.Operation, mediaTypes ...string) huma.Operation {
	content := map[string]*huma.MediaType{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	}
	op.Responses = map[string]*huma.Response{"200": {Description: "The file.", Content: content}}
	return op
}

func saveAs(ctx huma.Context, filename string) {
	ctx.SetHeader("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}

func (s *server) exportRoutes() {
	export := get(releasePath+"/export", "export-release", "Stream a release as a zipped Data Package")
	requestRoute(s, fileOperation(export, zipType), s.exportRelease)
	importZip := long[runList](s, spacePath+"/import-package", "import-package", "Import the tables of a zipped Data Package")
	route(s, upload(importZip), s.importPackage)
}

func (s *server) exportRelease(ctx context.Context, r *gate.Request, in *struct {
	param.InRelease
	Format release.Format `query:"format" enum:"csv,parquet" doc:"csv by default."`
}) (*huma.StreamResponse, error) {
	export, err := r.Export(ctx, s.Releases, in.Ref(), in.Format)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		saveAs(out, naming.FileName(naming.Name(in.Ref().Name), ".zip"))
		stream(r, zipType, func(w io.Writer) error { return export.WriteZip(ctx, w) }).Body(out)
	}}, nil
}

func (s *server) importPackage(ctx context.Context, who access.Principal, in *struct {
	param.Package
	param.Long
}) (*runsReply, error) {
	opts := release.ImportOptions{Prefix: in.Prefix, Private: in.Private, Force: in.Force}
	if in.Wait {
		return ended(s.Releases.ImportZip(ctx, who, in.Space, in.Content(), opts))
	}
	return started(s.Runner.StartImport(ctx, who, func(ctx context.Context) error {
		_, err := s.Releases.ImportZip(ctx, who, in.Space, in.Content(), opts)
		return err
	}))
}

package server

import (
	"context"
	"io"
	"mime"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/datapackage"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/param"
)

const zipType = "application/zip"

type importedPackage struct {
	Runs []catalog.Run `json:"runs"`
}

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
	route(s, fileOperation(get(releasePath+"/export", "export-release", "Stream a release as a zipped Data Package"), zipType),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InRelease
			Format release.Format `query:"format" enum:"csv,parquet" doc:"csv by default."`
		}) (*huma.StreamResponse, error) {
			export, err := s.Releases.Export(ctx, who, in.Ref(), in.Format)
			if err != nil {
				return nil, err
			}
			return &huma.StreamResponse{Body: func(out huma.Context) {
				saveAs(out, naming.Name(in.Ref().Name)+".zip")
				s.stream(zipType, func(w io.Writer) error { return export.WriteZip(ctx, w) }).Body(out)
			}}, nil
		})
	route(s, upload(post(spacePath+"/import-package", "import-package", "Make a table of each file in a zipped export")), s.importPackage)
}

func (s *server) importPackage(ctx context.Context, who access.Principal, in *param.Package) (*reply[importedPackage], error) {
	// Only a member of the space gets to use the server's disk.
	if _, err := s.Catalog.Extension().Enter(ctx, who, in.Space); err != nil {
		return nil, err
	}
	file, err := datapackage.Spool(in.Content(), "the package")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	files, err := datapackage.Unzip(file, file.Size)
	if err != nil {
		return nil, err
	}
	runs, err := s.Releases.ImportPackage(ctx, who, in.Space, files, release.ImportOptions{Prefix: in.Prefix, Private: in.Private, Force: in.Force})
	return respond(importedPackage{runs}, err)
}

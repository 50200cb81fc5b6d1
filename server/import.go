package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/server/internal/param"
)

// upload documents that op's body is a file.
func upload(op huma.Operation) huma.Operation {
	op.RequestBody = &huma.RequestBody{Description: "The file.", Content: map[string]*huma.MediaType{
		"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}
	return op
}

type importAllInput struct {
	param.Import
	Progress bool `query:"progress" doc:"Answer 200 with JSON Lines: any number with progress, and a last with runs or problem."`
}

// importReply has one of its fields.
type importReply struct {
	Runs     []catalog.Run  `json:"runs,omitempty"`
	Progress *file.Progress `json:"progress,omitempty"`
	Problem  *problem       `json:"problem,omitempty"`
}

func (s *server) importRoutes() {
	route(s, upload(post(tablePath+"/import", "import-file", "Make a file a new version of a table")),
		func(ctx context.Context, who access.Principal, in *param.Import) (*reply[catalog.Run], error) {
			opts, err := in.Options()
			if err != nil {
				return nil, err
			}
			return respond(file.Import(ctx, s.Catalog, who, in.Ref(), in.Content(), opts))
		})
	all := upload(post(tablePath+"/import-all", "import-all", "Import a file, making a table of each of its sheets or entries"))
	schema := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[importReply](), true, "")
	all.Responses = map[string]*huma.Response{"200": {Description: "A run for each table.", Content: map[string]*huma.MediaType{
		"application/json": {Schema: schema}, jsonLines: {Schema: schema},
	}}}
	route(s, all, s.importAll)
}

const jsonLines = "application/x-ndjson"

func (s *server) importAll(ctx context.Context, who access.Principal, in *importAllInput) (*huma.StreamResponse, error) {
	opts, err := in.Options()
	if err != nil {
		return nil, err
	}
	if !in.Progress {
		runs, err := file.ImportAll(ctx, s.Catalog, who, in.Ref(), in.Content(), opts)
		return s.stream("application/json", func(w io.Writer) error { return json.NewEncoder(w).Encode(importReply{Runs: runs}) }), err
	}
	return s.stream(jsonLines, func(w io.Writer) error {
		lines := json.NewEncoder(w)
		var told time.Time
		opts.Progress = func(p file.Progress) {
			if p.Rows > 0 && time.Since(told) < 200*time.Millisecond {
				return
			}
			told = time.Now()
			_ = lines.Encode(importReply{Progress: &p}) // A client that has gone ends the context.
			if flusher, ok := w.(http.Flusher); ok {
				flusher.Flush()
			}
		}
		runs, err := file.ImportAll(ctx, s.Catalog, who, in.Ref(), in.Content(), opts)
		if err != nil {
			failure := s.problem(ctx, err)
			failure.RequestID = visitOf(ctx).id
			return lines.Encode(importReply{Problem: failure})
		}
		return lines.Encode(importReply{Runs: runs})
	}), nil
}

package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
)

const jsonLines = "application/x-ndjson"

// upload documents that op's body is a file.
func upload(op huma.Operation) huma.Operation {
	op.RequestBody = &huma.RequestBody{Description: "The file.", Content: map[string]*huma.MediaType{
		"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}
	return op
}

type importInput struct {
	param.Import
	Group    string `query:"group" doc:"For a managed table: the group of the new records."`
	Progress bool   `query:"progress" doc:"Answer 200 with JSON Lines: any number with progress, and a last with the outcome or a problem."`
}

// importReply has one of its fields.
type importReply struct {
	Runs     []catalog.Run     `json:"runs,omitempty" doc:"One for each landed table."`
	Records  *managed.Imported `json:"records,omitempty" doc:"For a managed table."`
	Progress *file.Progress    `json:"progress,omitempty"`
	Problem  *problem          `json:"problem,omitempty"`
}

func (s *server) importRoutes() {
	wait := upload(post(tablePath+"/import", "import-file", "Import a file, and wait for it"))
	wait.Description = "A landed table gets a new version, and a managed table gets records. " +
		"If there is no such table, a workbook or zip of several makes TABLE_NAME for each."
	schema := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[importReply](), true, "")
	wait.Responses = map[string]*huma.Response{"200": {Description: "The outcome.", Content: map[string]*huma.MediaType{
		"application/json": {Schema: schema}, jsonLines: {Schema: schema},
	}}}
	route(s, wait, s.importFile)
	route(s, upload(start(tablePath+"/imports", "start-import", "Start to make a file a new version of one landed table, without waiting")), s.startImport)
}

func (s *server) importFile(ctx context.Context, who access.Principal, in *importInput) (*huma.StreamResponse, error) {
	opts, err := in.Options()
	if err != nil {
		return nil, err
	}
	if !in.Progress {
		outcome, err := s.importInto(ctx, who, in, opts)
		return s.stream("application/json", func(w io.Writer) error { return json.NewEncoder(w).Encode(outcome) }), err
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
			if response, ok := w.(http.ResponseWriter); ok {
				_ = http.NewResponseController(response).Flush()
			}
		}
		outcome, err := s.importInto(ctx, who, in, opts)
		if err != nil {
			outcome = importReply{Problem: s.problem(ctx, err)}
			outcome.Problem.RequestID = gate.From(ctx).ID
		}
		return lines.Encode(outcome)
	}), nil
}

// importInto calls the package that takes files for the table's origin.
func (s *server) importInto(ctx context.Context, who access.Principal, in *importInput, opts file.Options) (importReply, error) {
	table, err := s.Catalog.Table(ctx, who, in.Ref())
	switch records := s.Managed != nil && table.Origin == managed.OriginContributed; {
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return importReply{}, err
	case records && in.Shapes():
		return importReply{}, fault.Invalid("", "%s is a managed table, so its declaration decides: leave out key, types, all_text, private, force and forget", table.Name)
	case records:
		imported, err := s.Managed.Import(ctx, who, in.Ref(), in.Content(), managed.ImportOptions{Name: in.Filename, Read: in.ReadOptions(), Group: in.Group})
		return importReply{Records: &imported}, err
	case in.Group != "":
		return importReply{}, fault.Invalid("", "a group is for a managed table, and there is none named %s that you can see", fault.Quote(in.Table))
	}
	runs, err := file.ImportAll(ctx, s.Catalog, who, in.Ref(), in.Content(), opts)
	return importReply{Runs: runs}, err
}

// startImport answers once the file has arrived. From then on, how the import ends is in its run.
func (s *server) startImport(ctx context.Context, who access.Principal, in *param.Import) (*reply[catalog.Run], error) {
	opts, err := in.Options()
	if err != nil {
		return nil, err
	}
	var run string
	opts.Started = func(started catalog.Run) { run = started.ID }
	ref, content := in.Ref(), &arrival{Reader: in.Content()}
	err = s.Runner.Detach(ctx, func(ctx context.Context, detach func()) error {
		content.then = detach
		_, err := file.Import(ctx, s.Catalog, who, ref, content, opts)
		return err
	})
	if !content.whole {
		return nil, err
	}
	return respond(s.Catalog.Run(ctx, who, in.Space, run))
}

// arrival tells when a body has been read whole, and never touches it again.
type arrival struct {
	io.Reader
	whole bool
	then  func()
}

func (a *arrival) Read(p []byte) (int, error) {
	if a.whole {
		return 0, io.EOF
	}
	n, err := a.Reader.Read(p)
	if a.whole = errors.Is(err, io.EOF); a.whole {
		a.then()
	}
	return n, err
}

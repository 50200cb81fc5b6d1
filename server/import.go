package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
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
	param.Long
	IdempotencyKey string `header:"Idempotency-Key" doc:"For a managed table: makes the import safe to repeat."`
	Group          string `query:"group" doc:"For a managed table: the group of the new records."`
	Expect         string `query:"expect" doc:"For a managed table: the fingerprint of a dry run. Any other outcome is a 409."`
	DryRun         bool   `query:"dry_run" doc:"Store nothing, and answer at once with previews."`
	Progress       bool   `query:"progress" doc:"Wait, and stream JSON Lines: progress, and then the outcome or a problem."`
}

// importReply has exactly one of its fields set.
type importReply struct {
	Runs     []catalog.Run           `json:"runs,omitempty" doc:"One for each table."`
	Records  *managed.Imported       `json:"records,omitempty" doc:"In place of runs, when an import into a managed table was waited for."`
	Previews []catalog.ImportPreview `json:"previews,omitempty" doc:"For a dry run: one for each table."`
	Progress *file.Progress          `json:"progress,omitempty"`
	Problem  *problem                `json:"problem,omitempty"`
}

func (s *server) importRoutes() {
	op := upload(long[importReply](s, tablePath+"/import", "import-file", "Import a file"))
	op.Description = "An imported table gets a new version. A managed table gets all of the records, or none. " +
		"If there is no such table, each sheet of a workbook or entry of a zip becomes TABLE_NAME. " + op.Description
	waited := op.Responses["200"].Content
	waited[jsonLines] = waited["application/json"]
	requestRoute(s, op, s.importFile)
}

func (s *server) importFile(ctx context.Context, r *gate.Request, in *importInput) (*huma.StreamResponse, error) {
	opts, err := in.Options()
	switch {
	case err != nil:
		return nil, err
	case in.Progress:
		return s.importWithProgress(ctx, r, in, opts), nil
	}
	var outcome importReply
	status := http.StatusOK
	if in.Wait || in.DryRun {
		outcome, err = s.importInto(ctx, r.Who, in, opts)
	} else {
		status = http.StatusAccepted
		outcome.Runs, err = s.Runner.StartImport(ctx, r.Who, func(ctx context.Context) error {
			_, err := s.importInto(ctx, r.Who, in, opts)
			return err
		})
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", "application/json")
		out.SetStatus(status)
		_ = json.NewEncoder(out.BodyWriter()).Encode(outcome) // It fails only if the client has gone.
	}}, err
}

func (s *server) importWithProgress(ctx context.Context, r *gate.Request, in *importInput, opts file.Options) *huma.StreamResponse {
	return stream(r, jsonLines, func(w io.Writer) error {
		lines := json.NewEncoder(w)
		var reported time.Time
		opts.Progress = func(p file.Progress) {
			if p.Rows > 0 && time.Since(reported) < 200*time.Millisecond {
				return
			}
			reported = time.Now()
			_ = lines.Encode(importReply{Progress: &p}) // A client that has gone ends the context.
			if response, ok := w.(http.ResponseWriter); ok {
				_ = http.NewResponseController(response).Flush()
			}
		}
		outcome, err := s.importInto(ctx, r.Who, in, opts)
		if err != nil {
			outcome = importReply{Problem: problemFor(ctx, r, err)}
			outcome.Problem.RequestID = r.ID
		}
		return lines.Encode(outcome)
	})
}

// importInto calls the package that takes files for the table's origin.
func (s *server) importInto(ctx context.Context, who access.Principal, in *importInput, opts file.Options) (importReply, error) {
	table, err := s.Catalog.Table(ctx, who, in.Ref())
	switch records := s.Managed != nil && table.Origin == managed.OriginContributed; {
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return importReply{}, err
	case records && in.HasTableOptions():
		const message = "%s is a managed table, so its declaration decides: leave out key, mode, private and force"
		return importReply{}, fault.Invalid("", message, table.Name)
	case records:
		return s.importRecords(ctx, who, in, opts)
	case in.Group != "":
		const message = "a group is for a managed table, and there is none named %s that you can see"
		return importReply{}, fault.Invalid("", message, fault.Quote(in.Table))
	case in.Expect != "":
		const message = "expect is for a managed table, and there is none named %s that you can see"
		return importReply{}, fault.Invalid("", message, fault.Quote(in.Table))
	case in.DryRun:
		previews, err := file.Preview(ctx, s.Catalog, who, in.Ref(), in.Content(), opts)
		return importReply{Previews: previews}, err
	}
	runs, err := file.ImportAll(ctx, s.Catalog, who, in.Ref(), in.Content(), opts)
	return importReply{Runs: runs}, err
}

func (s *server) importRecords(ctx context.Context, who access.Principal, in *importInput, read file.Options) (importReply, error) {
	opts := managed.ImportOptions{
		Name: in.Filename, Read: read.Read, Group: in.Group, IdempotencyKey: in.IdempotencyKey,
		Conflicts: read.Conflicts, Expect: in.Expect, Forget: read.Forget,
	}
	if in.DryRun {
		preview, err := s.Managed.PreviewImport(ctx, who, in.Ref(), in.Content(), opts)
		return importReply{Previews: []catalog.ImportPreview{preview}}, err
	}
	imported, err := s.Managed.Import(ctx, who, in.Ref(), in.Content(), opts)
	return importReply{Records: &imported}, err
}

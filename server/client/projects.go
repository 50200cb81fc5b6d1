package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
)

// Apply creates or updates all that a project defines. An [apply.Reader] reads one from its folder.
func (c *Client) Apply(ctx context.Context, req apply.Request) ([]apply.Result, error) {
	reply, err := Call[struct{ Results []apply.Result }](ctx, c, http.MethodPost, c.In(req.Space).SpacePath("apply"), req)
	return reply.Results, err
}

// Plan builds what a project would change, beside the current tables. A build, check or test that fails
// is no error here: see the plan's State.
func (c *Client) Plan(ctx context.Context, req apply.Request) (catalog.Plan, error) {
	return Call[catalog.Plan](ctx, c, http.MethodPost, c.In(req.Space).SpacePath("plan"), req)
}

// Promote makes a plan's definitions and versions current together.
func (c *Client) Promote(ctx context.Context, id string) (catalog.Plan, error) {
	return Call[catalog.Plan](ctx, c, http.MethodPost, c.SpacePath("plans", id, "promote"), nil)
}

// sendForm streams a project's request, and after it the data files.
func (c *Client) sendForm(ctx context.Context, method, path string, request []byte, data fs.FS, files []string) (*Reply, error) {
	reader, writer := io.Pipe()
	form, written := multipart.NewWriter(writer), make(chan error, 1)
	go func() {
		err := writeForm(form, request, data, files)
		writer.CloseWithError(err)
		written <- err
	}()
	reply, err := c.send(ctx, method, path, http.Header{"Content-Type": {form.FormDataContentType()}}, reader)
	reader.Close()
	if failure := <-written; err != nil && failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return nil, failure
	}
	return reply, err
}

func writeForm(form *multipart.Writer, request []byte, data fs.FS, files []string) error {
	if err := form.WriteField("request", string(request)); err != nil {
		return err
	}
	for _, name := range files {
		part, err := form.CreateFormField(name)
		if err != nil {
			return err
		}
		file, err := data.Open(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(part, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return form.Close()
}

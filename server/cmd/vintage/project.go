package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/format/charset"
	"github.com/vintage-data/vintage/internal/naming"
)

// readProject reads folders and files, with the variables of this process.
func (c console) readProject(paths []string) (apply.Project, error) {
	return apply.Reader{Env: os.LookupEnv, Stdin: c.in}.Paths(paths...)
}

// postProject is [call] for a body that has a project's files. It sends the project's data after it.
func postProject[T any](ctx context.Context, c *client, path string, body any, project apply.Project) (reply T, _ error) {
	if len(project.DataFiles()) == 0 {
		return call[T](ctx, c, http.MethodPost, path, body)
	}
	if err := naming.CheckUTF8(body); err != nil {
		return reply, err
	}
	defer newStatusLine(c.err).follow(ctx, func(context.Context) string { return "working" })()
	reader, writer := io.Pipe()
	form, written := multipart.NewWriter(writer), make(chan error, 1)
	go func() {
		err := writeProject(form, body, project)
		writer.CloseWithError(err)
		written <- err
	}()
	reply, err := decode[T](c.send(ctx, http.MethodPost, path, form.FormDataContentType(), reader))
	reader.Close()
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return reply, failure
	}
	return reply, err
}

func writeProject(form *multipart.Writer, body any, project apply.Project) error {
	part, err := form.CreateFormField("request")
	if err != nil {
		return err
	}
	if err := json.NewEncoder(part).Encode(body); err != nil {
		return err
	}
	for _, name := range project.DataFiles() {
		if part, err = form.CreateFormField(name); err != nil {
			return err
		}
		file, err := project.Data.Open(name)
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

// readText reads UTF-8, or UTF-16 that has a byte-order mark.
func (c console) readText(name string) (string, error) {
	const maxBytes = 16 << 20
	file, err := c.openInput(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxBytes>>20)
	}
	text, err := charset.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w: save the file as UTF-8", name, err)
	}
	return string(text), nil
}

package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/internal/apply/fileset"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// Limits on the data files that come with one project.
const (
	maxProjectBytes = 16 << 30
	maxProjectFiles = 5000
)

// withProject lets an operation's JSON body be the first part of a form, whose other parts are a project's
// data files. The handler gets those from [projectData].
func withProject(op huma.Operation) huma.Operation {
	op.Description += " To send the data that the section files imports, use multipart/form-data: " +
		"first this body, and then each file in a part that is named by its path."
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		mediaType, parameters, _ := mime.ParseMediaType(ctx.Header("Content-Type"))
		if mediaType != "multipart/form-data" {
			next(ctx)
			return
		}
		body := gate.From(ctx.Context()).Body(ctx.BodyReader(), ctx.SetReadDeadline)
		form := &projectForm{parts: multipart.NewReader(body, parameters["boundary"])}
		defer form.close()
		next(formContext{huma.WithValue(ctx, projectFormKey{}, form), form})
	})
	return op
}

type projectFormKey struct{}

// projectForm reads nothing until it is asked to, which is after the caller is known.
type projectForm struct {
	parts *multipart.Reader
	first io.Reader
	temp  *crypt.Temp
}

// Read reads the first part.
func (f *projectForm) Read(p []byte) (int, error) {
	if f.first == nil {
		part, err := f.parts.NextPart()
		if err != nil {
			return 0, io.EOF // The operation then says that it needs a body.
		}
		f.first = part
	}
	return f.first.Read(p)
}

func (f *projectForm) close() {
	if f.temp != nil {
		_ = f.temp.Close() // The reply has been sent.
	}
}

// formContext presents a form's first part as the request's body.
type formContext struct {
	humaContext
	form *projectForm
}

// Unwrap lets huma's adapters find their own context.
func (c formContext) Unwrap() huma.Context { return c.humaContext }

func (c formContext) BodyReader() io.Reader { return c.form }

func (c formContext) Header(name string) string {
	if name == "Content-Type" {
		return "application/json"
	}
	return c.humaContext.Header(name)
}

// projectData receives the data files of an operation made by [withProject]. They last until it returns, and
// are nil if it was sent plain JSON. A name is only ever a key, so none reaches a file of the server's.
func projectData(ctx context.Context) (_ fs.FS, err error) {
	form, _ := ctx.Value(projectFormKey{}).(*projectForm)
	if form == nil {
		return nil, nil
	}
	if form.temp, err = crypt.NewTemp(); err != nil {
		return nil, fault.Disk(err)
	}
	files := fileset.Set{}
	for range maxProjectFiles + 1 {
		part, err := form.parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the form was cut short.
			return files, nil
		}
		if err != nil {
			return nil, fault.Invalid("", "the project's data cannot be read: %v", err)
		}
		start := form.temp.Size()
		size, err := io.Copy(form.temp, io.LimitReader(part, maxProjectBytes-start+1))
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, fault.Invalid("", "%s was cut short", fault.Quote(part.FormName()))
		case err != nil:
			return nil, fault.Disk(err)
		case start+size > maxProjectBytes:
			return nil, fault.TooLarge("a project's data has at most %d GiB", maxProjectBytes>>30)
		}
		files[part.FormName()] = func() (fs.File, error) { return receivedFile{io.NewSectionReader(form.temp, start, size)}, nil }
	}
	return nil, fault.TooLarge("a project has at most %d data files", maxProjectFiles)
}

// receivedFile is an [fs.File], and its own [fs.FileInfo].
type receivedFile struct{ *io.SectionReader }

func (f receivedFile) Stat() (fs.FileInfo, error) { return f, nil }
func (receivedFile) Close() error                 { return nil }
func (receivedFile) Name() string                 { return "data" }
func (receivedFile) Mode() fs.FileMode            { return 0o400 }
func (receivedFile) ModTime() time.Time           { return time.Time{} }
func (receivedFile) IsDir() bool                  { return false }
func (receivedFile) Sys() any                     { return nil }

package console

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"mime/multipart"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/forms"
)

const keptInput = "kept_file"

// keptFile is a form's file, which is kept across previews and refusals so that it is chosen only once.
//
// The form has enctype="multipart/form-data", and draws {{.File "File" | input}} anywhere. Each of its actions
// calls [visit.upload], and reads the result. The file is removed when an action ends with [visit.done].
//
// Someone can preview one file, choose another and press Import. So an action that must follow a preview
// shows the preview again if the file is Fresh.
type keptFile struct {
	forms.File
	io.Reader
	// Fresh is set if the file came with this request.
	Fresh  bool
	secret string
}

// FileName is the name that the file had on the viewer's machine.
func (f *keptFile) FileName() string { return f.Name }

// upload returns the form's file, to be read from its start.
func (v *visit) upload() (*keptFile, error) {
	switch {
	case v.file == nil && v.value(keptInput) != "":
		return nil, fault.Invalid("file", "%v", forms.ErrFileGone)
	case v.file == nil:
		return nil, fault.Invalid("file", "choose a file")
	}
	file := *v.file
	file.Reader = v.c.forms.ReadFile(v.ctx, v.formKey(file.secret), file.File)
	return &file, nil
}

// File is the input for a [keptFile].
func (f form) File(label string) field {
	in := f.Input("file", "file", label, "")
	if f.Posted && f.v.file != nil {
		in.Kept, in.Value = f.v.file.Name, f.v.file.secret
	}
	return in
}

// keepFile stores the file that has come with a form.
func (v *visit) keepFile(part *multipart.Part) error {
	if !v.CanWrite() {
		return errOnlyReads
	}
	secret := rand.Text()
	file, err := v.c.forms.SaveFile(v.ctx, v.formKey(secret), part.FileName(), part)
	if err == nil {
		v.file = &keptFile{File: file, Fresh: true, secret: secret}
	}
	return err
}

// recallFile finds the file that came with an earlier request, unless a new one replaces it.
func (v *visit) recallFile() error {
	secret := v.value(keptInput)
	if v.file != nil || secret == "" {
		return nil
	}
	file, err := v.c.forms.File(v.ctx, v.formKey(secret))
	if err == nil {
		v.file = &keptFile{File: file, secret: secret}
	} else if !errors.Is(err, forms.ErrFileGone) {
		return err
	}
	return nil
}

func (v *visit) discardFile() {
	if v.file == nil {
		return
	}
	if err := v.c.forms.RemoveFile(context.WithoutCancel(v.ctx), v.formKey(v.file.secret)); err != nil {
		v.request.Log().WarnContext(v.ctx, "an uploaded file was not removed, and stays until it expires", "error", err)
	}
	v.file = nil
}

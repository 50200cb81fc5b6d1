package apply

import (
	"context"
	"fmt"
	"io"

	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core/plan"
	"github.com/vintage-data/vintage/internal/core/run"
)

// digest notes that of the file's content, which a plan that is being promoted already has.
func (f *fileImport) digest() error {
	if f.Plan != nil && f.Plan.Digests[f.Name] != "" {
		f.now.Content = f.Plan.Digests[f.Name]
		return nil
	}
	err := f.read(func(content io.Reader) error {
		_, err := io.Copy(io.Discard, content)
		return err
	})
	if f.Plan != nil {
		f.Plan.Digests[f.Name] = f.now.Content
	}
	return err
}

// stageOrReuse stages the file's rows. In a plan they are the plan's to keep, and it may have them already.
func (f *fileImport) stageOrReuse(ctx context.Context, last *lastImport) (err error) {
	if f.Plan == nil {
		if err = f.stage(ctx, last); err == nil {
			f.Defer(f.staged.Close)
		}
		return err
	}
	before := f.now
	file := plan.File{Table: f.file.Name, Private: f.file.Private, Digest: fmt.Sprint(f.now, last, f.file.Private, f.Overwrite)}
	file.Read = func() (*run.Staged, error) {
		err := f.stage(ctx, last)
		if err == nil && f.now != before {
			f.staged.Close()
			err = section.ErrChanged // Its rows would be kept under the digest of other content.
		}
		return f.staged, err
	}
	f.staged, err = f.Plan.Stage(ctx, file)
	return err
}

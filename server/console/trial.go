package console

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
)

const previewRows = 10

// trial is what validating or previewing found, for the template "trial".
type trial struct {
	Valid    bool
	Warnings []string
	SQL      string
	Sample   *catalog.Sample
}

func (c *console) validateSaved(v *visit) error {
	return c.trySaved(v, func(typed model.Definition, _ catalog.Definition) (*trial, error) { return v.check(typed) })
}

func (c *console) previewSaved(v *visit) error { return c.trySaved(v, v.try) }

func (c *console) trySaved(v *visit, try func(model.Definition, catalog.Definition) (*trial, error)) error {
	def, err := v.savedDefinition()
	if err != nil {
		return err
	}
	return c.inWorkspace(v, func(w workspace) error {
		typed, err := w.Kind.bind(binder{v: v}, def.Body)
		if err != nil {
			return err
		}
		found, err := try(typed, def)
		if err := v.explain(err); err != nil {
			return err
		}
		return c.showTrial(w, found)
	})
}

// check validates a definition, which for a view means reading it.
func (v *visit) check(definition model.Definition) (*trial, error) {
	if err := v.request.AcquireSlot(v.ctx); err != nil {
		return nil, err
	}
	warnings, err := v.c.Models.Validate(v.ctx, v.Who, v.Space, definition)
	if err != nil {
		return nil, err
	}
	return &trial{Valid: true, Warnings: warnings}, nil
}

// try previews a definition. It returns the SQL even if the rows cannot be had.
func (v *visit) try(definition model.Definition, encoded catalog.Definition) (*trial, error) {
	found := &trial{}
	if _, captured := definition.(connector.Capture); !captured {
		preview, err := v.c.Models.Preview(v.ctx, v.Who, v.Space, definition)
		if err != nil {
			return nil, err
		}
		found.SQL = preview.SQL
	}
	if err := v.request.AcquireSlot(v.ctx); err != nil {
		return found, err
	}
	sample, err := v.c.Catalog.Sample(v.ctx, v.Who, v.Space, encoded, previewRows)
	if err == nil {
		found.Sample, found.Warnings = &sample, sample.Warnings
	}
	return found, err
}

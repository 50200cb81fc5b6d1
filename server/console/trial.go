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
	def, err := v.savedDefinition()
	if err != nil {
		return err
	}
	shape, err := c.Catalog.Describe(v.ctx, v.Who, v.Space, def)
	if err != nil {
		return err
	}
	return c.inWorkspace(v, func(w workspace) error { return c.showTrial(w, &trial{Valid: true, Warnings: shape.Warnings}) })
}

func (c *console) previewSaved(v *visit) error {
	def, err := v.savedDefinition()
	if err != nil {
		return err
	}
	return c.inWorkspace(v, func(w workspace) error {
		typed, err := w.Kind.bind(binder{v: v}, def.Body)
		if err != nil {
			return err
		}
		found, err := v.try(typed, func() (catalog.Sample, error) { return c.Catalog.Sample(v.ctx, v.Who, v.Space, def, previewRows) })
		if err := v.explain(err); err != nil {
			return err
		}
		return c.showTrial(w, found)
	})
}

// try previews a definition. It returns the SQL even if the rows cannot be had.
func (v *visit) try(definition model.Definition, run func() (catalog.Sample, error)) (*trial, error) {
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
	sample, err := run()
	if err == nil {
		found.Sample, found.Warnings = &sample, sample.Warnings
	}
	return found, err
}

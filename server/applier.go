package server

import (
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/model/unittest"
)

// Applier applies, plans and promotes projects, with the sections of every package that the configuration has.
func (c Config) Applier() *apply.Applier {
	var sections []apply.Section
	if c.Accounts != nil {
		sections = append(sections, apply.GroupSection(c.Accounts))
	}
	if c.Models != nil {
		sections = append(append(sections, c.Models.Sections()...), apply.Ignored[unittest.Test]("tests"))
	}
	if c.Releases != nil {
		sections = append(sections, c.Releases.Sections()...)
	}
	if c.Managed != nil {
		sections = append(sections, c.Managed.Sections()...)
	}
	if c.Connections != nil {
		sections = append(sections, c.Connections.Sections()...)
	}
	return apply.New(c.Catalog, sections...)
}

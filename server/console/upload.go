package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func (c *console) uploadRoutes() {
	c.page(inSpace+"upload", func(v *visit) error { return uploadPage{visit: v}.draw() }, actions{
		"upload":  func(v *visit) error { return c.importFile(v, false) },
		"preview": func(v *visit) error { return c.importFile(v, true) },
	})
}

// uploadPage has Previews before an import, and Runs after it.
type uploadPage struct {
	*visit
	Previews []uploadPreview
	// Seen identifies what was previewed: the file, the options, and the version of each table.
	Seen string
	// Again is set if that changed before the import was confirmed.
	Again bool
	Runs  []catalog.Run
}

// uploadPreview is what would become of one table. Now is the zero table for a new one.
type uploadPreview struct {
	catalog.ImportPreview
	Now catalog.Table
}

func (p uploadPage) draw() error {
	if !p.CanWrite() {
		return errOnlyReads
	}
	return p.show("upload", p)
}

// Inputs is the page's form.
func (p uploadPage) Inputs() form { return p.Form("upload", "preview") }

// Reading returns empty options, since a table remembers those of its last upload.
func (p uploadPage) Reading() readingForm { return readingForm{form: p.Inputs()} }

// Mode is the one that was previewed.
func (p uploadPage) Mode() string { return cmp.Or(p.value("mode"), string(catalog.LoadReplace)) }

// MakesTable tells whether the Private box has a table to apply to. An upload never changes who reads one that exists.
func (p uploadPage) MakesTable() bool {
	return p.Previews == nil || slices.ContainsFunc(p.Previews, func(t uploadPreview) bool { return t.New })
}

// ChangesTable tells whether a table that exists would get the rows.
func (p uploadPage) ChangesTable() bool {
	return slices.ContainsFunc(p.Previews, func(t uploadPreview) bool { return !t.New })
}

// WantedPrivate tells whether the Private box was ticked.
func (p uploadPage) WantedPrivate() bool { return p.checked("private") }

func (v *visit) typedUpload(name string) (catalog.Ref, file.Options, error) {
	var faults fault.List
	opts := file.Options{
		Name: name, Read: v.readOptions(warehouse.FileOptions{Types: v.columnTypes("types", &faults)}, &faults), Forget: v.checked("forget"),
		LoadOptions: catalog.LoadOptions{Key: v.list("key"), Force: v.checked("force"), Mode: catalog.LoadMode(v.value("mode"))},
	}
	if opts.Mode == catalog.LoadAppend {
		opts.Conflicts = catalog.OnConflict(v.value("conflicts"))
	}
	return catalog.Ref{Space: v.Space, Name: cmp.Or(strings.TrimSpace(v.value("table")), tabular.Stem(name))}, opts, faults.Err()
}

// importFile makes new tables at once. It changes one that exists only after a preview of just that change.
func (c *console) importFile(v *visit, onlyPreview bool) error {
	content, err := v.upload()
	if err != nil {
		return err
	}
	table, opts, err := v.typedUpload(content.Name)
	if err != nil {
		return err
	}
	asked := fmt.Sprintf("%q %q %s %s %v %v", table.Name, content.Name, content.SHA256, asJSON(opts.Read), opts.Forget, opts.LoadOptions)
	page := uploadPage{visit: v}
	for _, name := range v.typed["previewed"] {
		page.Previews = append(page.Previews, uploadPreview{ImportPreview: catalog.ImportPreview{Table: name}})
	}
	if err := page.lookUp(); err != nil {
		return err
	}
	for i, t := range page.Previews {
		page.Previews[i].Base = catalog.TableVersion{TableID: t.Now.ID, Version: t.Now.Version}
	}
	page.Seen = page.identify(asked)
	if onlyPreview || page.Previews == nil || page.Seen != v.value("seen") {
		if err := page.preview(table, content, opts); err != nil {
			return atUploadInput(err)
		}
		page.Seen = page.identify(asked)
		if onlyPreview || page.ChangesTable() {
			page.Again = !onlyPreview && v.value("seen") != ""
			return page.draw()
		}
	}
	return page.load(table, opts)
}

func (p *uploadPage) preview(table catalog.Ref, content *keptFile, opts file.Options) error {
	previews, err := file.Preview(p.ctx, p.c.Catalog, p.Who, table, content, opts)
	if err != nil {
		return err
	}
	p.Previews = nil
	for _, preview := range previews {
		p.Previews = append(p.Previews, uploadPreview{ImportPreview: preview})
	}
	return p.lookUp()
}

// lookUp finds each previewed table as it is now.
func (p *uploadPage) lookUp() error {
	for i := range p.Previews {
		t := &p.Previews[i]
		now, err := p.c.Catalog.Table(p.ctx, p.Who, catalog.Ref{Space: p.Space, Name: t.Table})
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
		t.Now, t.New = now, err != nil
	}
	return nil
}

// identify gives the value for Seen.
func (p uploadPage) identify(asked string) string {
	for _, t := range p.Previews {
		asked += fmt.Sprintf(" %q %v %t", t.Table, t.Base, t.Now.Private)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(asked)))
}

func (p uploadPage) load(table catalog.Ref, opts file.Options) error {
	opts.Private, opts.Expect = p.WantedPrivate() && p.MakesTable(), map[string]catalog.TableVersion{}
	for _, t := range p.Previews {
		opts.Expect[t.Table] = t.Base
		if opts.Private && !t.New && !t.Now.Private {
			return fault.Invalid("private", "the file also goes into %s, which the space can read: "+
				"upload one sheet at a time, or make that table private on its Access tab", t.Table)
		}
	}
	content, err := p.upload()
	if err != nil {
		return err
	}
	runs, err := file.ImportAll(p.ctx, p.c.Catalog, p.Who, table, content, opts)
	result := uploadPage{visit: p.visit, Runs: slices.DeleteFunc(runs, func(r catalog.Run) bool { return r.State != catalog.Succeeded })}
	p.acted = len(result.Runs) > 0
	if err == nil {
		p.did = "" // The form is cleared for the next file.
		p.discardFile()
	}
	if err := p.explain(atUploadInput(err)); err != nil {
		return err
	}
	return result.draw()
}

// atUploadInput has a refusal point to the input that would get past it.
func atUploadInput(err error) error {
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok && strings.HasSuffix(conflict.Message, ", or force it") {
		return fault.Conflict("%s", strings.TrimSuffix(err.Error(), "force it")+"tick “Force it” below")
	}
	return atEncodingInput(err)
}

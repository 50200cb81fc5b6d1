package console

import (
	"encoding/json"
	"errors"
	"net/url"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
)

// draftEditor edits a definition of any kind. All of its state is in its form, so that nothing
// typed depends on a draft or a table that may have gone. Validating and previewing write nothing, so they leave no
// draft behind, and an earlier page in the browser's history still works.
type draftEditor struct {
	*visit
	Kind definitionKind
	// Stored is the draft that the page was opened on.
	Stored catalog.Draft
	Trial  *trial
	// Deleted is set when a save finds that the table has gone, and merged when it finds a later revision.
	Deleted, merged bool
	// MayForce is set when a refused save would succeed with the force option.
	MayForce bool
}

// opening finds what an editor starts from. A draft with no id has not been stored.
type opening func(*visit) (catalog.Draft, error)

func (c *console) editorRoutes() {
	c.editorPage("-/new/{origin}", openBlank)
	c.editorPage("-/drafts/{draft}", func(v *visit) (catalog.Draft, error) { return c.Catalog.Draft(v.ctx, v.Who, v.Space, v.path("draft")) })
	c.editorPage("{table}/edit", func(v *visit) (catalog.Draft, error) {
		def, err := v.savedDefinition()
		return catalog.Draft{Definition: def}, err
	})
}

// openBlank starts from the table that the address names as "from", if it does.
func openBlank(v *visit) (catalog.Draft, error) {
	def, err := catalog.Define(v.path("origin"), struct{}{})
	switch from := v.Query("from"); def.Origin {
	case model.OriginModel, model.OriginView:
		def, err = catalog.Define(def.Origin, model.View{Sources: []model.Source{{Table: from}}})
	case model.OriginRollup:
		def, err = model.Rollup{Model: from}.Definition()
	}
	def.Base = catalog.BaseNew
	return catalog.Draft{Definition: def}, err
}

func (c *console) editorPage(pattern string, open opening) {
	edit := func(do func(*draftEditor) error) handler {
		return func(v *visit) error {
			e, err := c.openEditor(v, open)
			if err != nil || v.answered {
				return err
			}
			if err := v.explain(do(e)); err != nil || v.answered {
				return err
			}
			return e.draw()
		}
	}
	c.page(inSpace+"models/"+pattern, edit((*draftEditor).recallPreview), actions{
		"arrange":  edit(func(e *draftEditor) error { return arrange(e.visit) }),
		"join":     edit((*draftEditor).addJoin),
		"pick":     edit((*draftEditor).addColumns),
		"keep":     edit((*draftEditor).keep),
		"validate": readOnly(edit((*draftEditor).validate)),
		"preview":  readOnly(edit((*draftEditor).preview)),
		"plan":     edit((*draftEditor).planIt),
		"save":     edit((*draftEditor).save),
	})
}

// openEditor fills the form, unless it has been posted.
func (c *console) openEditor(v *visit, open opening) (e *draftEditor, err error) {
	if !v.CanDraft() {
		return nil, errOnlyReads
	}
	e = &draftEditor{visit: v}
	if v.typed.Has("was") {
		e.Kind, err = c.definitionKind(v.value("origin"))
		return e, err
	}
	if e.Stored, err = resumeOr(open, v); err != nil {
		return nil, err
	}
	v.typed = url.Values{
		"origin": {e.Stored.Origin}, "was": {string(e.Stored.Body)}, "base": {strconv.Itoa(e.Stored.Base)}, "join": v.typed["join"],
		"table_id": {e.Stored.TableID},
	}
	if e.Stored.Owner == v.Who.ID {
		v.typed.Set("draft", e.Stored.ID)
		v.typed.Set("draft_revision", strconv.Itoa(e.Stored.Revision))
	}
	e.Kind, err = c.definitionKind(e.Stored.Origin)
	if err == nil {
		_, err = e.Kind.bind(binder{v: v}, e.Stored.Body)
	}
	if e.DraftID() != "" && e.Base() > 0 {
		v.setPrivacyWish(v.Query("private"))
	}
	if err != nil && e.Stored.ID != "" {
		// The API takes any object as a draft, and a form would drop what it has no place for.
		return e, v.show("draft-raw", struct {
			*draftEditor
			Reason string
		}{e, err.Error()})
	}
	return e, err
}

// resumeParam names the draft that a page's form was stored in. The browser adds it on going Back from a plan.
const resumeParam = "resume"

// resumeOr opens the draft that the address names, if the viewer still has it.
func resumeOr(open opening, v *visit) (catalog.Draft, error) {
	if id := v.Query(resumeParam); id != "" {
		draft, err := v.c.Catalog.Draft(v.ctx, v.Who, v.Space, id)
		if !errors.Is(err, catalog.ErrNotFound) && (err != nil || draft.Owner == v.Who.ID) {
			return draft, err
		}
	}
	return open(v)
}

// Inputs returns the form. It counts as posted, since openEditor puts the definition in what was typed.
func (e *draftEditor) Inputs() form {
	f := e.Form("validate")
	f.Posted = true
	return f
}

// Rows returns a form for each row of a list.
func (e *draftEditor) Rows(list string) (rows []form) {
	for i := range e.rows(list) {
		rows = append(rows, e.Inputs().Row(list, i))
	}
	return rows
}

// Base is the revision that is being edited, or [catalog.BaseNew].
func (e *draftEditor) Base() int { return number(e.value("base")) }

// DraftID is empty until the form is first kept.
func (e *draftEditor) DraftID() string { return e.value("draft") }

// read returns what the form holds, as far as it can be read.
func (e *draftEditor) read() (model.Definition, catalog.Definition, error) {
	var faults fault.List
	typed, err := e.Kind.bind(binder{v: e.visit, faults: &faults}, json.RawMessage(e.value("was")))
	faults.Merge("", err)
	def, err := typed.Definition()
	faults.Merge("", err)
	def.Base, def.TableID = e.Base(), e.value("table_id")
	return typed, def, faults.Err()
}

package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
)

// draftEditor edits a definition of any kind. All of its state is in its form, so that nothing
// typed depends on a draft or a table that may have gone.
type draftEditor struct {
	*visit
	Kind definitionKind
	// Stored is the draft that the page was opened on.
	Stored catalog.Draft
	Trial  *trial
	// Later is set when a save conflicts with someone else's later change.
	Later *laterEdit
	// MayForce is set when a refused save would succeed with the force option.
	MayForce bool
}

// laterEdit is what a table has become. Its Revision is [catalog.BaseNew] if it has been deleted.
type laterEdit struct {
	Revision int
	Author   string
	Changes  []fieldChange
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
		"validate": edit((*draftEditor).validate),
		"preview":  edit((*draftEditor).preview),
		"save":     edit((*draftEditor).save),
	})
}

// openEditor fills the form, unless it has been posted.
func (c *console) openEditor(v *visit, open opening) (e *draftEditor, err error) {
	e = &draftEditor{visit: v}
	if v.typed.Has("was") {
		e.Kind, err = c.definitionKind(v.value("origin"))
		return e, err
	}
	if e.Stored, err = open(v); err != nil {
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
	if err != nil && e.Stored.ID != "" {
		// The API takes any object as a draft, and a form would drop what it has no place for.
		return e, v.show("draft-raw", struct {
			*draftEditor
			Reason string
		}{e, err.Error()})
	}
	return e, err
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

// store puts the form in its draft, or in a new one if that has gone.
func (e *draftEditor) store() (model.Definition, error) {
	typed, def, err := e.read()
	if err != nil {
		return nil, err
	}
	def.Revision = number(e.value("draft_revision"))
	draft, err := e.c.Catalog.UpdateDraft(e.ctx, e.Who, e.Space, e.DraftID(), def)
	if stale, ok := errors.AsType[*catalog.ConflictError](err); ok && stale.Field == "revision" {
		e.typed.Del("draft_revision") // The viewer has been told, so a second try overwrites on purpose.
		return nil, fault.Conflict("This draft has changed since you opened it, perhaps in another tab. " +
			"Try again to replace it with what is below.")
	}
	if errors.Is(err, catalog.ErrNotFound) {
		draft, err = e.c.Catalog.CreateDraft(e.ctx, e.Who, e.Space, def)
	}
	if err == nil {
		e.typed.Set("draft", draft.ID)
		e.typed.Set("draft_revision", strconv.Itoa(draft.Revision))
	}
	return typed, err
}

func (e *draftEditor) keep() error {
	_, err := e.store()
	return e.done(err, e.Link("models", "-", "drafts", e.DraftID()), "The draft is kept. Nothing else changes until you save it.")
}

func (e *draftEditor) validate() error {
	saved, err := e.submit(true)
	if err == nil {
		e.Trial, e.MayForce = &trial{Valid: true, Warnings: saved.Warnings}, e.checked("force")
		if len(saved.Unshared) > 0 {
			e.Trial.Warnings = append(e.Trial.Warnings, "it reads a private table, so saving will stop sharing "+strings.Join(saved.Unshared, ", "))
		}
	}
	return err
}

func (e *draftEditor) preview() error {
	typed, err := e.store()
	if err != nil {
		return err
	}
	e.Trial, err = e.try(typed, func() (catalog.Sample, error) {
		return e.c.Catalog.PreviewDraft(e.ctx, e.Who, e.Space, e.DraftID(), previewRows)
	})
	return err
}

// recallPreview shows the rows that the viewer's draft has kept.
func (e *draftEditor) recallPreview() error {
	if !e.Stored.Previewed || e.Stored.Owner != e.Who.ID {
		return nil
	}
	sample, err := e.c.Catalog.LastPreview(e.ctx, e.Who, e.Space, e.Stored.ID)
	if err == nil {
		e.Trial = &trial{Sample: &sample, Warnings: sample.Warnings}
	}
	return err
}

func (e *draftEditor) save() error {
	if e.typed.Has("over") {
		e.typed.Set("base", e.value("over"))
		e.typed.Del("table_id")
	}
	saved, err := e.submit(false)
	return e.done(err, e.Link("models", saved.Table.Name), savedNotice(saved))
}

func savedNotice(saved catalog.Saved) string {
	lines := []string{fmt.Sprintf("Saved as revision %d.", saved.Table.Revision)}
	if saved.Change == catalog.Unchanged {
		lines[0] = "Nothing had changed, so there is no new revision."
	}
	for _, warning := range saved.Warnings {
		lines = append(lines, sentence(warning))
	}
	return withUnshared(strings.Join(lines, "\n"), saved.Unshared)
}

// submit validates or saves the form. It stores the draft first, so that a refusal loses nothing.
func (e *draftEditor) submit(dryRun bool) (catalog.Saved, error) {
	if _, err := e.store(); err != nil {
		return catalog.Saved{}, err
	}
	saved, err := e.c.Catalog.SaveDraft(e.ctx, e.Who, e.Space, e.DraftID(), catalog.SaveOptions{DryRun: dryRun, Force: e.checked("force")})
	if errors.Is(err, catalog.ErrConflict) && e.Base() > 0 {
		err = e.explainConflict(err)
	}
	return saved, err
}

// explainConflict finds what has happened to the table since the edit began, so that the page can
// offer a way to resolve it.
func (e *draftEditor) explainConflict(conflict error) error {
	ref := catalog.Ref{Space: e.Space, Name: outlineOf(json.RawMessage(e.value("was"))).Name}
	latest, err := e.c.Catalog.Revision(e.ctx, e.Who, ref, 0)
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		e.Later = &laterEdit{Revision: catalog.BaseNew}
		return conflict
	case err != nil:
		return err
	case latest.Number <= e.Base():
		_, err := e.c.Catalog.SaveDraft(e.ctx, e.Who, e.Space, e.DraftID(), catalog.SaveOptions{DryRun: true, Force: true})
		e.MayForce = err == nil
		return conflict
	}
	changes, err := e.changes(ref, e.Base(), latest.Number)
	if err != nil {
		return err
	}
	e.Later = &laterEdit{latest.Number, latest.Author, changes}
	const message = "%s has saved revision %d since you began. What you typed is below, and is kept as a draft."
	return fault.Conflict(message, latest.Author, latest.Number)
}

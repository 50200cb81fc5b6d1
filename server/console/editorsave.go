package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
)

// whole is [draftEditor.read], with the columns that are ticked but were not added yet.
func (e *draftEditor) whole() (model.Definition, catalog.Definition, error) {
	if err := e.addTicked(); err != nil {
		return nil, catalog.Definition{}, err
	}
	return e.read()
}

// store puts the form in its draft, or in a new one if it has none.
func (e *draftEditor) store() error {
	_, def, err := e.whole()
	if err != nil {
		return err
	}
	def.Revision = number(e.value("draft_revision"))
	draft, err := e.c.Catalog.UpdateDraft(e.ctx, e.Who, e.Space, e.DraftID(), def)
	if stale, ok := errors.AsType[*catalog.ConflictError](err); ok && stale.Field == "revision" {
		e.typed.Del("draft_revision") // The viewer has been told, so a second try overwrites on purpose.
		return fault.Conflict("This draft has changed since you opened it, perhaps in another tab. " +
			"Try again to replace it with what is below.")
	}
	if errors.Is(err, catalog.ErrNotFound) {
		draft, err = e.draftOf(def)
	}
	if err == nil {
		e.typed.Set("draft", draft.ID)
		e.typed.Set("draft_revision", strconv.Itoa(draft.Revision))
	}
	return err
}

// draftOf makes a draft, unless the viewer has one that says just the same.
func (e *draftEditor) draftOf(def catalog.Definition) (catalog.Draft, error) {
	drafts, err := e.ownDrafts()
	if err != nil {
		return catalog.Draft{}, err
	}
	for _, d := range drafts {
		if d.Origin == def.Origin && d.Base == def.Base && bytes.Equal(d.Body, def.Body) {
			return d, nil
		}
	}
	return e.c.Catalog.CreateDraft(e.ctx, e.Who, e.Space, def)
}

func (e *draftEditor) keep() error {
	err := e.store()
	address, notice := e.Link("models", "-", "drafts", e.DraftID()), "The draft is kept. Nothing else changes until you save it."
	if e.privacyChanged() {
		address += e.resumption()
		notice += "\nWho can read the table is no part of a draft, so check that box when you open it again."
	}
	return e.done(err, address, notice)
}

func (e *draftEditor) validate() error {
	typed, def, err := e.whole()
	if err != nil {
		return err
	}
	var saved catalog.Saved
	if e.CanSave() {
		saved, err = e.c.Catalog.Save(e.ctx, e.Who, e.Space, def, catalog.SaveOptions{DryRun: true, Force: e.checked("force")})
	}
	if err != nil {
		return e.explainConflict(def, err)
	}
	e.MayForce = e.checked("force")
	if e.Trial, err = e.check(typed); err != nil {
		return err
	}
	for _, warning := range saved.Warnings {
		if !slices.Contains(e.Trial.Warnings, warning) {
			e.Trial.Warnings = append(e.Trial.Warnings, warning)
		}
	}
	if len(saved.Unshared) > 0 {
		e.Trial.Warnings = append(e.Trial.Warnings, "it reads a private table, so saving will stop sharing "+strings.Join(saved.Unshared, ", "))
	}
	return nil
}

func (e *draftEditor) preview() error {
	typed, def, err := e.whole()
	if err == nil {
		e.Trial, err = e.try(typed, def)
	}
	return err
}

// planIt keeps the form as a draft, to come back to from the plan. Promoting the plan removes it.
func (e *draftEditor) planIt() error {
	_, def, err := e.whole()
	if err != nil {
		return err
	}
	if e.CanSave() {
		if _, err = e.c.Catalog.Save(e.ctx, e.Who, e.Space, def, catalog.SaveOptions{DryRun: true, Force: e.checked("force")}); err != nil {
			return e.explainConflict(def, err)
		}
	}
	if err := e.store(); err != nil {
		return err
	}
	request := catalog.PlanRequest{Drafts: []string{e.DraftID()}}
	if e.privacyChanged() {
		request.Private = map[string]bool{e.edited().Name: e.checked("private")}
	}
	address, err := e.makePlan(request)
	if err != nil {
		return withinOnly(err)
	}
	return e.goTo(address + e.resumption())
}

// resumption is the query with which an editor's address opens this form again, once it is stored. It has the Private
// box too, which is no part of a definition.
func (e *draftEditor) resumption() string {
	query := url.Values{resumeParam: {e.DraftID()}}
	if wish := e.privacyWish(); wish != "" {
		query.Set("private", wish)
	}
	return "?" + query.Encode()
}

// withinOnly takes the position of a plan's only definition out of its faults' fields, so that they find their inputs.
func withinOnly(err error) error {
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		for i, f := range invalid.Faults {
			invalid.Faults[i].Field = strings.TrimPrefix(strings.TrimPrefix(f.Field, "[0]"), ".")
		}
	}
	return err
}

// CanSave is false if the viewer may only make a draft.
func (e *draftEditor) CanSave() bool {
	table, err := e.c.Catalog.Table(e.ctx, e.Who, e.edited())
	return e.CanWrite() && (e.Base() <= 0 || err != nil || table.Access.Includes(access.Edit))
}

// edited is the table that the form was opened on.
func (e *draftEditor) edited() catalog.Ref {
	return catalog.Ref{Space: e.Space, Name: outlineOf(json.RawMessage(e.value("was"))).Name}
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
	if e.typed.Has("as_new") {
		e.typed.Set("base", strconv.Itoa(catalog.BaseNew))
		e.typed.Del("table_id")
	}
	saved, err := e.submit()
	return e.done(err, e.Link("models", saved.Table.Name), e.savePrivacy(saved.Table.Name, savedNotice(saved)))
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

// submit saves the form, and removes its draft if it has one. After a conflict it has one, since settling that can take time.
func (e *draftEditor) submit() (saved catalog.Saved, _ error) {
	_, def, err := e.whole()
	if err != nil {
		return saved, err
	}
	opts := catalog.SaveOptions{Force: e.checked("force")}
	if e.DraftID() == "" {
		saved, err = e.c.Catalog.Save(e.ctx, e.Who, e.Space, def, opts)
	} else if err = e.store(); err != nil {
		return saved, err
	} else {
		saved, err = e.c.Catalog.SaveDraft(e.ctx, e.Who, e.Space, e.DraftID(), opts)
	}
	if err = e.explainConflict(def, err); e.Deleted || e.merged {
		err = cmp.Or(e.store(), err)
	}
	return saved, err
}

package console

import (
	"encoding/json"
	"errors"
	"net/url"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
)

// explainConflict finds what has happened to the table since the edit began, so that the page can
// offer a way to resolve it. It returns any other error as it is.
func (e *draftEditor) explainConflict(def catalog.Definition, conflict error) error {
	if !errors.Is(conflict, catalog.ErrConflict) || e.Base() <= 0 {
		return conflict
	}
	latest, err := e.c.Catalog.Revision(e.ctx, e.Who, e.edited(), 0)
	if e.Deleted = errors.Is(err, catalog.ErrNotFound); e.Deleted {
		return conflict
	} else if err != nil {
		return err
	}
	// Another table may have taken the name. Its revisions then say nothing of where the edit began.
	started := catalog.Revision{Body: json.RawMessage(e.value("was"))}
	if def.TableID == "" || def.TableID == latest.TableID {
		if latest.Number <= e.Base() {
			_, err := e.c.Catalog.Save(e.ctx, e.Who, e.Space, def, catalog.SaveOptions{DryRun: true, Force: true})
			e.MayForce = err == nil
			return conflict
		}
		if started, err = e.c.Catalog.Revision(e.ctx, e.Who, e.edited(), e.Base()); err != nil {
			return err
		}
	}
	if latest.Origin != def.Origin || latest.Body == nil || started.Body == nil {
		return conflict
	}
	if err := e.mergeOnto(latest, started.Body, def.Body); err != nil {
		return err
	}
	return fault.Conflict("%s\nTheirs is revision %d, by %s.", changedMeanwhile, latest.Number, latest.Author)
}

// mergeOnto starts the form again from the latest revision, with the viewer's own changes made to that.
func (e *draftEditor) mergeOnto(latest catalog.Revision, started, mine json.RawMessage) error {
	var sides [3]any
	for i, body := range []json.RawMessage{started, mine, latest.Body} {
		// Each side is written as the editor writes it, so that only changes differ.
		typed, err := e.Kind.bind(binder{v: &visit{typed: url.Values{}}}, body)
		if err != nil {
			return err
		}
		def, err := typed.Definition()
		if err != nil {
			return err
		}
		sides[i] = parsed(string(def.Body))
	}
	m := merger{whole: []string{"key", "order"}}
	merged := asJSON(m.merge("", sides[0], sides[1], sides[2]))
	private := e.privacyWish()
	e.typed = url.Values{
		"origin": {latest.Origin}, "was": {merged}, "base": {strconv.Itoa(latest.Number)}, "table_id": {latest.TableID},
		"draft": {e.DraftID()}, "draft_revision": {e.value("draft_revision")},
	}
	e.Theirs, e.merged = m.theirs, true
	_, err := e.Kind.bind(binder{v: e.visit}, json.RawMessage(merged))
	e.setPrivacyWish(private)
	return err
}

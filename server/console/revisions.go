package console

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
)

func (v *visit) changes(ref catalog.Ref, from, to int) ([]fieldChange, error) {
	differences, err := v.c.Catalog.CompareRevisions(v.ctx, v.Who, ref, from, to)
	return fieldChanges(differences), err
}

func (c *console) listRevisions(w workspace) error {
	page := struct {
		workspace
		catalog.Page[catalog.Revision]
		From, To int
		Changes  []fieldChange
		Compared bool
		// Forcible is the revision that was refused, if the library would restore it by force.
		Forcible string
	}{workspace: w, From: number(w.Query("from")), To: cmp.Or(number(w.Query("to")), w.Table.Revision)}
	if errors.Is(w.refusal, catalog.ErrConflict) {
		forced := catalog.SaveOptions{DryRun: true, Force: true}
		_, err := c.Catalog.RestoreRevision(w.ctx, w.Who, w.Table.Ref(), number(w.value("revision")), forced)
		if err == nil {
			page.Forcible = w.value("revision")
		}
	}
	var err error
	if page.Page, err = c.Catalog.Revisions(w.ctx, w.Who, w.Table.Ref(), w.paging()); err != nil {
		return err
	}
	if page.From > 0 {
		page.Changes, err = w.changes(w.Table.Ref(), page.From, page.To)
		page.Compared = err == nil
	}
	if err := w.explain(err); err != nil {
		return err
	}
	return w.show("workspace-revisions", page)
}

// Comparison is the address that compares a revision with the one before it.
func (w workspace) Comparison(revision int) string {
	return w.Here("from", strconv.Itoa(revision-1), "to", strconv.Itoa(revision))
}

func (c *console) restoreRevision(v *visit) error {
	opts := catalog.SaveOptions{Force: v.checked("force")}
	saved, err := c.Catalog.RestoreRevision(v.ctx, v.Who, v.ref("table"), number(v.value("revision")), opts)
	return v.done(err, v.Here("from", "", "to", "", "cursor", ""), savedNotice(saved))
}

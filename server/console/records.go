package console

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/server/internal/gate"
)

func (c *console) recordRoutes() {
	c.recordPage("", c.listRecords, nil)
	c.recordPage("/import", func(v recordVisit) error { return recordImport{recordVisit: v}.draw() }, actions{
		"preview": c.onRecords(c.previewRecords), "import": c.onRecords(c.importRecords),
	})
	c.recordPage("/new", func(v recordVisit) error { return c.showRecordForm(v, managed.Record{}) }, actions{"save": c.addRecord})
	c.recordPage("/{record}", c.showHistory, actions{"retract": c.retractRecord})
	c.recordPage("/{record}/edit", func(v recordVisit) error {
		record, err := c.Managed.Record(v.ctx, v.Who, v.Table.Ref(), v.path("record"))
		if err != nil {
			return err
		}
		return c.showRecordForm(v, record)
	}, actions{"save": c.editRecord})
}

// recordVisit is a visit to a page of records.
type recordVisit struct {
	tableVisit
	// Declared is nil if the declaration cannot be read. Nothing can then be edited.
	Declared *managed.Table
}

func (c *console) recordPage(pattern string, show func(recordVisit) error, can actions) {
	c.tablePage("/records"+pattern, c.withDeclaration(show), can)
}

// onRecords makes an action of one that draws a page of records.
func (c *console) onRecords(act func(recordVisit) error) handler {
	return func(v *visit) error {
		table, err := c.Catalog.Table(v.ctx, v.Who, v.ref("table"))
		if err != nil {
			return err
		}
		return c.withDeclaration(act)(tableVisit{visit: v, Table: table})
	}
}

func (c *console) withDeclaration(show func(recordVisit) error) func(tableVisit) error {
	return func(v tableVisit) error {
		if !v.HasRecords() {
			return fault.NotFound("only a managed table has records")
		}
		declared, err := c.Managed.Table(v.ctx, v.Who, v.Table.Ref())
		if err != nil {
			if gate.Classify(err) == nil {
				v.request.Log().ErrorContext(v.ctx, "a declaration could not be read", "table", v.Table.Name, "error", err)
			}
			return show(recordVisit{v, nil})
		}
		return show(recordVisit{v, &declared})
	}
}

// Label returns a column's label, or else its name.
func (v recordVisit) Label(name string) string {
	if i := v.Table.Columns.Index(name); i >= 0 {
		return cmp.Or(v.Table.Columns[i].Label, name)
	}
	return name
}

// Groups returns the groups for which the viewer can add a record.
func (v recordVisit) Groups() []option {
	if v.Declared == nil {
		return nil
	}
	return optionsOf(v.Declared.WriteAs, func(name string) string { return name })
}

// revisionList is for the template "record-revisions".
type revisionList struct {
	recordVisit
	Items []managed.Revision
}

// Revisions makes a revisionList.
func (v recordVisit) Revisions(items []managed.Revision) revisionList { return revisionList{v, items} }

// Retraction asks before it retracts a record, at the revision that is shown.
func (v recordVisit) Retraction(record managed.Record) confirmation {
	return confirmation{
		v.recordLink(url.Values{"do": {"retract"}, "revision": {fmt.Sprint(record.Revision)}}, record.ID),
		"Retract", "The record leaves the table permanently. Its history stays, under Retracted.",
	}
}

func (c *console) showHistory(v recordVisit) error {
	record, err := c.Managed.Record(v.ctx, v.Who, v.Table.Ref(), v.path("record"))
	if err != nil {
		return err
	}
	history, err := c.Managed.Revisions(v.ctx, v.Who, v.Table.Ref(), record.ID, v.paging())
	if err != nil {
		return err
	}
	return v.show("history", struct {
		recordVisit
		catalog.Page[managed.Revision]
		Record managed.Record
	}{v, history, record})
}

func (c *console) showRecordForm(v recordVisit, record managed.Record) error {
	page := struct {
		recordVisit
		// Record has no ID on the form that adds one.
		Record managed.Record
		// Others are the revisions that came between the one that was edited and now.
		Others []managed.Revision
		// Once is the idempotency key, so that a second press of the button writes nothing more.
		Once string
	}{recordVisit: v, Record: record, Once: rand.Text()}
	if base := number(v.value("base_revision")); v.Refused() && base > 0 && base < record.Revision {
		history, err := c.Managed.Revisions(v.ctx, v.Who, v.Table.Ref(), record.ID, catalog.Paging{Limit: min(record.Revision-base, pageSize)})
		if err != nil {
			return err
		}
		page.Others = history.Items
		v.rebase()
	}
	return v.show("record", page)
}

func (c *console) addRecord(v *visit) error {
	addition := managed.Addition{Group: v.value("group"), Values: v.changedValues(), IdempotencyKey: v.value("once")}
	_, err := c.Managed.Add(v.ctx, v.Who, v.ref("table"), addition)
	return v.done(err, v.Back(), "The record is added.")
}

func (c *console) editRecord(v *visit) error {
	_, err := c.Managed.Edit(v.ctx, v.Who, v.ref("table"), v.path("record"), managed.Edit{
		BaseRevision: number(v.value("base_revision")), Values: v.changedValues(), Merge: true, IdempotencyKey: v.value("once"),
	})
	if isStaleEdit(err, v.path("record")) {
		return fault.Conflict("Someone changed this record while you were editing it, so nothing was saved.")
	}
	return v.done(err, v.Back(), "The record is saved.")
}

func (c *console) retractRecord(v *visit) error {
	_, err := c.Managed.Retract(v.ctx, v.Who, v.ref("table"), v.path("record"), managed.Retraction{BaseRevision: number(v.Query("revision"))})
	if isStaleEdit(err, v.path("record")) {
		return fault.Conflict("Someone changed this record after you saw it, so it was not retracted. Their change is below.")
	}
	return v.done(err, v.ListLink(), "The record is retracted. Its history is under Retracted.")
}

// isStaleEdit reports whether err is a conflict with a later revision of the record, and not with
// another record's key.
func isStaleEdit(err error, id string) bool {
	conflict, ok := errors.AsType[*catalog.ConflictError](err)
	if !ok {
		return false
	}
	current, ok := conflict.Current.(managed.Record)
	return ok && current.ID == id
}

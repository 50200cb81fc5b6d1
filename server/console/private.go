package console

import (
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

// Whether a table is private is kept in its grants, and its definition's field only says how it started. So
// the Private box shows the grants, and only a change of the box changes them.

const wasPrivateInput = "was_private"

// privateBox is for the template "private".
type privateBox struct {
	Box field
	// Table is nil for a new one.
	Table *catalog.Table
}

// Private is the box for a table, whose name is empty if it is new. A save passes the definition's field through
// [visit.private], and ends with [visit.savePrivacy].
func (f form) Private(table string) privateBox {
	box := privateBox{Box: f.Check("private", "Keep it from the rest of the space", false)}
	if table == "" {
		return box
	}
	found, err := f.v.c.Catalog.Table(f.v.ctx, f.v.Who, catalog.Ref{Space: f.v.Space, Name: table})
	if err != nil { // It has gone, and can only be saved as a new one.
		return box
	}
	box.Table, box.Box.Checked = &found, found.Private
	if f.v.privacyChanged() {
		box.Box.Checked = f.v.checked("private")
	}
	return box
}

// PrivateBox is the editor's. A draft that would make its table private has it ticked.
func (e *draftEditor) PrivateBox() privateBox {
	if e.Base() <= 0 {
		return e.Inputs().Private("")
	}
	box := e.Inputs().Private(e.edited().Name)
	if e.Stored.ID != "" && e.checked("private") {
		saved, err := e.c.Catalog.Revision(e.ctx, e.Who, e.edited(), 0)
		box.Box.Checked = box.Box.Checked || err == nil && !outlineOf(saved.Body).Private
	}
	return box
}

func (v *visit) privacyChanged() bool {
	return v.typed.Has(wasPrivateInput) && v.checked("private") != (v.value(wasPrivateInput) == "true")
}

// privacyWish is "true" or "false" if the box has been changed to that, and otherwise empty.
func (v *visit) privacyWish() string {
	if !v.privacyChanged() {
		return ""
	}
	return strconv.FormatBool(v.checked("private"))
}

// setPrivacyWish changes the box of a form that has been filled again.
func (v *visit) setPrivacyWish(wish string) {
	private, err := strconv.ParseBool(wish)
	if err != nil {
		return
	}
	v.typed.Set(wasPrivateInput, strconv.FormatBool(!private))
	v.typed.Del("private")
	if private {
		v.typed.Set("private", "true")
	}
}

// private is the value for the field of an existing table's definition, which was saved as given.
func (v *visit) private(saved bool) bool {
	if !v.typed.Has(wasPrivateInput) {
		return saved
	}
	// Turning the field on revokes the space's grant, and turning it off grants nothing.
	return v.checked("private") && (saved || v.privacyChanged())
}

// savePrivacy makes a table's grants follow its box, once its definition is saved. It adds the outcome to a notice.
func (v *visit) savePrivacy(table, notice string) string {
	if !v.privacyChanged() || table == "" {
		return notice
	}
	ref := catalog.Ref{Space: v.Space, Name: table}
	found, err := v.c.Catalog.Table(v.ctx, v.Who, ref)
	var revoked catalog.Revoked
	switch {
	case err != nil || found.Private == v.checked("private"):
	case found.Private:
		err = v.c.Catalog.Grant(v.ctx, v.Who, catalog.KindTable, ref, access.Grant{Space: true, Level: access.Read})
	default:
		revoked, err = v.c.Catalog.Revoke(v.ctx, v.Who, catalog.KindTable, ref, access.Grant{Space: true})
	}
	switch {
	case err != nil:
		return notice + "\nBut who can read it has not changed: " + v.request.Fail(v.ctx, err).Message
	case v.checked("private"):
		return withUnshared(notice+"\nIt is now kept from the rest of the space.", revoked.Unshared)
	}
	return notice + "\nEveryone in the space can now read it."
}

package console

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/forms"
	"github.com/vintage-data/vintage/server/internal/gate"
)

const (
	noticeCookie = "vintage_notice"
	// maxNotice keeps a notice's cookie within what browsers store.
	maxNotice = 2000
	pageSize  = 50
)

// visit is one request. Each page's data embeds it, so templates reach its exported members.
type visit struct {
	// Who is the zero principal on a public page.
	Who access.Principal
	// Space is the one in the address, or else the viewer's first.
	Space  string
	Spaces []catalog.Space
	// Theirs are the changes that made an edit form stale.
	Theirs []theirChange

	c       *console
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	request *gate.Request

	status   int
	answered bool
	// hasSecret is set by a page that must be shown only once, and acted by one that reports a change.
	hasSecret, acted bool

	// did is the action that was posted, with what was typed, and why it was refused if it was.
	did     string
	typed   url.Values
	refusal error
	faults  []catalog.Fault
	file    *keptFile
	// started is the JSON of what the page's edit form starts from.
	started string
	// sent identifies the posted form by its token and content, and action is set while this request acts on it.
	sent   string
	action *forms.Action
	// inputs counts those drawn, to give each an id.
	inputs int
}

// path is a wildcard of the page's pattern.
func (v *visit) path(name string) string { return v.r.PathValue(name) }

// ref names the table or dataset in a wildcard.
func (v *visit) ref(name string) catalog.Ref { return catalog.Ref{Space: v.Space, Name: v.path(name)} }

// Query is a parameter of the address.
func (v *visit) Query(name string) string { return v.r.URL.Query().Get(name) }

// number reads a whole number, and anything else as zero.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Admin tells whether the viewer administers the space.
func (v *visit) Admin() bool { return v.Who.AdminOf(v.Space) }

var errOnlyReads = fault.Forbidden("you can only read in this space")

// CanWrite is false for a reader of the space, and for a token with a scope. A page shows them no form that
// saves something new. For a table or dataset, its Access says as much.
func (v *visit) CanWrite() bool { return v.Who.WritesIn(v.Space) }

// CanDraft tells whether the viewer can make drafts and plans, and so use the editor.
func (v *visit) CanDraft() bool {
	who := v.Who
	if who.Scope == access.ScopeDraft {
		who.Scope = ""
	}
	return who.WritesIn(v.Space)
}

// Link is the address of a page in the space. Each part is one segment, whatever it holds.
func (v *visit) Link(parts ...any) string { return link(append([]any{"spaces", v.Space}, parts...)...) }

// link is the address of a page.
func link(parts ...any) string {
	segments := make([]string, len(parts))
	for i, part := range parts {
		segments[i] = url.PathEscape(fmt.Sprint(part))
	}
	return Path + strings.Join(segments, "/")
}

// baseURL is where the viewer reaches this server.
func (v *visit) baseURL() string { return gate.BaseURL(v.c.BaseURL, v.r.Host, v.r.TLS != nil) }

// Here is this page's address with parameters changed, in pairs of name and value. An empty value
// removes one.
func (v *visit) Here(pairs ...string) string {
	query := v.r.URL.Query()
	query.Del("do")
	query.Del(replyParam)
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return strings.TrimSuffix(v.r.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// paging asks for the page of a list that the address names.
func (v *visit) paging() catalog.Paging {
	return catalog.Paging{Cursor: v.Query("cursor"), Limit: pageSize}
}

// pager is the links under a list.
type pager struct{ First, Next string }

// Pager is for the template "pager".
func (v *visit) Pager(nextCursor string) (p pager) {
	if v.Query("cursor") != "" {
		p.First = v.Here("cursor", "")
	}
	if nextCursor != "" {
		p.Next = v.Here("cursor", nextCursor)
	}
	return p
}

// all gathers every page of a list, for a picker.
func all[T any](list func(catalog.Paging) (catalog.Page[T], error)) (items []T, _ error) {
	for next := (catalog.Paging{Limit: 1000}); ; {
		page, err := list(next)
		items = append(items, page.Items...)
		next.Cursor = page.NextCursor
		if err != nil || next.Cursor == "" {
			return items, err
		}
	}
}

// goTo redirects.
func (v *visit) goTo(address string) error {
	v.endOnce(address, nil)
	v.answered = true
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}

// done ends an action whose outcome is err. On success it goes to a page, which shows the notice.
func (v *visit) done(err error, address, notice string) error {
	if err != nil {
		return err
	}
	v.discardFile()
	notice = inPageWords(notice)
	notice = strings.ToValidUTF8(notice[:min(len(notice), maxNotice)], "")
	v.setCookie(noticeCookie, base64.RawURLEncoding.EncodeToString([]byte(notice)), 60)
	return v.goTo(address)
}

// Notice returns the message of the last action. It is shown once.
func (v *visit) Notice() string {
	if len(v.r.CookiesNamed(noticeCookie)) == 0 {
		return ""
	}
	v.setCookie(noticeCookie, "", -1)
	notice, _ := base64.RawURLEncoding.DecodeString(v.cookie(noticeCookie))
	return string(notice)
}

// setCookie sets a cookie for some seconds. Zero keeps it until the browser closes, and less removes it.
func (v *visit) setCookie(name, value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: value, Path: Path, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || strings.HasPrefix(v.c.BaseURL, "https:"),
	})
}

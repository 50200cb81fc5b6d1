package console

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"

	"github.com/vintage-data/vintage/internal/store/forms"
)

// Every form takes effect once, and no page is the reply to a POST, so reload and Back send nothing.
// A page needs no code for either.
//
// Each form that is drawn gets a random token. When it comes back, the first request with that token and
// that content acts, and any other gets the same reply. If the reply is a page, such as a preview or a refusal,
// it is stored, and the browser is sent to an address that shows it. A post without a token is answered directly.
const (
	tokenInput = "form_token"
	replyParam = "reply"
)

// postingForm matches only a template's own markup, since users' text is escaped.
var postingForm = regexp.MustCompile(`<form\s[^>]*method="post"[^>]*>`)

func withFormTokens(page string) string {
	return postingForm.ReplaceAllString(page, `$0<input type="hidden" name="`+tokenInput+`" value="`+rand.Text()+`">`)
}

// formKey finds something that is stored for the viewer.
func (v *visit) formKey(secret string) forms.Key {
	if v.Who.ID == "" {
		return forms.Key{Secret: secret}
	}
	return forms.Key{User: v.Who.ID, Secret: secret, Session: v.cookie(sessionCookie)}
}

// beginOnce takes the right to act on the posted form, or else answers as that form was answered before.
func (v *visit) beginOnce() error {
	if !v.typed.Has(tokenInput) {
		return nil
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", v.r.URL.RequestURI(), v.typed.Encode())
	if v.file != nil && v.file.Fresh {
		fmt.Fprintf(hash, " %q %s", v.file.Name, v.file.SHA256)
	}
	v.sent = base64.RawURLEncoding.EncodeToString(hash.Sum(nil))
	action, reply, err := v.c.forms.Begin(v.ctx, v.formKey(v.sent))
	switch {
	case err != nil:
		return err
	case action != nil:
		v.action, v.ctx = action, action.Context
		return nil
	case v.file != nil && v.file.Fresh:
		v.discardFile() // The first request has a copy.
	}
	if reply.Late {
		return v.done(nil, v.Here(), "You have sent this form already, so nothing more was done.")
	}
	v.w.Header()["Set-Cookie"] = reply.Cookies
	return v.goTo(reply.Location)
}

// endOnce stores how the form is answered, and tells whether it did. It is harmless to repeat.
func (v *visit) endOnce(location string, page *forms.Page) bool {
	action := v.action
	if action == nil {
		return false
	}
	v.action, v.ctx = nil, v.r.Context()
	// A sign-in is never final, or its link would work for as long as the reply is kept.
	final := v.Who.ID != "" && (page == nil || page.Once || v.acted)
	err := action.End(forms.Reply{Location: location, Cookies: v.w.Header()["Set-Cookie"], Final: final}, page, asJSON(v.Who))
	if err != nil {
		v.request.Log().ErrorContext(v.ctx, "the reply to a form was not stored", "error", err)
	}
	return err == nil
}

// send answers with a page, or after a form with the address of that page.
func (v *visit) send(page forms.Page) error {
	if address := v.Here(replyParam, v.sent); v.endOnce(address, &page) {
		return v.goTo(address)
	}
	v.answered = true
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(page.Status)
	_, _ = v.w.Write([]byte(page.HTML)) // It fails only if the browser has gone.
	return nil
}

// readOnly marks an action that changes nothing. Its form is stored in place of its page, and it runs at each
// visit to that address. So a reload has today's rows, and checks access again.
func readOnly(do handler) handler {
	return func(v *visit) error {
		if v.action != nil {
			if address := v.Here(replyParam, v.sent); v.endOnce(address, &forms.Page{Action: v.did, Form: v.typed}) {
				return v.goTo(address)
			}
		}
		return do(v)
	}
}

// showReply shows the stored page that the address names, or goes to the plain one if that has gone.
func (v *visit) showReply(can actions) error {
	if v.r.Method != http.MethodGet || v.Query(replyParam) == "" {
		return nil
	}
	page, err := v.c.forms.Page(v.ctx, v.formKey(v.Query(replyParam)), asJSON(v.Who))
	switch {
	case err != nil:
		return err
	case page == nil:
		return v.goTo(v.Here())
	case can[page.Action] != nil:
		v.did, v.typed = page.Action, page.Form
		if err = can[v.did](v); v.answered {
			return err
		}
		return v.explain(err)
	}
	return v.send(*page)
}

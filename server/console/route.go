package console

import (
	"net/http"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
)

var errNoForm = fault.NotFound("this page has no such form")

// handler draws a page, or acts on a form.
type handler func(*visit) error

// actions are what a page's forms can do, by the name given to [visit.Form]. One that succeeds ends
// with [visit.done], or else draws something. If it does neither, or is refused, the page is drawn.
// Each runs once, however often its form is sent: see once.go.
type actions map[string]handler

// page adds a page for those who are signed in. The pattern follows [Path].
func (c *console) page(pattern string, show handler, can actions) {
	c.handle(pattern, show, can, c.requireSignIn)
}

// publicPage adds a page that anyone can see.
func (c *console) publicPage(pattern string, show handler, can actions) {
	c.handle(pattern, show, can, func(*visit) error { return nil })
}

func (c *console) handle(pattern string, show handler, can actions, authorize handler) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		v := &visit{c: c, w: w, r: r, ctx: r.Context(), request: gate.From(r.Context()), status: http.StatusOK}
		defer v.endOnce("", nil) // A download, or a panic, leaves no reply to repeat.
		err := authorize(v)
		if err == nil && !v.answered {
			err = v.showReply(can)
		}
		if err == nil && !v.answered && r.Method == http.MethodPost {
			err = v.act(can)
		}
		if err == nil && !v.answered {
			err = show(v)
		}
		if err != nil {
			v.fail(err)
		}
	}
	c.mux.HandleFunc("GET "+Path+pattern, serve)
	c.mux.HandleFunc("POST "+Path+pattern, serve)
}

// act runs the posted action, and keeps a refusal for the page to show.
func (v *visit) act(can actions) error {
	v.did = v.Query("do")
	do := can[v.did]
	if do == nil {
		return errNoForm
	}
	err := v.readForm()
	if err == nil {
		err = v.beginOnce()
	}
	if err == nil && !v.answered {
		err = do(v)
	}
	if v.answered {
		return err
	}
	if stalled := v.request.Stalled(); stalled != nil {
		return stalled
	}
	return v.explain(err)
}

// fail shows the page for an error, or cuts the connection if the reply has begun.
func (v *visit) fail(err error) {
	if v.answered {
		v.request.Abort(v.ctx, err)
	}
	failure := v.request.Fail(v.ctx, err)
	failure.SetRetryAfter(v.w.Header().Set)
	v.status, v.faults = failure.Status, nil
	page := struct {
		*visit
		Title, Message string
	}{v, gate.Title(v.status), failure.Message}
	if err := v.show("error", page); err != nil {
		http.Error(v.w, failure.Message, v.status)
	}
}

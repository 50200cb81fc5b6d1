package console

import (
	"errors"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
)

var errNoForm = fault.NotFound("this page has no such form")

// handler draws a page, or acts on a form.
type handler func(*visit) error

// actions are what a page's forms can do, by the name given to [visit.Form]. One that succeeds ends
// with [visit.done], or else draws something. If it does neither, or is refused, the page is drawn.
type actions map[string]handler

// page adds a page for those who are signed in. The pattern follows [Path].
func (c *console) page(pattern string, show handler, can actions) {
	c.handle(pattern, show, can, c.admit)
}

// publicPage adds a page that anyone can see.
func (c *console) publicPage(pattern string, show handler, can actions) {
	c.handle(pattern, show, can, func(*visit) error { return nil })
}

func (c *console) handle(pattern string, show handler, can actions, admit handler) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		v := &visit{c: c, w: w, r: r, ctx: r.Context(), status: http.StatusOK}
		err := admit(v)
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
		err = do(v)
	}
	if v.answered {
		return err
	}
	if stalled := gate.From(v.ctx).Stalled(); stalled != nil {
		return stalled
	}
	return v.explain(err)
}

// explain keeps a refusal for the page to show above what it still can, and returns any other error.
func (v *visit) explain(err error) error {
	if err == nil || statusOf(err) == http.StatusInternalServerError {
		return err
	}
	v.refuse(err)
	return nil
}

func statusOf(err error) int {
	if limited, ok := errors.AsType[*gate.Refusal](err); ok {
		return limited.Status
	}
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, catalog.ErrInvalid):
		return http.StatusUnprocessableEntity
	case errors.Is(err, catalog.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, catalog.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, catalog.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, catalog.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, catalog.ErrUnavailable):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// fail draws the page for an error. A reply that has begun is cut, so that it cannot look whole.
func (v *visit) fail(err error) {
	v.status, v.faults = statusOf(err), nil
	message := err.Error()
	if v.status == http.StatusInternalServerError {
		message = "something went wrong in the server, whose log says what"
		if v.ctx.Err() == nil {
			gate.From(v.ctx).Log().ErrorContext(v.ctx, "a page failed", "error", err)
		}
	}
	if v.answered {
		if v.status != http.StatusInternalServerError && v.ctx.Err() == nil {
			gate.From(v.ctx).Log().ErrorContext(v.ctx, "a reply failed midway", "error", gate.Loggable(err))
		}
		panic(http.ErrAbortHandler)
	}
	if v.show("error", struct {
		*visit
		Title, Message string
	}{v, http.StatusText(v.status), message}) != nil {
		http.Error(v.w, message, v.status)
	}
}

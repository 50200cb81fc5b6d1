package server

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/negotiation"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/warehouse"
)

// A browser is answered by middleware, before the operation that programs call. So nothing here changes what
// they get, and a link that has gained a parameter on its way still opens.

const pageType = "text/html"

//go:embed public
var publicFiles embed.FS

var publicTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() (template.CSS, error) {
			style, err := publicFiles.ReadFile("public/style.css")
			return template.CSS(style), err
		},
		"count": func(n any) string { return message.NewPrinter(language.English).Sprint(n) },
		"numeric": func(t warehouse.Type) bool {
			return t.Kind == warehouse.Integer || t.Kind == warehouse.Float || t.Kind == warehouse.Decimal
		},
	}).ParseFS(publicFiles, "public/*.html"))
})

// publicPage is a page that is ready to be drawn.
type publicPage struct {
	Title string
	// Home is the address of the catalog.
	Home string
	// Data is what the template takes.
	Data any

	template string
	status   int
}

// pageRequest is what a browser asks of a public address.
type pageRequest struct {
	home, id string
	query    url.Values
}

func preferredType(accept string) string {
	return negotiation.SelectQValue(accept, []string{"application/json", linkedDataType, pageType})
}

func (s *server) pageRequest(ctx huma.Context) pageRequest {
	address := ctx.URL()
	return pageRequest{gate.BaseURL(s.BaseURL, ctx.Host(), ctx.TLS() != nil) + publicPath, ctx.Param("id"), address.Query()}
}

// forBrowsers is middleware that answers a browser with a page, or with the page of an error.
func (s *server) forBrowsers(makePage func(context.Context, pageRequest) (publicPage, error)) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		if preferredType(ctx.Header("Accept")) != pageType {
			next(ctx)
			return
		}
		in := s.pageRequest(ctx)
		status, body, err := s.drawInSlot(ctx.Context(), in, makePage)
		if err != nil {
			sendErrorPage(ctx, in.home, err)
			return
		}
		sendPage(ctx.SetHeader, ctx.SetStatus, ctx.BodyWriter(), status, body)
	}
}

func (s *server) drawInSlot(
	ctx context.Context, in pageRequest, makePage func(context.Context, pageRequest) (publicPage, error),
) (status int, body []byte, _ error) {
	leave, err := s.enterPublic(ctx)
	if err != nil {
		return 0, nil, err
	}
	defer leave()
	page, err := makePage(ctx, in)
	if err != nil {
		return 0, nil, err
	}
	body, err = page.draw()
	return page.status, body, err
}

// downloadForBrowsers is middleware that gives a browser the file, or the page of an error.
func (s *server) downloadForBrowsers(ctx huma.Context, next func(huma.Context)) {
	if preferredType(ctx.Header("Accept")) != pageType {
		next(ctx)
		return
	}
	in := &downloadInput{ID: ctx.Param("id"), File: ctx.Param("file"), IfNoneMatch: ctx.Header("If-None-Match")}
	file, err := s.download(ctx.Context(), gate.From(ctx.Context()), in)
	if err != nil {
		sendErrorPage(ctx, s.pageRequest(ctx).home, err)
		return
	}
	file.Body(ctx)
}

// serveMissingPublicPage answers a browser at an address under the catalog that no route has. It tells whether it did.
func (s *server) serveMissingPublicPage(w http.ResponseWriter, r *http.Request, mux *http.ServeMux) bool {
	under := s.Releases != nil && r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, publicPath+"/")
	if !under || preferredType(r.Header.Get("Accept")) != pageType {
		return false
	}
	if _, pattern := mux.Handler(r); pattern != "" {
		return false
	}
	home := gate.BaseURL(s.BaseURL, r.Host, r.TLS != nil) + publicPath
	if rest, ok := strings.CutSuffix(strings.TrimPrefix(r.URL.EscapedPath(), publicPath), "/"); ok {
		http.Redirect(w, r, home+rest, http.StatusSeeOther)
		return true
	}
	missing := &gate.Failure{Status: http.StatusNotFound, Message: "nothing is published at this address"}
	sendPage(w.Header().Set, w.WriteHeader, w, missing.Status, errorPage(home, missing))
	return true
}

func (p publicPage) draw() ([]byte, error) {
	var body bytes.Buffer
	err := publicTemplates().ExecuteTemplate(&body, p.template, p)
	return body.Bytes(), err
}

func errorPage(home string, failure *gate.Failure) []byte {
	text := strings.TrimSuffix(gate.Sentence(failure.Message), ".") + "."
	body, err := publicPage{Title: gate.Title(failure.Status), Home: home, Data: text, template: "error.html"}.draw()
	if err != nil {
		return fmt.Append(nil, http.StatusText(failure.Status))
	}
	return body
}

func sendErrorPage(ctx huma.Context, home string, err error) {
	failure := gate.From(ctx.Context()).Fail(ctx.Context(), err)
	failure.SetRetryAfter(ctx.SetHeader)
	sendPage(ctx.SetHeader, ctx.SetStatus, ctx.BodyWriter(), failure.Status, errorPage(home, failure))
}

// sendPage has the headers of a [publicDocument].
func sendPage(setHeader func(name, value string), setStatus func(int), w io.Writer, status int, body []byte) {
	setHeader("Content-Type", pageType+"; charset=utf-8")
	setHeader("Cache-Control", "no-cache")
	setHeader("Vary", "Accept")
	setHeader("Content-Security-Policy", publicPolicy)
	setStatus(status)
	_, _ = w.Write(body) // It fails only if the browser has gone.
}

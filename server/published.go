package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
)

const (
	linkedDataType = "application/ld+json"
	publicPolicy   = "default-src 'none'; style-src 'unsafe-inline'"
	// Anyone can ask for a page or a description. So only a few are put together at once, in slots of their own.
	maxPublicReads  = 4
	publicQueueTime = 30 * time.Second
)

// publicDocument is a reply that is already encoded. It must be fetched again each time, so that a
// withdrawal takes effect at once.
type publicDocument struct {
	Status       int
	ContentType  string `header:"Content-Type"`
	CacheControl string `header:"Cache-Control"`
	Vary         string `header:"Vary"`
	Policy       string `header:"Content-Security-Policy"`
	Body         []byte
}

func newPublicDocument(status int, contentType string, body []byte) *publicDocument {
	return &publicDocument{status, contentType, "no-cache", "Accept", publicPolicy, body}
}

type landingInput struct {
	param.Public
	ID     string `path:"id"`
	Accept string `header:"Accept"`
}

type downloadInput struct {
	ID          string `path:"id"`
	File        string `path:"file" doc:"TABLE.csv, TABLE.parquet, package.csv.zip or package.parquet.zip."`
	IfNoneMatch string `header:"If-None-Match"`
}

func (s *server) publicRoutes() {
	content := func(t reflect.Type) *huma.MediaType {
		return &huma.MediaType{Schema: s.api.OpenAPI().Components.Schemas.Schema(t, true, "")}
	}
	feed := get(publicPath, "get-public-catalog", "List the published releases, as a DCAT catalog")
	feed.Responses = map[string]*huma.Response{"200": {Description: "One page of the catalog.", Content: map[string]*huma.MediaType{
		linkedDataType: content(reflect.TypeFor[dcatCatalog]()),
	}}}
	s.document(&feed, 422, 429, 503)
	feed.Description = "A browser gets a page that it can search."
	feed.Middlewares = huma.Middlewares{s.forBrowsers(s.catalogPage)}
	public(s, feed, s.feed)

	landing := get(publicPath+"/{id}", "get-publication", "Get a published release, at its permanent address")
	forms := map[string]*huma.MediaType{
		"application/json": content(reflect.TypeFor[publication]()), linkedDataType: content(reflect.TypeFor[schemaDataset]()),
		"text/html": content(reflect.TypeFor[string]()),
	}
	landing.Responses = map[string]*huma.Response{
		"200": {Description: "The release.", Content: forms}, "410": {Description: "A notice: it is withdrawn.", Content: forms},
		"403": {Description: "A notice: a member is restricted.", Content: forms},
	}
	s.document(&landing, 404, 429, 503)
	landing.Middlewares = huma.Middlewares{s.forBrowsers(s.releasePage)}
	public(s, landing, s.landing)

	file := fileOperation(get(publicPath+"/{id}/{file}", "download-publication", "Download a file of a published release"),
		zipType, datapackage.MediaType(datapackage.CSV), datapackage.MediaType(datapackage.Parquet))
	file.Responses["304"] = &huma.Response{Description: "The ETag still matches."}
	s.document(&file, 403, 404, 429, 503)
	file.Middlewares = huma.Middlewares{s.downloadForBrowsers}
	public(s, file, s.download)
}

func (s *server) feed(ctx context.Context, _ *gate.Request, in *struct {
	param.Public
	catalog.Paging
}) (*publicDocument, error) {
	leave, err := s.enterPublic(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	page, err := s.Releases.Publications(ctx, in.Paging)
	if err != nil {
		return nil, err
	}
	feed := newDCATCatalog(s.feedURL(&in.Public), page.NextCursor)
	for _, p := range page.Items {
		feed.Datasets = append(feed.Datasets, s.locate(&in.Public, p).dcat())
	}
	body, err := json.Marshal(feed)
	return newPublicDocument(http.StatusOK, linkedDataType, body), err
}

func (s *server) landing(ctx context.Context, _ *gate.Request, in *landingInput) (*publicDocument, error) {
	leave, err := s.enterPublic(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	found, err := s.Releases.Publication(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	p := s.locate(&in.Public, found)
	if preferredType(in.Accept) == linkedDataType {
		body, err := json.Marshal(p.schemaOrg())
		return newPublicDocument(p.status(), linkedDataType, body), err
	}
	body, err := json.Marshal(p)
	return newPublicDocument(p.status(), "application/json", body), err
}

func (p publication) status() int {
	return map[release.PublicationState]int{
		release.Published: http.StatusOK, release.Suspended: http.StatusForbidden, release.Withdrawn: http.StatusGone,
	}[p.State]
}

// enterPublic waits for a slot in which to describe what is published. The caller leaves it before it writes a reply,
// so that a slow reader holds none.
func (s *server) enterPublic(ctx context.Context) (leave func(), _ error) {
	select {
	case s.publicSlots <- struct{}{}:
		return func() { <-s.publicSlots }, nil
	case <-time.After(publicQueueTime):
		return nil, &gate.Failure{Status: http.StatusTooManyRequests, Message: "too many people are reading the catalog: try again in a minute"}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// FilesOf returns one table's downloads, or the whole release's if the name is empty.
func (p publication) FilesOf(table string) []publicFile {
	return slices.DeleteFunc(slices.Clone(p.Files), func(f publicFile) bool { return f.Table != table })
}

func (s *server) download(ctx context.Context, r *gate.Request, in *downloadInput) (*huma.StreamResponse, error) {
	file, err := s.Releases.Download(ctx, in.ID, in.File)
	if err != nil {
		return nil, err
	}
	if err := s.checkDownload(ctx, r, in.ID, file.Table); err != nil {
		return nil, err
	}
	unchanged := in.IfNoneMatch == "*" || strings.Contains(in.IfNoneMatch, file.ETag)
	if !unchanged {
		if err := r.AcquirePublicSlot(ctx); err != nil {
			return nil, err
		}
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("ETag", file.ETag)
		out.SetHeader("Cache-Control", "no-cache")
		if unchanged {
			out.SetStatus(http.StatusNotModified)
			return
		}
		saveAs(out, file.Name)
		stream(r, file.MediaType, func(body io.Writer) error {
			if out.Method() == http.MethodHead {
				return nil
			}
			return file.Stream(ctx, body)
		}).Body(out)
	}}, nil
}

// checkDownload applies the limit on rows to one published table, or to each if none is named.
func (s *server) checkDownload(ctx context.Context, r *gate.Request, id, table string) error {
	found, err := s.Releases.Publication(ctx, id)
	if err != nil {
		return err
	}
	var most int64
	for _, t := range found.Tables {
		if !t.Erased && (table == "" || table == t.Name) {
			most = max(most, t.Rows)
		}
	}
	return r.CheckRows(most)
}

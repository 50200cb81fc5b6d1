package server

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/negotiation"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
)

const (
	linkedDataType = "application/ld+json"
	// Anyone can start a download, and each sorts a table. So only a few run at once, in slots of
	// their own, which leaves the other slots to those who are signed in.
	maxDownloads      = 4
	downloadQueueTime = 30 * time.Second
)

//go:embed published.html
var landingPage string

//go:embed published.css
var landingStyle string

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
	return &publicDocument{status, contentType, "no-cache", "Accept", "default-src 'none'; style-src 'unsafe-inline'", body}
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
	s.document(&feed, 422, 503)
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
	s.document(&landing, 404, 503)
	page := template.Must(template.New("").Parse(landingPage))
	public(s, landing, func(ctx context.Context, _ *gate.Request, in *landingInput) (*publicDocument, error) {
		return s.landing(ctx, page, in)
	})

	file := fileOperation(get(publicPath+"/{id}/{file}", "download-publication", "Download a file of a published release"),
		zipType, datapackage.MediaType(datapackage.CSV), datapackage.MediaType(datapackage.Parquet))
	file.Responses["304"] = &huma.Response{Description: "The ETag still matches."}
	s.document(&file, 403, 404, 429, 503)
	slots := make(chan struct{}, maxDownloads)
	public(s, file, func(ctx context.Context, r *gate.Request, in *downloadInput) (*huma.StreamResponse, error) {
		return s.download(ctx, r, slots, in)
	})
}

func (s *server) feed(ctx context.Context, _ *gate.Request, in *struct {
	param.Public
	catalog.Paging
}) (*publicDocument, error) {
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

func (s *server) landing(ctx context.Context, page *template.Template, in *landingInput) (*publicDocument, error) {
	found, err := s.Releases.Publication(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	p := s.locate(&in.Public, found)
	status := map[release.PublicationState]int{
		release.Published: http.StatusOK, release.Suspended: http.StatusForbidden, release.Withdrawn: http.StatusGone,
	}[p.State]
	switch negotiation.SelectQValue(in.Accept, []string{"application/json", linkedDataType, "text/html"}) {
	case "text/html":
		var body bytes.Buffer
		err := page.Execute(&body, struct {
			P          publication
			LinkedData schemaDataset
			Style      template.CSS
		}{p, p.schemaOrg(), template.CSS(landingStyle)})
		return newPublicDocument(status, "text/html; charset=utf-8", body.Bytes()), err
	case linkedDataType:
		body, err := json.Marshal(p.schemaOrg())
		return newPublicDocument(status, linkedDataType, body), err
	}
	body, err := json.Marshal(p)
	return newPublicDocument(status, "application/json", body), err
}

// FilesOf returns one table's downloads, or the whole release's if the name is empty.
func (p publication) FilesOf(table string) []publicFile {
	return slices.DeleteFunc(slices.Clone(p.Files), func(f publicFile) bool { return f.Table != table })
}

func (s *server) download(ctx context.Context, r *gate.Request, slots chan struct{}, in *downloadInput) (*huma.StreamResponse, error) {
	file, err := s.Releases.Download(ctx, in.ID, in.File)
	if err != nil {
		return nil, err
	}
	if err := s.checkDownload(ctx, r, in.ID, file.Table); err != nil {
		return nil, err
	}
	unchanged := in.IfNoneMatch == "*" || strings.Contains(in.IfNoneMatch, file.ETag)
	if !unchanged {
		select {
		case slots <- struct{}{}:
		case <-time.After(downloadQueueTime):
			return nil, &gate.Failure{Status: http.StatusTooManyRequests, Message: "too many downloads are running: try again in a minute"}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("ETag", file.ETag)
		out.SetHeader("Cache-Control", "no-cache")
		if unchanged {
			out.SetStatus(http.StatusNotModified)
			return
		}
		defer func() { <-slots }()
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

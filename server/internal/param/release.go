package param

import (
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// InRelease is the input of a route under /datasets/{dataset}/releases/{release}.
type InRelease struct {
	InDataset
	Release string `path:"release" doc:"A label, a number or latest."`
}

// Ref names the release.
func (in InRelease) Ref() catalog.Ref {
	return catalog.Ref{Space: in.Space, Name: in.Dataset + "@" + in.Release}
}

// InDiff is the input of a route under /datasets/{dataset}/diff.
type InDiff struct {
	InDataset
	From string `query:"from" required:"true" doc:"A label, a number, latest or now."`
	To   string `query:"to" doc:"Likewise, and now by default."`
}

// Span is what to compare.
func (in InDiff) Span() release.Span { return release.Span{From: in.From, To: in.To} }

// Package is the input of a route whose body is a zipped Data Package.
type Package struct {
	InSpace
	Prefix  string `query:"prefix" doc:"Goes before each table's name."`
	Private bool   `query:"private" doc:"Keep new tables from the rest of their space."`
	Force   bool   `query:"force" doc:"Allow a column in use to be removed or retyped."`

	content io.Reader
}

// Resolve takes the body as a stream, which huma would otherwise read into memory.
func (in *Package) Resolve(ctx huma.Context) []error {
	in.content = gate.From(ctx.Context()).Body(ctx.BodyReader(), ctx.SetReadDeadline)
	return nil
}

// Content is the zip.
func (in *Package) Content() io.Reader { return in.content }

// Public is the input of a route whose reply holds addresses on this server.
type Public struct {
	origin string
}

// Resolve implements [huma.Resolver].
func (in *Public) Resolve(ctx huma.Context) []error {
	if in.origin = "http://" + ctx.Host(); ctx.TLS() != nil {
		in.origin = "https://" + ctx.Host()
	}
	return nil
}

// Origin is the scheme and host that the caller says it called.
func (in *Public) Origin() string { return in.origin }

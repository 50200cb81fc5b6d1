package param

import (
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
	To   string `query:"to" doc:"The same choices as from. The default is now."`
}

// Span is what to compare.
func (in InDiff) Span() release.Span { return release.Span{From: in.From, To: in.To} }

// Package is the input of a route whose body is a zipped Data Package.
type Package struct {
	InSpace
	File
	Prefix  string `query:"prefix" doc:"Goes before each table's name."`
	Private bool   `query:"private" doc:"Keep new tables from the rest of their space."`
	Force   bool   `query:"force" doc:"Allow a column in use to be removed or retyped."`
}

// Public is the input of a route whose reply holds addresses on this server.
type Public struct {
	host   string
	secure bool
}

// Resolve implements [huma.Resolver].
func (in *Public) Resolve(ctx huma.Context) []error {
	in.host, in.secure = ctx.Host(), ctx.TLS() != nil
	return nil
}

// BaseURL returns the configured address of the server, or else the one that the client called.
func (in *Public) BaseURL(configured string) string {
	return gate.BaseURL(configured, in.host, in.secure)
}

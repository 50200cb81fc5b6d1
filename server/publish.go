package server

import (
	"cmp"
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/server/internal/param"
)

const publicPath = "/published"

// publication is a published release, with the addresses that this server gives it.
type publication struct {
	release.Publication
	URL      string       `json:"url" doc:"The permanent address."`
	Citation string       `json:"citation"`
	Files    []publicFile `json:"files,omitempty"`
}

type publicFile struct {
	release.PublicFile
	URL string `json:"url"`
}

// feedURL is the address of the feed, and the prefix of each permanent address. It comes from the
// request only if no base URL is configured.
func (s *server) feedURL(in *param.Public) string {
	return in.BaseURL(s.BaseURL) + publicPath
}

func (s *server) locate(in *param.Public, p release.Publication) publication {
	return locateAt(s.feedURL(in), p)
}

func locateAt(feedURL string, p release.Publication) publication {
	located := publication{Publication: p, URL: feedURL + "/" + p.ID}
	located.Citation = p.Citation(located.URL)
	for _, file := range p.Files() {
		located.Files = append(located.Files, publicFile{file, located.URL + "/" + file.Name})
	}
	return located
}

type withdrawalBody struct {
	Notice string `json:"notice,omitempty" doc:"The reason, which anyone can read."`
}

func (s *server) publishRoutes() {
	route(s, get(releasePath+"/outgoing", "get-outgoing-metadata", "Show the metadata that publishing a release makes public"),
		func(ctx context.Context, who access.Principal, in *param.InRelease) (*reply[release.Outgoing], error) {
			return respond(s.Releases.Outgoing(ctx, who, in.Ref()))
		})
	route(s, post(releasePath+"/publish", "publish-release", "Make a release readable without signing in"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InRelease
			param.Public
		}) (*reply[publication], error) {
			p, err := s.Releases.Publish(ctx, who, in.Ref())
			return respond(s.locate(&in.Public, p), err)
		})
	route(s, post(releasePath+"/withdraw", "withdraw-release", "End public reading of a release, and leave a notice"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InRelease
			param.Public
			Body *withdrawalBody
		}) (*reply[publication], error) {
			p, err := s.Releases.Withdraw(ctx, who, in.Ref(), cmp.Or(in.Body, &withdrawalBody{}).Notice)
			return respond(s.locate(&in.Public, p), err)
		})
}

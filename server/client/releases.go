package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
)

// CreateRelease makes the next release of a dataset.
func (c *Client) CreateRelease(ctx context.Context, dataset string, opts release.CreateOptions) (release.Release, error) {
	type body struct {
		Label string `json:"label,omitempty"`
		Build bool   `json:"build,omitempty"`
		Force bool   `json:"force,omitempty"`
	}
	return Call[release.Release](ctx, c, http.MethodPost, c.SpacePath("datasets", dataset, "releases"), body(opts))
}

// Releases lists a dataset's releases, newest first.
func (c *Client) Releases(ctx context.Context, dataset string) iter.Seq2[release.Release, error] {
	return List[release.Release](ctx, c, c.SpacePath("datasets", dataset, "releases"), nil)
}

// Release returns a release by a name such as "sales@2026-q1", "sales@3" or "sales@latest".
func (c *Client) Release(ctx context.Context, name string) (release.Release, error) {
	dataset, which := naming.SplitRelease(name)
	if dataset == "" || which == "" {
		const message = "%s does not name a release: write DATASET@LABEL, DATASET@NUMBER or DATASET@latest"
		return release.Release{}, fault.Invalid("", message, fault.Quote(name))
	}
	return Call[release.Release](ctx, c, http.MethodGet, c.SpacePath("datasets", dataset, "releases", which), nil)
}

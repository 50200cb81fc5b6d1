package release

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
)

// Outgoing is the metadata that the public gets with a release.
type Outgoing struct {
	Metadata Metadata `json:"metadata"`
	// Outdated is set if the dataset's metadata has changed since the release. Only a new release carries that change.
	Outdated bool `json:"outdated,omitempty"`
}

// Outgoing says what [Releases.Publish] would make public besides the rows, or has done. What publishing
// needs and lacks is left empty. It takes read access.
func (r *Releases) Outgoing(ctx context.Context, who access.Principal, release catalog.Ref) (Outgoing, error) {
	row, err := r.open(ctx, authz.Reading(who), release, access.Read)
	if err != nil {
		return Outgoing{}, err
	}
	published, err := r.publication(ctx, row.ID)
	if err != nil {
		return Outgoing{}, err
	}
	// The errors only list what is lacking.
	then, _ := publicMetadata(row.Metadata, row.parent.Metadata)
	now, _ := publicMetadata(row.parent.Metadata, row.parent.Metadata)
	if published != nil {
		then = published.Metadata
	}
	return Outgoing{Metadata: then, Outdated: !then.equal(now)}, nil
}

package release

import (
	"context"

	"github.com/vintage-data/vintage/internal/store"
)

// holderName gives a release as DATASET@LABEL, by the id under which it holds its pins.
func (r *Releases) holderName(ctx context.Context, holder string) (string, error) {
	row, err := store.Find[releaseRow](ctx, r.db, "id = ?", holder)
	if err != nil || row == nil {
		return "", err
	}
	return row.Dataset + "@" + row.Label, nil
}

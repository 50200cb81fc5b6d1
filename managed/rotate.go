package managed

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/store"
)

// Each of these, with a table's id, is the place of a keyed digest.
const (
	recordKeyPlace  = "record key "
	requestKeyPlace = "request key "
	requestPlace    = "request "
)

// rotateKey converts every revision of every record, and the digests by which records and requests are found.
func (m *Tables) rotateKey(ctx context.Context, keys crypt.KeyChange) error {
	if err := store.Reseal[tableRow](ctx, m.db, keys); err != nil {
		return err
	}
	err := store.Rewrite(ctx, m.db, "true", func(e *entry) (err error) {
		e.RequestKey = keys.Redigest(e.RequestKey, requestKeyPlace+e.TableID)
		e.RequestDigest = keys.Redigest(e.RequestDigest, requestPlace+e.TableID)
		e.Content, err = keys.Reseal(e.Content, e.place())
		return err
	})
	if err != nil {
		return err
	}
	return store.Rewrite(ctx, m.db, "record_key <> ''", func(head *headRow) error {
		head.RecordKey = head.TableID + keys.Redigest(strings.TrimPrefix(head.RecordKey, head.TableID), recordKeyPlace+head.TableID)
		return nil
	})
}

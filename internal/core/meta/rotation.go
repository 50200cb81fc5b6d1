package meta

import (
	"context"
	"strconv"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Rotation is one change of the key or of the secrets key.
type Rotation struct {
	bun.BaseModel `bun:"vintage_rotations"`
	Number        int `bun:",pk"`
	// FormerDigests is the digest secret of the key that was replaced, if one was.
	FormerDigests string
	// RetiredSecrets is the fingerprint of the secrets key that was replaced, if one was.
	RetiredSecrets string
	// Finished is set once nothing is left on disk that the former key protected.
	Finished bool
}

// Requote marks the former key's secret for the store to encrypt.
func (r *Rotation) Requote(change func(text, place string) string) {
	r.FormerDigests = change(r.FormerDigests, "rotation "+strconv.Itoa(r.Number))
}

func (m *Store) countRotations(ctx context.Context) (int, error) {
	count, err := store.Query[int](ctx, m.DB, "SELECT count(*) FROM vintage_rotations")
	if err != nil {
		return 0, err
	}
	return count[0], nil
}

// checkNotRotated guards every write. In PostgreSQL its read also makes a rotation wait for the transaction.
func (m *Store) checkNotRotated(ctx context.Context) error {
	count, err := m.countRotations(ctx)
	if err == nil && count != m.rotations {
		return fault.Unavailable("a key of this store has been rotated since it was opened: start again, with the new key")
	}
	return err
}

// readKeys checks the key, and from then on refuses writes once either key has been rotated.
func (m *Store) readKeys(ctx context.Context) (err error) {
	// The count comes first, so that no rotation can fall between the check and the count.
	if m.rotations, err = m.countRotations(ctx); err != nil {
		return err
	}
	if err := m.identify(ctx); err != nil {
		return err
	}
	rows, err := store.Select[Rotation](ctx, m.DB, "true ORDER BY number")
	if err != nil {
		return err
	}
	var digests, retired []string
	for _, row := range rows {
		digests, retired = append(digests, row.FormerDigests), append(retired, row.RetiredSecrets)
	}
	m.Secrets.Refuse(retired)
	m.DB.Guard(m.checkNotRotated)
	m.key, err = (*crypt.Key)(m.Config.Key).After(digests...)
	return err
}

// Rotate records a rotation, and runs convert in its transaction, which no other write overlaps. After that
// neither this Store nor any other that is open can write.
func (m *Store) Rotate(ctx context.Context, row Rotation, convert func(context.Context) error) error {
	return m.DB.Update(ctx, "rotation", func(ctx context.Context) error {
		if err := m.DB.Exclude(ctx, "vintage_rotations"); err != nil {
			return err
		}
		row.Number = m.rotations + 1
		if err := m.DB.Insert(ctx, &row); err != nil {
			return err
		}
		return convert(ctx)
	})
}

// SaveKeyCheck makes key the one that opens the catalog.
func (m *Store) SaveKeyCheck(ctx context.Context, key *warehouse.Key) error {
	_, err := m.DB.Exec(ctx, "UPDATE vintage_catalog SET key_check = ?", m.keyCheck(key))
	return err
}

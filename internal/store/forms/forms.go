// Package forms stores what the console needs between requests: the reply to each form that was sent, so
// that a form takes effect once, and uploaded files, so that they outlast a preview. It is all in the catalog
// database, so several servers agree.
//
// Everything is found and encrypted by a [Key] that the server does not store, and none of it lasts over a day.
package forms

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/vintage-data/vintage/internal/store"
)

// These bound what is stored. The counts are for each user, and the oldest go first.
const (
	replyLife, maxReplies = 24 * time.Hour, 1000
	pageLife, maxPages    = time.Hour, 30
	fileLife, maxFiles    = 24 * time.Hour, 5
)

// Key finds one form or file of one user.
type Key struct {
	// User is empty for someone who has not signed in.
	User string
	// Secret is known only to the browser.
	Secret string
	// Session also goes into the encryption, so that an address in a proxy's log opens nothing.
	Session string
}

func (k Key) id() string {
	id := digest("id", k.User, k.Secret)
	return hex.EncodeToString(id[:])
}

func (k Key) cipher() cipher.AEAD {
	key := digest("key", k.User, k.Secret, k.Session)
	// Neither fails for a key of this size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func (k Key) seal(data []byte, place string) []byte {
	return k.cipher().Seal(nil, nil, data, []byte(place))
}

// open returns nil for what another session sealed.
func (k Key) open(sealed []byte, place string) []byte {
	data, _ := k.cipher().Open(nil, nil, sealed, []byte(place))
	return data
}

func digest(parts ...string) [sha256.Size]byte {
	encoded, _ := json.Marshal(parts) // Text always encodes.
	return sha256.Sum256(encoded)
}

// Store is safe for concurrent use, and for several processes.
type Store struct{ db *store.DB }

// New returns the store in a catalog's database, whose migrations have made its tables.
func New(db *store.DB) Store { return Store{db} }

// exec runs one statement under a user's lock.
func (s Store) exec(ctx context.Context, user, query string, args ...any) (changed int64, err error) {
	err = s.db.Update(ctx, "forms "+user, func(ctx context.Context) error {
		changed, err = s.db.Exec(ctx, query, args...)
		return err
	})
	return changed, err
}

// RemoveExpired frees the room of what can no longer be read.
func (s Store) RemoveExpired(ctx context.Context) error {
	return s.db.Update(ctx, "forms", func(ctx context.Context) error {
		for statement, life := range map[string]time.Duration{
			"DELETE FROM vintage_forms WHERE wanted_at < ? - ?":                                replyLife,
			"UPDATE vintage_forms SET page = NULL WHERE page IS NOT NULL AND ended_at < ? - ?": pageLife,
			"DELETE FROM vintage_form_files WHERE created_at < ? - ?":                          fileLife,
		} {
			if _, err := s.db.Exec(ctx, statement, s.db.Now(), life.Microseconds()); err != nil {
				return err
			}
		}
		return nil
	})
}

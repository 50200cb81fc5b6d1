package connector

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
)

// sealedFormat starts stored credentials: AES-256-GCM, bound to the connection's id, in base64.
const sealedFormat = "v1:"

// KeyFile is a [Config.SecretsKey] that is kept in a file. If there is none, it makes a random key
// that only this user can read.
func KeyFile(path string) func() ([]byte, error) {
	return func() ([]byte, error) {
		key, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			if err = writeKey(path); err == nil {
				key, err = os.ReadFile(path)
			}
		}
		return bytes.TrimSpace(key), err
	}
}

// writeKey links a finished file into place, so that of two processes the first wins, and neither
// reads half a key.
func writeKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

type credentials struct {
	URL    string `json:"url,omitempty"`
	Secret string `json:"secret,omitempty"`
}

// vault encrypts credentials, and the secrets that apply remembers.
type vault struct{ *crypt.Vault }

// setCredentials encrypts them into the row.
func (v *vault) setCredentials(row *connectionRow, secret credentials) error {
	if secret == (credentials{}) {
		row.Sealed = ""
		return nil
	}
	plain, _ := json.Marshal(secret) // Strings always encode.
	sealed, err := v.Seal(string(plain), row.ID)
	row.Sealed = sealedFormat + sealed
	return err
}

func (v *vault) credentials(row *connectionRow) (secret credentials, err error) {
	if row.Sealed == "" {
		return secret, nil
	}
	if err := v.Check(); err != nil {
		return secret, err // There is no key, rather than a wrong one.
	}
	plain, err := v.Open(strings.TrimPrefix(row.Sealed, sealedFormat), row.ID)
	if err == nil {
		err = json.Unmarshal([]byte(plain), &secret)
	}
	if err != nil {
		return secret, fault.Unavailable("the credentials of %s were encrypted with another secrets key: "+
			"put that key back, or save the connection again with its URL and secret", row.Name)
	}
	return secret, nil
}

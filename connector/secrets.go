package connector

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/vintage-data/vintage/internal/fault"
)

const (
	minKeyBytes = 32
	// sealedFormat starts stored credentials: AES-256-GCM, bound to the connection's id, in base64.
	sealedFormat = "v1:"
)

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

// vault encrypts credentials, and the secrets that apply remembers. It reads its key when first needed.
type vault struct {
	key  func() ([]byte, error)
	mu   sync.Mutex
	aead cipher.AEAD
}

func (v *vault) cipher() (cipher.AEAD, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.aead != nil {
		return v.aead, nil
	}
	if v.key == nil {
		return nil, fault.Conflict("this program has no key to encrypt credentials with: set SecretsKey in the connector's Config")
	}
	key, err := v.key()
	if err != nil {
		return nil, fault.Unavailable("the secrets key cannot be read: %v", err)
	}
	if len(key) < minKeyBytes {
		return nil, fault.Conflict("the secrets key has %d bytes, and needs at least %d", len(key), minKeyBytes)
	}
	if key, err = hkdf.Key(sha256.New, key, nil, "vintage connection credentials", 32); err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	v.aead, err = cipher.NewGCMWithRandomNonce(block)
	return v.aead, err
}

// Seal encrypts text so that it can be opened only with the same place.
func (v *vault) Seal(text, place string) (string, error) {
	aead, err := v.cipher()
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(aead.Seal(nil, nil, []byte(text), []byte(place))), nil
}

// Open decrypts what Seal returned.
func (v *vault) Open(sealed, place string) (string, error) {
	aead, err := v.cipher()
	if err != nil {
		return "", err
	}
	data, err := base64.StdEncoding.DecodeString(sealed)
	if err == nil {
		data, err = aead.Open(nil, nil, data, []byte(place))
	}
	return string(data), err
}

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
	if _, err := v.cipher(); err != nil {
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

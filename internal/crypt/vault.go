package crypt

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"sync"

	"github.com/vintage-data/vintage/internal/fault"
)

const minSecretsKeyBytes = 32

// Vault encrypts credentials with AES-256-GCM, under the secrets key. It reads that key when first needed.
type Vault struct {
	key func() ([]byte, error)
	// retired has the fingerprints of keys that were replaced.
	retired []string

	mu          sync.Mutex
	aead        cipher.AEAD
	fingerprint string
}

// NewVault returns a vault, which refuses all work if key is nil.
func NewVault(key func() ([]byte, error)) *Vault { return &Vault{key: key} }

// HasKey tells whether the vault was given a way to read its key.
func (v *Vault) HasKey() bool { return v.key != nil }

// Check says why there is no key to work with, if there is none.
func (v *Vault) Check() error {
	_, err := v.cipher()
	return err
}

func (v *Vault) cipher() (cipher.AEAD, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.aead != nil {
		return v.aead, nil
	}
	if v.key == nil {
		return nil, fault.Conflict("this program has no key to encrypt credentials with: set SecretsKey in the catalog's Config")
	}
	key, err := v.key()
	if err != nil {
		return nil, fault.Unavailable("the secrets key cannot be read: %v", err)
	}
	if len(key) < minSecretsKeyBytes {
		return nil, fault.Conflict("the secrets key has %d bytes, and needs at least %d", len(key), minSecretsKeyBytes)
	}
	if key, err = hkdf.Key(sha256.New, key, nil, "vintage connection credentials", 32); err != nil {
		return nil, err
	}
	v.fingerprint = keyedDigest(key, "", "fingerprint")
	if err := v.checkNotRetired(); err != nil {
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
func (v *Vault) Seal(text, place string) (string, error) {
	aead, err := v.cipher()
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(aead.Seal(nil, nil, []byte(text), []byte(place))), nil
}

// Open decrypts what Seal returned.
func (v *Vault) Open(sealed, place string) (string, error) {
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

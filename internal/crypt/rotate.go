package crypt

import (
	"encoding/base64"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
)

// A digest cannot be undone, and some are of values that were never stored, such as idempotency keys. So a
// rotation digests each stored digest again, with the new key. From then on a value passes through the digests of all
// earlier keys in turn, and then the present one's. Earlier keys alone can no longer check a guess.

// DigestSecret returns the part of the key that makes digests, for [Key.After]. It opens no sealed value or file.
func (k *Key) DigestSecret() string {
	if k == nil {
		return ""
	}
	return base64.RawStdEncoding.EncodeToString(k.secret.digests)
}

// After returns the key as the successor of those that had these digest secrets, oldest first. Empty ones are skipped.
func (k *Key) After(digestSecrets ...string) (*Key, error) {
	if k == nil {
		return k, nil
	}
	successor := *k.secret
	successor.formerDigests = nil
	for _, text := range digestSecrets {
		former, err := base64.RawStdEncoding.DecodeString(text)
		if err != nil {
			return nil, errSealed
		}
		if len(former) > 0 {
			successor.formerDigests = append(successor.formerDigests, former)
		}
	}
	return &Key{&successor}, nil
}

// Same tells whether two keys, either of which may be nil, are one.
func (k *Key) Same(other *Key) bool { return k.DigestSecret() == other.DigestSecret() }

// KeyChange converts stored values from one key to the next. From is nil for a store in the clear.
type KeyChange struct{ From, To *Key }

// Reseal converts what [Key.Seal] returned.
func (c KeyChange) Reseal(sealed []byte, place string) ([]byte, error) {
	value, err := c.From.Open(sealed, place)
	return c.To.Seal(value, place), err
}

// ResealText converts what [Key.SealText] returned.
func (c KeyChange) ResealText(sealed, place string) (string, error) {
	value, err := c.From.OpenText(sealed, place)
	return c.To.SealText(value, place), err
}

// Redigest converts what [Key.Digest] returned. The empty string, which stands for no digest, stays empty.
func (c KeyChange) Redigest(digest, place string) string {
	if digest == "" {
		return ""
	}
	return keyedDigest(c.To.secret.digests, digest, place)
}

// Fingerprint tells the vault's key from any other, and does not reveal it.
func (v *Vault) Fingerprint() (string, error) {
	if _, err := v.cipher(); err != nil {
		return "", err
	}
	return v.fingerprint, nil
}

// Refuse makes the vault refuse a key that has one of these fingerprints. Call it before the vault is used.
func (v *Vault) Refuse(fingerprints []string) { v.retired = fingerprints }

// WithKey returns a vault for another key, which refuses the same keys as this one.
func (v *Vault) WithKey(key func() ([]byte, error)) *Vault {
	return &Vault{key: key, retired: v.retired}
}

func (v *Vault) checkNotRetired() error {
	if slices.Contains(v.retired, v.fingerprint) {
		return fault.Conflict("this secrets key has been replaced: give the one that it was rotated to")
	}
	return nil
}

// SecretsChange converts credentials from one secrets key to the next.
type SecretsChange struct {
	From, To *Vault
	// Converted counts the values that From opened, and Done those that To opens already.
	Converted, Done int
}

// ErrNeitherKey is a value that is under some other secrets key.
var ErrNeitherKey = errors.New("neither secrets key opens it")

// Reseal converts what [Vault.Seal] returned. With [ErrNeitherKey] it returns the value as it was.
func (c *SecretsChange) Reseal(sealed, place string) (string, error) {
	if _, err := c.To.Open(sealed, place); err == nil {
		c.Done++
		return sealed, nil
	}
	text, err := c.From.Open(sealed, place)
	if err != nil {
		return sealed, ErrNeitherKey
	}
	c.Converted++
	return c.To.Seal(text, place)
}

// NextSuffix follows a DuckDB warehouse's path in the name of the copy that a change of key makes. While there are
// two, each key opens its own, and the catalog says which key is right.
const NextSuffix = ".next"

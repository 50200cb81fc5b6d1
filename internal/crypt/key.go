package crypt

import (
	"bytes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"

	"filippo.io/age"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/vintage-data/vintage/internal/fault"
)

// Key is a store's encryption key. It is safe for concurrent use. A nil Key stands for an unencrypted
// store: its methods return what they are given.
type Key struct {
	// A pointer, which fmt does not follow, so that printing a key shows no secret.
	secret *secret
}

type secret struct {
	identity *age.X25519Identity
	values   cipher.AEAD
	digests  []byte
	// formerDigests are those of the keys that this one has replaced, oldest first.
	formerDigests [][]byte
}

var (
	// ErrWrongKey is a file that was encrypted to another key.
	ErrWrongKey = errors.New("it was encrypted with another key")
	errSealed   = errors.New("an encrypted value in the catalog database is damaged, or is not in its place")
)

// Generate makes a random key.
func Generate() (*Key, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	return derive(identity)
}

// Parse reads an identity file that has one key. Its errors never quote the text.
func Parse(text []byte) (*Key, error) {
	if identities, err := age.ParseIdentities(bytes.NewReader(text)); err == nil && len(identities) == 1 {
		if identity, ok := identities[0].(*age.X25519Identity); ok {
			return derive(identity)
		}
	}
	return nil, fault.Invalid("", "this is not a key: a key is one line that starts with AGE-SECRET-KEY-1")
}

func derive(identity *age.X25519Identity) (*Key, error) {
	material, err := hkdf.Key(sha256.New, []byte(identity.String()), nil, "vintage values and digests", 2*chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	values, err := chacha20poly1305.NewX(material[:chacha20poly1305.KeySize])
	if err != nil {
		return nil, err
	}
	return &Key{&secret{identity: identity, values: values, digests: material[chacha20poly1305.KeySize:]}}, nil
}

// Check refuses a key that neither Generate nor Parse made.
func (k *Key) Check() error {
	if k != nil && k.secret == nil {
		return fault.Invalid("key", "the key is empty: get one from warehouse.NewKey or warehouse.ParseKey")
	}
	return nil
}

// Text returns the secret, as Parse reads it.
func (k *Key) Text() string { return k.secret.identity.String() }

// Seal encrypts a value, which grows by 40 bytes. place is the associated data: the value opens
// only with the same place, so it cannot be moved to another row.
func (k *Key) Seal(value []byte, place string) []byte {
	if k == nil {
		return value
	}
	aead := k.secret.values
	nonce := make([]byte, aead.NonceSize(), aead.NonceSize()+len(value)+aead.Overhead())
	rand.Read(nonce)
	return aead.Seal(nonce, nonce, value, []byte(place))
}

// Open undoes Seal.
func (k *Key) Open(sealed []byte, place string) ([]byte, error) {
	if k == nil {
		return sealed, nil
	}
	aead := k.secret.values
	if len(sealed) < aead.NonceSize() {
		return nil, errSealed
	}
	value, err := aead.Open(nil, sealed[:aead.NonceSize()], sealed[aead.NonceSize():], []byte(place))
	if err != nil {
		return nil, errSealed
	}
	return value, nil
}

// SealText is Seal for a column of text. The empty string stays empty.
func (k *Key) SealText(value, place string) string {
	if k == nil || value == "" {
		return value
	}
	return base64.RawStdEncoding.EncodeToString(k.Seal([]byte(value), place))
}

// OpenText undoes SealText.
func (k *Key) OpenText(sealed, place string) (string, error) {
	if k == nil || sealed == "" {
		return sealed, nil
	}
	data, err := base64.RawStdEncoding.DecodeString(sealed)
	if err != nil {
		return "", errSealed
	}
	value, err := k.Open(data, place)
	return string(value), err
}

// Digest returns a keyed hash, for a value that must be found by equality, as in a unique index.
// Without the key, a guess at the value cannot be checked against it. place must hold no NUL.
func (k *Key) Digest(value, place string) string {
	if k == nil {
		return value
	}
	for _, former := range k.secret.formerDigests {
		value = keyedDigest(former, value, place)
	}
	return keyedDigest(k.secret.digests, value, place)
}

func keyedDigest(secret []byte, value, place string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(place + "\x00" + value))
	return base64.RawStdEncoding.EncodeToString(mac.Sum(nil))
}

// Encrypt starts an age file, which is complete once the writer is closed. The key is not nil.
func (k *Key) Encrypt(w io.Writer) (io.WriteCloser, error) {
	return age.Encrypt(w, k.secret.identity.Recipient())
}

// Decrypt opens an age file. A read of a damaged part fails. The key is not nil.
func (k *Key) Decrypt(file io.ReaderAt, size int64) (*io.SectionReader, error) {
	content, size, err := age.DecryptReaderAt(file, size, k.secret.identity)
	if _, other := errors.AsType[*age.NoIdentityMatchError](err); other {
		return nil, ErrWrongKey
	}
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(content, 0, size), nil
}

// Encrypted tells whether a file starts as an age file does.
func Encrypted(file io.ReaderAt) bool {
	const start = "age-encryption.org/"
	head := make([]byte, len(start))
	n, _ := file.ReadAt(head, 0) // A failure recurs when the file is read.
	return string(head[:n]) == start
}

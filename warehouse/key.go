package warehouse

import "github.com/vintage-data/vintage/internal/crypt"

// Key encrypts stored rows. A host gives the same one to the catalog and to DuckDB, in their Config.
// Rows stored under a key that is lost cannot be read again. Printing a Key shows no secret.
type Key crypt.Key

// NewKey makes a random key.
func NewKey() (*Key, error) {
	key, err := crypt.Generate()
	return (*Key)(key), err
}

// ParseKey reads what [Key.Secret] returned, or a file from vintage keygen or age-keygen.
func ParseKey(text string) (*Key, error) {
	key, err := crypt.Parse([]byte(text))
	return (*Key)(key), err
}

// Secret is the key as one line of text, to keep apart from the data.
func (k *Key) Secret() string { return (*crypt.Key)(k).Text() }

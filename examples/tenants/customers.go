package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"net/http"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

// customer is a row of the host's own table, which lives beside Vintage's in one database.
type customer struct {
	bun.BaseModel `bun:"table:customers"`

	// Name is also that of the customer's space.
	Name    string `bun:",pk"`
	KeyHash []byte `bun:",unique,notnull"`
}

// operator is the service itself.
var operator = access.Principal{ID: "service", Admin: true}

func hash(key string) []byte {
	sum := sha256.Sum256([]byte(key))
	return sum[:]
}

// enrol gives a customer a space, if they have none, and a new key.
func (s *service) enrol(ctx context.Context, name string) (key string, err error) {
	if _, err := s.catalog.CreateSpace(ctx, operator, name); err != nil && !errors.Is(err, catalog.ErrConflict) {
		return "", err
	}
	key = rand.Text()
	_, err = s.db.NewInsert().Model(&customer{Name: name, KeyHash: hash(key)}).On("CONFLICT (name) DO UPDATE").Exec(ctx)
	return key, err
}

// authenticate is the host's own sign-in. Its principal is all that Vintage needs to keep tenants apart.
func (s *service) authenticate(r *http.Request) (access.Principal, error) {
	var found customer
	err := s.db.NewSelect().Model(&found).Where("key_hash = ?", hash(r.Header.Get("X-Api-Key"))).Scan(r.Context())
	if errors.Is(err, sql.ErrNoRows) {
		return access.Principal{}, nil
	}
	return access.Principal{ID: found.Name, Spaces: []string{found.Name}}, err
}

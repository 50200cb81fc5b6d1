package access

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/audit"
	"github.com/vintage-data/vintage/internal/store/paging"
)

var migrations = []string{`
CREATE TABLE vintage_users (
	id TEXT PRIMARY KEY,
	group_ids TEXT,
	spaces TEXT,
	administers TEXT,
	admin BOOLEAN NOT NULL,
	disabled BOOLEAN NOT NULL);
CREATE TABLE vintage_groups (
	id TEXT PRIMARY KEY,
	name TEXT NOT NULL UNIQUE);
CREATE TABLE vintage_tokens (
	id TEXT PRIMARY KEY,
	hash TEXT NOT NULL UNIQUE,
	user_id TEXT NOT NULL,
	session BOOLEAN NOT NULL,
	created_at BIGINT NOT NULL,
	expires_at BIGINT NOT NULL);
CREATE TABLE vintage_sign_in_links (
	hash TEXT PRIMARY KEY,
	user_id TEXT NOT NULL,
	expires_at BIGINT NOT NULL);
CREATE TABLE vintage_identities (
	user_id TEXT PRIMARY KEY,
	issuer TEXT NOT NULL,
	subject TEXT NOT NULL,
	group_ids TEXT,
	admin BOOLEAN NOT NULL,
	UNIQUE (issuer, subject))`, `
ALTER TABLE vintage_users ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;
ALTER TABLE vintage_groups ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;

ALTER TABLE vintage_users ADD COLUMN reads TEXT;
ALTER TABLE vintage_tokens ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE vintage_tokens ADD COLUMN scope TEXT NOT NULL DEFAULT '';

ALTER TABLE vintage_identities ADD COLUMN confirmed_at BIGINT NOT NULL DEFAULT 0;

ALTER TABLE vintage_groups ADD COLUMN deleted BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE vintage_groups ADD COLUMN claim TEXT NOT NULL DEFAULT '';
UPDATE vintage_groups SET claim = name
	WHERE EXISTS (SELECT 1 FROM vintage_identities AS i WHERE i.group_ids LIKE '%' || vintage_groups.id || '%');
CREATE UNIQUE INDEX vintage_groups_claim ON vintage_groups (claim) WHERE claim <> ''`,
}

const accountsLock = "accounts"

// Accounts is the built-in [Directory]: users, groups and their tokens, kept in the catalog's
// database. The instance's administrators manage it.
type Accounts struct {
	db *store.DB
}

// Paging is the catalog's type of that name.
type Paging = paging.Request

// Page is the catalog's type of that name.
type Page[T any] = paging.Page[T]

// OpenAccounts creates or migrates its tables in db.
func OpenAccounts(ctx context.Context, db *bun.DB) (*Accounts, error) {
	d, err := store.New(db)
	if err != nil {
		return nil, err
	}
	if err := d.Migrate(ctx, "access", migrations); err != nil {
		return nil, err
	}
	// Format 1 did not record sign-ins, so its accounts count from the upgrade.
	if _, err := d.Exec(ctx, "UPDATE vintage_identities SET confirmed_at = ? WHERE confirmed_at = 0", store.At(time.Now())); err != nil {
		return nil, err
	}
	return &Accounts{d}, audit.Migrate(ctx, d)
}

func (a *Accounts) audit(ctx context.Context, who Principal, action, subject, detail string) error {
	return audit.Write(ctx, a.db, time.Now(), audit.Row{Actor: who.ID, Action: action, Subject: subject, Detail: detail})
}

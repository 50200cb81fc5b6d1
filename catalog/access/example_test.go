package access_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/vintage-data/vintage/catalog/access"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var operator = access.Principal{ID: "operator", Admin: true}

// openAccounts returns accounts in memory, with the user "analyst". A host also gives them to its
// catalog, as Config.Directory.
func openAccounts(ctx context.Context) (accounts *access.Accounts, closeAll func()) {
	db := bun.NewDB(check(sql.Open("sqlite", ":memory:")), sqlitedialect.New())
	db.SetMaxOpenConns(1)
	accounts = check(access.OpenAccounts(ctx, db))
	check(accounts.AddUser(ctx, operator, access.User{Name: "analyst", Spaces: []string{"default"}}))
	return accounts, func() { _ = db.Close() }
}

// A program gets a token, which works until it is revoked.
func ExampleAccounts_AddToken() {
	ctx := context.Background()
	accounts, closeAll := openAccounts(ctx)
	defer closeAll()

	token := check(accounts.AddToken(ctx, operator, "analyst", access.TokenOptions{Life: 30 * 24 * time.Hour}))
	who := check(accounts.Authenticate(ctx, token.Secret))
	fmt.Println(who.ID, who.MemberOf("default"))

	if err := accounts.RevokeToken(ctx, operator, "analyst", token.ID); err != nil {
		log.Fatal(err)
	}
	_, err := accounts.Authenticate(ctx, token.Secret)
	fmt.Println(err)
	// Output:
	// analyst true
	// the token is unknown, or has expired
}

// A person signs in with a link, which works once.
func ExampleAccounts_SignInWithLink() {
	ctx := context.Background()
	accounts, closeAll := openAccounts(ctx)
	defer closeAll()

	link := check(accounts.AddSignInLink(ctx, operator, "analyst", time.Hour))
	session := check(accounts.SignInWithLink(ctx, link.Secret))
	fmt.Println(check(accounts.Authenticate(ctx, session.Secret)).ID)

	_, err := accounts.SignInWithLink(ctx, link.Secret)
	fmt.Println(err)
	// Output:
	// analyst
	// this sign-in link is unknown, used or expired: ask an administrator for another
}

// A host has checked someone with its own identity provider. Their first sign-in makes an account.
func ExampleAccounts_SignInWithIdentity() {
	ctx := context.Background()
	accounts, closeAll := openAccounts(ctx)
	defer closeAll()

	session := check(accounts.SignInWithIdentity(ctx, access.Identity{
		Issuer: "https://login.example.org", Subject: "1042",
		Name: "buyer@example.org", Verified: true,
		Groups: []string{"purchasing"}, Spaces: []string{"default"},
	}))
	user := check(accounts.User(ctx, operator, session.User))
	fmt.Println(user.Name, user.Groups, user.Spaces)
	// Output: buyer@example.org [purchasing] [default]
}

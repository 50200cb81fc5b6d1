package access

import (
	"context"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// accountName allows a slash, since some providers name a group by its path. It leaves the length out, as a
// counted repeat of these classes takes milliseconds to compile, at the start of every program.
var accountName = regexp.MustCompile(`^[\pL\pN_/][\pL\pN\pM _.@+'&/-]*$`)

func isName(text string) bool {
	return utf8.RuneCountInString(text) <= 128 && accountName.MatchString(text)
}

func checkName(field, name string) error {
	if !isName(name) {
		return fault.Invalid(field, "%s is not a name: use up to 128 letters, digits, spaces and _.@+'&/-", fault.Quote(name))
	}
	return nil
}

func (a *Accounts) checkUserNameFree(ctx context.Context, name string) error {
	taken, err := store.Query[string](ctx, a.db, "SELECT id FROM vintage_users")
	if err != nil {
		return err
	}
	return checkFree("user", name, taken)
}

func (a *Accounts) checkGroupNameFree(ctx context.Context, group *groupRow) error {
	taken, err := store.Query[string](ctx, a.db, "SELECT name FROM vintage_groups WHERE id <> ?", group.ID)
	if err != nil {
		return err
	}
	return checkFree("group", group.Name, taken)
}

// checkFree refuses a new name that a reader could take for another. No index can do this, since
// older stores may hold such a pair, and SQLite folds only ASCII.
func checkFree(kind, name string, taken []string) error {
	if strings.HasSuffix(name, " ") {
		return fault.Invalid("name", "%s ends with a space: leave that out", fault.Quote(name))
	}
	caser := cases.Fold()
	fold := func(text string) string { return norm.NFKC.String(caser.String(norm.NFKC.String(text))) }
	wanted := fold(name)
	for _, other := range taken {
		if fold(other) != wanted {
			continue
		}
		message := "there is already a " + kind + " named " + other
		if other != name {
			message += ", and names must differ by more than letter case"
		}
		return &fault.ConflictError{Field: "name", Message: message}
	}
	return nil
}

package apply

import (
	"context"
	"errors"
	"reflect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
)

// Section is one key at the top of a file. Hosts get sections from the packages that they open.
type Section = section.Section

type groupDefinition struct {
	Name string `json:"name"`
}

// GroupSection is the section "groups", which makes groups in the built-in accounts.
func GroupSection(accounts *access.Accounts) Section {
	return section.Simple("groups", section.Groups, func(ctx context.Context, e *section.Entry, file groupDefinition) error {
		subject := section.Subject[groupDefinition]{File: file, ReadOnly: !e.Who.AdminOfInstance()}
		if _, err := accounts.Group(ctx, file.Name); err == nil {
			subject.Stored = &file
		} else if !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
		plan, err := section.Reconcile(e, subject)
		if err != nil || plan.Gone {
			return err
		}
		_, made, err := accounts.EnsureGroup(ctx, e.Who, file.Name)
		if made {
			e.Change = catalog.Created
		}
		return err
	})
}

// Ignored is a section that files may have, and that is neither read nor applied. The schema gives its items as T.
func Ignored[T any](name string) Section {
	return &section.Spec{Name: name, Item: reflect.TypeFor[T](), Ignored: true}
}

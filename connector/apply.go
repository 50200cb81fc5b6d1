package connector

import (
	"context"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// connectionEntry is a connection in a definition file.
type connectionEntry struct {
	Definition
	// Expose goes to the space that the file is applied to.
	Expose []Exposure `json:"expose,omitempty"`
}

// Sections are "connections" and "captures". A file adds links and exposes tables. It never takes a
// link away, and hides a table that it has dropped only when it overwrites.
func (c *Connections) Sections() []apply.Section {
	nameOf := func(ctx context.Context, e *section.Entry) (string, error) {
		row, err := c.connectionNamed(ctx, e.Declared.Name)
		if row == nil {
			return naming.Name(e.Declared.Name), err
		}
		return row.Name, err
	}
	return []apply.Section{
		section.Exported(section.Named(section.Custom("connections", section.Connections, c.prepareApplied), nameOf), c.exportConnections),
		section.OfTables("captures", Capture.Definition),
	}
}

// prepareApplied tests the source with the merged settings. That is too slow for a transaction, so the
// step that it returns merges again under the lock, and goes on only if the result is the same.
func (c *Connections) prepareApplied(ctx context.Context, e *section.Entry, file connectionEntry) (section.Step, error) {
	if err := requireAdmin(e.Who, "saves a connection"); err != nil {
		return nil, err
	}
	tried, before, err := c.mergeConnection(ctx, e, file.Definition)
	if err != nil {
		return nil, err
	}
	var s *saving
	if tried != nil {
		if s, err = c.prepare(ctx, e.Who, *tried); err != nil {
			return nil, err
		}
		s.unlink = nil
		if s.offline != nil && len(file.Expose) > 0 && s.row.DiscoveredAt == 0 {
			return nil, fault.Unavailable("%s is offline, so its tables cannot be discovered and exposed: %v", s.row.Name, s.offline)
		}
	}
	return func(ctx context.Context) error {
		return c.db.Update(ctx, connectionsLock, func(ctx context.Context) error {
			merged, now, err := c.mergeConnection(ctx, e, file.Definition)
			switch {
			case err != nil:
				return err
			case !sameJSON(merged, tried) || !sameRevision(now, before):
				return section.ErrChanged
			case s == nil:
				return nil
			}
			if err := s.commitApplied(ctx, e); err != nil {
				return err
			}
			return c.applyExposures(ctx, e, s.row, file.Expose)
		})
	}, nil
}

// mergeConnection returns what to save, and the row that it was merged with, if any. There is nothing
// to save after a conflict, or if the connection is to stay deleted.
func (c *Connections) mergeConnection(ctx context.Context, e *section.Entry, file Definition) (*Definition, *connectionRow, error) {
	row, _, err := c.connectionDeclared(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	subject := section.Subject[Definition]{File: file, Secrets: []string{"url", "secret"}, Vault: c.recordVault()}
	if row != nil {
		if subject.Stored, err = c.storedConnection(ctx, e, row, file); err != nil {
			return nil, nil, err
		}
	}
	plan, err := section.Reconcile(e, subject)
	if err != nil || plan.Gone || len(e.Conflicts) > 0 {
		return nil, row, err
	}
	// A secret is sent only to the URL that it was given with.
	merged := plan.Value
	givenTogether := func(d *Definition) bool { return d != nil && d.URL == merged.URL && d.Secret == merged.Secret }
	if merged.Secret != "" && !givenTogether(&file) && !givenTogether(subject.Stored) {
		e.Conflicts = append(e.Conflicts, section.Mismatch{Field: "url", Secret: true}, section.Mismatch{Field: "secret", Secret: true})
		return nil, row, nil
	}
	return &merged, row, nil
}

// storedConnection returns a connection as a file would define it. It leaves out what the file cannot
// take away: links that it does not list, and credentials if it gives none.
func (c *Connections) storedConnection(ctx context.Context, e *section.Entry, row *connectionRow, file Definition) (*Definition, error) {
	stored := &Definition{Name: file.Name, Kind: row.Kind, Description: row.Description, Database: row.HostDatabase, Options: row.Options}
	// Credentials that cannot be read count as none, so that the file replaces them.
	saved, _ := c.vault.credentials(row)
	if file.URL != "" || file.Database != "" {
		stored.URL, stored.Secret = saved.URL, saved.Secret
	} else if file.Secret != "" {
		stored.Secret = saved.Secret
	}
	linked, err := c.spacesOf(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	for _, text := range file.Spaces {
		space, err := c.access.Enter(ctx, e.Who, text)
		if err != nil && !fault.Refused(err) {
			return nil, err
		}
		if slices.Contains(linked, space) {
			stored.Spaces = append(stored.Spaces, text)
		}
	}
	return stored, nil
}

// commitApplied stores the connection. It refuses to change one that other spaces use, unless asked to.
func (s *saving) commitApplied(ctx context.Context, e *section.Entry) (err error) {
	if s.edits() && !e.ChangeShared {
		linked, err := s.spacesOf(ctx, s.before.ID)
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(linked, func(space string) bool { return space == e.Space })
		if len(others) > 0 {
			return fault.Conflict("this would change the connection %s for other spaces that use it (%s): give this one another name, "+
				"or apply with change_shared (--change-shared) to change it for them too", s.row.Name, listed(others))
		}
	}
	if s.offline != nil {
		e.Warnings = append(e.Warnings, fmt.Sprintf("it is offline: %v", s.offline))
	}
	e.Change, err = s.commit(ctx)
	if e.Change == catalog.Created {
		forgetExposures(e)
	}
	return err
}

// recordVault encrypts the secrets that apply remembers. It is nil in a program with no secrets key.
func (c *Connections) recordVault() section.Vault {
	if !c.vault.HasKey() {
		return nil
	}
	return &c.vault
}

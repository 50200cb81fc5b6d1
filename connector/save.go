package connector

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Limits on a connection.
const (
	maxSettingBytes     = 16 << 10
	maxDescriptionBytes = 20_000
)

// Definition says where a source is, and which spaces may use it.
type Definition struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Description string `json:"description,omitempty"`
	// URL and Secret are never shown again. Saving with neither keeps both, and saving with only a
	// Secret keeps the URL. A saved secret is never sent to a new URL.
	URL    string `json:"url,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Database names one of [Config.Databases], instead of a URL.
	Database string            `json:"database,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
	// Spaces are those that it is linked to. Nil keeps the links. Leaving a space out hides the
	// connection's tables there.
	Spaces []string `json:"spaces,omitzero"`
	// Revision is that of the [Connection] which was edited. Saving over another is a conflict, and
	// zero skips the check.
	Revision int `json:"revision,omitempty"`
	// ConnectionID is that one's too. With a Revision, saving over a later connection of the name is a conflict.
	ConnectionID string `json:"connection_id,omitempty"`
}

// String leaves out the credentials.
func (d Definition) String() string { return fmt.Sprintf("%s (%s)", d.Name, d.Kind) }

// LogValue leaves out the credentials.
func (d Definition) LogValue() slog.Value { return slog.StringValue(d.String()) }

// editedFrom tells whether d was read from the connection as it is in row, which may be nil.
func (d Definition) editedFrom(row *connectionRow) bool {
	return row != nil && d.Revision == row.Revision && (d.ConnectionID == "" || d.ConnectionID == row.ID)
}

// Save creates or updates a connection, even one that is offline. If the source answers, its
// tables are discovered. It is for administrators of the instance.
func (c *Connections) Save(ctx context.Context, who access.Principal, def Definition) (Connection, error) {
	s, err := c.prepare(ctx, who, def)
	if err != nil {
		return Connection{}, err
	}
	if _, err := s.commit(ctx); err != nil {
		return Connection{}, err
	}
	shown, err := c.public(ctx, who, s.row)
	shown.Status = statusOf(s.offline)
	return shown, err
}

// saving is a definition that has been checked and tried, and not yet stored.
type saving struct {
	*Connections
	who access.Principal
	// before is nil for a new connection.
	before, row  *connectionRow
	link, unlink []string
	// offline is why the source did not answer. Without it, tables are what was discovered.
	offline error
	tables  []SourceTable
}

func (c *Connections) prepare(ctx context.Context, who access.Principal, def Definition) (*saving, error) {
	if err := requireAdmin(who, "saves a connection"); err != nil {
		return nil, err
	}
	s := &saving{Connections: c, who: who}
	var name string
	var err error
	if s.before, name, err = c.connectionDeclared(ctx, def); err != nil {
		return nil, err
	}
	if def.Revision != 0 && !def.editedFrom(s.before) {
		return nil, s.conflict(ctx, name, s.before)
	}
	var faults fault.List
	if err := s.planLinks(ctx, def.Spaces, &faults); err != nil {
		return nil, err
	}
	s.check(def, &faults)
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	if err := s.fillRow(def); err != nil {
		return nil, err
	}
	// The trial is kept out of the pool, since the definition may never be stored.
	trial, err := c.connect(s.row)
	if err != nil {
		return nil, err
	}
	defer trial.Close()
	s.offline = trial.call(func() (err error) {
		if err = trial.ping(ctx); err == nil {
			s.tables, err = trial.discover(ctx)
		}
		return err
	})
	return s, context.Cause(ctx)
}

// conflict is the error for a save that started from an older row than now, which is nil if the
// connection has been deleted.
func (s *saving) conflict(ctx context.Context, name string, now *connectionRow) error {
	if now == nil {
		return fault.Conflict("the connection %s has been deleted since it was read", name)
	}
	current, err := s.public(ctx, s.who, now)
	if err != nil {
		return err
	}
	return &fault.ConflictError{Field: "revision", Current: current, Message: fmt.Sprintf(
		"the connection %s has changed since it was read, and is now at revision %d: read it again", name, now.Revision)}
}

func (s *saving) check(def Definition, faults *fault.List) {
	_, err := naming.Declared("name", def.Name)
	faults.Merge("", err)
	if _, err := s.kind(def.Kind); err != nil {
		faults.Merge("", err)
	} else if s.before != nil && s.before.Kind != def.Kind {
		faults.Add("kind", "%s is a %s connection, and a kind never changes: choose another name", s.before.Name, s.before.Kind)
	}
	faults.Merge("", naming.CheckText("description", def.Description, maxDescriptionBytes))
	faults.Merge("", naming.CheckText("url", def.URL, maxSettingBytes))
	faults.Merge("", naming.CheckText("secret", def.Secret, maxSettingBytes))
	for _, name := range slices.Sorted(maps.Keys(def.Options)) {
		faults.Merge("", naming.CheckText("options."+name, def.Options[name], maxSettingBytes))
	}
}

func (s *saving) planLinks(ctx context.Context, spaces []string, faults *fault.List) (err error) {
	var linked []string
	if s.before != nil {
		if linked, err = s.spacesOf(ctx, s.before.ID); err != nil {
			return err
		}
	}
	var wanted []string
	for i, text := range spaces {
		space, err := s.access.Enter(ctx, s.who, text)
		switch {
		case fault.Refused(err):
			faults.Merge(fault.Index("spaces", i), err)
		case err != nil:
			return err
		case !slices.Contains(linked, space) && !slices.Contains(wanted, space):
			s.link = append(s.link, space)
		}
		wanted = append(wanted, space)
	}
	if spaces != nil {
		s.unlink = slices.DeleteFunc(linked, func(space string) bool { return slices.Contains(wanted, space) })
	}
	return nil
}

// fillRow makes the row to store. Unchanged credentials keep their ciphertext, so the rows compare equal.
func (s *saving) fillRow(def Definition) error {
	row := connectionRow{ID: naming.NewID(), Name: naming.Name(def.Name), Kind: def.Kind, CreatedAt: s.meta.Stamp()}
	if s.before != nil {
		row = *s.before
	}
	if row.Written == "" && (s.before == nil || def.Name != row.Name) {
		row.Written = def.Name
	}
	s.row = &row
	secret := credentials{def.URL, def.Secret}
	saved, unreadable := s.vault.credentials(&row)
	if def.URL == "" && def.Database == "" {
		if unreadable != nil && def.Secret == "" {
			return unreadable
		}
		secret = credentials{saved.URL, cmp.Or(def.Secret, saved.Secret)}
	}
	row.Description, row.HostDatabase, row.Options = def.Description, def.Database, def.Options
	if unreadable != nil || secret != saved {
		return s.vault.setCredentials(&row, secret)
	}
	return nil
}

// edits tells whether an existing connection changes in more than its links.
func (s *saving) edits() bool {
	return s.before != nil && (s.before.settings() != s.row.settings() || s.before.Description != s.row.Description)
}

func (s *saving) change() catalog.Change {
	switch {
	case s.before == nil:
		return catalog.Created
	case s.edits() || len(s.link)+len(s.unlink) > 0:
		return catalog.Updated
	}
	return catalog.Unchanged
}

func (s *saving) commit(ctx context.Context) (catalog.Change, error) {
	change := s.change()
	return change, s.update(ctx, s.unlink, func(ctx context.Context) error {
		now, err := store.Find[connectionRow](ctx, s.db, "name = ?", s.row.Name)
		switch {
		case err != nil:
			return err
		case s.before == nil && now != nil:
			return &fault.ConflictError{Field: "name", Message: "the connection " + s.row.Name + " is defined twice, or has just been made"}
		case !sameRevision(now, s.before):
			return s.conflict(ctx, s.row.Name, now)
		}
		if change != catalog.Unchanged {
			if err := s.write(ctx); err != nil {
				return err
			}
		}
		if s.offline == nil {
			err = s.record(ctx, s.row, s.tables)
		}
		return err
	})
}

func (s *saving) write(ctx context.Context) (err error) {
	s.row.UpdatedAt = s.meta.Stamp()
	if s.before == nil {
		s.row.Revision = 1
		err = s.db.Insert(ctx, s.row)
	} else {
		s.row.Revision = s.before.Revision + 1
		err = s.db.Save(ctx, s.row)
	}
	if err != nil {
		return err
	}
	for _, space := range s.link {
		if _, err := s.db.Exec(ctx, "INSERT INTO vintage_connection_links VALUES (?, ?) ON CONFLICT DO NOTHING", s.row.ID, space); err != nil {
			return err
		}
	}
	for _, space := range s.unlink {
		if _, err := s.hide(ctx, s.who, define.Hidden, "connection_id = ? AND space = ? AND NOT hidden", s.row.ID, space); err != nil {
			return err
		}
		if _, err := s.db.Exec(ctx, "DELETE FROM vintage_connection_links WHERE connection_id = ? AND space = ?", s.row.ID, space); err != nil {
			return err
		}
	}
	detail := fmt.Sprintf("newly linked: %s; unlinked: %s", listed(s.link), listed(s.unlink))
	return s.meta.Audit(ctx, s.who, "", "connection.save", s.row.Name, detail)
}

// sameRevision compares two reads of a connection, where nil means that it did not exist.
func sameRevision(a, b *connectionRow) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ID == b.ID && a.Revision == b.Revision
}

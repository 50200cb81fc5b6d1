package applied

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
)

// Claim says that a project has defined something. Several projects may claim one thing.
type Claim struct {
	bun.BaseModel `bun:"vintage_applied_claims"`
	Space         string `bun:",pk"`
	// ID is that of the table, dataset or consumer, so a later one of the same name is not claimed.
	ID string `bun:",pk"`
	// Project is empty for one that has no name. Folder and Path say where the file was.
	Project string `bun:",pk"`
	Folder  string `bun:",pk"`
	Path    string `bun:",pk"`
	Section string
	Name    string
}

// Claims lists those of a space.
func Claims(ctx context.Context, db *store.DB, space string) ([]Claim, error) {
	return store.Select[Claim](ctx, db, "space = ? ORDER BY section, name, project, folder, path", space)
}

// ReplaceClaims stores after in place of before. It needs the space's lock.
func ReplaceClaims(ctx context.Context, db *store.DB, before, after []Claim) error {
	added := map[Claim]bool{}
	for _, c := range after {
		added[c] = true
	}
	for _, c := range before {
		if added[c] {
			delete(added, c)
			continue
		}
		const remove = "DELETE FROM vintage_applied_claims WHERE space = ? AND id = ? AND project = ? AND folder = ? AND path = ?"
		if _, err := db.Exec(ctx, remove, c.Space, c.ID, c.Project, c.Folder, c.Path); err != nil {
			return err
		}
	}
	for c := range added {
		if err := db.Insert(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}

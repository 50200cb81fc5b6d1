package plan

import (
	"cmp"
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/naming"
)

// File is one whose rows replace a table's.
type File struct {
	// Table is the name as it was written.
	Table   string
	Private bool
	// Digest stands for the content and for how it is read.
	Digest string
	// Read stages its rows. It is not called if a plan has them already.
	Read func() (*run.Staged, error)
}

// Stager returns a file's rows, for a [Save] to commit. They need no closing.
type Stager func(context.Context, File) (*run.Staged, error)

// stageNew gives the plan a table for each file. That comes before the save, since only the rows tell their columns.
func (m *Manager) stageNew(who access.Principal, p *plan, ids map[string]string) Stager {
	return func(ctx context.Context, file File) (*run.Staged, error) {
		saved, name, err := m.meta.TableDeclared(ctx, p.Space, file.Table)
		if err != nil {
			return nil, err
		}
		t := &table{Loaded: true}
		if saved.Findable() {
			t.Before, t.Row = saved, *saved
		} else {
			ids[name] = cmp.Or(ids[name], naming.NewID())
			t.Row = meta.Table{ID: ids[name], Space: p.Space, Name: name, Origin: load.Origin}
		}
		t.Fingerprint = m.fingerprint(t, []string{file.Digest})
		err = m.meta.Lock(ctx, p.Space, func(ctx context.Context) error { return m.reuse(ctx, p, t) })
		if err == nil && !t.Reused {
			err = m.load(ctx, p, t, file)
		}
		if err != nil {
			return nil, err
		}
		p.tables = append(p.tables, t)
		return m.restage(who, t, file), nil
	}
}

func (m *Manager) load(ctx context.Context, p *plan, t *table, file File) error {
	staged, err := file.Read()
	if err != nil {
		return err
	}
	defer staged.Close()
	return staged.HandOver(ctx, run.Trial{
		Table: t.Row, Owner: segmentOwner, Keep: func(ctx context.Context, outcome run.Outcome) error { return m.keep(ctx, p, t, outcome) },
	})
}

// stageKept returns the rows that the plan has of each file.
func (m *Manager) stageKept(who access.Principal, p *plan) Stager {
	return func(ctx context.Context, file File) (*run.Staged, error) {
		_, name, err := m.meta.TableDeclared(ctx, p.Space, file.Table)
		for _, t := range p.tables {
			if t.Loaded && t.Row.Name == name {
				return m.restage(who, t, file), err
			}
		}
		return nil, planAgain([]string{"other files have been applied"}, err)
	}
}

func (m *Manager) restage(who access.Principal, t *table, file File) *run.Staged {
	found := cmp.Or(t.Before, &meta.Table{Space: t.Row.Space, Name: t.Row.Name, Origin: load.Origin})
	return m.runs.Restage(who, found, file.Table, file.Private, t.Outcome)
}

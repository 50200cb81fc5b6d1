package define

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
)

func (p *proposal) Referred(ctx context.Context, name string) (origin.Referred, error) {
	referred, err := p.referred(ctx, name)
	if err != nil && (!fault.Refused(err) || errors.Is(err, fault.ErrForbidden)) {
		p.failure = err
	}
	return referred, err
}

func (p *proposal) referred(ctx context.Context, name string) (found origin.Referred, _ error) {
	waiting, err := p.set.trySaveFirst(ctx, name)
	if err != nil {
		return found, err
	}
	t, err := p.findReferred(ctx, name)
	if waiting != nil {
		p.set.byName[p.Name].describeAgain = true
		found = origin.Referred{Table: catalogtype.Table{Name: waiting.Name}, Downstream: true, Pending: true}
		if err == nil {
			found.Table = t.Public(access.Read)
		} else if !fault.Refused(err) {
			return found, err
		}
		return found, nil
	}
	if err != nil {
		return found, err
	}
	found.Table = t.Public(access.Read)
	if p.Current != nil {
		found.Downstream, err = p.editor.meta.Reads(ctx, t.ID, p.Current.ID)
	}
	return found, err
}

// findReferred returns a table whose rows the author can read.
func (p *proposal) findReferred(ctx context.Context, name string) (*meta.Table, error) {
	if p.Recheck {
		return p.lookup(ctx, name)
	}
	t, _, err := p.editor.access.FindActiveTable(ctx, p.Who, catalogtype.Ref{Space: p.Space, Name: name}, access.Read)
	if err != nil {
		return nil, err
	}
	return t, p.editor.access.CheckRows(ctx, p.Who, t)
}

func (p *proposal) Referrers(ctx context.Context) (referrers []origin.Referrer, _ error) {
	tables, err := p.editor.meta.DeferringAmong(ctx, p.inputIDs()...)
	if err != nil {
		return nil, err
	}
	tables = slices.DeleteFunc(tables, func(t meta.Table) bool { return t.Name == p.Name || len(t.Shape.DeferredTo(p.Name)) == 0 })
	if len(tables) == 0 {
		return nil, nil
	}
	relatives, err := p.relatives(ctx, tables)
	for i, t := range tables {
		if !slices.Contains(p.inputIDs(), t.ID) {
			p.inputs = append(p.inputs, &tables[i])
		}
		referrers = append(referrers, origin.Referrer{Name: relatives[i].Name, Columns: t.Columns, References: t.Shape.DeferredTo(p.Name)})
	}
	return referrers, err
}

// trySaveFirst saves the definition that a name means, if the set has one. It returns that definition if it must
// wait instead, as it does if it reads one that is being saved. A nil set has none.
func (s *saveSet) trySaveFirst(ctx context.Context, name string) (waiting *saveItem, _ error) {
	if s == nil {
		return nil, nil
	}
	item := s.itemNamed(name)
	if item == nil {
		if t, err := s.meta.TableNamed(ctx, s.space, name); err != nil || t != nil {
			return nil, err
		}
		item = s.itemLabelled(name, nil)
	}
	if item == nil || item.after != nil {
		return nil, nil
	}
	if item.done || item.tried || slices.Contains(s.path, item.Name) {
		return item, nil
	}
	faultsBefore := map[*saveItem]int{}
	for _, other := range s.byName {
		if !other.done && !slices.Contains(s.path, other.Name) {
			faultsBefore[other] = len(other.faults)
		}
	}
	item.tried = true
	if err := s.saveItem(ctx, item); err != nil {
		return nil, err
	}
	// One that failed has written nothing. It gets its turn later, and then shows any fault of its own.
	for other, count := range faultsBefore {
		if other.after == nil {
			other.done, other.faults = false, other.faults[:count]
		}
	}
	if item.after == nil {
		return item, nil
	}
	return nil, nil
}

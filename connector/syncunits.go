package connector

import (
	"fmt"
	"maps"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// fileRows are the rows of a file, which may say what its numbers are in.
type fileRows interface {
	Meanings() tabular.Meanings
}

// followUnits returns what the table's files have said of its columns, with these rows. It refuses a change that the
// exposure does not confirm. It passes over the columns that the space does not see, which an error must not name.
func (b *binding) followUnits(job *origin.Job, l *layout, rows warehouse.Reader) (tabular.Meanings, error) {
	file, ok := rows.(fileRows)
	if !ok {
		return nil, nil
	}
	now, earlier := tabular.Meanings{}, tabular.Meanings{}
	if job.Previous != nil {
		maps.Copy(earlier, b.row.Meanings)
	}
	for _, f := range l.shown {
		now[f.Name] = file.Meanings()[f.source.Native]
	}
	for column, units := range b.Units {
		if f, err := l.shown.find(column); err == nil && now[f.Name].Units() == units {
			earlier[f.Name] = now[f.Name]
		}
	}
	return now.After(earlier, l.shown.schema().Names(), func(column string) string {
		return fmt.Sprintf("if the change is meant, set units to %q for %s where the connection exposes the table", now[column].Units(), column)
	})
}

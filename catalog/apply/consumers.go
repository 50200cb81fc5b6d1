package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// consumerDefinition is an entry of the section "consumers".
type consumerDefinition struct {
	Name   string                 `json:"name"`
	Label  string                 `json:"label,omitempty"`
	URL    string                 `json:"url,omitempty"`
	Tables []string               `json:"tables,omitempty" doc:"The tables that it reads."`
	Reads  []catalog.ConsumerRead `json:"reads,omitempty" doc:"More tables, each with the columns that it reads."`
}

func consumerSection() Section {
	s := section.Open(section.Simple("consumers", section.Datasets, applyConsumer))
	s.NameOf = func(ctx context.Context, e *section.Entry) (string, error) {
		_, name, err := e.Core.Definitions.ConsumerDeclared(ctx, e.Who, e.Space, e.Declared)
		return name, err
	}
	s.Removal = &section.Removal{
		Find: func(ctx context.Context, scope *section.Scope, name string) (string, access.Level, error) {
			administrator := access.Principal{ID: scope.Who.ID, Admin: true}
			stored, _, err := scope.Core.Definitions.ConsumerDeclared(ctx, administrator, scope.Space, naming.Named{Name: name})
			switch {
			case stored == nil:
				return "", access.None, err
			case stored.Owner == scope.Who.ID || scope.Who.AdminOf(scope.Space):
				return stored.ID, access.Manage, err
			}
			return stored.ID, access.None, err
		},
		Delete: func(ctx context.Context, scope *section.Scope, name string) error {
			return scope.Core.Definitions.DeleteConsumer(ctx, scope.Who, catalog.Ref{Space: scope.Space, Name: name})
		},
	}
	return section.Exported(s, func(ctx context.Context, scope *section.Scope) (definitions []consumerDefinition, _ error) {
		consumers, err := section.All(func(page catalog.Paging) (catalog.Page[catalog.Consumer], error) {
			return scope.Core.Definitions.Consumers(ctx, scope.Who, scope.Space, page)
		})
		for _, consumer := range consumers {
			definitions = append(definitions, definitionOf(consumer))
		}
		return definitions, err
	})
}

// definitionOf gives one form to all the ways of writing a consumer.
func definitionOf(c catalog.Consumer) consumerDefinition {
	d := consumerDefinition{Name: c.Name, Label: c.Label, URL: c.URL}
	byTable := func(a, b catalog.ConsumerRead) int { return cmp.Compare(a.Table, b.Table) }
	for _, read := range slices.SortedFunc(slices.Values(c.Reads), byTable) {
		if len(read.Columns) == 0 {
			d.Tables = append(d.Tables, read.Table)
		} else {
			d.Reads = append(d.Reads, read)
		}
	}
	return d
}

func (d consumerDefinition) consumer() catalog.Consumer {
	c := catalog.Consumer{Name: d.Name, Label: d.Label, URL: d.URL, Reads: slices.Clone(d.Reads)}
	for _, table := range d.Tables {
		c.Reads = append(c.Reads, catalog.ConsumerRead{Table: table})
	}
	return c
}

func applyConsumer(ctx context.Context, e *section.Entry, file consumerDefinition) error {
	saved, err := consumerAsSaved(ctx, e, file)
	if err != nil {
		return err
	}
	subject := section.Subject[consumerDefinition]{File: saved}
	stored, _, err := e.Core.Definitions.ConsumerDeclared(ctx, e.Who, e.Space, e.Declared)
	if err != nil {
		return err
	}
	if stored != nil {
		subject.Stored, subject.ReadOnly = new(definitionOf(*stored)), stored.Owner != e.Who.ID && !e.Who.AdminOf(e.Space)
	}
	plan, err := section.Reconcile(e, subject)
	if err != nil || plan.Gone || !plan.Save || stored != nil && digestOf(plan.Value) == digestOf(subject.Stored) {
		return err
	}
	e.Change = catalog.Updated
	if stored == nil {
		e.Change = catalog.Created
	}
	consumer := plan.Value.consumer()
	consumer.Name = file.Name
	_, err = e.Core.Definitions.SaveConsumer(ctx, e.Who, e.Space, consumer)
	// The positions in the saved list are not those in the file.
	if invalid, ok := errors.AsType[*fault.InvalidError](err); ok {
		for i, f := range invalid.Faults {
			if strings.HasPrefix(f.Field, "reads") {
				invalid.Faults[i].Field = "tables"
			}
		}
	}
	return err
}

// consumerAsSaved gives the tables and columns their stored names. Saving reports those that it cannot find.
func consumerAsSaved(ctx context.Context, e *section.Entry, file consumerDefinition) (consumerDefinition, error) {
	c := file.consumer()
	c.Name, c.Label = e.Name, cmp.Or(file.Label, naming.Label(file.Name, e.Name))
	for i, read := range c.Reads {
		table, err := e.Core.Definitions.Table(ctx, e.Who, catalog.Ref{Space: e.Space, Name: read.Table})
		if err != nil && !fault.Refused(err) {
			return file, err
		}
		c.Reads[i].Table = cmp.Or(table.Name, read.Table)
		if columns, err := table.Columns.FindNames(read.Columns...); err == nil {
			c.Reads[i].Columns = columns
		}
	}
	return definitionOf(c), nil
}

package notion

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
)

// Notion gives no sign that a value lacks the pages of a database which is not shared, or that it was
// computed from only some of the pages behind a second relation. Only the schemas tell where that can happen.

// definition is a property as a schema has it.
type definition struct {
	ID, Type string
	Relation struct {
		Target string `json:"data_source_id"`
	}
	Rollup struct {
		Relation string `json:"relation_property_name"`
		Property string `json:"rollup_property_name"`
	}
	Formula struct{ Expression string }
}

// A formula refers to a property by its name or by its id. After a dot, it is one of a related page.
var reference = regexp.MustCompile(`(\.\s*)?(?:\{\{notion:block_property:([^:]+):|\bprop\(\s*("(?:[^"\\]|\\.)*"))`)

// builtIn matches a reference to one of the properties that every page has, even if its schema does not list them.
var builtIn = regexp.MustCompile(`(?i)[:"](created|last[ _]edited)[ _](by|time)[:"]$`)

// The reasons for which a column cannot be trusted.
const (
	notShared = "it depends on a database that is not shared with the integration, so pages would be missing: share that database"
	tooDeep   = "it goes through a second relation, where Notion may compute it from only 25 pages: " +
		"expose the related databases and compute it in a model"
)

// schemas reads each data source once.
type schemas struct {
	client *webapi.Client
	byID   map[string]dataSource
	// traced has the properties that have passed, or are being traced.
	traced map[step]bool
}

// step is a property that a column's value depends on. It is related if a relation has led to it.
type step struct {
	source, property string
	related          bool
}

// checkRelations refuses a read of a column whose values Notion could give short.
func (d *driver) checkRelations(ctx context.Context, r connector.Read) error {
	s := schemas{d.Client, map[string]dataSource{}, map[step]bool{}}
	for _, c := range r.Columns {
		if !slices.Contains([]string{"relation", "rollup", "formula"}, c.Native) {
			continue
		}
		own, err := s.get(ctx, r.Table.ID)
		if err != nil {
			return err
		}
		reason, err := s.trace(ctx, own, own.byID(c.ID), false)
		if err != nil {
			return err
		}
		if reason != "" {
			return fault.Invalid("", "column %s: %s, or leave the column out under columns", fault.Quote(c.Name), reason)
		}
	}
	return nil
}

func (s schemas) get(ctx context.Context, id string) (source dataSource, err error) {
	if source, known := s.byID[id]; known {
		return source, nil
	}
	if err = s.client.Call(ctx, webapi.Request{Path: webapi.Path("data_sources", id)}, &source); err == nil {
		s.byID[id] = source
	}
	return source, err
}

// target returns the data source that a relation leads to. It has no properties if it is not shared.
func (s schemas) target(ctx context.Context, relation definition) (dataSource, error) {
	source, err := s.get(ctx, relation.Relation.Target)
	if status := webapi.RefusalIn(err).Status; status == http.StatusNotFound || status == http.StatusForbidden {
		return dataSource{}, nil
	}
	return source, err
}

// trace returns the reason not to trust a property, if there is one.
func (s schemas) trace(ctx context.Context, source dataSource, p definition, related bool) (reason string, err error) {
	at := step{source.ID, p.ID, related}
	switch {
	case p.ID == "": // A schema leaves out a relation to a database that is not shared.
		return notShared, nil
	case s.traced[at]:
		return "", nil
	case related && (p.Type == "relation" || p.Type == "rollup"):
		return tooDeep, nil
	}
	s.traced[at] = true
	switch p.Type {
	case "relation":
		if target, err := s.target(ctx, p); len(target.Properties) == 0 {
			return notShared, err
		}
	case "rollup":
		relation := source.Properties[p.Rollup.Relation]
		if reason, err := s.trace(ctx, source, relation, false); reason != "" {
			return reason, err
		}
		target := s.byID[relation.Relation.Target]
		return s.trace(ctx, target, target.Properties[p.Rollup.Property], true)
	case "formula":
		return s.traceFormula(ctx, source, p.Formula.Expression, related)
	}
	return "", nil
}

// traceFormula looks for a related page's property in every data source that the formula's own inputs lead to.
func (s schemas) traceFormula(ctx context.Context, source dataSource, expression string, related bool) (reason string, err error) {
	var targets []dataSource
	references := slices.DeleteFunc(reference.FindAllStringSubmatch(expression, -1), func(ref []string) bool {
		return builtIn.MatchString(ref[0]) && source.referred(ref).ID == ""
	})
	for _, ref := range references {
		if ref[1] != "" {
			continue
		}
		input := source.referred(ref)
		if reason, err := s.trace(ctx, source, input, related); reason != "" {
			return reason, err
		}
		switch input.Type {
		case "relation":
			targets = append(targets, s.byID[input.Relation.Target])
		case "formula", "rollup": // It may yield the pages of any relation.
			targets = append(targets, s.targets(source)...)
		}
	}
	for _, ref := range references {
		if ref[1] == "" {
			continue
		}
		found := false
		for _, target := range targets {
			if input := target.referred(ref); input.ID != "" {
				found = true
				if reason, err := s.trace(ctx, target, input, true); reason != "" {
					return reason, err
				}
			}
		}
		if !found {
			return notShared, nil
		}
	}
	return "", nil
}

// targets returns those of a data source's related ones that have been read.
func (s schemas) targets(source dataSource) (targets []dataSource) {
	for _, p := range source.Properties {
		if target, known := s.byID[p.Relation.Target]; known {
			targets = append(targets, target)
		}
	}
	return targets
}

// referred finds the property that a match of [reference] means.
func (s dataSource) referred(ref []string) definition {
	if name, err := strconv.Unquote(ref[3]); err == nil {
		return s.Properties[name]
	}
	return s.byID(ref[2])
}

// byID takes an id whether or not it is escaped.
func (s dataSource) byID(id string) definition {
	for _, p := range s.Properties {
		if plain, _ := url.PathUnescape(p.ID); id != "" && (p.ID == id || plain == id) {
			return p
		}
	}
	return definition{}
}

package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// proposal is a definition that an origin is asked to describe, and its own [contract.Graph].
type proposal struct {
	contract.Proposal[Table]
	catalog *Catalog
	lookup  func(ctx context.Context, name string) (*tableRow, error)
	inputs  []*tableRow
	// handed says that the table exists, and is [tableRow.handed].
	handed bool
	// failure is a lookup's error that is no fault of the definition.
	failure error
}

func (c *Catalog) newProposal(who access.Principal, space, name string, definition json.RawMessage) *proposal {
	p := &proposal{catalog: c}
	p.Proposal = contract.Proposal[Table]{Who: who, Space: space, Name: name, Definition: definition, Graph: p}
	return p
}

func (p *proposal) Input(ctx context.Context, name string) (Table, error) {
	t, err := p.input(ctx, name)
	if err != nil {
		return Table{}, err
	}
	return t.public(access.Read), nil
}

func (p *proposal) input(ctx context.Context, name string) (*tableRow, error) {
	name = naming.Name(name)
	if i := slices.IndexFunc(p.inputs, func(t *tableRow) bool { return t.Name == name }); i >= 0 {
		return p.inputs[i], nil
	}
	if name == p.Name {
		return nil, fault.Invalid("", "%s cannot read itself", name)
	}
	t, err := p.lookup(ctx, name)
	if err != nil {
		if !fault.Refused(err) || errors.Is(err, ErrForbidden) {
			p.failure = err
		}
		return nil, err
	}
	p.inputs = append(p.inputs, t)
	return t, nil
}

func (p *proposal) Relative(ctx context.Context, name string) (contract.Relative, error) {
	t, err := p.input(ctx, name)
	if err != nil {
		return contract.Relative{}, err
	}
	return contract.Relative{Name: t.Name, Origin: t.Origin, Tags: t.Shape.Tags}, nil
}

func (p *proposal) Upstream(ctx context.Context) ([]contract.Relative, error) {
	tables, err := p.catalog.upstreamOf(ctx, p.inputIDs()...)
	if err != nil {
		return nil, err
	}
	for _, input := range p.inputs {
		tables = append(tables, *input)
	}
	return p.relatives(ctx, tables)
}

func (p *proposal) Downstream(ctx context.Context) ([]contract.Relative, error) {
	if p.Current == nil {
		return nil, nil
	}
	tables, err := p.catalog.downstreamOf(ctx, p.Current.ID)
	if err != nil {
		return nil, err
	}
	return p.relatives(ctx, tables)
}

func (p *proposal) relatives(ctx context.Context, tables []tableRow) ([]contract.Relative, error) {
	levels, err := p.catalog.tableLevels(ctx, p.Who, tables)
	relatives := make([]contract.Relative, len(tables))
	for i, t := range tables {
		relatives[i] = contract.Relative{Origin: t.Origin, Tags: t.Shape.Tags}
		if levels[t.ID] != "" {
			relatives[i].Name = t.Name
		}
	}
	return relatives, err
}

func (p *proposal) inputIDs() []string {
	ids := make([]string, len(p.inputs))
	for i, input := range p.inputs {
		ids[i] = input.ID
	}
	return ids
}

// describe asks the origin, and checks that it can do what the shape promises.
func (c *Catalog) describe(ctx context.Context, originName string, p *proposal) (contract.Shape, error) {
	origin, err := c.origin(originName)
	if err != nil && p.handed {
		return contract.Shape{}, nil
	}
	if err != nil {
		return contract.Shape{}, err
	}
	shape, err := origin.Describe(ctx, &p.Proposal)
	if p.failure != nil {
		return contract.Shape{}, p.failure
	}
	if err != nil {
		return contract.Shape{}, err
	}
	_, builds := origin.(contract.Builder[Table, Version])
	_, binds := origin.(contract.Binder[Table, Version])
	if shape.Buildable && (!builds || shape.Live) || shape.Live && !binds {
		return contract.Shape{}, errors.New("the origin " + originName + " describes a table that it cannot build or bind")
	}
	return shape, nil
}

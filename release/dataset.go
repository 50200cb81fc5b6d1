package release

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

const maxMembers = 1000

// Definition says what a dataset is.
type Definition struct {
	Name string `json:"name"`
	// Members are tables of any stored origin.
	Members []string `json:"members,omitempty"`
	// Private keeps a new dataset from the rest of its space.
	Private bool `json:"private,omitempty"`
	Metadata
}

// Dataset is a named set of tables.
type Dataset struct {
	Space   string   `json:"space"`
	Name    string   `json:"name"`
	Owner   string   `json:"owner"`
	Members []string `json:"members"`
	Metadata
	// Latest is the number of the newest release, and 0 before the first.
	Latest    int          `json:"latest"`
	Access    access.Level `json:"access"`
	CreatedAt time.Time    `json:"created_at"`
	UpdatedAt time.Time    `json:"updated_at"`
}

type member struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type datasetRow struct {
	bun.BaseModel `bun:"vintage_datasets"`
	ID            string `bun:",pk"`
	Space         string
	Metadata      Metadata
	Members       []member
	Latest        int
	CreatedAt     store.Instant
	UpdatedAt     store.Instant
}

func (d *datasetRow) public(resource catalog.Resource) Dataset {
	names := make([]string, len(d.Members))
	for i, m := range d.Members {
		names[i] = m.Name
	}
	return Dataset{d.Space, resource.Name, resource.Owner, names, d.Metadata, d.Latest, resource.Access, d.CreatedAt.Time(), d.UpdatedAt.Time()}
}

func (d *datasetRow) memberIDs() []string {
	ids := make([]string, len(d.Members))
	for i, m := range d.Members {
		ids[i] = m.ID
	}
	return ids
}

func (r *Releases) find(ctx context.Context, who access.Principal, ref catalog.Ref, need access.Level) (*datasetRow, catalog.Resource, error) {
	resource, err := r.ext.Resource(ctx, who, KindDataset, ref, need)
	if err != nil {
		return nil, resource, err
	}
	row, err := store.Find[datasetRow](ctx, r.db, "id = ?", resource.ID)
	if err == nil && row == nil {
		err = fault.NotFound("the dataset %s has been deleted", resource.Name)
	}
	return row, resource, err
}

// Dataset returns one dataset.
func (r *Releases) Dataset(ctx context.Context, who access.Principal, ref catalog.Ref) (Dataset, error) {
	row, resource, err := r.find(ctx, who, ref, access.Read)
	if err != nil {
		return Dataset{}, err
	}
	return row.public(resource), nil
}

// Datasets lists by name those of a space that the caller can see.
func (r *Releases) Datasets(ctx context.Context, who access.Principal, space string, page catalog.Paging) (catalog.Page[Dataset], error) {
	resources, err := r.ext.Resources(ctx, who, KindDataset, space, nil, page)
	if err != nil {
		return catalog.Page[Dataset]{}, err
	}
	datasets := catalog.Page[Dataset]{Items: []Dataset{}, NextCursor: resources.NextCursor}
	for _, resource := range resources.Items {
		row, err := store.Find[datasetRow](ctx, r.db, "id = ?", resource.ID)
		if err != nil {
			return catalog.Page[Dataset]{}, err
		}
		if row != nil {
			datasets.Items = append(datasets.Items, row.public(resource))
		}
	}
	return datasets, nil
}

// SaveDataset creates a dataset, or replaces its members and metadata.
func (r *Releases) SaveDataset(ctx context.Context, who access.Principal, space string, def Definition) (saved Dataset, change catalog.Change, err error) {
	err = r.ext.Update(ctx, space, func(ctx context.Context) error {
		if space, err = r.ext.Enter(ctx, who, space); err != nil {
			return err
		}
		ref := catalog.Ref{Space: space, Name: def.Name}
		row, resource, err := r.find(ctx, who, ref, access.Read)
		if errors.Is(err, catalog.ErrNotFound) {
			row, err = &datasetRow{Space: space, CreatedAt: store.At(r.ext.Now())}, nil
		}
		if err != nil {
			return err
		}
		before := *row
		if err := r.fill(ctx, who, row, def); err != nil {
			return err
		}
		row.UpdatedAt = store.At(r.ext.Now())
		switch {
		case row.ID == "":
			if resource, err = r.ext.AddResource(ctx, who, KindDataset, ref, def.Private); err != nil {
				return err
			}
			row.ID, change = resource.ID, catalog.Created
			err = r.db.Insert(ctx, row)
		case slices.Equal(before.Members, row.Members) && reflect.DeepEqual(before.Metadata, row.Metadata):
			saved, change = before.public(resource), catalog.Unchanged
			return nil
		default:
			if _, err := r.ext.Resource(ctx, who, KindDataset, ref, access.Edit); err != nil {
				return err
			}
			change, err = catalog.Updated, r.db.Save(ctx, row)
		}
		if err != nil {
			return err
		}
		saved = row.public(resource)
		return r.ext.Audit(ctx, who, space, "dataset.save", resource.Name, string(change))
	})
	return saved, change, err
}

// fill checks a definition, and copies it into the row.
func (r *Releases) fill(ctx context.Context, who access.Principal, row *datasetRow, def Definition) error {
	var faults fault.List
	name, err := naming.Declared("name", def.Name)
	faults.Merge("", err)
	def.check(&faults)
	if len(def.Members) > maxMembers {
		return fault.TooLarge("a dataset has at most %d members", maxMembers)
	}
	var members []member
	for i, text := range def.Members {
		named := func(m member) bool { return m.Name == naming.Name(text) }
		m := member{}
		if at := slices.IndexFunc(row.Members, named); at >= 0 {
			m = row.Members[at]
		} else if m, err = r.admit(ctx, who, catalog.Ref{Space: row.Space, Name: text}); fault.Refused(err) {
			faults.Merge(fault.Index("members", i), err)
		} else if err != nil {
			return err
		}
		if slices.ContainsFunc(members, named) {
			faults.Add(fault.Index("members", i), "%s is listed twice", m.Name)
		}
		members = append(members, m)
	}
	row.Metadata, row.Members = def.Metadata, members
	row.Metadata.Label = cmp.Or(def.Label, naming.Label(def.Name, name))
	return faults.Err()
}

func (r *Releases) admit(ctx context.Context, who access.Principal, ref catalog.Ref) (member, error) {
	table, err := r.cat.Table(ctx, who, ref)
	if err != nil {
		return member{}, err
	}
	standings, err := r.ext.Inspect(ctx, who, ref.Space, []string{table.ID})
	if err != nil {
		return member{}, err
	}
	return member{table.ID, table.Name}, eligible(standings[0])
}

// eligible says why a table cannot be in a release, if it cannot.
func eligible(s catalog.Standing) error {
	switch name := s.Table.Name; {
	case !s.Table.Stored:
		return fault.Conflict("%s is read live, so it has no version to pin: build a model from it", name)
	case s.Restricted:
		return fault.Forbidden("%s is restricted, or built from a table that is", name)
	case !s.Readable:
		return fault.Forbidden("you cannot read %s", name)
	case s.Table.State != catalog.Active:
		return fault.Conflict("%s is %s", name, s.Table.State)
	}
	return nil
}

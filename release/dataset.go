package release

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Definition says what a dataset is.
type Definition struct {
	Name string `json:"name"`
	// Revision is the one that was read, and saving over another is a conflict. Zero saves over
	// whatever is there.
	Revision int `json:"revision,omitempty"`
	// Members are tables of any stored origin. The name of a member that was deleted goes on meaning
	// that table, until [Releases.AddMembers] adds a new one.
	Members []string `json:"members,omitempty"`
	// Private keeps a new dataset from the rest of its space. Turning it on later revokes the
	// space's grant, which needs manage access.
	Private bool `json:"private,omitempty"`
	Metadata
}

// Dataset is a named set of tables.
type Dataset struct {
	Space string `json:"space"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
	// Revision increases with each change to the members or the metadata.
	Revision int `json:"revision"`
	// Members are left out of lists.
	Members []Member `json:"members,omitempty"`
	Metadata
	// Latest is the number of the newest release, and 0 before the first.
	Latest    int          `json:"latest"`
	Access    access.Level `json:"access"`
	CreatedAt time.Time    `json:"created_at"`
	UpdatedAt time.Time    `json:"updated_at"`
	// Unshared is given only by a change, and names the tables that stopped being shared with the space.
	Unshared []string `json:"unshared,omitempty"`
}

type datasetRow struct {
	bun.BaseModel `bun:"vintage_datasets"`
	ID            string `bun:",pk"`
	Space         string
	Metadata      Metadata
	// Members are the ids of tables.
	Members  []string
	Revision int
	// Private is what the last save said, so that only a save that turns it on revokes a grant.
	Private   bool
	Latest    int
	CreatedAt store.Instant
	UpdatedAt store.Instant

	resource authz.Resource
	unshared []string
}

func (d *datasetRow) public() Dataset {
	return Dataset{
		Space: d.Space, Name: d.resource.Name, Owner: d.resource.Owner, Revision: d.Revision, Metadata: d.Metadata,
		Latest: d.Latest, Access: d.resource.Access, CreatedAt: d.CreatedAt.Time(), UpdatedAt: d.UpdatedAt.Time(), Unshared: d.unshared,
	}
}

// find returns a dataset, if who has the access that is needed.
func (r *Releases) find(ctx context.Context, who access.Principal, ref catalog.Ref, need access.Level) (*datasetRow, error) {
	resource, err := r.core.Access.Resource(ctx, who, KindDataset, ref, need)
	if err != nil {
		return nil, err
	}
	return r.datasetOf(ctx, resource)
}

func (r *Releases) datasetOf(ctx context.Context, resource authz.Resource) (*datasetRow, error) {
	d, err := store.Find[datasetRow](ctx, r.db, "id = ?", resource.ID)
	if err != nil {
		return nil, err
	}
	if d == nil {
		return nil, fault.NotFound("the dataset %s has been deleted", resource.Name)
	}
	d.resource = resource
	return d, nil
}

func (r *Releases) showDataset(ctx context.Context, who access.Principal, d *datasetRow) (Dataset, error) {
	dataset := d.public()
	statuses, err := r.core.Versions.Inspect(ctx, who, d.Space, d.Members)
	for _, s := range statuses {
		dataset.Members = append(dataset.Members, Member{s.Table.Name, s.Table.Origin, s.Table.State, s.Version.Number, s.Readable})
	}
	return dataset, err
}

// Dataset returns one dataset.
func (r *Releases) Dataset(ctx context.Context, who access.Principal, ref catalog.Ref) (Dataset, error) {
	d, err := r.find(ctx, authz.Reading(who), ref, access.Read)
	if err != nil {
		return Dataset{}, err
	}
	d.resource.Access = authz.Usable(who, d.Space, d.resource.Access)
	return r.showDataset(ctx, authz.Reading(who), d)
}

// Scope narrows a list of datasets. The zero Scope keeps all.
type Scope string

// The scopes.
const (
	Mine   Scope = "mine"
	Shared Scope = "shared" // owned by someone else
)

// Datasets lists by name the datasets of a space that the caller can see.
func (r *Releases) Datasets(
	ctx context.Context, who access.Principal, space string, scope Scope, page catalog.Paging,
) (catalog.Page[Dataset], error) {
	var mine *bool
	if scope == Mine || scope == Shared {
		mine = new(scope == Mine)
	} else if scope != "" {
		return catalog.Page[Dataset]{}, fault.Invalid("scope", "must be mine or shared")
	}
	resources, err := r.core.Access.Resources(ctx, authz.Reading(who), KindDataset, space, mine, page)
	if err != nil {
		return catalog.Page[Dataset]{}, err
	}
	datasets := catalog.Page[Dataset]{Items: []Dataset{}, NextCursor: resources.NextCursor}
	for _, resource := range resources.Items {
		resource.Access = authz.Usable(who, resource.Space, resource.Access)
		if d, err := r.datasetOf(ctx, resource); err == nil {
			datasets.Items = append(datasets.Items, d.public())
		} else if !errors.Is(err, catalog.ErrNotFound) {
			return catalog.Page[Dataset]{}, err
		}
	}
	return datasets, nil
}

// Saved is the outcome of saving a dataset.
type Saved struct {
	Dataset Dataset
	Change  catalog.Change
	// Warnings name the deleted members whose names now belong to tables that are not members.
	Warnings []string
}

// SaveDataset creates a dataset, or with edit access replaces its members and metadata.
func (r *Releases) SaveDataset(ctx context.Context, who access.Principal, space string, def Definition) (saved Saved, err error) {
	err = r.core.Meta.Lock(ctx, space, func(ctx context.Context) error {
		if space, err = r.core.Access.Enter(ctx, who, space); err != nil {
			return err
		}
		_, name, err := r.core.Access.ResourceDeclared(ctx, KindDataset, space, naming.Named{Name: def.Name, Label: def.Label})
		if err != nil {
			return err
		}
		d, err := r.find(ctx, who, catalog.Ref{Space: space, Name: name}, access.Read)
		if errors.Is(err, catalog.ErrNotFound) {
			d, err = &datasetRow{Space: space, CreatedAt: r.core.Meta.Stamp()}, nil
		}
		if err != nil {
			return err
		}
		if err := r.checkRevision(ctx, who, d, def); err != nil {
			return err
		}
		if saved.Change, err = r.save(ctx, who, d, def); err != nil {
			return err
		}
		madePrivate, err := r.setPrivate(ctx, who, d, def.Private)
		if err != nil {
			return err
		}
		if madePrivate {
			saved.Change = catalog.Updated
		}
		if saved.Dataset, err = r.showDataset(ctx, who, d); err != nil {
			return err
		}
		saved.Warnings, err = r.reusedNames(ctx, who, saved.Dataset)
		return err
	})
	return saved, err
}

// setPrivate records a save's Private, and reports whether that revoked the space's grant on the dataset.
func (r *Releases) setPrivate(ctx context.Context, who access.Principal, d *datasetRow, private bool) (madePrivate bool, _ error) {
	if private == d.Private || !private && !d.resource.Access.Includes(access.Edit) {
		return false, nil
	}
	d.Private = private
	if err := r.db.Save(ctx, d, "private"); err != nil || !private {
		return false, err
	}
	ref := catalog.Ref{Space: d.Space, Name: d.resource.Name}
	if shared, err := r.sharedWithSpace(ctx, ref); err != nil || !shared {
		return false, err
	}
	revoked, err := r.cat.Revoke(ctx, who, KindDataset, ref, access.Grant{Space: true})
	d.unshared = append(d.unshared, revoked.Unshared...)
	return true, err
}

func (r *Releases) sharedWithSpace(ctx context.Context, dataset catalog.Ref) (bool, error) {
	sharing, err := r.cat.Sharing(ctx, inspector(), KindDataset, dataset)
	return slices.ContainsFunc(sharing.Grants, func(g access.Grant) bool { return g.Space }), err
}

// checkRevision refuses a definition that was edited from another revision than d's.
func (r *Releases) checkRevision(ctx context.Context, who access.Principal, d *datasetRow, def Definition) error {
	if def.Revision == 0 || def.Revision == d.Revision {
		return nil
	}
	if d.ID == "" {
		return fault.Conflict("there is no dataset %s that you can see: leave the revision out to make one", fault.Quote(def.Name))
	}
	current, err := r.showDataset(ctx, who, d)
	if err != nil {
		return err
	}
	return fault.Stale(current.Name, d.Revision, def.Revision, current)
}

// save stores def in d, which is new if it has no id. It needs the space's lock.
func (r *Releases) save(ctx context.Context, who access.Principal, d *datasetRow, def Definition) (change catalog.Change, err error) {
	var faults fault.List
	name, err := naming.Declared("name", def.Name)
	faults.Merge("", err)
	name = cmp.Or(d.resource.Name, name)
	metadata := def.normalize(&faults)
	metadata.Label = cmp.Or(def.Label, naming.Label(def.Name, name))
	members, err := r.resolveMembers(ctx, who, d, def.Members, keepDeleted, &faults)
	if err := cmp.Or(err, faults.Err()); err != nil {
		return "", err
	}
	if d.ID != "" && slices.Equal(d.Members, members) && d.Metadata.equal(metadata) {
		return catalog.Unchanged, nil
	}
	before := d.Members
	d.Members, d.Metadata = members, metadata
	ref := catalog.Ref{Space: d.Space, Name: cmp.Or(d.resource.Name, def.Name)}
	if d.ID != "" {
		if _, err := r.core.Access.Resource(ctx, who, KindDataset, ref, access.Edit); err != nil {
			return "", err
		}
		return catalog.Updated, r.update(ctx, who, d, before, string(catalog.Updated))
	}
	d.resource, err = r.core.Access.AddResource(ctx, who, KindDataset, ref, def.Private)
	if err != nil {
		return "", err
	}
	// Revisions follow those of a deleted dataset of this name, so that an edit of that one cannot be saved over this one.
	earlier, err := store.Query[int](ctx, r.db,
		"SELECT coalesce(max(revision), 0) FROM vintage_deleted_datasets WHERE space = ? AND name = ?", d.Space, name)
	if err != nil {
		return "", err
	}
	d.ID, d.Revision, d.Private, d.UpdatedAt = d.resource.ID, earlier[0]+1, def.Private, d.CreatedAt
	if err := r.db.Insert(ctx, d); err != nil {
		return "", err
	}
	return catalog.Created, r.core.Meta.Audit(ctx, who, d.Space, "dataset.save", name, string(catalog.Created))
}

// update stores d as its next revision. The members of the last revision are in before.
func (r *Releases) update(ctx context.Context, who access.Principal, d *datasetRow, before []string, detail string) (err error) {
	d.unshared, err = r.unshareRemoved(ctx, who, d, before)
	if err != nil {
		return err
	}
	d.Revision, d.UpdatedAt = d.Revision+1, r.core.Meta.Stamp()
	if err := r.db.Save(ctx, d); err != nil {
		return err
	}
	return r.core.Meta.Audit(ctx, who, d.Space, "dataset.save", d.resource.Name, detail)
}

// withDataset runs fn on a dataset, read under its space's lock.
func (r *Releases) withDataset(
	ctx context.Context, who access.Principal, ref catalog.Ref, need access.Level, fn func(context.Context, *datasetRow) error,
) error {
	return r.core.Meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		d, err := r.find(ctx, who, ref, need)
		if err != nil {
			return err
		}
		return fn(ctx, d)
	})
}

// DeleteDataset deletes a dataset that has no release, and none of its tables. It takes back what
// sharing them gave, and takes manage access.
func (r *Releases) DeleteDataset(ctx context.Context, who access.Principal, ref catalog.Ref) error {
	return r.withDataset(ctx, who, ref, access.Manage, func(ctx context.Context, d *datasetRow) error {
		if d.Latest > 0 {
			return fault.Conflict("%s has releases, which someone may have quoted, so it stays", d.resource.Name)
		}
		for _, id := range d.Members {
			if _, err := r.core.Access.UnshareTable(ctx, who, d.ID, id, nil); err != nil {
				return err
			}
		}
		if _, err := r.db.Exec(ctx, "DELETE FROM vintage_datasets WHERE id = ?", d.ID); err != nil {
			return err
		}
		_, err := r.db.Exec(ctx, "INSERT INTO vintage_deleted_datasets VALUES (?, ?, ?)", d.Space, d.resource.Name, d.Revision)
		if err != nil {
			return err
		}
		if err := r.core.Access.RemoveResource(ctx, d.ID); err != nil {
			return err
		}
		return r.core.Meta.Audit(ctx, who, d.Space, "dataset.delete", d.resource.Name, "")
	})
}

package origin

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Module is what a package adds to the catalog. Hosts open the package, which does this for them.
type Module struct {
	// Name identifies the module's migrations. Registering again under a name replaces that module.
	Name string
	// Migrations are numbered steps of SQL that make the module's own tables, whose names start
	// with vintage_. A released step is never changed.
	Migrations []string
	// Origins are by name.
	Origins map[string]Origin
	// Importers finish interrupted imports, by kind.
	Importers map[string]Importer
	// Tasks run while a runner does. Every answer must be right without them.
	Tasks []Task
	// Digest returns the digest that the module has recorded for a version, or nothing.
	Digest func(ctx context.Context, tableID string, version int) (string, error)
	// HolderName says what to call one of the module's holders of pins. It is empty for any other.
	HolderName func(ctx context.Context, holder string) (string, error)
	// Unpublish ends the public reading of some holders' pins, since a table that their rows came from now keeps those out.
	Unpublish func(ctx context.Context, who access.Principal, holders []string) error
	// Release returns the holder of the pins of a release, such as sales@2026-q1, if who may read it.
	Release func(ctx context.Context, who access.Principal, release catalogtype.Ref) (holder string, _ error)
	// CheckMembers refuses a dataset that has a member whose rows who may not read, and names those.
	CheckMembers func(ctx context.Context, who access.Principal, dataset catalogtype.Ref) error
	// Datasets names those that who can see, and that have one of the tables as a member.
	Datasets func(ctx context.Context, who access.Principal, space string, tableIDs []string) ([]string, error)
	// RotateKey converts all that the module has sealed or digested with the catalog's key, in the rotation's transaction.
	RotateKey func(context.Context, crypt.KeyChange) error
	// RotateSecretsKey does the same for the secrets key, and names what neither key opens.
	RotateSecretsKey func(context.Context, *crypt.SecretsChange) (unreadable []string, _ error)
	// Obstacles lists what the module keeps in the catalog database that the warehouse could not hold. It reads no
	// warehouse table, and is asked before a restore.
	Obstacles func(ctx context.Context) ([]catalogtype.RestoreFinding, error)
	// Restored brings the module's warehouse tables into line with the catalog, once a restore has loaded them.
	Restored func(ctx context.Context) error
	// DeleteSpace removes the module's rows for a space, in the transaction that deletes it.
	DeleteSpace func(ctx context.Context, space string) error
}

// Task is background work that is done again and again.
type Task struct {
	Name  string
	Every time.Duration
	Do    func(context.Context) error
}

// Registry has the modules that this process has opened.
type Registry struct {
	db      *store.DB
	mu      sync.Mutex
	modules []Module
}

// NewRegistry returns an empty one.
func NewRegistry(db *store.DB) *Registry { return &Registry{db: db} }

// Register migrates a module's tables, and then adds its origins and tasks.
func (r *Registry) Register(ctx context.Context, m Module) error {
	if len(m.Migrations) > 0 {
		if err := r.db.Migrate(ctx, m.Name, m.Migrations); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.modules = append(slices.DeleteFunc(slices.Clone(r.modules), func(old Module) bool { return old.Name == m.Name }), m)
	return nil
}

// Modules lists them in the order in which they were registered.
func (r *Registry) Modules() []Module {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.modules
}

// Find returns the origin of a name, or says that its package has not been opened.
func (r *Registry) Find(name string) (Origin, error) {
	for _, m := range slices.Backward(r.Modules()) {
		if origin := m.Origins[name]; origin != nil {
			return origin, nil
		}
	}
	return nil, fault.Invalid("origin", "this program has not opened the package for %s tables", fault.Quote(name))
}

// As returns an origin as the interface T, if it is open and implements that.
func As[T any](r *Registry, name string) (T, bool) {
	origin, _ := r.Find(name)
	as, ok := origin.(T)
	return as, ok
}

// Tasks lists those of every module.
func (r *Registry) Tasks() []Task {
	var tasks []Task
	for _, m := range r.Modules() {
		tasks = append(tasks, m.Tasks...)
	}
	return tasks
}

// Importer returns the one that finishes imports of a kind, or nil.
func (r *Registry) Importer(kind string) Importer {
	for _, m := range r.Modules() {
		if importer := m.Importers[kind]; importer != nil {
			return importer
		}
	}
	return nil
}

// HolderName asks the modules what one of their holders of pins is called.
func (r *Registry) HolderName(ctx context.Context, holder string) (string, error) {
	for _, m := range r.Modules() {
		if m.HolderName == nil {
			continue
		}
		if name, err := m.HolderName(ctx, holder); err != nil || name != "" {
			return name, err
		}
	}
	return holder, nil
}

// FindRelease returns the holder of a release's pins, if who may read it.
func (r *Registry) FindRelease(ctx context.Context, who access.Principal, release catalogtype.Ref) (holder string, _ error) {
	for _, m := range r.Modules() {
		if m.Release != nil {
			return m.Release(ctx, who, release)
		}
	}
	return "", fault.Invalid("release", "this program keeps no releases")
}

// RecordedDigest returns the digest that a module has recorded for v, or nothing.
func (r *Registry) RecordedDigest(ctx context.Context, v *meta.Version) (string, error) {
	for _, m := range r.Modules() {
		if m.Digest != nil {
			return m.Digest(ctx, v.TableID, v.Number)
		}
	}
	return "", nil
}

// CheckMembers is that of the module that has datasets.
func (r *Registry) CheckMembers(ctx context.Context, who access.Principal, dataset catalogtype.Ref) error {
	for _, m := range r.Modules() {
		if m.CheckMembers != nil {
			return m.CheckMembers(ctx, who, dataset)
		}
	}
	return nil
}

// DatasetsWith names the datasets that who can see, and that have one of the tables as a member.
func (r *Registry) DatasetsWith(ctx context.Context, who access.Principal, space string, tableIDs []string) ([]string, error) {
	for _, m := range r.Modules() {
		if m.Datasets != nil && len(tableIDs) > 0 {
			return m.Datasets(ctx, who, space, tableIDs)
		}
	}
	return nil, nil
}
